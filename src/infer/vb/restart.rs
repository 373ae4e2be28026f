//! One run of variational Bayes: start, climb until the objective stalls, and cool down.

use heavytail_kernels::{MIN_LN_SCALE, MeanField, Rates, Stream};

use super::factors::Factors;
use super::start::{ANNEALING, Start};
use super::{Fit, pool};
use crate::base::{Error, Random, Result, Sorted};
use crate::density::{Batches, Fold, LogDensity, Parameterisation};
use crate::infer::noise;
use crate::model::likelihood::NoiseParameters;
use crate::posterior::{Approximation, HeldOut, Stop, dense};

/// The number of stages in each phase after the start.
const MAX_CLIMBING: usize = 30;
const COOLING: usize = 20;
pub(super) const STAGES: usize = MAX_CLIMBING + COOLING;

/// The ELBO has stalled when its median over this many stages is less than [`STALL`] nats a row
/// and step above that over those before. Steps past 1,000 do not loosen this. A mean would
/// be at the mercy of one far draw.
const WINDOW: usize = 5;
const STALL: f64 = 1e-6;
/// A window grows to this many steps. In fewer, the noise of the estimates hides a climb.
const LEAST_STEPS: usize = 150;

/// The draws that predict a fold.
const HELD_OUT_DRAWS: usize = 16;
/// Adam's rates. Locations from a chain have less far to go than trained ones.
const LOCATION_RATES: [f64; 2] = [0.0007, 0.003];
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

pub(super) struct Restart<'a> {
    fit: &'a Fit<'a>,
    number: usize,
    batches: Batches,
    density: LogDensity,
    factors: Factors,
    noise: NoiseParameters,
    random: Random,
    trace: Vec<Estimate>,
    held_out: Vec<HeldOut>,
}

impl<'a> Restart<'a> {
    pub fn new(fit: &'a Fit, number: usize) -> Result<Self> {
        let (mut random, rows) = (Random::new(fit.run.seed, number, STAGE), fit.set.rows());
        let mut batches = Batches::new(rows, fit.plan.batch, random.below(rows));
        let Start { factors, noise } = match &fit.plan.chain {
            Some(schedule) => Start::sampled(fit, schedule, number)?,
            None => Start::trained(fit, number, &mut batches, &mut random)?,
        };
        let (density, trace, held_out) = (factors.density(fit.set), Vec::new(), Vec::new());
        Ok(Restart { fit, number, batches, density, factors, noise, random, trace, held_out })
    }

    pub fn finish(mut self) -> Result<Outcome> {
        let stop = self.optimise()?;
        // A cancelled run may not have reached the true prior.
        self.factors.anneal(1.0)?;
        self.factors.widen()?;
        self.density = self.factors.density(self.fit.set);
        let bound = self.stage(0.0, 1.0)?.elbo;
        let Restart { number, factors, noise, held_out, .. } = self;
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

    fn optimise(&mut self) -> Result<Stop> {
        let Fit { set, data, plan, .. } = self.fit;
        let stop = if plan.chain.is_some() {
            let fold = Fold::new(set, data, self.fit.run.backend, self.number);
            self.density.held_out = fold.rows.clone();
            let stop = self.climb()?;
            let draws = pool::samples(
                &mut self.density,
                &self.factors,
                self.noise,
                HELD_OUT_DRAWS,
                &mut self.random,
            )?;
            (self.held_out, self.density.held_out) = (fold.score(draws)?, 0..0);
            stop
        } else {
            self.anneal()?;
            let stop = self.climb()?;
            self.drop_dormant()?;
            stop
        };
        for left in (1..=COOLING).rev() {
            if !self.advance((left as f64 / COOLING as f64).powi(2), plan.kl_weight)? {
                return Ok(Stop::Cancelled);
            }
        }
        Ok(stop)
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
        for left in (0..MAX_CLIMBING).rev() {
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
        // Few rows leave the factors wide, and their locations further to go.
        let location_rate = LOCATION_RATES[usize::from(plan.chain.is_none())]
            * (256.0 / set.rows() as f64).sqrt().max(1.0);
        let law = set.law(&self.noise);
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
        noise::redraw(&mut self.noise, &mut self.density, &weights, NOISE_ROWS, &mut self.random)?;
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
