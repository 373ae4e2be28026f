//! Trajectories of random length and step size, each accepted by the Metropolis rule (Robnik,
//! Cohn-Gordon and Seljak, 2025). It is exact.
//!
//! The velocity carries over from one trajectory to the next, which is valid because a rejection
//! reverses it (Horowitz, 1991).

use super::{Integrator, Kernel, Window};
use crate::base::{Random, Result};
use crate::posterior::Counts;

/// The mean number of steps in a trajectory.
pub(super) const TRAJECTORY: usize = 16;
/// The steps over which the velocity decorrelates. Rejections reverse it sooner than this, so the
/// value matters little.
const MEMORY: f64 = 400.0;

pub(super) struct Adjusted;

impl Kernel for Adjusted {
    fn force_limit(&self) -> f32 {
        f32::INFINITY
    }

    fn run(
        &self,
        integrator: &mut Integrator,
        steps: usize,
        step_size: f64,
        random: &mut Random,
    ) -> Result<Window> {
        let mut counts = Counts { trajectories: steps.div_ceil(TRAJECTORY), ..Counts::default() };
        let (mut gradients, mut start) = (1, integrator.snapshot());
        for _ in 0..counts.trajectories {
            integrator.refresh(TRAJECTORY as f64 / MEMORY, random);
            integrator.save(&mut start);
            let length = 1 + random.below(2 * TRAJECTORY - 1);
            // Now and then a much shorter step gets the chain out of a narrow region.
            let size = step_size * 1.5 * (1.0 - random.uniform());
            let error = (0..length).map(|_| integrator.step(size)).sum::<Result<f64>>()?;
            gradients += length;
            counts.blow_ups += usize::from(!error.is_finite());
            if !accepts(error, random.ln_uniform()) {
                integrator.restore_reversed(&start);
                counts.rejections += 1;
            }
        }
        Ok(Window { gradients, counts, energy_error: None })
    }
}

/// ln U < −ΔE, for a finite ΔE only.
fn accepts(energy_error: f64, ln_uniform: f64) -> bool {
    energy_error.is_finite() && ln_uniform < -energy_error
}

#[cfg(test)]
mod tests {
    use super::accepts;

    #[test]
    fn an_energy_that_is_not_finite_is_rejected() {
        for error in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            assert!(!accepts(error, -30.0));
        }
        assert!(accepts(1.0, -1.1) && !accepts(1.0, -0.9));
    }
}
