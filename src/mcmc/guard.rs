//! The noise guard.
//!
//! Left free, a learned noise scale shrinks while the network interpolates, until predictions are
//! both wrong and confident. So while the prior is annealed a chain keeps the scale near what its
//! held-out rows call for, and afterwards above a fixed share of that.

use heavytail_kernels::{Backend, Component};

use super::gibbs::Residuals;
use crate::column::Sorted;
use crate::error::Result;
use crate::noise::NoiseLaw;
use crate::posterior::HeldOut;
use crate::problem::Problem;

/// The weight of the latest stage in the smoothed outputs.
const SMOOTHING: f32 = 0.3;

/// The share of the held-out rows' scale that the floor keeps after the annealing.
const KEPT: f64 = 0.4;
/// Where varying noise is least, what those rows lack is mostly the function's error and not noise.
/// So of that, the floor takes only these shares: during the annealing, and after it.
const OF_LACKING: [f64; 2] = [0.4, 0.05];

impl HeldOut {
    /// Blends in one stage's outputs, and returns `noise` with the floor that they call for. If
    /// `last`, it is the floor for the rest of the run.
    pub(super) fn guard(
        &mut self,
        backend: Backend,
        problem: &Problem,
        (outputs, targets): (&[f32], &[f32]),
        noise: NoiseLaw,
        last: bool,
    ) -> Result<NoiseLaw> {
        let NoiseLaw::Learned { free, gaussian, .. } = noise else { return Ok(noise) };
        if self.smoothed.is_empty() {
            self.smoothed = outputs.to_vec();
        }
        for (mean, output) in self.smoothed.iter_mut().zip(outputs) {
            *mean += SMOOTHING * (output - *mean);
        }
        let smoothed =
            if last { std::mem::take(&mut self.smoothed) } else { self.smoothed.clone() };

        // Constant noise gets the whole scale from the held-out rows; varying noise, what it lacks.
        // A Gaussian stands in for a lopsided law, whose spike would draw a varying scale to zero.
        let varying = outputs.len() > targets.len() && !gaussian;
        let ln_rest = if varying { free[0] } else { f64::NEG_INFINITY };
        let spreads = &smoothed[targets.len()..];
        let rests = Sorted::new(spreads.iter().map(|&g| (ln_rest + f64::from(g)).min(40.0).exp()));
        let mut residuals = Residuals::new(backend, vec![(smoothed, targets)]);
        let mut score = |ln_floor: f64| {
            let free = [ln_rest, free[1], free[2]];
            residuals.log_likelihood(NoiseLaw::Learned { floor: ln_floor.exp(), free, gaussian })
        };
        let least = problem.least_noise;
        let (mut low, mut high) = (least.ln(), (2.0 * problem.origin.spread).max(least).ln());
        for _ in 0..10 {
            let middle = (low + high) / 2.0;
            let rising = score(middle + 0.02)? > score(middle - 0.02)?;
            *(if rising { &mut low } else { &mut high }) = middle;
        }
        let (lacking, rest) = (low.exp(), if varying { rests.quantile(0.1) } else { 0.0 });
        // Where the inputs explain little, a wild function could pass for the noise itself.
        let unexplained = ((lacking + rest) / problem.origin.spread).powi(2).min(1.0);
        let raised = |share: f64| share + (0.9 - share) * unexplained;
        let floor = match (varying, last) {
            (false, false) => lacking,
            (false, true) => raised(KEPT) * lacking,
            (true, false) => raised(OF_LACKING[0]) * lacking,
            (true, true) => raised(OF_LACKING[1]) * lacking + raised(KEPT) * rest,
        };
        Ok(NoiseLaw::Learned { floor: floor.max(least), free, gaussian })
    }

    /// Adds one stage's error and density at each held-out target to their running sums.
    pub(super) fn score(
        &mut self,
        backend: Backend,
        problem: &Problem,
        (outputs, targets): (&[f32], &[f32]),
        noise: NoiseLaw,
    ) -> Result<()> {
        self.errors.resize(targets.len(), 0.0);
        // A gross outlier says nothing about which candidate is nearer.
        let most = 3.0 * problem.origin.spread as f32;
        for ((sum, output), target) in self.errors.iter_mut().zip(outputs).zip(targets) {
            *sum += (output - target).clamp(-most, most);
        }
        self.peaks.resize(targets.len(), f32::MIN);
        self.totals.resize(targets.len(), 0.0);
        let sums = [&mut self.peaks[..], &mut self.totals];
        Ok(Component::new(noise.kernel())?.add_density(backend, outputs, targets, sums)?)
    }
}
