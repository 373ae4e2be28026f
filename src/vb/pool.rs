//! Which restarts a posterior keeps, and their draws.

use heavytail_kernels::{Density, MeanField};

use super::restart::Outcome;
use crate::error::Result;
use crate::noise::NoiseLaw;
use crate::objective::Objective;
use crate::posterior::{Chain, State};
use crate::problem::Problem;
use crate::random::Random;
use crate::run::Run;

/// The share of its divergence that a restart is charged when it is compared with others. The
/// whole bound charges mean-field factors for every correlation that they miss, and prefers networks
/// that are too small to predict well.
const DIVERGENCE_SHARE: f64 = 0.15;
/// In nats.
const LEAST_MARGIN: f64 = 10.0;

fn merit(outcome: &Outcome) -> f64 {
    outcome.approximation.bound + (1.0 - DIVERGENCE_SHARE) * outcome.divergence
}

/// The restarts that are close enough to the best to be worth averaging with it, the best first.
pub(super) fn leaders(outcomes: &[Outcome], rows: usize) -> Vec<&Outcome> {
    let rows = rows as f64;
    // Luck moves a sum over the rows by about their root.
    let margin = (4.0 * rows.sqrt()).clamp(0.03 * rows, 0.25 * rows);
    let best = outcomes.iter().map(merit).fold(f64::MIN, f64::max);
    // A weak signal is worth less than that in all, and the line that misses it must stay out.
    let lines = outcomes.iter().filter(|own| own.candidate.network.layers().len() == 1);
    let gain = lines.map(|line| best - merit(line)).fold(f64::INFINITY, f64::min);
    let margin = margin.min((gain / 2.0).max(LEAST_MARGIN));
    let mut leaders: Vec<_> = outcomes.iter().filter(|own| merit(own) >= best - margin).collect();
    leaders.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    leaders
}

/// A restart as a chain of `draws` independent draws.
pub(super) fn draw(problem: &Problem, run: &Run, outcome: &Outcome, draws: usize) -> Result<Chain> {
    let Outcome { number, candidate, approximation, noise, .. } = outcome;
    let (locations, ln_spreads) = (approximation.locations(), approximation.ln_scales());
    let mut field = MeanField::new(
        run.backend,
        candidate.density,
        locations,
        ln_spreads,
        &candidate.ln_scales,
    )?;
    let mut objective = Objective::new(&candidate.network, run.backend, 1);
    let (mut random, mut weights) = (Random::new(run.seed, *number, 1), locations.to_vec());
    let mut normals = vec![0.0; draws];
    random.stream().fill(run.backend, Density::Gaussian, &mut normals)?;
    let sample = |normal: f32| {
        field.draw(random.stream(), &mut weights)?;
        objective.sample(problem, &weights, blur(*noise, problem.rows(), normal.into()))
    };
    let samples = normals.into_iter().map(sample).collect::<Result<_>>()?;
    let state = State::Variational(approximation.clone());
    Ok(Chain { state, samples, ..Chain::unstarted(*number) })
}

/// Turns a standard `normal` into a draw of the noise around its point estimate, which alone is too
/// sure of a few rows. The log scale gets about the mean and variance that it has in a linear model
/// with half as many coefficients as rows.
fn blur(mut noise: NoiseLaw, rows: usize, normal: f64) -> NoiseLaw {
    if let NoiseLaw::Learned { free: [ln_scale, ..], .. } = &mut noise {
        let variance = (rows as f64).recip();
        *ln_scale += variance + variance.sqrt() * normal;
    }
    noise
}
