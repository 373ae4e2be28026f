//! One run of variational Bayes: train a start, anneal the prior, climb until the ELBO stalls,
//! and cool down.

use std::sync::Arc;

use heavytail_kernels::{MIN_LN_SCALE, MeanField, Rates, Stream};

use super::Fit;
use super::factors::{Factors, Part};
use super::plan::Workload;
use crate::base::{Error, Monitor, Random, Result, Sorted};
use crate::density::{Batches, LogDensity, Parameterisation, TrainingSet};
use crate::infer::{noise, warmup};
use crate::model::likelihood::NoiseParameters;
use crate::posterior::{Approximation, Stop, dense};

/// The number of stages in each phase.
const STARTING: usize = 50;
const ANNEALING: usize = 20;
const MAX_CLIMBING: usize = 30;
const COOLING: usize = 20;
/// By this stage of the annealing the factors have widened, so their draws can set the learned scales.
const FIRST_LEARNING: usize = 3;
pub(super) const STAGES: usize = STARTING + ANNEALING + MAX_CLIMBING + COOLING;

/// The ELBO has stalled when its median over this many stages is less than [`STALL`] nats a row
/// and step above that over those before. Steps past 1,000 do not loosen this. A mean would
/// be at the mercy of one far draw.
const WINDOW: usize = 5;
const STALL: f64 = 1e-6;
/// A window grows to this many steps. In fewer, the noise of the estimates hides a climb.
const LEAST_STEPS: usize = 150;

/// Adam's first rate in the start, for one hidden layer. So high a rate shakes the function into
/// few units, each of which can then repay its divergence.
const START_RATE: f64 = 0.06;
const LOCATION_RATE: f64 = 0.003;
const LN_SCALE_RATE: f64 = 0.03;
/// The rows that the noise is redrawn from after each stage.
pub(super) const NOISE_ROWS: usize = 4096;

/// A finished restart.
pub(super) struct Outcome {
    pub number: usize,
    pub field: MeanField,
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
    pub fn start(fit: &'a Fit, number: usize) -> Result<Self> {
        let (&Fit { set, run, workload, ref monitor, .. }, plan) = (fit, fit.plan(number));
        let (mut random, rows) = (Random::new(run.seed, number, 0), set.rows());
        let Workload { batch, stage_steps, .. } = workload;
        let mut batches = Batches::new(rows, batch, random.below(rows));
        let mut density =
            LogDensity::new(set, (&plan.core.network, &plan.core.hierarchy), run.backend, 1);

        // Even a known noise is left out of the start, whose scale is the scout's.
        let (family, floor) = (set.choice.family, set.choice.noise_floor);
        let first_noise = plan.first_noise * set.summary.target_sd;
        let depth = (plan.core.network.layers().len() - 1).max(1);
        let rates =
            warmup::falling_rates(START_RATE / depth as f64, STARTING * stage_steps).zip(1..);
        let rates = rates.map_while(|(rate, step): (f32, usize)| {
            if step.is_multiple_of(stage_steps) {
                monitor.advance(1);
            }
            (!monitor.is_stopped()).then_some(rate)
        });
        let law = family.starting_law(floor, first_noise);
        let weights =
            warmup::train(&plan.core, &mut density, &law, &mut batches, rates, &mut random)?;

        let part = Part::core(&plan.candidate, &plan.core.network);
        Ok(Restart {
            number,
            set,
            monitor,
            stage_steps,
            batches,
            density,
            factors: Factors::new(plan, run.backend, part, &weights)?,
            noise: family.typical(floor, first_noise),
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
        let Factors { part, field, .. } = self.factors;
        let approximation = Approximation {
            widths: dense::widths(&part.network),
            locations: dense::layout(&part.network, field.locations(), 0.0),
            ln_scales: dense::layout(&part.network, field.ln_spreads(), MIN_LN_SCALE as f32),
            trace: self.trace,
            bound: elbo,
            stop,
        };
        Ok(Outcome { number: self.number, field, approximation, noise: self.noise, kl })
    }

    fn optimise(&mut self) -> Result<Stop> {
        for stage in 1..=ANNEALING {
            let progress = stage as f64 / ANNEALING as f64;
            self.factors.anneal(progress)?;
            // The divergence counts for little at first, or it would silence units still learning.
            if !self.advance(1.0, progress.powi(3))? {
                return Ok(Stop::Cancelled);
            }
            if stage >= FIRST_LEARNING {
                self.learn_scales(progress)?;
            }
        }
        self.drop_dormant()?;

        let mut stop = Stop::StepLimit;
        for left in (0..MAX_CLIMBING).rev() {
            if !self.advance(1.0, 1.0)? {
                return Ok(Stop::Cancelled);
            }
            self.learn_scales(1.0)?;
            if self.has_stalled() {
                self.monitor.advance(left);
                stop = Stop::Converged;
                break;
            }
        }

        self.factors.anneal(1.0)?;
        self.drop_dormant()?;
        for left in (1..=COOLING).rev() {
            if !self.advance((left as f64 / COOLING as f64).powi(2), 1.0)? {
                return Ok(Stop::Cancelled);
            }
        }
        Ok(stop)
    }

    fn learn_scales(&mut self, progress: f64) -> Result<()> {
        let mut draw = self.factors.field.locations().to_vec();
        self.factors.field.draw(self.random.stream(), &mut draw)?;
        self.factors.learn_scales(&draw, self.set.rows(), progress)
    }

    fn drop_dormant(&mut self) -> Result<()> {
        self.factors.keep_awake(self.set)?;
        self.renew_density();
        Ok(())
    }

    fn renew_density(&mut self) {
        self.density = LogDensity::new(
            self.set,
            (&self.factors.part.network, &self.factors.candidate.hierarchy),
            self.density.backend(),
            1,
        );
    }

    fn has_stalled(&self) -> bool {
        let (climbed, window) =
            (&self.trace[ANNEALING..], WINDOW.max(LEAST_STEPS / self.stage_steps));
        climbed.rchunks_exact(2 * window).next().is_some_and(|recent| {
            let median = |elbos: &[f64]| Sorted::new(elbos.iter().copied()).quantile(0.5);
            let gain = median(&recent[window..]) - median(&recent[..window]);
            let steps = (window * self.stage_steps).min(1000);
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
        let mut weights = vec![0.0; self.factors.field.locations().len()];
        let mut gradient = weights.clone();
        self.factors.field.draw(self.random.stream(), &mut weights)?;
        self.density.plan_pruning(&weights, self.batches.size())?;
        // Few rows leave the factors wide, and their locations further to go.
        let location_rate = LOCATION_RATE * (256.0 / rows).sqrt().max(1.0);
        let law = self.set.law(&self.noise);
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
            let evaluation = self.density.evaluate(&mut step, &law, &batch)?;
            let kl = share * -evaluation.log_prior;
            if (evaluation.log_likelihood - kl).is_finite() {
                log_likelihoods += evaluation.log_likelihood;
                (kls, shares) = (kls + kl, shares + share);
            }
        }
        if shares == 0.0 {
            return Err(Error::Overflow("in the evidence bound"));
        }
        noise::redraw(&mut self.noise, &mut self.density, &weights, NOISE_ROWS, &mut self.random)?;
        let jacobian = self.set.model.tempering * self.set.ln_jacobian;
        Ok(Estimate { elbo: (log_likelihoods - kls) / shares - jacobian, kl: kls / shares })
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
