//! The step size and the preconditioner, and how they adapt.

use heavytail_kernels::Particle;

use super::adjusted::TRAJECTORY;
use super::schedule::Phase;
use super::{EnergyError, Window};
use crate::base::pack::pack_fields;
use crate::infer::warmup::CLAIMED;

/// The mean of ΔE² a step and a dimension that the step size aims at. From 100 dimensions on it
/// grows, up to tenfold: a large network loses more by slow mixing than by the bias of a step.
const GOAL: f64 = 1e-4;
/// The most that it may be, times √d, for each row. The error gathers in the directions that the data
/// pin down, and a few rows cannot bear that of a large network.
const ROW_GOAL: f64 = 1.4e-4;
/// Where most weights sleep, the most that ΔE² may be for each one that the data claim.
const CLAIMED_GOAL: f64 = 0.01;
/// A window whose mean is above this has left the posterior.
const BLOW_UP: f64 = 0.1;
/// So has one in which some coordinate ran outwards at this many times the typical speed. Inwards, it is
/// only a weight that the data have let go of.
const RUNAWAY: f64 = 8.0;
/// Between minibatches the energy jumps anyway, so the step is this × √d: about half of what full
/// gradients settle at.
const NOISY_STEP: f64 = 0.04;
/// Draws after which the adaptation has half its gain.
const HALF_GAIN: f64 = 8.0;

/// What limits the step size.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// The bias of steps that are not corrected, on so many rows.
    Bias { rows: usize },
    /// The same, where most weights sleep: the error gathers in those that the data claim.
    Claimed,
    /// The Metropolis rule, which sees the error of a whole trajectory in all dimensions.
    Acceptance,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Adaptation {
    pub step_size: f64,
    /// The running mean of each squared gradient. Empty before the first window.
    pub mean_squares: Vec<f32>,
}

pack_fields!(Adaptation { step_size, mean_squares });

impl Adaptation {
    pub fn new(dimension: usize) -> Adaptation {
        Adaptation { step_size: 0.003 * (dimension as f64).sqrt(), mean_squares: Vec::new() }
    }

    /// Starts the preconditioner from one squared gradient, cautiously.
    pub fn prime(&mut self, squares: &[f32]) {
        self.mean_squares = squares.iter().map(|square| 100.0 + square.min(1e30)).collect();
    }

    /// The diagonal preconditioner, 1/√(E g² + 0.01).
    pub fn metric(&self) -> Vec<f32> {
        self.mean_squares.iter().map(|square| (square + 0.01).sqrt().recip()).collect()
    }

    /// Whether a window that took the chain from `start` to `end` under `metric` may be kept.
    pub fn is_sound(&self, window: &Window, start: &[f64], end: &Particle, metric: &[f32]) -> bool {
        let typical = self.step_size * window.gradients as f64 / (metric.len() as f64).sqrt();
        let is_near = |((to, from), &p): ((f64, &f64), &f32)| {
            to.abs() - from.abs() <= RUNAWAY * typical * f64::from(p) + 1.0
        };
        let stayed = |EnergyError { mean_square, noisy }| {
            mean_square < if noisy { f64::INFINITY } else { BLOW_UP }
                && end.position().zip(start).zip(metric).all(is_near)
        };
        end.velocity().iter().all(|v| v.is_finite()) && window.energy_error.is_none_or(stayed)
    }

    /// Shortens the step of later stages, after a window was undone. This fades like the rest of the
    /// adaptation, or the step would never recover.
    pub fn shrink_step(&mut self, phase: Phase) {
        self.step_size *= 0.5f64.powf(gain(phase));
    }

    /// About how many standard errors weight `k` is from 0: a mean squared gradient is a precision.
    pub fn errors_from_zero(&self, k: usize, coordinate: f64) -> f64 {
        self.mean_squares
            .get(k)
            .map_or(0.0, |&square| f64::from(square).sqrt() * coordinate.abs().tanh())
    }

    /// Adapts to a window whose squared gradients add up to `squares`.
    pub fn update(&mut self, phase: Phase, window: &Window, squares: &[f32], goal: Goal) {
        let Some(EnergyError { mean_square, noisy }) = window.energy_error else { return };
        let gain = gain(phase);
        let rate = (0.3 * gain) as f32;
        for (mean, square) in self.mean_squares.iter_mut().zip(squares) {
            *mean += rate * (square.min(1e30) / window.gradients as f32 - *mean);
        }
        let dimension = squares.len() as f64;
        let factor = match goal {
            _ if noisy => NOISY_STEP * dimension.sqrt() / self.step_size,
            Goal::Acceptance => {
                (GOAL.min(0.5 / (dimension * TRAJECTORY as f64)) / mean_square).powf(0.2)
            }
            Goal::Claimed => {
                let claimed = self
                    .mean_squares
                    .iter()
                    .filter(|&&own| f64::from(own) > CLAIMED * CLAIMED)
                    .count();
                (GOAL.min(CLAIMED_GOAL * (claimed + 1) as f64 / dimension) / mean_square)
                    .powf(0.125)
            }
            Goal::Bias { rows } => {
                let goal = GOAL * (dimension / 100.0).clamp(1.0, 10.0);
                (goal.min(ROW_GOAL * rows as f64 / dimension.sqrt()) / mean_square).powf(0.125)
            }
        };
        self.step_size = (self.step_size * factor.clamp(0.6, 1.5).powf(gain)).min(dimension.sqrt());
    }
}

/// The strength of the adaptation, which fades once draws are being kept.
fn gain(phase: Phase) -> f64 {
    match phase {
        Phase::Draw { index } => 1.0 / (1.0 + (index + 1) as f64 / HALF_GAIN),
        _ => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::posterior::Counts;

    fn step_after(phase: Phase, energy_error: Option<f64>) -> f64 {
        let mut adaptation = Adaptation { step_size: 1.0, mean_squares: vec![1.0; 100] };
        let energy_error =
            energy_error.map(|mean_square| EnergyError { mean_square, noisy: false });
        let window = Window { gradients: 1, counts: Counts::default(), energy_error };
        adaptation.update(phase, &window, &[1.0; 100], Goal::Bias { rows: 100 });
        adaptation.step_size
    }

    #[test]
    fn the_step_follows_the_energy_error_ever_more_gently() {
        let errors = [0.0, GOAL, 1e9].map(Some);
        assert_eq!(errors.map(|error| step_after(Phase::Settle, error)), [1.5, 1.0, 0.6]);
        assert_eq!(step_after(Phase::Draw { index: 7 }, Some(0.0)), 1.5f64.sqrt());
    }

    #[test]
    fn nothing_adapts_under_the_metropolis_rule() {
        assert_eq!(step_after(Phase::Draw { index: 0 }, None), 1.0);
    }
}
