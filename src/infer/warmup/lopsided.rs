//! Noticing that Student-t noise misses the target's mean, as it does under a long tail on one side.

use crate::base::Result;
use crate::density::{LogDensity, SAMPLE_ROWS};
use crate::model::likelihood::{Family, NoiseParameters};

/// In standard deviations of the target: the most that a residual counts for, and a bias that matters.
const LARGEST_RESIDUAL: f64 = 6.0;
const BIAS: f64 = 0.08;

/// Makes `noise` Gaussian, if the residuals under `weights` have a mean that matters and is not chance.
pub(crate) fn review_noise(
    noise: &mut NoiseParameters,
    density: &mut LogDensity,
    weights: &[f32],
) -> Result<()> {
    if noise.family != Family::Student || !density.set.choice.noise_may_turn_gaussian {
        return Ok(());
    }
    let rows = density.set.rows().min(SAMPLE_ROWS);
    let (outputs, mut sum, mut squares) = (density.outputs(weights, 0..rows)?, 0.0, 0.0);
    for (y, f) in density.set.targets[..rows].iter().zip(outputs) {
        let residual = f64::from(y - f) / density.set.summary.target_sd;
        let residual = residual.clamp(-LARGEST_RESIDUAL, LARGEST_RESIDUAL);
        (sum, squares) = (sum + residual, squares + residual * residual);
    }
    if sum.abs() > BIAS * rows as f64 && sum * sum > 9.0 * squares {
        // The tail that it had left out now counts towards the scale.
        noise.family = Family::Gaussian;
        noise.coordinates[0] += 1.0;
    }
    Ok(())
}
