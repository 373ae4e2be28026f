//! Where a restart's factors begin.

use super::Fit;
use super::factors::{Factors, Part};
use crate::base::{Random, Result};
use crate::density::{Batches, LogDensity};
use crate::infer::mcmc::Progress;
use crate::infer::warmup;
use crate::model::likelihood::NoiseParameters;

/// The stages that train a start, and that then anneal its prior.
const TRAINING: usize = 50;
pub(super) const ANNEALING: usize = 20;
/// Adam's first rate, for one hidden layer. So high a rate shakes the function into few units, each
/// of which can then repay its divergence.
const RATE: f64 = 0.06;
/// The noise that each trained start in turn assumes, in standard deviations of the target. A start
/// under little noise keeps more units.
const NOISES: [f64; 5] = [0.03, 0.1, 0.05, 0.02, 0.2];
/// A trained factor starts no wider than this, so that its noise does not undo the training.
const FIRST_LN_SCALE: f32 = -6.0;
/// One from a chain starts this far below the chain's own spread.
const NARROWER: f32 = -2.0;

pub(super) struct Start {
    pub factors: Factors,
    pub noise: NoiseParameters,
}

/// The stages of a trained start, with its annealing.
pub(super) const TRAINED: usize = TRAINING + ANNEALING;

impl Start {
    /// Narrow factors around a network that is trained under a widened prior.
    pub fn trained(fit: &Fit, number: usize, random: &mut Random) -> Result<Start> {
        let Fit { set, run, plan, monitor, .. } = fit;
        // Even a known noise is left out of the start.
        let (family, floor) = (set.choice.family, set.choice.noise_floor);
        let noise = NOISES[number % NOISES.len()] * set.summary.target_sd;
        let depth = (plan.core.network.layers().len() - 1).max(1);
        let rates =
            warmup::falling_rates(RATE / depth as f64, TRAINING * plan.stage_steps).zip(1..);
        let rates = rates.map_while(|(rate, step): (f32, usize)| {
            if step.is_multiple_of(plan.stage_steps) {
                monitor.advance(1);
            }
            (step <= plan.stage_steps || !monitor.is_stopped()).then_some(rate)
        });
        let (density, law) = (
            &mut LogDensity::new(set, &plan.core, run.backend, 1),
            family.starting_law(floor, noise),
        );
        let batches = &mut Batches::new(set.rows(), plan.batch, random.below(set.rows()));
        let weights = warmup::initial_weights(&plan.core, run.backend, random)?;
        let weights = warmup::train(&plan.core, density, law, batches, rates, weights)?;
        let part = Part::core(&plan.candidate, &plan.core.network);
        let (locations, width) =
            (part.padded(&weights, 0.0), |_, ln_scale: f32| ln_scale.min(FIRST_LN_SCALE));
        let factors = Factors::new(plan.candidate.clone(), run.backend, part, locations, width)?;
        Ok(Start { factors, noise: family.typical(floor, noise) })
    }

    /// Factors around where a chain stands, with the learned scales fixed there. As factors of their own,
    /// those would give a few draws any size at all.
    pub fn sampled(fit: &Fit, progress: &Progress) -> Result<Start> {
        let Fit { run, plan, .. } = fit;
        let ((parameters, ln_widths), whole) =
            (progress.parameters(&plan.core), Part::core(&plan.candidate, &plan.core.network));
        let (candidate, locations) = plan.candidate.given_scales(&whole.padded(&parameters, 0.0));
        let (part, ln_widths) =
            (Part::core(&candidate, &plan.core.network), whole.padded(&ln_widths, 0.0));
        let width = |k: usize, ln_scale| ln_scale + ln_widths[k] + NARROWER;
        let factors = Factors::new(candidate, run.backend, part, locations, width)?;
        Ok(Start { factors, noise: progress.state.noise })
    }
}
