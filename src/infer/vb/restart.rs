//! One run of variational Bayes: start, climb until the objective stalls, and cool down.

use std::f64::consts::SQRT_2;

use heavytail_kernels::{MIN_LN_SCALE, MeanField, Rates, Stream};

use super::factors::Factors;
use super::plan::Plan;
use super::start::{ANNEALING, Start, TRAINED};
use super::{Fit, pool};
use crate::base::{Error, Random, Result, Sorted};
use crate::density::{Batches, Fold, LogDensity, Parameterisation};
use crate::infer::mcmc::{Sampler, Schedule};
use crate::infer::noise;
use crate::model::likelihood::NoiseParameters;
use crate::posterior::{Approximation, Chain, HeldOut, Stop, dense};

/// The stages over which the rates fall to 0.
const COOLING: usize = 20;

/// The ELBO has stalled when its median over this many stages is less than [`STALL`] nats a row
/// and step above that over those before. Steps past 1,000 do not loosen this. A mean would
/// be at the mercy of one far draw.
const WINDOW: usize = 5;
const STALL: f64 = 1e-6;
/// A window grows to this many steps. In fewer, the noise of the estimates hides a climb.
const LEAST_STEPS: usize = 150;

/// The draws that predict a fold.
const HELD_OUT_DRAWS: usize = 16;
/// Adam's rates: for trained locations, and for a chain's under a noise as wide as the target.
const TRAINED_RATE: f64 = 0.003;
const SAMPLED_RATE: f64 = 0.01;
const LN_SCALE_RATE: f64 = 0.03;
/// The rows that the noise is redrawn from after each stage.
pub(super) const NOISE_ROWS: usize = 1024;

/// Names a restart's generator, as no stage of a chain does. The next names that of its draws.
pub(super) const STAGE: usize = 1 << 30;

/// A finished restart.
pub(super) struct Outcome {
    pub number: usize,
    pub factors: Factors,
    pub approximation: Approximation,
    pub noise: NoiseParameters,
    pub held_out: Vec<HeldOut>,
}

/// The means of a stage's estimates.
struct Estimate {
    elbo: f64,
    /// The same with the divergence at its weight.
    objective: f64,
}

struct Restart<'a> {
    fit: &'a Fit<'a>,
    batches: Batches,
    density: LogDensity,
    factors: Factors,
    noise: NoiseParameters,
    random: &'a mut Random,
    trace: Vec<Estimate>,
}

/// The stages of one restart, if none stalls.
pub(super) fn stages(plan: &Plan) -> usize {
    let start = plan.chain.as_ref().map_or(TRAINED, |chain| chain.settled() + plan.climbing);
    start + plan.climbing + COOLING
}

/// Runs the restart with this `number`.
pub(super) fn run(fit: &Fit, number: usize) -> Result<Outcome> {
    let random = &mut Random::new(fit.run.seed, number, STAGE);
    match &fit.plan.chain {
        Some(schedule) => from_chain(fit, schedule, number, random),
        None => from_training(fit, number, random),
    }
}

fn from_training(fit: &Fit, number: usize, random: &mut Random) -> Result<Outcome> {
    let mut restart = Restart::new(fit, Start::trained(fit, number, random)?, random);
    restart.anneal()?;
    let stop = restart.climb()?;
    restart.drop_dormant()?;
    restart.finish(number, stop, Vec::new())
}

