//! When learned noise must be Gaussian, for the function to be the target's mean.
//!
//! Student-t noise follows the bulk of the targets. Its skew makes up for some asymmetry, but not
//! for a spike, as of zeros, or for a very long tail on one side. Gaussian noise finds the mean of
//! any law, but follows gross outliers too, so is not used where there are any.

use crate::column::Sorted;
use crate::error::Result;
use crate::objective::Objective;
use crate::problem::{Problem, SAMPLE_ROWS};

/// One value that holds this share of the targets is a spike.
const SPIKE: f64 = 0.2;
/// In spreads of the target: a gross outlier, the most that a residual counts for, and a bias that
/// matters.
const GROSS: f64 = 100.0;
const LARGEST_RESIDUAL: f64 = 6.0;
const BIAS: f64 = 0.08;

/// Whether one value holds so many of `targets` that the noise should be Gaussian from the start.
pub(crate) fn has_spike(targets: &[f32], spread: f64) -> bool {
    let sample = sample(targets);
    sample.most_copies() as f64 > (SPIKE * sample.len() as f64).max(2.0)
        && are_tame(targets, spread)
}

fn are_tame(targets: &[f32], spread: f64) -> bool {
    let middle = sample(targets).quantile(0.5);
    targets.iter().all(|&y| (f64::from(y) - middle).abs() < GROSS * spread)
}

fn sample(targets: &[f32]) -> Sorted {
    Sorted::new(targets.iter().take(SAMPLE_ROWS).map(|&y| y.into()))
}

impl Objective {
    /// Whether the residuals under `weights` have a mean that matters, and is not chance.
    pub fn misses_the_mean(&mut self, problem: &Problem, weights: &[f32]) -> Result<bool> {
        let rows = problem.rows().min(SAMPLE_ROWS);
        let (mut sum, mut squares) = (0.0, 0.0);
        for (y, f) in problem.targets[..rows].iter().zip(self.outputs(problem, weights, 0..rows)?) {
            let residual = f64::from(y - f) / problem.origin.spread;
            let residual = residual.clamp(-LARGEST_RESIDUAL, LARGEST_RESIDUAL);
            (sum, squares) = (sum + residual, squares + residual * residual);
        }
        Ok(sum.abs() > BIAS * rows as f64
            && sum * sum > 9.0 * squares
            && are_tame(&problem.targets, problem.origin.spread))
    }
}
