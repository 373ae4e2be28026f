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

impl Problem {
    pub fn has_spike(&self) -> bool {
        let targets = Sorted::new(self.targets.iter().take(SAMPLE_ROWS).map(|&y| y.into()));
        targets.most_copies() as f64 > (SPIKE * targets.len() as f64).max(2.0) && self.is_tame()
    }

    fn is_tame(&self) -> bool {
        let targets = || self.targets.iter().map(|&y| f64::from(y));
        let middle = Sorted::new(targets().take(SAMPLE_ROWS)).quantile(0.5);
        targets().all(|y| (y - middle).abs() < GROSS * self.origin.spread)
    }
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
        Ok(sum.abs() > BIAS * rows as f64 && sum * sum > 9.0 * squares && problem.is_tame())
    }
}