fn from_chain(
    fit: &Fit,
    schedule: &Schedule,
    number: usize,
    random: &mut Random,
) -> Result<Outcome> {
    let Fit { set, data, run, plan, monitor } = fit;
    let fold = || Fold::new(set, data, run.backend, number);
    let density = LogDensity::new(set, &plan.core, run.backend, 1);
    let mut sampler = Sampler::new(&plan.core, schedule, density, fold())?;
    let (chain, progress) = (&mut Chain::bare(number, Vec::new()), &mut sampler.begin(number)?);
    sampler.warm_up(chain, progress, schedule.tried(), monitor)?;
    let rehearsal = Restart::new(fit, Start::sampled(fit, progress)?, random);
    let (held_out, shortfall) = rehearsal.rehearse(&fold())?;
    // Small steps of the factors could not take in what the fold's rows add, so the chain does.
    sampler.warm_up(chain, progress, schedule.settled(), monitor)?;
    let mut restart = Restart::new(fit, Start::sampled(fit, progress)?, random);
    // A short chain may still know its rows by heart. The spread between restarts makes up for about
    // half of the variance of one's errors, so the noise must have the other half.
    restart.noise = restart.noise.widened((shortfall / SQRT_2).max(1.0));
    let stop = restart.climb()?;
    restart.finish(number, stop, held_out)
}

impl<'a> Restart<'a> {
    fn new(fit: &'a Fit, Start { factors, noise }: Start, random: &'a mut Random) -> Self {
        let batches = Batches::new(fit.set.rows(), fit.plan.batch, random.below(fit.set.rows()));
        let density = factors.density(fit.set);
        Restart { fit, batches, density, factors, noise, random, trace: Vec::new() }
    }

    /// Climbs without the rows of `fold`. Returns how it predicts them, and how many times wider they
    /// would have its noise.
    fn rehearse(mut self, fold: &Fold) -> Result<(Vec<HeldOut>, f64)> {
        self.density.held_out = fold.rows.clone();
        self.climb()?;
        let Restart { fit, mut density, factors, noise, random, .. } = self;
        let draws = pool::samples(&mut density, &factors, noise, HELD_OUT_DRAWS, random)?;
        let (wider, law) = ((0..16).map(|k| 1.25f64.powi(k)), |by| fit.set.law(&noise.widened(by)));
        Ok((fold.score(draws)?, density.best_on_held_out(factors.field.locations(), wider, law)?))
    }

    /// Cools down after a climb that ended in `stop`.
    fn finish(mut self, number: usize, mut stop: Stop, held_out: Vec<HeldOut>) -> Result<Outcome> {
        for left in (1..=COOLING).rev() {
            if !self.advance((left as f64 / COOLING as f64).powi(2), self.fit.plan.kl_weight)? {
                stop = Stop::Cancelled;
            }
        }
        // A cancelled run may not have reached the true prior.
        self.factors.anneal(1.0)?;
        self.factors.widen()?;
        self.density = self.factors.density(self.fit.set);
        let bound = self.stage(0.0, 1.0)?.elbo;
        let Restart { factors, noise, .. } = self;
        let Factors { part, field, .. } = &factors;
        let approximation = Approximation {
            widths: dense::widths(&part.network),
            locations: dense::layout(&part.network, field.locations(), 0.0),
            ln_scales: dense::layout(&part.network, field.ln_spreads(), MIN_LN_SCALE as f32),
            trace: self.trace.iter().map(|estimate| estimate.elbo).collect(),
            bound,
            stop,
        };
        Ok(Outcome { number, factors, approximation, noise, held_out })
    }

    /// Lowers the prior's scales, and raises the divergence's weight: it would silence units that are
    /// still learning.
    fn anneal(&mut self) -> Result<()> {
        for progress in (1..=ANNEALING).map(|stage| stage as f64 / ANNEALING as f64) {
            self.factors.anneal(progress)?;
            if !self.advance(1.0, progress.powi(3))? {
                break;
            }
        }
        self.drop_dormant()
    }

    fn climb(&mut self) -> Result<Stop> {
        let first = self.trace.len();
        for left in (0..self.fit.plan.climbing).rev() {
            if !self.advance(1.0, self.fit.plan.kl_weight)? {
                return Ok(Stop::Cancelled);
            }
            if self.has_stalled(&self.trace[first..]) {
                self.fit.monitor.advance(left);
                return Ok(Stop::Converged);
            }
        }
        Ok(Stop::StepLimit)
    }

