//! Which restarts a posterior keeps, and their draws.

use super::Fit;
use super::restart::{NOISE_ROWS, Outcome};
use crate::base::{Random, Result, Sorted};
use crate::density::LogDensity;
use crate::infer::noise;
use crate::posterior::{Chain, History, Sample};

/// The share of its KL divergence that a restart is charged when it is compared with others. The
/// whole ELBO charges mean-field factors for every correlation that they miss, and prefers networks
/// that are too small to predict well. But few rows can be fitted exactly, so there the share nears 1.
fn kl_share(rows: f64) -> f64 {
    0.25 + 0.75 / (1.0 + (rows / 40.0).powi(2))
}

/// The restarts that are close enough to the best to be worth averaging with it, the best first.
pub(super) fn leaders(outcomes: &[Outcome], rows: usize) -> Vec<&Outcome> {
    let rows = rows as f64;
    let selection_score = |own: &Outcome| own.approximation.bound + (1.0 - kl_share(rows)) * own.kl;
    // Luck moves a sum over the rows by about their root.
    let margin = (1.6 * rows.sqrt()).clamp(0.015 * rows, 0.1 * rows);
    let best = outcomes.iter().map(selection_score).fold(f64::MIN, f64::max);
    let mut leaders: Vec<_> =
        outcomes.iter().filter(|own| selection_score(own) >= best - margin).collect();
    leaders.sort_by(|a, b| selection_score(b).total_cmp(&selection_score(a)));
    leaders
}

/// A restart as a chain of `draws` independent draws.
pub(super) fn draw(fit: &Fit, outcome: &Outcome, draws: usize) -> Result<Chain> {
    let (Fit { set, run, .. }, candidate) = (fit, &fit.plan(outcome.number).candidate);
    let (Outcome { number, approximation, noise, .. }, mut field) =
        (outcome, outcome.field.clone());
    let mut density =
        LogDensity::new(set, (&candidate.network, &candidate.hierarchy), run.backend, 1);
    let (mut random, mut weights) = (Random::new(run.seed, *number, 1), field.locations().to_vec());
    let (mut noise, rows) = (*noise, set.rows());
    // Many rows leave the noise little room to move, and make a sweep dear.
    let interval = rows.min(NOISE_ROWS).div_ceil(256);
    let sample = |index: usize| {
        field.draw(random.stream(), &mut weights)?;
        if index.is_multiple_of(interval) {
            noise::redraw(&mut noise, &mut density, &weights, NOISE_ROWS, &mut random)?;
        }
        density.sample(&weights, set.law(&noise))
    };
    // Heavy-tailed factors know nothing of the likelihood far from their centres, where one draw can
    // have a mean that outweighs all others. So the default model drops its worst third.
    let spare = if set.choice.learns_scales { draws / 2 } else { 0 };
    let mut samples: Vec<Sample> = (0..draws + spare).map(sample).collect::<Result<_>>()?;
    let least = Sorted::new(samples.iter().map(|own| own.log_likelihood)).values()[spare];
    samples.retain(|own| own.log_likelihood >= least);
    samples.truncate(draws);
    Ok(Chain {
        history: History::Approximated(approximation.clone()),
        ..Chain::bare(*number, samples)
    })
}
