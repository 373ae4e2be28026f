//! One run of variational Bayes: train a start, anneal the prior, climb until the ELBO stalls,
//! and cool down.

use std::sync::Arc;

use heavytail_kernels::{MeanField, Rates, Stream};

use super::Fit;
use super::factors::{Factors, Part};
use super::plan::{Plan, Varying, Workload};
use crate::base::{Error, Monitor, Random, Result, Sorted};
use crate::density::{Batches, Evaluation, LogDensity, Parameterisation, TrainingSet};
use crate::infer::warmup;
use crate::model::Candidate;
use crate::model::likelihood::NoiseParameters;
use crate::posterior::{Approximation, Stop};

/// The number of stages in each phase.
const STARTING: usize = 50;
const ANNEALING: usize = 20;
const MAX_CLIMBING: usize = 30;
const COOLING: usize = 20;
pub(super) const STAGES: usize = STARTING + ANNEALING + MAX_CLIMBING + COOLING;

/// The ELBO has stalled when its median over this many stages is less than [`STALL`] nats a row
/// and step above that over those before. Steps past 1,000 do not loosen this. A mean would
/// be at the mercy of one far draw.
const WINDOW: usize = 5;
const STALL: f64 = 1e-6;

/// Adam's first rate in the start, for one hidden layer. So high a rate shakes the function into
/// few units, each of which can then repay its divergence.
const START_RATE: f64 = 0.06;
/// ln(ν − 2) in the start. At its small scale, even this light a tail lets gross outliers go.
const FIRST_TAIL: f64 = 4.0;
const LOCATION_RATE: f64 = 0.003;
const LN_SCALE_RATE: f64 = 0.03;
const NOISE_RATE: f64 = 0.01;

/// A finished restart.
pub(super) struct Outcome {
    pub number: usize,
    pub candidate: Candidate,
    pub approximation: Approximation,
    pub noise: NoiseParameters,
    /// The KL divergence from the prior, which the ELBO has already paid.
    pub kl: f64,
}

/// The means of a stage's estimates.
struct Estimate {
    elbo: f64,
    kl: f64,
}

pub(super) struct Restart<'a> {
    number: usize,
    set: &'a Arc<TrainingSet>,
    monitor: &'a Monitor<'a>,
    varying: Varying,
    stage_steps: usize,
    batches: Batches,
    density: LogDensity,
    factors: Factors<'a>,
    noise: NoiseParameters,
    random: Random,
    trace: Vec<f64>,
}

impl<'a> Restart<'a> {
    /// Trains the start of the restart with this `number`.
    pub fn start(fit: &'a Fit, plan: &'a Plan, number: usize) -> Result<Self> {
        let &Fit { set, run, workload, ref monitor } = fit;
        let (mut random, rows) = (Random::new(run.seed, number, 0), set.rows());
        let Workload { batch, stage_steps, .. } = workload;
        let mut batches = Batches::new(rows, rows..rows, batch, random.below(rows));
        let mut density = LogDensity::new(set, &plan.core.network, run.backend, 1);

        // Even a known noise is left out of the start, whose scale is the scout's.
        let (noise, family) = (set.choice.noise, set.choice.learned_family);
        let coordinates = [plan.first_noise.ln(), FIRST_TAIL, 0.0];
        let first_noise = NoiseParameters { family, coordinates, ..noise };
        let depth = (plan.core.network.layers().len() - 1).max(1);
        let rates =
            warmup::falling_rates(START_RATE / depth as f64, STARTING * stage_steps).zip(1..);
        let rates = rates.map_while(|(rate, step): (f32, usize)| {
            if step.is_multiple_of(stage_steps) {
                monitor.advance(1);
            }
            (!monitor.is_stopped()).then_some(rate)
        });
        let law = first_noise.law();
        let weights =
            warmup::train(&plan.core, &mut density, &law, &mut batches, rates, &mut random)?;

        let part = Part::core(&plan.candidate, &plan.core.network);
        Ok(Restart {
            number,
            set,
            monitor,
            varying: plan.varying,
            stage_steps,
            batches,
            density,
            factors: Factors::new(&plan.candidate, run.backend, part, &weights)?,
            noise: if noise.dimension() > 0 { first_noise } else { noise },
            random,
            trace: Vec::new(),
        })
    }

    pub fn finish(mut self) -> Result<Outcome> {
        let stop = self.optimise()?;
        // A cancelled run may not have reached the true prior.
        self.factors.anneal(1.0)?;
        self.factors.widen()?;
        self.renew_density();
        let Estimate { elbo, kl } = self.stage(0.0, 1.0)?;
        let Factors { candidate, part, field, .. } = self.factors;
        let approximation = Approximation {
            widths: part.network.widths().to_vec(),
            locations: field.locations().to_vec(),
            ln_scales: field.ln_spreads().to_vec(),
            trace: self.trace,
            bound: elbo,
            stop,
        };
        let (number, candidate) = (self.number, candidate.clone());
        Ok(Outcome { number, candidate, approximation, noise: self.noise, kl })
    }

