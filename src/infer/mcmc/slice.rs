//! Slice sampling, one coordinate at a time (Neal, 2003).

use crate::base::{Random, Result};

/// The width of the first bracket, which is wide for each coordinate of the noise.
const BRACKET: f64 = 3.0;
/// A bracket has shrunk to rounding long before this.
const MAX_SHRINKS: usize = 64;

/// One sweep over `point`, which leaves the density invariant.
pub(super) fn sweep<const N: usize>(
    point: &mut [f64; N],
    mut log_density: impl FnMut([f64; N]) -> Result<f64>,
    random: &mut Random,
) -> Result<()> {
    let mut current = log_density(*point)?;
    for k in 0..N {
        let level = current + random.ln_uniform();
        let mut low = point[k] - BRACKET * random.uniform();
        let mut high = low + BRACKET;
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
            sweep(&mut point, |[x]| Ok(-2.0 * (x - 1.0).powi(2)), &mut random).unwrap();
            point[0]
        };
        let draws: Vec<f64> = (0..20_000).map(&mut draw).collect();
        assert!((mean(draws.iter().copied()) - 1.0).abs() < 0.03);
        assert!((variance(draws.into_iter()) - 0.25).abs() < 0.02);
    }
}
