//! Targets with weights.

use crate::error::{Error, check_length, check_range};

/// Observations whose log likelihoods are added up: `power` × Σ `weights[i]` × ln p(`targets[i]`).
#[derive(Clone, Copy, Debug)]
pub struct Observations<'a> {
    /// One target for each row.
    pub targets: &'a [f32],
    /// The number of times that each row counts. At 0, its target may be anything.
    pub weights: &'a [f32],
    /// From 0 to 10¹⁵: the tempering, times the rows that each row of a minibatch stands for.
    pub power: f64,
}

impl Observations<'_> {
    pub(crate) fn check(&self) -> Result<(), Error> {
        check_length("the rows' weights", self.weights.len(), self.targets.len())?;
        check_range("the power", self.power, (0.0..=1e15).contains(&self.power), "from 0 to 1e15")
    }
}
