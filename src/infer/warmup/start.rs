//! A network near a mode of the posterior under the annealer's first floor.

use heavytail_kernels::{Adam, Backend, Density, Prior};

use super::Annealer;
use crate::base::{Error, Random, Result};
use crate::density::{Batches, LogDensity, Parameterisation, TrainingSet};
use crate::model::likelihood::Law;
use crate::model::{Candidate, Role};

/// The steps between two looks at the held-out rows.
const TUNING_INTERVAL: usize = 25;
/// The least noise that a start assumes, in standard deviations of the target.
const LEAST_NOISE: f64 = 0.02;
/// While the rate is above this, the noise is at most that. Under a wide noise a start would never find
/// a season, so its held-out error would keep the noise wide.
const EXPLORING_RATE: f32 = 0.015;
const EXPLORING_NOISE: f64 = 0.1;

/// `steps` rates that fall evenly from `first` towards 0.
pub(crate) fn falling_rates(first: f64, steps: usize) -> impl Iterator<Item = f32> {
    (0..steps).map(move |step| first as f32 * (1.0 - step as f32 / steps as f32))
}

/// Random weights through which a deep network trains: hidden layers near the identity.
pub(crate) fn initial_weights(
    candidate: &Candidate,
    backend: Backend,
    random: &mut Random,
) -> Result<Vec<f32>> {
    let mut weights = vec![0.0; candidate.ln_scales.len()];
    random.stream().fill(backend, Density::Gaussian, &mut weights)?;
    let (last, has_stream) = (candidate.network.layers().len() - 1, candidate.has_stream);
    for (weight, role) in weights.iter_mut().zip(candidate.roles()) {
        *weight = match role {
            _ if shapes_noise(candidate, role) => 0.0,
            Role::Awake(place) if place.to == 1 && place.layer < last && has_stream => {
                0.01 * *weight
            }
            Role::Awake(place) if place.from == 0 => 0.1 * *weight,
            Role::Awake(place) => {
                let he = *weight * (2.0 / place.inputs as f32).sqrt();
                match place.layer {
                    layer if layer == last => 0.1 * he,
                    0 => he,
                    _ => 0.25 * he + f32::from(place.from == place.to),
                }
            }
            Role::Asleep | Role::Line { .. } | Role::Factor => 0.0,
        };
    }
    Ok(weights)
}

/// Takes an Adam step at each of `rates`, from `weights`. If `density` holds rows out,
/// their error sets the noise in place of `law`.
pub(crate) fn train(
    candidate: &Candidate,
    density: &mut LogDensity,
    mut law: Law,
    batches: &mut Batches,
    rates: impl Iterator<Item = f32>,
    weights: Vec<f32>,
) -> Result<Vec<f32>> {
    let backend = density.backend();
    let ln_scales: Vec<f64> =
        Annealer(candidate).ln_scales(0.0).into_iter().map(f64::from).collect();
    // A mode would have large factors on small weights, whatever the data say.
    let is_fixed = |role: &Role| matches!(role, Role::Asleep | Role::Factor);
    let mut point = Natural {
        backend,
        prior: Prior::new(candidate.density, &ln_scales)?,
        weights,
        gradient: vec![0.0; ln_scales.len()],
        fixed: candidate
            .roles()
            .enumerate()
            .filter(|(_, role)| is_fixed(role))
            .map(|(k, _)| k)
            .collect(),
        log_prior: 0.0,
    };
    let mut adam = Adam::new(backend, &point.weights);
    density.plan_pruning(&point.weights, batches.size())?;
    for (step, rate) in rates.enumerate() {
        if step.is_multiple_of(TUNING_INTERVAL) && !density.held_out.is_empty() {
            let error = held_out_error(density, &point.weights)?;
            let most = if rate > EXPLORING_RATE { EXPLORING_NOISE } else { 1.0 };
            let noise = assumed_noise(error, density.held_out.len()).min(most);
            law = starting_law(&density.set, noise);
        }
        density.evaluate(&mut point, &law, &batches.next())?;
        adam.ascend(rate, &point.gradient, &mut point.weights)?;
    }
    let finite = point.weights.iter().all(|weight| weight.is_finite());
    finite.then_some(point.weights).ok_or(Error::Overflow("in the start"))
}

/// That of a noise of this `scale`, in standard deviations of the target.
pub(crate) fn starting_law(set: &TrainingSet, scale: f64) -> Law {
    set.choice.family.starting_law(set.choice.noise_floor, scale * set.summary.target_sd)
}

/// The noise that suits the held-out rows best, in standard deviations of the target.
fn held_out_error(density: &mut LogDensity, weights: &[f32]) -> Result<f64> {
    let (set, scales) = (density.set.clone(), (-8..=1).map(|k| (f64::from(k) / 3.0).exp()));
    density.best_on_held_out(weights, scales, |scale| starting_law(&set, scale))
}

/// A chain loses detail that the data do not support far sooner than it finds any, so a start assumes
/// far less noise than its `error`. Only where many `rows` show that little can be predicted is the noise
/// wide, so that the start does not learn it by heart.
fn assumed_noise(error: f64, rows: usize) -> f64 {
    (1.5 * error * error * rows as f64 / (rows + 24) as f64).max(LEAST_NOISE)
}

/// Whether a weight leads to a shape output. The bulk has none, so a start leaves those at 0.
fn shapes_noise(candidate: &Candidate, role: Role) -> bool {
    let (layer, to) = match role {
        Role::Awake(place) => (place.layer, place.to),
        Role::Line { to } => (0, to),
        Role::Asleep | Role::Factor => return false,
    };
    layer + 2 == candidate.awake.len() && to > 1
}

/// The parameters as their own coordinates, of which some are fixed.
struct Natural {
    backend: Backend,
    prior: Prior,
    weights: Vec<f32>,
    gradient: Vec<f32>,
    fixed: Vec<usize>,
    log_prior: f64,
}

impl Parameterisation for Natural {
    fn push_forward(&mut self) -> Result<(&[f32], &mut [f32])> {
        self.log_prior = self.prior.log_density(self.backend, &self.weights, &mut self.gradient)?;
        Ok((&self.weights, &mut self.gradient))
    }

    fn pull_back(&mut self) -> Result<f64> {
        self.fixed.iter().for_each(|&k| self.gradient[k] = 0.0);
        Ok(self.log_prior)
    }
}
