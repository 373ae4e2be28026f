//! One run of variational Bayes: anneal the prior, climb until the bound stalls, then cool down.

use heavytail_kernels::{Density, Likelihood, MeanField, Rates};

use super::{Approximation, Stop};
use crate::Model;
use crate::batches::Batches;
use crate::candidate::{ASLEEP, Candidate};
use crate::error::{Error, Result};
use crate::noise::{self, NoiseLaw};
use crate::objective::Objective;
use crate::posterior::Sample;
use crate::problem::Problem;
use crate::random::Random;
use crate::run::{Monitor, Run};
use crate::start::UNCLAIMED;

const ANNEALING: usize = 20;
const MAX_CLIMBING: usize = 30;
const COOLING: usize = 20;
pub(super) const STAGES: usize = ANNEALING + MAX_CLIMBING + COOLING;
/// The stopping rule compares the mean bound over this many stages with that over those before.
const WINDOW: usize = 5;
const FIRST_LN_SPREAD: f32 = -6.0;

pub(super) struct Restart<'a> {
    problem: &'a Problem,
    candidate: &'a Candidate,
    tempering: f64,
    objective: Objective,
    batches: Batches,
    field: MeanField,
    noise: NoiseLaw,
    random: Random,
    stage_steps: usize,
    weights: Vec<f32>,
    gradient: Vec<f32>,
    trace: Vec<f64>,
}

impl<'a> Restart<'a> {
    pub fn new(
        model: &Model,
        problem: &'a Problem,
        candidate: &'a Candidate,
        run: &Run,
        number: usize,
    ) -> Result<Self> {
        let (mut random, rows) = (Random::new(run.seed, number, 0), problem.rows());
        let mut objective = Objective::new(&candidate.network, run.backend, 1);
        let mut batches =
            Batches::new(rows, rows..rows, run.batch.unwrap_or(128), random.below(rows));
        let noise = NoiseLaw::initial(model, problem);
        let likelihood = Likelihood { noise: noise.kernel(), weight: model.tempering };
        let weights = candidate.trained_weights(
            problem,
            &mut objective,
            likelihood,
            &mut batches,
            1000,
            &mut random,
        )?;
        let ln_scales = candidate.annealed(0.0);
        let ln_spreads: Vec<f32> =
            ln_scales.iter().map(|ln_scale| ln_scale.min(FIRST_LN_SPREAD)).collect();
        Ok(Restart {
            problem,
            candidate,
            tempering: model.tempering,
            objective,
            batches,
            field: MeanField::new(
                run.backend,
                candidate.density,
                &weights,
                &ln_spreads,
                &ln_scales,
            )?,
            noise,
            random,
            stage_steps: (400.0 * run.effort).ceil() as usize,
            gradient: vec![0.0; weights.len()],
            weights,
            trace: Vec::new(),
        })
    }

    pub fn run(mut self, draws: usize, monitor: &Monitor) -> Result<(Approximation, Vec<Sample>)> {
        let stop = self.optimise(monitor)?;
        let draw = |_| {
            self.field.draw(self.random.stream(), &mut self.weights)?;
            self.objective.sample(self.problem, &self.weights, self.noise)
        };
        let samples = (0..draws).map(draw).collect::<Result<_>>()?;
        let approximation = Approximation {
            bound: self.stage(0.0, 1.0)?,
            widths: self.candidate.network.widths().to_vec(),
            locations: self.field.locations().to_vec(),
            ln_scales: self.field.ln_spreads().to_vec(),
            trace: self.trace,
            stop,
        };
        Ok((approximation, samples))
    }

    fn optimise(&mut self, monitor: &Monitor) -> Result<Stop> {
        let (mut stage, mut stop) = (0, Stop::StepLimit);
        while stage < STAGES {
            if monitor.is_stopped() {
                return Ok(Stop::Cancelled);
            }
            let annealed = (stage + 1) as f64 / ANNEALING as f64;
            if stage < ANNEALING {
                self.anneal(stage as f64 / ANNEALING as f64, annealed)?;
            }
            let pace = ((STAGES - stage) as f64 / COOLING as f64).min(1.0).powi(2);
            let bound = self.stage(pace, annealed.min(1.0))?;
            self.trace.push(bound);
            let stalled = stage < STAGES - COOLING && self.has_stalled();
            let next = if stalled { STAGES - COOLING } else { stage + 1 };
            stop = if stalled { Stop::Converged } else { stop };
            monitor.advance(next - stage);
            stage = next;
        }
        Ok(stop)
    }

    fn has_stalled(&self) -> bool {
        let climbed = self.trace.get(ANNEALING..).unwrap_or_default();
        let Some(recent) = climbed.last_chunk::<{ 2 * WINDOW }>() else { return false };
        let gain = (recent[WINDOW..].iter().sum::<f64>() - recent[..WINDOW].iter().sum::<f64>())
            / WINDOW as f64;
        gain < 1e-3 * self.problem.rows() as f64
    }

    /// Lowers the prior's scales, and with them the weights that the data have not claimed.
    fn anneal(&mut self, from: f64, to: f64) -> Result<()> {
        let (old, new) = (self.candidate.annealed(from), self.candidate.annealed(to));
        let (mut locations, mut ln_spreads) =
            (self.field.locations().to_vec(), self.field.ln_spreads().to_vec());
        for (((location, ln_spread), old), &new) in
            locations.iter_mut().zip(&mut ln_spreads).zip(old).zip(&new)
        {
            let unclaimed = f64::from(new) < ASLEEP && f64::from(location.abs()) < UNCLAIMED;
            if new < old && unclaimed {
                (*location, *ln_spread) = (0.0, new);
            } else if self.candidate.density == Density::Gaussian && f64::from(new) < ASLEEP {
                (*location, *ln_spread) = (0.0, new.min(*ln_spread));
            }
        }
        Ok(self.field.set(&locations, &ln_spreads, &new)?)
    }

    /// Takes a stage of steps at `pace` times the usual rates, and returns their mean bound.
    fn stage(&mut self, pace: f64, divergence_weight: f64) -> Result<f64> {
        let (rows, size) = (self.batches.rows() as f64, self.batches.size() as f64);
        let (mut total, mut shares) = (0.0, 0.0);
        self.objective.review(self.problem, &self.weights, self.batches.size())?;
        for _ in 0..self.stage_steps {
            // Every row has the same weight, so a short last batch carries less of the divergence.
            let batch = self.batches.next();
            let share = batch.rows() as f64 / size;
            let likelihood =
                Likelihood { noise: self.noise.kernel(), weight: self.tempering * rows / size };
            self.field.draw(self.random.stream(), &mut self.weights)?;
            let fit = self.objective.gradient(
                self.problem,
                &self.weights,
                batch.as_slice(),
                &likelihood,
                &mut self.gradient,
            )?;
            let rates = Rates {
                location: (0.01 * pace) as f32,
                ln_spread: (0.03 * pace) as f32,
                divergence: (divergence_weight * share) as f32,
            };
            let bound =
                fit.log_likelihood - share * self.field.ascend(&mut self.gradient, rates)?;
            if bound.is_finite() {
                (total, shares) = (total + bound, shares + share);
                self.move_noise(fit.noise_gradient, share, pace);
            }
        }
        let units = self.tempering * rows * self.problem.origin.scaling.target.spread.ln();
        if shares > 0.0 {
            Ok(total / shares - units)
        } else {
            Err(Error::Overflow("in the evidence bound"))
        }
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
                    free[k] += 0.01 * pace * (reach * slope).clamp(-3.0, 3.0);
                }
            }
        }
    }
}
