//! One run of variational Bayes: train a start, anneal the prior, climb until the bound stalls,
//! and cool down.

use heavytail_kernels::{Likelihood, Rates};

use super::factors::{Factors, Part};
use super::plan::{Plan, Varying, Workload};
use super::{Approximation, Fit, Stop};
use crate::batches::Batches;
use crate::candidate::Candidate;
use crate::column::Sorted;
use crate::error::{Error, Result};
use crate::noise::{self, NoiseLaw};
use crate::objective::Objective;
use crate::problem::Problem;
use crate::random::Random;
use crate::run::Monitor;
use crate::start::falling_rates;

/// The number of stages in each phase.
const STARTING: usize = 50;
const ANNEALING: usize = 20;
const MAX_CLIMBING: usize = 30;
const COOLING: usize = 20;
pub(super) const STAGES: usize = STARTING + ANNEALING + MAX_CLIMBING + COOLING;

/// The bound has stalled when its median over this many stages is less than [`STALL`] nats a row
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
const LN_SPREAD_RATE: f64 = 0.03;
const NOISE_RATE: f64 = 0.01;

/// A finished restart.
pub(super) struct Outcome {
    pub number: usize,
    pub candidate: Candidate,
    pub approximation: Approximation,
    pub noise: NoiseLaw,
    /// The KL divergence from the prior, which the bound has already paid.
    pub divergence: f64,
}

/// The means of a stage's estimates.
struct Estimate {
    bound: f64,
    divergence: f64,
}

pub(super) struct Restart<'a> {
    number: usize,
    problem: &'a Problem,
    monitor: &'a Monitor<'a>,
    tempering: f64,
    varying: Varying,
    stage_steps: usize,
    batches: Batches,
    objective: Objective,
    factors: Factors<'a>,
    noise: NoiseLaw,
    random: Random,
    trace: Vec<f64>,
}

impl<'a> Restart<'a> {
    /// Trains the start of the restart with this `number`.
    pub fn start(fit: &'a Fit, plan: &'a Plan, number: usize) -> Result<Self> {
        let &Fit { model, problem, run, workload, ref monitor } = fit;
        let (mut random, rows) = (Random::new(run.seed, number, 0), problem.rows());
        let Workload { batch, stage_steps, .. } = workload;
        let mut batches = Batches::new(rows, rows..rows, batch, random.below(rows));
        let mut objective = Objective::new(&plan.core.network, run.backend, 1);

        let free = [plan.first_noise.ln(), FIRST_TAIL, 0.0];
        let first_noise =
            NoiseLaw::Learned { floor: problem.least_noise, free, gaussian: problem.has_spike };
        let depth = (plan.core.network.layers().len() - 1).max(1);
        let rates = falling_rates(START_RATE / depth as f64, STARTING * stage_steps).zip(1..);
        let rates = rates.map_while(|(rate, step): (f32, usize)| {
            if step.is_multiple_of(stage_steps) {
                monitor.advance(1);
            }
            (!monitor.is_stopped()).then_some(rate)
        });
        let weights = plan.core.trained_weights(
            problem,
            &mut objective,
            Likelihood { noise: first_noise.kernel(), weight: model.tempering },
            &mut batches,
            rates,
            &mut random,
        )?;

        let part = Part::core(&plan.candidate, &plan.core.network);
        Ok(Restart {
            number,
            problem,
            monitor,
            tempering: model.tempering,
            varying: plan.varying,
            stage_steps,
            batches,
            objective,
            factors: Factors::new(&plan.candidate, run.backend, part, &weights)?,
            noise: match NoiseLaw::initial(model, problem) {
                NoiseLaw::Learned { .. } => first_noise,
                known => known,
            },
            random,
            trace: Vec::new(),
        })
    }

    pub fn finish(mut self) -> Result<Outcome> {
        let stop = self.optimise()?;
        // A cancelled run may not have reached the true prior.
        self.factors.anneal(1.0)?;
        self.factors.widen()?;
        self.renew_objective();
        let Estimate { bound, divergence } = self.stage(0.0, 1.0)?;
        let Factors { candidate, part, field, .. } = self.factors;
        let approximation = Approximation {
            widths: part.network.widths().to_vec(),
            locations: field.locations().to_vec(),
            ln_scales: field.ln_spreads().to_vec(),
            trace: self.trace,
            bound,
            stop,
        };
        let (number, candidate) = (self.number, candidate.clone());
        Ok(Outcome { number, candidate, approximation, noise: self.noise, divergence })
    }

