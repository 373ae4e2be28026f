//! The log posterior, equation (6): ln prior(θ) + α ln likelihood(θ).
//!
//! It is assembled here and nowhere else. The start, the samplers, variational Bayes and the public
//! `LogPosterior` differ only in their [`Parameterisation`].

mod batches;
mod evaluator;
mod order;
mod residuals;
mod shards;
mod signal;
pub(crate) mod sinh;
mod training;

use std::ops::Range;
use std::sync::Arc;

use heavytail_kernels::{Backend, Network};

use crate::base::{Error, Result};
use crate::model::likelihood::{Law, NoiseParameters};
use crate::posterior::{PROBE_ROWS, Sample};

pub(crate) use batches::{Batches, Minibatch};
use evaluator::Evaluator;
pub(crate) use residuals::Residuals;
pub(crate) use training::{SAMPLE_ROWS, TrainingSet};

/// Coordinates for the weights, with the prior that they have in them.
pub(crate) trait Parameterisation {
    /// Computes the weights θ. Returns them, and the buffer to add the likelihood's gradient to.
    fn push_forward(&mut self) -> Result<(&[f32], &mut [f32])>;

    /// Takes that gradient back to the coordinates, with the prior's. Returns the log prior.
    fn pull_back(&mut self) -> Result<f64>;
}

/// The two terms of the log posterior of the weights.
#[derive(Clone, Copy)]
pub(crate) struct Evaluation {
    pub log_prior: f64,
    /// Tempered, and scaled from the batch to all rows.
    pub log_likelihood: f64,
    /// Its gradient in the natural parameters of the noise.
    noise_gradient: [f64; 3],
}

impl Evaluation {
    pub fn value(&self) -> f64 {
        self.log_prior + self.log_likelihood
    }
}

/// The log posterior of one network.
pub(crate) struct LogDensity {
    pub set: Arc<TrainingSet>,
    evaluator: Evaluator,
}

impl LogDensity {
    pub fn new(
        set: &Arc<TrainingSet>,
        network: &Network,
        backend: Backend,
        threads: usize,
    ) -> Self {
        LogDensity { set: set.clone(), evaluator: Evaluator::new(network, backend, threads) }
    }

    pub fn backend(&self) -> Backend {
        self.evaluator.backend()
    }

    /// Decides whether gradients on `rows` rows, near `weights`, gain from pruning first.
    pub fn plan_pruning(&mut self, weights: &[f32], rows: usize) -> Result<()> {
        self.evaluator.plan_pruning(&self.set, weights, rows)
    }

    /// Estimates the log posterior from one batch, and leaves its gradient in `point`.
    pub fn evaluate(
        &mut self,
        point: &mut impl Parameterisation,
        law: &Law,
        batch: &Minibatch,
    ) -> Result<Evaluation> {
        let (weights, gradient) = point.push_forward()?;
        let likelihood = (law, batch.power(self.set.model.tempering));
        let fit =
            self.evaluator.gradient(&self.set, weights, batch.runs(), likelihood, gradient)?;
        Ok(Evaluation {
            log_prior: point.pull_back()?,
            log_likelihood: fit.log_likelihood,
            noise_gradient: fit.noise_gradient,
        })
    }

    /// What the noise adds to an evaluation under it: `prior_share` of its log prior, and the
    /// whole gradient in its coordinates.
    pub fn noise_terms(
        &self,
        noise: &NoiseParameters,
        evaluation: &Evaluation,
        prior_share: f64,
    ) -> (f64, [f64; 3]) {
        let (log_prior, by_prior) = noise.log_prior(self.set.summary.target_sd);
        let by_likelihood = noise.pull_back(evaluation.noise_gradient);
        (prior_share * log_prior, [0, 1, 2].map(|k| by_likelihood[k] + prior_share * by_prior[k]))
    }

    /// The log posterior of the noise alone, given the weights and only the rows of `batch`.
    pub fn noise_conditional<'a>(
        &'a mut self,
        weights: &[f32],
        batch: &Minibatch,
    ) -> Result<impl FnMut(&NoiseParameters) -> Result<f64> + use<'a>> {
        let (set, backend) = (&*self.set, self.backend());
        let run = |rows: &Range<usize>| {
            Ok((self.evaluator.outputs(set, weights, rows.clone())?, &set.targets[rows.clone()]))
        };
        let mut residuals =
            Residuals::new(backend, batch.runs().iter().map(run).collect::<Result<_>>()?);
        Ok(move |noise: &NoiseParameters| {
            let log_likelihood = set.model.tempering * residuals.log_likelihood(&noise.law())?;
            Ok(log_likelihood + noise.log_prior(set.summary.target_sd).0)
        })
    }

    /// The first output of each of `rows`, then the second of each, and so on.
    pub fn outputs(&mut self, weights: &[f32], rows: Range<usize>) -> Result<Vec<f32>> {
        self.evaluator.outputs(&self.set, weights, rows)
    }

    /// The draw to keep for these weights. Its log likelihood is estimated from a sample of rows.
    pub fn sample(&mut self, weights: &[f32], law: Law) -> Result<Sample> {
        let (rows, scored) = (self.set.rows(), self.set.rows().min(SAMPLE_ROWS));
        let (mut outputs, power) = (self.outputs(weights, 0..scored)?, rows as f64 / scored as f64);
        let log_likelihood =
            law.log_likelihood(self.backend(), &mut outputs, &self.set.targets[..scored], power)?;
        let probes = self.outputs(weights, 0..rows.min(PROBE_ROWS))?;
        let (network, weights) = self.evaluator.pruned();
        if !(log_likelihood.is_finite() && weights.iter().chain(&probes).all(|x| x.is_finite())) {
            return Err(Error::Overflow("in a drawn network"));
        }
        Ok(Sample {
            network: network.clone(),
            weights: weights.to_vec(),
            law,
            log_likelihood,
            probes,
        })
    }
}
