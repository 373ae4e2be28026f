//! Which restarts a posterior keeps, and their draws.

use std::sync::Arc;

use heavytail_kernels::{Density, MeanField};

use super::restart::Outcome;
use crate::base::{Random, Result};
use crate::density::{LogDensity, TrainingSet};
use crate::infer::Run;
use crate::model::likelihood::NoiseParameters;
use crate::posterior::{Chain, History};

/// The share of its KL divergence that a restart is charged when it is compared with others. The
/// whole ELBO charges mean-field factors for every correlation that they miss, and prefers networks
/// that are too small to predict well.
const KL_SHARE: f64 = 0.15;
/// In nats.
const LEAST_MARGIN: f64 = 10.0;

/// α E ln likelihood − 0.15 KL
fn selection_score(outcome: &Outcome) -> f64 {
    outcome.approximation.bound + (1.0 - KL_SHARE) * outcome.kl
}

/// The restarts that are close enough to the best to be worth averaging with it, the best first.
pub(super) fn leaders(outcomes: &[Outcome], rows: usize) -> Vec<&Outcome> {
    let rows = rows as f64;
    // Luck moves a sum over the rows by about their root.
    let margin = (4.0 * rows.sqrt()).clamp(0.03 * rows, 0.25 * rows);
    let best = outcomes.iter().map(selection_score).fold(f64::MIN, f64::max);
    // A weak signal is worth less than that in all, and the line that misses it must stay out.
    let lines = outcomes.iter().filter(|own| own.candidate.network.layers().len() == 1);
    let gain = lines.map(|line| best - selection_score(line)).fold(f64::INFINITY, f64::min);
    let margin = margin.min((gain / 2.0).max(LEAST_MARGIN));
    let mut leaders: Vec<_> =
        outcomes.iter().filter(|own| selection_score(own) >= best - margin).collect();
    leaders.sort_by(|a, b| selection_score(b).total_cmp(&selection_score(a)));
    leaders
}

/// A restart as a chain of `draws` independent draws.
pub(super) fn draw(
    set: &Arc<TrainingSet>,
    run: &Run,
    outcome: &Outcome,
    draws: usize,
) -> Result<Chain> {
    let Outcome { number, candidate, approximation, noise, .. } = outcome;
    let (locations, variational_ln_scales) = (approximation.locations(), approximation.ln_scales());
    let mut field = MeanField::new(
        run.backend,
        candidate.density,
        locations,
        variational_ln_scales,
        &candidate.ln_scales,
    )?;
    let mut density = LogDensity::new(set, &candidate.network, run.backend, 1);
    let (mut random, mut weights) = (Random::new(run.seed, *number, 1), locations.to_vec());
    let mut normals = vec![0.0; draws];
    random.stream().fill(run.backend, Density::Gaussian, &mut normals)?;
    let sample = |normal: f32| {
        field.draw(random.stream(), &mut weights)?;
        density.sample(&weights, blur(*noise, set.rows(), normal.into()).law())
    };
    let samples = normals.into_iter().map(sample).collect::<Result<_>>()?;
    Ok(Chain {
        history: History::Approximated(approximation.clone()),
        ..Chain::bare(*number, samples)
    })
}

/// Turns a standard `normal` into a draw of the noise around its point estimate, which alone is too
/// sure of a few rows. The log scale gets about the mean and variance that it has in a linear model
/// with half as many coefficients as rows.
fn blur(mut noise: NoiseParameters, rows: usize, normal: f64) -> NoiseParameters {
    let variance = (rows as f64).recip();
    noise.coordinates[0] += variance + variance.sqrt() * normal;
    noise
}
