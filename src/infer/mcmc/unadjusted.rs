//! Microcanonical Langevin Monte Carlo (Robnik, De Luca, Silverstein and Seljak, 2023). No step is
//! corrected, so it is approximate.

use super::{EnergyError, Integrator, Kernel, Window};
use crate::base::{Random, Result};
use crate::posterior::Counts;

/// Steps between partial refreshes of the velocity. Drawing the noise costs as much as a step's
/// other elementwise work, and the velocity barely decays in this time.
const REFRESH_INTERVAL: usize = 8;
/// The preconditioner makes each force about 1. A unit that switches on can meet a far larger one,
/// and would throw its weights out along their tails for thousands of steps. So past this, its
/// preconditioner falls at once.
const FORCE_LIMIT: f32 = 6.0;

pub(super) struct Unadjusted;

impl Kernel for Unadjusted {
    fn force_limit(&self) -> f32 {
        FORCE_LIMIT
    }

    fn run(
        &self,
        integrator: &mut Integrator,
        steps: usize,
        step_size: f64,
        random: &mut Random,
    ) -> Result<Window> {
        // The steps over which the velocity decorrelates. Large networks have further to go.
        let memory = (integrator.dimension() / 4.0).clamp(100.0, 400.0);
        let mut squares = 0.0;
        for step in 0..steps {
            if step % REFRESH_INTERVAL == 0 {
                integrator.refresh(REFRESH_INTERVAL as f64 / memory, random);
            }
            squares += integrator.step(step_size)?.powi(2);
        }
        let mean_square = squares / (steps as f64 * integrator.dimension());
        let energy_error = Some(EnergyError { mean_square, noisy: integrator.is_noisy() });
        Ok(Window { gradients: steps + 1, counts: Counts::default(), energy_error })
    }
}
