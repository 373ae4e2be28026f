//! The run and the function that most of these tests use.

use heavytail::Mcmc;

pub use crate::common::*;

/// A flat fit scores 0.59.
pub const WAVE: Task = Task { columns: 2, truth: |x| (4.0 * x[0]).sin() + x[1], ..SINE };

/// Half of the default's work, where that is enough to show the behaviour.
pub fn quick() -> Mcmc<'static> {
    mcmc(1).effort(0.5)
}
