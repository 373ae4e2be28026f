//! Which restarts a posterior keeps, and their draws.

use super::Fit;
use super::factors::Factors;
use super::restart::{NOISE_ROWS, Outcome, STAGE};
use crate::base::{Random, Result, Sorted};
use crate::density::{LogDensity, TrainingSet};
use crate::infer::noise;
use crate::model::likelihood::NoiseParameters;
use crate::posterior::{Chain, History, Sample};

/// The restart with the best bound, as equation (8) asks. Under learned scales each has a prior of its own,
/// so their bounds do not compare, and all are kept.
pub(super) fn leaders<'a>(set: &TrainingSet, outcomes: &'a [Outcome]) -> Vec<&'a Outcome> {
    let best = outcomes.iter().map(|own| own.approximation.bound).fold(f64::MIN, f64::max);
    let leads = |own: &&Outcome| set.choice.learns_scales || own.approximation.bound >= best;
    outcomes.iter().filter(leads).collect()
}

/// A restart as a chain of `draws` independent draws.
pub(super) fn draw(fit: &Fit, outcome: &Outcome, draws: usize) -> Result<Chain> {
    let Outcome { number, factors, approximation, noise, held_out } = outcome;
    let random = &mut Random::new(fit.run.seed, *number, STAGE + 1);
    let (mut density, mut chain) = (factors.density(fit.set), Chain::bare(*number, Vec::new()));
    for sample in samples(&mut density, factors, *noise, draws, random)? {
        density.keep(sample, &mut chain.samples)?;
    }
    Ok(Chain {
        history: History::Approximated(approximation.clone()),
        held_out: held_out.clone(),
        ..chain
    })
}

pub(super) fn samples(
    density: &mut LogDensity,
    factors: &Factors,
    mut noise: NoiseParameters,
    draws: usize,
    random: &mut Random,
) -> Result<Vec<Sample>> {
    let (mut field, mut weights) = (factors.field.clone(), factors.field.locations().to_vec());
    // Heavy-tailed factors know nothing of the likelihood far from their centres, where one draw can
    // have a mean that outweighs all others. So the default model drops its worst third.
    let is_from_chain = density.set.choice.learns_scales;
    let spare = if is_from_chain { draws / 2 } else { 0 };
    // Many rows leave the noise little room to move, and make a sweep dear.
    let interval = density.set.rows().min(4096).div_ceil(256);
    let sample = |index: usize| {
        field.draw(random.stream(), &mut weights)?;
        if !is_from_chain && index.is_multiple_of(interval) {
            noise::redraw(&mut noise, density, &weights, NOISE_ROWS, random)?;
        }
        density.sample(&weights, density.set.law(&noise))
    };
    let mut samples: Vec<Sample> = (0..draws + spare).map(sample).collect::<Result<_>>()?;
    let least = Sorted::new(samples.iter().map(|own| own.log_likelihood)).values()[spare];
    samples.retain(|own| own.log_likelihood >= least);
    samples.truncate(draws);
    Ok(samples)
}