    fn drop_dormant(&mut self) -> Result<()> {
        self.factors.anneal(1.0)?;
        self.factors.keep_awake(self.fit.set)?;
        self.density = self.factors.density(self.fit.set);
        Ok(())
    }

    fn has_stalled(&self, climbed: &[Estimate]) -> bool {
        let (stage_steps, rows) = (self.fit.plan.stage_steps, self.fit.set.rows());
        let window = WINDOW.max(LEAST_STEPS / stage_steps);
        climbed.rchunks_exact(2 * window).next().is_some_and(|recent| {
            let median =
                |all: &[Estimate]| Sorted::new(all.iter().map(|own| own.objective)).quantile(0.5);
            let gain = median(&recent[window..]) - median(&recent[..window]);
            gain < STALL * (window * stage_steps).min(1000) as f64 * rows as f64
        })
    }

    /// Runs and records a stage, unless the fit is cancelled. Returns whether it ran.
    fn advance(&mut self, rate_factor: f64, kl_weight: f64) -> Result<bool> {
        if self.fit.monitor.is_stopped() {
            return Ok(false);
        }
        let estimate = self.stage(rate_factor, kl_weight)?;
        self.trace.push(estimate);
        self.fit.monitor.advance(1);
        Ok(true)
    }

    /// Takes a stage of steps at `rate_factor` times the usual rates.
    fn stage(&mut self, rate_factor: f64, kl_weight: f64) -> Result<Estimate> {
        let Fit { set, plan, .. } = self.fit;
        let (mut log_likelihoods, mut kls, mut shares) = (0.0, 0.0, 0.0);
        let mut weights = self.factors.field.locations().to_vec();
        self.factors.field.draw(self.random.stream(), &mut weights)?;
        let mut gradient = vec![0.0; weights.len()];
        self.density.plan_pruning(&weights, self.batches.size())?;
        let law = set.law(&self.noise);
        // Few rows leave the factors wide, and their locations further to go.
        let stride = (256.0 / set.rows() as f64).sqrt().max(1.0);
        let noise = (law.scale(0.0) / set.summary.target_sd).min(1.0);
        let location_rate = match plan.chain {
            // Under little noise, long steps would shake off what the chain has found.
            Some(_) => SAMPLED_RATE * noise.max(0.07 * stride),
            None => TRAINED_RATE * stride,
        };
        for index in 0..plan.stage_steps {
            let (batch, share) = self.batches.next_with_share();
            let mut step = Step {
                field: &mut self.factors.field,
                stream: index.is_multiple_of(2).then(|| self.random.stream()),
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
        // A chain's noise stays. Factors that fit closer than its draws would take it to be too small.
        if plan.chain.is_none() {
            noise::redraw(&mut self.noise, &mut self.density, &weights, NOISE_ROWS, self.random)?;
        }
        let jacobian = set.model.tempering * set.ln_jacobian;
        let [elbo, objective] =
            [1.0, kl_weight].map(|weight| (log_likelihoods - weight * kls) / shares - jacobian);
        Ok(Estimate { elbo, objective })
    }
}

/// The weights as θ = μ + ςζ, for one draw ζ. Their "log prior" is ln p(θ) − ln q(θ), so that the
/// log posterior estimates the ELBO, and pulling its gradient back moves μ and ς.
struct Step<'a> {
    field: &'a mut MeanField,
    /// `None` mirrors the last draw.
    stream: Option<Stream>,
    rates: Rates,
    weights: &'a mut [f32],
    gradient: &'a mut [f32],
}

impl Parameterisation for Step<'_> {
    fn push_forward(&mut self) -> Result<(&[f32], &mut [f32])> {
        match self.stream {
            Some(stream) => self.field.draw(stream, self.weights)?,
            None => self.field.mirror(self.weights)?,
        }
        Ok((self.weights, self.gradient))
    }

    fn pull_back(&mut self) -> Result<f64> {
        Ok(-self.field.ascend(self.gradient, self.rates)?)
    }
}
