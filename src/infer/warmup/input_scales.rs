//! A prior scale for each input, learned during the warm-up and fixed afterwards.
//!
//! An idle input keeps many weights at their prior scale, and together they fit noise. So a term s
//! is added to each input's ln σ, and moved by stochastic expectation-maximisation towards the scale
//! that its weights have. Inputs of one group share their s.

use heavytail_kernels::{Density, Network};

use crate::encode::Encoder;
use crate::model::Candidate;

/// The precision of the normal prior on s, which is centred near the mean of the others of its
/// kind. So where most inputs are idle, all of them quieten together.
const PRECISION: f64 = 0.25;
/// Weights follow a change of scale only in part, so twice the Fisher scoring step still settles.
const RATE: f64 = 2.0;
const LARGEST_STEP: f64 = 0.5;
pub(crate) const LIMIT: f32 = 8.0;

/// Adds each input's term to the log scales of its weights.
pub(crate) fn apply(terms: &[f32], network: &Network, ln_scales: &mut [f32]) {
    let lines = ln_scales.chunks_mut(network.widths()[1]).skip(1).take(network.inputs());
    for (line, term) in lines.zip(terms) {
        line.iter_mut().for_each(|ln_scale| *ln_scale += term);
    }
}

/// Moves `terms` one step, given the sampler's `position` under them.
pub(crate) fn learn(
    mut terms: &mut [f32],
    candidate: &Candidate,
    encoder: &Encoder,
    position: &[f64],
) {
    let Density::StudentT(dof) = candidate.density else { return };
    // ∂ ln p(θ)/∂ ln σ = (ν + 1)/(1 + νσ²/θ²) − 1, whose variance is 2ν/(ν + 3).
    let score = |u: &f64| (dof + 1.0) / (1.0 + dof / u.sinh().powi(2)) - 1.0;
    let (width, awake) = (candidate.network.widths()[1], candidate.awake[1]);
    let mut lines = position.chunks(width).skip(1);
    for sizes in encoder.scale_groups() {
        let Some(mut kind) = terms.split_off_mut(..sizes.iter().sum()) else { return };
        let mean = f64::from(kind.iter().sum::<f32>()) / kind.len().max(1) as f64;
        let centre = mean * sizes.len() as f64 / (sizes.len() as f64 + 1.0);
        for group in sizes.iter().filter_map(|&size| kind.split_off_mut(..size)) {
            let weights = lines.by_ref().take(group.len()).flat_map(|line| &line[..awake]);
            let slope =
                weights.map(score).sum::<f64>() - PRECISION * (f64::from(group[0]) - centre);
            let information = (group.len() * awake) as f64 * 2.0 * dof / (dof + 3.0) + PRECISION;
            let step = (RATE * slope / information).clamp(-LARGEST_STEP, LARGEST_STEP);
            group.fill((group[0] + step as f32).clamp(-LIMIT, LIMIT));
        }
    }
}
