//! Sampling the tempered posterior, equation (6).
//!
//! A chain works in stages of some dozens of steps. All that passes between two stages is its
//! [`Progress`], and each stage seeds its own generator. That is why a run resumes, merges and moves
//! between threads with the same bits.

mod adaptation;
mod adjusted;
mod balance;
mod chain;
mod constant;
mod integrator;
mod schedule;
mod sparse;
mod state;
mod switch;
mod unadjusted;

use crate::base::{Random, Result};
use crate::posterior::Counts;

use adaptation::Adaptation;
pub(crate) use chain::Sampler;
use integrator::Integrator;
pub(crate) use schedule::Schedule;
pub(crate) use state::Progress;

/// Goes up with any change to [`Progress`], or to what a chain does next with it.
pub(crate) const REVISION: u32 = 5;

/// A Markov kernel on the weights, with the noise and the prior fixed.
trait Kernel {
    /// The force at which a coordinate is slowed down. An exact kernel needs it infinite.
    fn force_limit(&self) -> f32;

    /// Takes about `steps` steps of about `step_size`.
    fn run(
        &self,
        integrator: &mut Integrator,
        steps: usize,
        step_size: f64,
        random: &mut Random,
    ) -> Result<Window>;
}

/// What one run of a [`Kernel`] reports.
struct Window {
    gradients: usize,
    counts: Counts,
    /// What to adapt by. A kernel that gives none has already rejected whatever went wrong.
    energy_error: Option<EnergyError>,
}

#[derive(Clone, Copy)]
struct EnergyError {
    /// The mean of ΔE² over steps, divided by the dimension.
    mean_square: f64,
    /// Whether minibatches add jumps of their own.
    noisy: bool,
}
