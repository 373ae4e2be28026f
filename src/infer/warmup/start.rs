//! A network near a mode of the posterior under the annealer's first floor.

use heavytail_kernels::{Adam, Backend, Density, Prior};

use super::Annealer;
use crate::base::{Error, Random, Result};
use crate::density::{Batches, LogDensity, Parameterisation};
use crate::model::Candidate;
use crate::model::likelihood::Law;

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
    let mut weights = vec![0.0; candidate.network.weights()];
    random.stream().fill(backend, Density::Gaussian, &mut weights)?;
    let last = candidate.network.layers().len() - 1;
    for (weight, place) in weights.iter_mut().zip(candidate.awake_places()) {
        *weight = place.map_or(0.0, |place| {
            let he = *weight * (2.0 / place.inputs as f32).sqrt();
            match place.layer {
                _ if place.from == 0 => 0.1 * *weight,
                layer if layer == last => 0.1 * he,
                0 => he,
                _ => 0.25 * he + f32::from(place.from == place.to),
            }
        });
    }
    Ok(weights)
}

/// Takes an Adam step at each of `rates`, from [`initial_weights`].
pub(crate) fn train(
    candidate: &Candidate,
    density: &mut LogDensity,
    law: &Law,
    batches: &mut Batches,
    rates: impl Iterator<Item = f32>,
    random: &mut Random,
) -> Result<Vec<f32>> {
    let backend = density.backend();
    let ln_scales: Vec<f64> =
        Annealer(candidate).ln_scales(0.0).into_iter().map(f64::from).collect();
    let places = candidate.awake_places().enumerate();
    let mut point = Natural {
        backend,
        prior: Prior::new(candidate.density, &ln_scales)?,
        weights: initial_weights(candidate, backend, random)?,
        gradient: vec![0.0; ln_scales.len()],
        asleep: places.filter(|(_, place)| place.is_none()).map(|(k, _)| k).collect(),
        log_prior: 0.0,
    };
    let mut adam = Adam::new(backend, &point.weights);
    density.plan_pruning(&point.weights, batches.size())?;
    for rate in rates {
        density.evaluate(&mut point, law, &batches.next())?;
        adam.ascend(rate, &point.gradient, &mut point.weights)?;
    }
    let finite = point.weights.iter().all(|weight| weight.is_finite());
    finite.then_some(point.weights).ok_or(Error::Overflow("in the start"))
}

/// The weights as their own coordinates. Those that start asleep do not move.
struct Natural {
    backend: Backend,
    prior: Prior,
    weights: Vec<f32>,
    gradient: Vec<f32>,
    asleep: Vec<usize>,
    log_prior: f64,
}

impl Parameterisation for Natural {
    fn push_forward(&mut self) -> Result<(&[f32], &mut [f32])> {
        self.log_prior = self.prior.log_density(self.backend, &self.weights, &mut self.gradient)?;
        Ok((&self.weights, &mut self.gradient))
    }

    fn pull_back(&mut self) -> Result<f64> {
        self.asleep.iter().for_each(|&k| self.gradient[k] = 0.0);
        Ok(self.log_prior)
    }
}
