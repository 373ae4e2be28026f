//! What a chain learns from the rows that it holds out: a floor for its noise, and its scores.
//!
//! Left free, a learned noise scale shrinks while the network interpolates, until predictions are
//! both wrong and confident. So while the prior is annealed a chain keeps the scale near what its
//! held-out rows call for, and afterwards above a fixed share of that.

use crate::base::pack::pack_fields;
use crate::base::{Result, Sorted};
use crate::density::{LogDensity, Residuals};
use crate::model::likelihood::{Family, Law, NoiseParameters};

/// The weight of the latest stage in the smoothed outputs.
const SMOOTHING: f32 = 0.3;

/// The share of the held-out rows' scale that the floor keeps after the annealing.
const KEPT: f64 = 0.4;
/// Where varying noise is least, what those rows lack is mostly the function's error and not noise.
/// So of that, the floor takes only these shares: during the annealing, and after it.
const OF_LACKING: [f64; 2] = [0.4, 0.05];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct HeldOut {
    /// The outputs, averaged over recent stages.
    pub smoothed: Vec<f32>,
    /// Each row's error, summed over stages.
    pub errors: Vec<f32>,
    /// Each row's density, summed over stages, is `total × exp(peak)`.
    pub peaks: Vec<f32>,
    pub totals: Vec<f32>,
}

pack_fields!(HeldOut { smoothed, errors, peaks, totals });

impl HeldOut {
    /// Blends in one stage's outputs, and returns the floor that they call for. If `last`, it is
    /// the floor for the rest of the run.
    pub(super) fn noise_floor(
        &mut self,
        density: &LogDensity,
        (outputs, targets): (&[f32], &[f32]),
        noise: NoiseParameters,
        last: bool,
    ) -> Result<f64> {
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
        let varying = outputs.len() > targets.len() && noise.family != Family::Gaussian;
        let [ln_rest, tail, skew] = noise.coordinates;
        let ln_rest = if varying { ln_rest } else { f64::NEG_INFINITY };
        let ln_factors = smoothed[targets.len()..].iter();
        let rests = Sorted::new(ln_factors.map(|&g| (ln_rest + f64::from(g)).min(40.0).exp()));
        let mut residuals = Residuals::new(density.backend(), vec![(smoothed, targets)]);
        let mut score = |ln_floor: f64| {
            let (floor, coordinates) = (ln_floor.exp(), [ln_rest, tail, skew]);
            residuals.log_likelihood(&NoiseParameters { floor, coordinates, ..noise }.law())
        };
        let (least, target_sd) = (density.set.choice.noise.floor, density.set.summary.target_sd);
        let (mut low, mut high) = (least.ln(), (2.0 * target_sd).max(least).ln());
        for _ in 0..10 {
            let middle = (low + high) / 2.0;
            let rising = score(middle + 0.02)? > score(middle - 0.02)?;
            *(if rising { &mut low } else { &mut high }) = middle;
        }
        let (lacking, rest) = (low.exp(), if varying { rests.quantile(0.1) } else { 0.0 });
        // Where the inputs explain little, a wild function could pass for the noise itself.
        let unexplained = ((lacking + rest) / target_sd).powi(2).min(1.0);
        let raised = |share: f64| share + (0.9 - share) * unexplained;
        let floor = match (varying, last) {
            (false, false) => lacking,
            (false, true) => raised(KEPT) * lacking,
            (true, false) => raised(OF_LACKING[0]) * lacking,
            (true, true) => raised(OF_LACKING[1]) * lacking + raised(KEPT) * rest,
        };
        Ok(floor.max(least))
    }

    /// Adds one stage's error and density at each held-out target to their running sums.
    pub(super) fn score(
        &mut self,
        density: &LogDensity,
        (outputs, targets): (&[f32], &[f32]),
        law: Law,
    ) -> Result<()> {
        self.errors.resize(targets.len(), 0.0);
        // A gross outlier says nothing about which rival is nearer.
        let most = 3.0 * density.set.summary.target_sd as f32;
        let means = law.means(outputs, targets.len());
        for ((sum, mean), target) in self.errors.iter_mut().zip(means).zip(targets) {
            *sum += (mean - target).clamp(-most, most);
        }
        self.peaks.resize(targets.len(), f32::MIN);
        self.totals.resize(targets.len(), 0.0);
        let sums = [&mut self.peaks[..], &mut self.totals];
        Ok(law.component()?.add_density(density.backend(), outputs, targets, sums)?)
    }
}
