//! The log posterior, equation (6): ln prior(θ) + α ln likelihood(θ).
//!
//! It is assembled here and nowhere else. The start, the samplers, variational Bayes and the public
//! `LogPosterior` differ only in their [`Parameterisation`].

mod baseline;
mod batches;
mod evaluator;
mod fold;
mod keep;
mod rows;
mod shards;
mod signal;
pub(crate) mod sinh;
mod training;

use std::ops::Range;
use std::sync::Arc;

use heavytail_kernels::{Backend, Network};

use crate::base::Result;
use crate::model::Candidate;
use crate::model::hierarchy::{Hierarchy, Scratch};
use crate::model::likelihood::{Coordinates, Law, NoiseParameters, shape};
use crate::model::wiring::Wiring;

pub(crate) use batches::{Batches, Minibatch};
use evaluator::Evaluator;
pub(crate) use fold::Fold;
use shards::Batch;
pub(crate) use training::{SAMPLE_ROWS, TrainingSet};

/// Coordinates for the parameters, with the prior that they have in them.
pub(crate) trait Parameterisation {
    /// Computes the parameters. Returns them, and the buffer to add the likelihood's gradient to.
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
    noise_gradient: Coordinates,
}

impl Evaluation {
    pub fn value(&self) -> f64 {
        self.log_prior + self.log_likelihood
    }
}

/// The log posterior of one network. Its *parameters* are those of its [`Hierarchy`].
pub(crate) struct LogDensity {
    pub set: Arc<TrainingSet>,
    /// Rows that the likelihood leaves out.
    pub held_out: Range<usize>,
    /// Whether a mixture is cut down to its bulk, as it is early in a warm-up.
    pub is_convex: bool,
    evaluator: Evaluator,
    hierarchy: Hierarchy,
    wiring: Wiring,
    scratch: Scratch,
    /// The network's weights and the gradient in them, where they are not the parameters.
    weights: Vec<f32>,
    by_weight: Vec<f32>,
}

impl LogDensity {
    pub fn new(
        set: &Arc<TrainingSet>,
        candidate: &Candidate,
        backend: Backend,
        threads: usize,
    ) -> Self {
        Self::of_part(set, candidate, &candidate.network, backend, threads)
    }

    /// That of a `network` with only some of the hidden units of a candidate whose scales are fixed.
    pub fn of_part(
        set: &Arc<TrainingSet>,
        candidate: &Candidate,
        network: &Network,
        backend: Backend,
        threads: usize,
    ) -> Self {
        LogDensity {
            set: set.clone(),
            held_out: 0..0,
            is_convex: false,
            evaluator: Evaluator::new(network, backend, threads),
            hierarchy: candidate.hierarchy.clone(),
            wiring: Wiring::new(network, candidate.has_stream),
            scratch: Scratch::default(),
            weights: vec![0.0; network.weights()],
            by_weight: vec![0.0; network.weights()],
        }
    }

    pub fn backend(&self) -> Backend {
        self.evaluator.backend()
    }

    pub fn law(&self, noise: &NoiseParameters) -> Law {
        let law = self.set.law(noise);
        if self.is_convex { law.bulk() } else { law }
    }

    /// The network's weights.
    pub fn weights(&mut self, parameters: &[f32]) -> &[f32] {
        self.hierarchy.push_forward(parameters, &mut self.scratch, &mut self.weights);
        self.wiring.push_forward(&mut self.weights);
        &self.weights
    }

    /// Decides whether gradients on `rows` rows, near `parameters`, gain from pruning first.
    pub fn plan_pruning(&mut self, parameters: &[f32], rows: usize) -> Result<()> {
        self.weights(parameters);
        self.evaluator.plan_pruning(&self.set, &self.weights, rows)
    }

