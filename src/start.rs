//! Where a fit starts: a trained network, under a prior that is at first much wider than the true one.
//!
//! From a draw of the true prior nothing would happen, since a weight at a scale of 10⁻⁶ never wakes.
//! So the scales start at a floor that then falls, and the data choose the weights that survive.

use heavytail_kernels::{Adam, Backend, Density, Likelihood, Prior};

use crate::batches::Batches;
use crate::candidate::{ASLEEP, Candidate};
use crate::error::{Error, Result};
use crate::objective::Objective;
use crate::problem::Problem;
use crate::random::Random;

/// The first floor on ln σ.
const FIRST_FLOOR: f64 = -2.3;
/// The share of the annealing in which the floor falls to [`ASLEEP`]. The data decide there.
const SLOW_SHARE: f64 = 0.8;
/// A weight smaller than this when the floor passes [`ASLEEP`] has not been claimed by the data,
/// and shrinks with its scale from then on.
pub(crate) const UNCLAIMED: f64 = 3e-3;

/// `steps` rates that fall evenly from `first` towards 0.
pub(crate) fn falling_rates(first: f64, steps: usize) -> impl Iterator<Item = f32> {
    (0..steps).map(move |step| first as f32 * (1.0 - step as f32 / steps as f32))
}

impl Candidate {
    /// The log scales when this share of the annealing is done. From 1 on, they are the true ones.
    pub fn annealed(&self, done: f64) -> Vec<f32> {
        if done >= 1.0 {
            return self.ln_scales.clone();
        }
        let lowest = self.ln_scales.iter().fold(ASLEEP, |lowest, &own| lowest.min(own.into()));
        let floor = if done <= SLOW_SHARE {
            FIRST_FLOOR + (ASLEEP - FIRST_FLOOR) * done / SLOW_SHARE
        } else {
            ASLEEP + (lowest - ASLEEP) * (done - SLOW_SHARE) / (1.0 - SLOW_SHARE)
        };
        let raised = |(&own, place): (&f32, Option<_>)| {
            if place.is_some() { own.max(floor as f32) } else { own }
        };
        self.ln_scales.iter().zip(self.awake_places()).map(raised).collect()
    }

    /// Random weights through which a deep network trains: hidden layers near the identity.
    pub fn initial_weights(&self, backend: Backend, random: &mut Random) -> Result<Vec<f32>> {
        let mut weights = vec![0.0; self.network.weights()];
        random.stream().fill(backend, Density::Gaussian, &mut weights)?;
        let last = self.network.layers().len() - 1;
        for (weight, place) in weights.iter_mut().zip(self.awake_places()) {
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

    /// Weights near a mode of the posterior under the first floor: Adam steps at each of `rates`.
    pub fn trained_weights(
        &self,
        problem: &Problem,
        objective: &mut Objective,
        likelihood: Likelihood,
        batches: &mut Batches,
        rates: impl Iterator<Item = f32>,
        random: &mut Random,
    ) -> Result<Vec<f32>> {
        let mut weights = self.initial_weights(objective.backend(), random)?;
        let ln_scales: Vec<f64> = self.annealed(0.0).into_iter().map(f64::from).collect();
        let prior = Prior::new(self.density, &ln_scales)?;
        let likelihood =
            Likelihood { weight: likelihood.weight * batches.count() as f64, ..likelihood };
        let mut adam = Adam::new(objective.backend(), &weights);
        let mut gradient = vec![0.0; weights.len()];
        let asleep: Vec<usize> = (0..)
            .zip(self.awake_places())
            .filter(|(_, place)| place.is_none())
            .map(|(k, _)| k)
            .collect();
        objective.review(problem, &weights, batches.size())?;
        for rate in rates {
            prior.log_density(objective.backend(), &weights, &mut gradient)?;
            objective.gradient(
                problem,
                &weights,
                batches.next().as_slice(),
                &likelihood,
                &mut gradient,
            )?;
            asleep.iter().for_each(|&k| gradient[k] = 0.0);
            adam.ascend(rate, &gradient, &mut weights)?;
        }
        if weights.iter().all(|weight| weight.is_finite()) {
            Ok(weights)
        } else {
            Err(Error::Overflow("in the start"))
        }
    }
}
