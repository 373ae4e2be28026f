//! How the dynamics adapt, and how a stage that went wrong is known.

use heavytail_kernels::Particle;

use super::Schedule;
use super::dynamics::{Report, TRAJECTORY};
use crate::posterior::Sampling;

/// The mean squared energy error of a step, for each dimension, that the step size aims at.
const GOAL: f64 = 1e-4;
/// A stage whose energy error is above this has left the posterior.
const BLOW_UP: f64 = 0.1;
/// So has one in which some coordinate kept this many times the typical speed.
const RUNAWAY: f64 = 8.0;
/// Between minibatches the energy jumps anyway, so the step is this times the root of the dimension:
/// about half of what full gradients settle at.
const NOISY_STEP: f64 = 0.03;
/// The preconditioner makes each force about 1. A unit that switches on can meet a far larger one,
/// and would throw its weights out along their tails for thousands of steps. So past this, its
/// preconditioner falls at once.
pub(super) const LARGEST_FORCE: f32 = 6.0;
/// Draws after which the adaptation has half its gain.
const HALF_GAIN: f64 = 8.0;
/// The most weights in a network that counts as small.
const SMALL_NETWORK: usize = 500;

impl Sampling {
    /// The diagonal preconditioner.
    pub(super) fn metric(&self) -> Vec<f32> {
        self.mean_squares.iter().map(|square| (square + 0.01).sqrt().recip()).collect()
    }

    /// The steps over which the velocity forgets itself. Large networks have further to go.
    pub(super) fn memory(&self) -> f64 {
        (self.position.len() as f64 / 4.0).clamp(100.0, 400.0)
    }

    /// Whether a stage that began here and ended at `particle` may be kept.
    pub(super) fn is_sound(&self, particle: &Particle, report: &Report, metric: &[f32]) -> bool {
        let typical = self.step * report.gradients as f64 / (metric.len() as f64).sqrt();
        let mut moves = particle.position().zip(&self.position).zip(metric);
        report.energy_error < if report.noisy { f64::INFINITY } else { BLOW_UP }
            && particle.velocity().iter().all(|v| v.is_finite())
            && (report.trajectories > 0
                || moves.all(|((to, from), &p)| {
                    (to - from).abs() <= RUNAWAY * typical * f64::from(p) + 1.0
                }))
    }

    /// The strength of the adaptation, which fades once draws are being kept.
    fn gain(&self, schedule: &Schedule) -> f64 {
        1.0 / (1.0 + (self.stage + 1).saturating_sub(schedule.warm) as f64 / HALF_GAIN)
    }

    /// Shortens the step of later stages, after a stage was undone. A small network moves between
    /// modes, and would linger in a narrow one if this did not fade like the rest of the adaptation.
    pub(super) fn retreat(&mut self, schedule: &Schedule) {
        let small = self.position.len() <= SMALL_NETWORK;
        self.step *= if small { 0.5f64.powf(self.gain(schedule)) } else { 0.5 };
    }

    /// Adapts the preconditioner and the step size, ever more gently once draws are being kept.
    pub(super) fn tune(&mut self, schedule: &Schedule, report: &Report, squares: &[f32]) {
        let gain = self.gain(schedule);
        let rate = (0.3 * gain) as f32;
        for (mean, square) in self.mean_squares.iter_mut().zip(squares) {
            *mean += rate * (square.min(1e30) / report.gradients as f32 - *mean);
        }
        let dimension = squares.len() as f64;
        let factor = if report.noisy {
            NOISY_STEP * dimension.sqrt() / self.step
        } else if schedule.exact && self.stage >= schedule.annealed {
            // The Metropolis rule sees the error of a whole trajectory, in all dimensions.
            (GOAL.min(0.5 / (dimension * TRAJECTORY as f64)) / report.energy_error).powf(0.2)
        } else {
            (GOAL / report.energy_error).powf(0.125)
        };
        self.step = (self.step * factor.clamp(0.6, 1.5).powf(gain)).min(dimension.sqrt());
    }
}
