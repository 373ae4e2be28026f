//! The noise guard.
//!
//! Left free, a learned noise scale shrinks while the network interpolates, until predictions are
//! both wrong and confident. So during the warm-up a chain keeps the scale at or above what its
//! held-out rows call for, and afterwards above a fixed share of that.

use heavytail_kernels::{Backend, Component};

use super::gibbs::Residuals;
use crate::error::Result;
use crate::knob;
use crate::noise::NoiseLaw;
use crate::posterior::HeldOut;
use crate::problem::Problem;

impl HeldOut {
    /// Blends in one stage's outputs, and returns `noise` with the floor that suits them best.
    pub(super) fn guard(
        &mut self,
        backend: Backend,
        problem: &Problem,
        outputs: &[f32],
        targets: &[f32],
        noise: NoiseLaw,
    ) -> Result<NoiseLaw> {
        let NoiseLaw::Learned { free, .. } = noise else { return Ok(noise) };
        if self.smoothed.is_empty() {
            self.smoothed = outputs.to_vec();
        }
        let rate = knob("SMOOTH", 0.3) as f32;
        self.smoothed
            .iter_mut()
            .zip(outputs)
            .for_each(|(mean, output)| *mean += rate * (output - *mean));

        // Constant noise gets the whole scale from the held-out rows; varying noise, what it lacks.
        let ln_rest = if outputs.len() > targets.len() { free[0] } else { f64::NEG_INFINITY };
        let mut residuals = Residuals::new(backend, vec![(self.smoothed.clone(), targets)]);
        let mut score = |ln_floor: f64| {
            residuals.log_likelihood(NoiseLaw::Learned {
                floor: ln_floor.exp(),
                free: [ln_rest, free[1], free[2]],
            })
        };
        let (mut low, mut high) =
            (problem.least_noise.ln(), (2.0 * problem.origin.spread).max(problem.least_noise).ln());
        for _ in 0..10 {
            let middle = (low + high) / 2.0;
            *(if score(middle + 0.02)? > score(middle - 0.02)? { &mut low } else { &mut high }) =
                middle;
        }
        let mut floor = low.exp();
        if outputs.len() > targets.len() {
            floor = (floor * knob("VGUARD", 1.0)).max(problem.least_noise)
        } else {
            floor *= knob("CGUARD", 1.0)
        }
        Ok(NoiseLaw::Learned { floor, free })
    }

    /// Adds one stage's density of each held-out target to its running sum.
    pub(super) fn score(
        &mut self,
        backend: Backend,
        outputs: &[f32],
        targets: &[f32],
        noise: NoiseLaw,
    ) -> Result<()> {
        self.peaks.resize(targets.len(), f32::MIN);
        self.totals.resize(targets.len(), 0.0);
        Ok(Component::new(noise.kernel())?.add_density(
            backend,
            outputs,
            targets,
            [&mut self.peaks, &mut self.totals],
        )?)
    }
}

/// The noise once the held-out rows have returned. Its floor is then fixed.
pub(super) fn relax(problem: &Problem, noise: NoiseLaw, varying: bool) -> NoiseLaw {
    let NoiseLaw::Learned { floor, free } = noise else { return noise };
    let share = if varying { knob("VRELAX", 0.4) } else { knob("RELAX", 0.4) };
    NoiseLaw::Learned { floor: (share * floor).max(problem.least_noise), free }
}