    /// Estimates the log posterior from one batch, and leaves its gradient in `point`.
    pub fn evaluate(
        &mut self,
        point: &mut impl Parameterisation,
        law: &Law,
        batch: &Minibatch,
    ) -> Result<Evaluation> {
        let (parameters, gradient) = point.push_forward()?;
        // Only a prior with learned scales has ties.
        let is_direct = !self.set.choice.learns_scales;
        if !is_direct {
            self.weights(parameters);
        }
        let LogDensity {
            set,
            held_out,
            evaluator,
            hierarchy,
            wiring,
            scratch,
            weights,
            by_weight,
            ..
        } = self;
        let batch = Batch {
            set,
            rows: &batch.rows,
            held_out,
            law,
            power: batch.scale * set.model.tempering,
        };
        let fit = if is_direct {
            evaluator.gradient(parameters, batch, gradient)?
        } else {
            let fit = evaluator.gradient(weights, batch, by_weight)?;
            wiring.pull_back(by_weight);
            hierarchy.pull_back(parameters, scratch, by_weight, gradient);
            fit
        };
        Ok(Evaluation {
            log_prior: point.pull_back()?,
            log_likelihood: fit.log_likelihood,
            noise_gradient: fit.gradient,
        })
    }

    /// What the noise adds to an evaluation under it: its log prior, and the whole gradient in its
    /// coordinates.
    pub fn noise_terms(
        &self,
        noise: &NoiseParameters,
        evaluation: &Evaluation,
    ) -> (f64, Coordinates) {
        let family = self.set.choice.family;
        let mut gradient = family.pull_back(noise, evaluation.noise_gradient);
        (family.log_prior(noise, self.set.summary.target_sd, &mut gradient), gradient)
    }

    /// The log posterior of the noise alone, given the weights and only the rows of `batch`.
    pub fn noise_conditional<'a>(
        &'a mut self,
        parameters: &[f32],
        batch: &Minibatch,
    ) -> Result<impl FnMut(&NoiseParameters) -> Result<f64> + use<'a>> {
        let (rows, outputs) = (batch.rows.clone(), self.outputs(parameters, batch.rows.clone())?);
        let (this, set, mut scratch, mut weights) = (&*self, &*self.set, Vec::new(), Vec::new());
        Ok(move |noise: &NoiseParameters| {
            scratch.clone_from(&outputs);
            let observations = set.observations_without(
                rows.clone(),
                set.model.tempering,
                &this.held_out,
                &mut weights,
            );
            let fit = this.law(noise).differentiate(this.backend(), &mut scratch, observations)?;
            let log_prior =
                set.choice.family.log_prior(noise, set.summary.target_sd, &mut Default::default());
            Ok(fit.log_likelihood + log_prior)
        })
    }

    /// The first output of each of `rows`, then the second of each, and so on, within their soft bounds.
    pub fn outputs(&mut self, parameters: &[f32], rows: Range<usize>) -> Result<Vec<f32>> {
        self.weights(parameters);
        let mut outputs = self.evaluator.outputs(&self.set, &self.weights, rows.clone())?;
        shape::soften(
            &self.law(&self.set.first_noise()),
            &mut outputs,
            rows.len(),
            &mut Vec::new(),
        );
        Ok(outputs)
    }

    /// The first of `scales` whose `law` suits the held-out rows best.
    pub fn best_on_held_out(
        &mut self,
        parameters: &[f32],
        scales: impl Iterator<Item = f64>,
        law: impl Fn(f64) -> Law,
    ) -> Result<f64> {
        let (outputs, mut best) =
            (self.outputs(parameters, self.held_out.clone())?, (1.0, f64::MIN));
        for scale in scales {
            let observations = self.set.observations(self.held_out.clone(), 1.0);
            let fit =
                law(scale).differentiate(self.backend(), &mut outputs.clone(), observations)?;
            if fit.log_likelihood > best.1 {
                best = (scale, fit.log_likelihood);
            }
        }
        Ok(best.0)
    }

    /// Of all rows, untempered, as estimated from at most `most_rows` of them.
    pub fn log_likelihood(
        &mut self,
        parameters: &[f32],
        law: &Law,
        most_rows: usize,
    ) -> Result<f64> {
        let rows = 0..self.set.rows().min(most_rows);
        let power = self.set.rows() as f64 / rows.len() as f64;
        let mut outputs = self.outputs(parameters, rows.clone())?;
        Ok(law
            .differentiate(self.backend(), &mut outputs, self.set.observations(rows, power))?
            .log_likelihood)
    }
}