    fn optimise(&mut self) -> Result<Stop> {
        for stage in 1..=ANNEALING {
            let progress = stage as f64 / ANNEALING as f64;
            self.factors.anneal(progress)?;
            // The divergence counts for little at first, or it would silence units still learning.
            if !self.advance(1.0, progress.powi(3))? {
                return Ok(Stop::Cancelled);
            }
        }
        self.drop_dormant(self.varying == Varying::Early)?;

        let mut stop = Stop::StepLimit;
        for left in (0..MAX_CLIMBING).rev() {
            if left + 1 == MAX_CLIMBING || left + 1 + WINDOW == MAX_CLIMBING {
                let locations = self.factors.field.locations();
                warmup::review_noise(&mut self.noise, &mut self.density, locations)?;
            }
            if !self.advance(1.0, 1.0)? {
                return Ok(Stop::Cancelled);
            }
            if self.has_stalled() {
                self.monitor.advance(left);
                stop = Stop::Converged;
                break;
            }
        }

        self.factors.anneal(1.0)?;
        self.drop_dormant(true)?;
        for left in (1..=COOLING).rev() {
            if !self.advance((left as f64 / COOLING as f64).powi(2), 1.0)? {
                return Ok(Stop::Cancelled);
            }
        }
        Ok(stop)
    }

    /// Goes on with the units that are awake, and with the output for the noise if `all_outputs`.
    fn drop_dormant(&mut self, all_outputs: bool) -> Result<()> {
        let Factors { candidate, part, .. } = &self.factors;
        let part = if all_outputs { Part::whole(candidate) } else { part.clone() };
        self.factors.keep_awake(&part, self.set)?;
        self.renew_density();
        Ok(())
    }

    fn renew_density(&mut self) {
        self.density =
            LogDensity::new(self.set, &self.factors.part.network, self.density.backend(), 1);
    }

    fn has_stalled(&self) -> bool {
        self.trace[ANNEALING..].last_chunk::<{ 2 * WINDOW }>().is_some_and(|recent| {
            let median = |elbos: &[f64]| Sorted::new(elbos.iter().copied()).quantile(0.5);
            let gain = median(&recent[WINDOW..]) - median(&recent[..WINDOW]);
            let steps = (WINDOW * self.stage_steps).min(1000);
            gain < STALL * steps as f64 * self.set.rows() as f64
        })
    }

    /// Runs and records a stage, unless the fit is cancelled. Returns whether it ran.
    fn advance(&mut self, rate_factor: f64, kl_weight: f64) -> Result<bool> {
        if self.monitor.is_stopped() {
            return Ok(false);
        }
        let estimate = self.stage(rate_factor, kl_weight)?;
        self.trace.push(estimate.elbo);
        self.monitor.advance(1);
        Ok(true)
    }

    /// Takes a stage of steps at `rate_factor` times the usual rates.
    fn stage(&mut self, rate_factor: f64, kl_weight: f64) -> Result<Estimate> {
        let (rows, mut log_likelihoods, mut kls, mut shares) =
            (self.set.rows() as f64, 0.0, 0.0, 0.0);
        let mut weights = vec![0.0; self.factors.part.network.weights()];
        let mut gradient = weights.clone();
        self.factors.field.draw(self.random.stream(), &mut weights)?;
        self.density.plan_pruning(&weights, self.batches.size())?;
        // Few rows leave the factors wide, and their locations further to go.
        let location_rate = LOCATION_RATE * (256.0 / rows).sqrt().max(1.0);
        for _ in 0..self.stage_steps {
            let (batch, share) = self.batches.next_with_share();
            let mut step = Step {
                field: &mut self.factors.field,
                stream: self.random.stream(),
                rates: Rates {
                    location: (location_rate * rate_factor) as f32,
                    ln_spread: (LN_SCALE_RATE * rate_factor) as f32,
                    divergence: (kl_weight * share) as f32,
                },
                weights: &mut weights,
                gradient: &mut gradient,
            };
            let evaluation = self.density.evaluate(&mut step, &self.noise.law(), &batch)?;
            let kl = share * -evaluation.log_prior;
            if (evaluation.log_likelihood - kl).is_finite() {
                log_likelihoods += evaluation.log_likelihood;
                (kls, shares) = (kls + kl, shares + share);
                self.move_noise(&evaluation, share, rate_factor);
            }
        }
        if shares == 0.0 {
            return Err(Error::Overflow("in the evidence bound"));
        }
        let jacobian = self.set.model.tempering * rows * self.set.encoder.target.scale.ln();
        Ok(Estimate { elbo: (log_likelihoods - kls) / shares - jacobian, kl: kls / shares })
    }

    /// Moves the point estimate of the noise up its gradient.
    fn move_noise(&mut self, evaluation: &Evaluation, share: f64, rate_factor: f64) {
        let (_, gradient) = self.density.noise_terms(&self.noise, evaluation, share);
        // About the inverse of a row's information on each coordinate.
        for (k, inverse_information) in [0.5, 10.0, 0.3].into_iter().enumerate() {
            let slope = gradient[k] / (self.set.rows() as f64 + 10.0);
            if slope.is_finite() {
                let step = (inverse_information * slope).clamp(-3.0, 3.0);
                self.noise.coordinates[k] += NOISE_RATE * rate_factor * step;
            }
        }
    }
}

/// The weights as θ = μ + ςζ, for one draw ζ. Their "log prior" is ln p(θ) − ln q(θ), so that the
/// log posterior estimates the ELBO, and pulling its gradient back moves μ and ς.
struct Step<'a> {
    field: &'a mut MeanField,
    stream: Stream,
    rates: Rates,
    weights: &'a mut [f32],
    gradient: &'a mut [f32],
}

impl Parameterisation for Step<'_> {
    fn push_forward(&mut self) -> Result<(&[f32], &mut [f32])> {
        self.field.draw(self.stream, self.weights)?;
        Ok((self.weights, self.gradient))
    }

    fn pull_back(&mut self) -> Result<f64> {
        Ok(-self.field.ascend(self.gradient, self.rates)?)
    }
}
