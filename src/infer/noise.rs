//! Drawing the noise given the weights, by slice sampling one coordinate at a time (Neal, 2003).

use crate::base::{Random, Result};
use crate::density::{Batches, LogDensity};
use crate::model::likelihood::NoiseParameters;

/// The width of the first bracket of each coordinate. Those of the mixture's two locations reach from 0 to a
/// far group of rows, across a valley of their prior.
const BRACKETS: [f64; 7] = [3.0, 3.0, 3.0, 10.0, 10.0, 3.0, 3.0];
/// A bracket has shrunk to rounding long before this.
const MAX_SHRINKS: usize = 64;

/// Redraws `noise` from at most about `most_rows` random rows.
pub(super) fn redraw(
    noise: &mut NoiseParameters,
    density: &mut LogDensity,
    weights: &[f32],
    most_rows: usize,
    random: &mut Random,
) -> Result<()> {
    let (rows, dimension, floor) =
        (density.set.rows(), density.set.choice.family.dimension(), noise.floor);
    if dimension == 0 {
        return Ok(());
    }
    let size = rows.div_ceil(rows.div_ceil(most_rows));
    let batch = Batches::new(rows, size, random.below(rows)).next();
    // The bulk has only a scale.
    let dimension = if density.is_convex { 1 } else { dimension };
    let mut conditional = density.noise_conditional(weights, &batch)?;
    let log_density = |coordinates| conditional(&NoiseParameters { floor, coordinates });
    sweep(&mut noise.coordinates, dimension, log_density, random)
}

/// One sweep over the first `dimension` coordinates, which leaves the density invariant.
fn sweep<const N: usize>(
    point: &mut [f64; N],
    dimension: usize,
    mut log_density: impl FnMut([f64; N]) -> Result<f64>,
    random: &mut Random,
) -> Result<()> {
    let mut current = log_density(*point)?;
    for k in 0..dimension {
        let level = current + random.ln_uniform();
        let mut low = point[k] - BRACKETS[k] * random.uniform();
        let mut high = low + BRACKETS[k];
        for _ in 0..MAX_SHRINKS {
            let mut proposal = *point;
            proposal[k] = low + (high - low) * random.uniform();
            let value = log_density(proposal)?;
            if value >= level {
                (*point, current) = (proposal, value);
                break;
            }
            *(if proposal[k] < point[k] { &mut low } else { &mut high }) = proposal[k];
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{mean, variance};

    #[test]
    fn it_draws_from_a_normal() {
        let (mut point, mut random) = ([0.0], Random::new(1, 0, 0));
        let mut draw = |_| {
            sweep(&mut point, 1, |[x]| Ok(-2.0 * (x - 1.0).powi(2)), &mut random).unwrap();
            point[0]
        };
        let draws: Vec<f64> = (0..20_000).map(&mut draw).collect();
        assert!((mean(draws.iter().copied()) - 1.0).abs() < 0.03);
        assert!((variance(draws.into_iter()) - 0.25).abs() < 0.02);
    }
}