    fn optimise(&mut self) -> Result<Stop> {
        for stage in 1..=ANNEALING {
            let done = stage as f64 / ANNEALING as f64;
            self.factors.anneal(done)?;
            // The divergence counts for little at first, or it would silence units still learning.
            if !self.advance(1.0, done.powi(3))? {
                return Ok(Stop::Cancelled);
            }
        }
        self.drop_dormant(self.varying == Varying::Early)?;

        let mut stop = Stop::StepLimit;
        for left in (0..MAX_CLIMBING).rev() {
            if left + 1 == MAX_CLIMBING || left + 1 + WINDOW == MAX_CLIMBING {
                self.noise.review(
                    self.problem,
                    &mut self.objective,
                    self.factors.field.locations(),
                )?;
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
        self.factors.keep_awake(&part, self.problem)?;
        self.renew_objective();
        Ok(())
    }

    fn renew_objective(&mut self) {
        self.objective = Objective::new(&self.factors.part.network, self.objective.backend(), 1);
    }

    fn has_stalled(&self) -> bool {
        self.trace[ANNEALING..].last_chunk::<{ 2 * WINDOW }>().is_some_and(|recent| {
            let median = |bounds: &[f64]| Sorted::new(bounds.iter().copied()).quantile(0.5);
            let gain = median(&recent[WINDOW..]) - median(&recent[..WINDOW]);
            let steps = (WINDOW * self.stage_steps).min(1000);
            gain < STALL * steps as f64 * self.problem.rows() as f64
        })
    }

    /// Runs and records a stage, unless the fit is cancelled. Returns whether it ran.
    fn advance(&mut self, pace: f64, divergence_weight: f64) -> Result<bool> {
        if self.monitor.is_stopped() {
            return Ok(false);
        }
        let estimate = self.stage(pace, divergence_weight)?;
        self.trace.push(estimate.bound);
        self.monitor.advance(1);
        Ok(true)
    }

    /// Takes a stage of steps at `pace` times the usual rates.
    fn stage(&mut self, pace: f64, divergence_weight: f64) -> Result<Estimate> {
        let (rows, size) = (self.batches.rows() as f64, self.batches.size() as f64);
        let (mut fits, mut divergences, mut shares) = (0.0, 0.0, 0.0);
        let mut weights = vec![0.0; self.factors.part.network.weights()];
        let mut gradient = weights.clone();
        self.factors.field.draw(self.random.stream(), &mut weights)?;
        self.objective.review(self.problem, &weights, self.batches.size())?;
        // Few rows leave the factors wide, and their locations further to go.
        let location_rate = LOCATION_RATE * (256.0 / rows).sqrt().max(1.0);
        for _ in 0..self.stage_steps {
            // Every row has the same weight, so a short last batch carries less of the divergence.
            let batch = self.batches.next();
            let share = batch.rows() as f64 / size;
            let likelihood =
                Likelihood { noise: self.noise.kernel(), weight: self.tempering * rows / size };
            self.factors.field.draw(self.random.stream(), &mut weights)?;
            let fit = self.objective.gradient(
                self.problem,
                &weights,
                batch.as_slice(),
                &likelihood,
                &mut gradient,
            )?;
            let rates = Rates {
                location: (location_rate * pace) as f32,
                ln_spread: (LN_SPREAD_RATE * pace) as f32,
                divergence: (divergence_weight * share) as f32,
            };
            let divergence = share * self.factors.field.ascend(&mut gradient, rates)?;
            if (fit.log_likelihood - divergence).is_finite() {
                fits += fit.log_likelihood;
                divergences += divergence;
                shares += share;
                self.move_noise(fit.noise_gradient, share, pace);
            }
        }
        if shares == 0.0 {
            return Err(Error::Overflow("in the evidence bound"));
        }
        let units = self.tempering * rows * self.problem.origin.scaling.target.spread.ln();
        Ok(Estimate {
            bound: (fits - divergences) / shares - units,
            divergence: divergences / shares,
        })
    }

    /// Moves the point estimate of the noise up its gradient.
    fn move_noise(&mut self, by_setting: [f64; 3], share: f64, pace: f64) {
        let by_likelihood = self.noise.pull_back(by_setting);
        if let NoiseLaw::Learned { free, .. } = &mut self.noise {
            let (_, by_prior) = noise::log_prior(&self.problem.origin, *free);
            // About the inverse of a row's information on each coordinate.
            for (k, reach) in [0.5, 10.0, 0.3].into_iter().enumerate() {
                let slope =
                    (by_likelihood[k] + share * by_prior[k]) / (self.problem.rows() as f64 + 10.0);
                if slope.is_finite() {
                    free[k] += NOISE_RATE * pace * (reach * slope).clamp(-3.0, 3.0);
                }
            }
        }
    }
}
