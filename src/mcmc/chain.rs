//! One chain, stage by stage. All that passes between stages is in its stored [`Sampling`] state.

use heavytail_kernels::{Backend, Density, Likelihood, Particle};

use super::Schedule;
use super::dynamics::Dynamics;
use super::gibbs::Residuals;
use super::tuning::LARGEST_FORCE;
use crate::batches::Batches;
use crate::candidate::{ASLEEP, Candidate};
use crate::error::{Error, Result};
use crate::noise::NoiseLaw;
use crate::objective::Objective;
use crate::posterior::{Chain, HeldOut, Sampling, State};
use crate::problem::Problem;
use crate::random::Random;
use crate::run::Monitor;
use crate::start::{UNCLAIMED, falling_rates};
use crate::{Model, coordinates, shifts};

/// Each retry halves the step, so after this many nothing can help.
const MAX_RETRIES: usize = 40;
/// Under minibatches, the rows that the noise is redrawn from.
const NOISE_ROWS: usize = 8192;

pub(super) struct Sampler<'a> {
    model: &'a Model,
    candidate: &'a Candidate,
    schedule: &'a Schedule,
    problem: &'a Problem,
    objective: Objective,
}

impl<'a> Sampler<'a> {
    pub fn new(
        model: &'a Model,
        problem: &'a Problem,
        candidate: &'a Candidate,
        schedule: &'a Schedule,
        backend: Backend,
        threads: usize,
    ) -> Self {
        let objective = Objective::new(&candidate.network, backend, threads);
        Sampler { model, candidate, schedule, problem, objective }
    }

    pub fn run(&mut self, chain: &mut Chain, monitor: &Monitor) -> Result<()> {
        while !monitor.is_stopped() {
            match &mut chain.state {
                State::Unstarted => chain.state = State::Sampling(self.start(chain.number)?),
                State::Sampling(state) if state.stage < self.schedule.stages() => {
                    let mut random = Random::new(self.schedule.seed, chain.number, state.stage);
                    self.anneal(state);
                    let weights = self.travel(chain.number, state, &mut random)?;
                    self.learn_noise(
                        chain.number,
                        state,
                        &mut chain.held_out,
                        &weights,
                        &mut random,
                    )?;
                    if state.stage >= self.schedule.warm {
                        chain.samples.push(self.objective.sample(
                            self.problem,
                            &weights,
                            state.noise,
                        )?);
                    }
                    state.stage += 1;
                }
                State::Sampling(_) | State::Variational(_) | State::Closed => break,
            }
            monitor.advance(1);
        }
        Ok(())
    }

    fn likelihood(&self, noise: NoiseLaw) -> Likelihood {
        Likelihood { noise: noise.kernel(), weight: self.model.tempering }
    }

    /// The rows that a stage fits, in batches of about `size(rows)`, from a random one on.
    fn batches(
        &self,
        chain: usize,
        stage: usize,
        size: impl Fn(usize) -> usize,
        random: &mut Random,
    ) -> Batches {
        let (rows, held_out) = (self.problem.rows(), self.schedule.held_out(chain, stage));
        let size = size(rows - held_out.len());
        Batches::new(rows, held_out, size, random.below(rows))
    }

    fn start(&mut self, chain: usize) -> Result<Sampling> {
        let mut random = Random::new(self.schedule.seed, chain, 0);
        let noise = NoiseLaw::initial(self.model, self.problem);
        let mut batches =
            self.batches(chain, 0, |rows| self.schedule.batch_size(rows), &mut random);
        let (likelihood, steps) = (self.likelihood(noise), self.schedule.adam_steps);
        let weights = self.candidate.trained_weights(
            self.problem,
            &mut self.objective,
            likelihood,
            &mut batches,
            falling_rates(0.01, steps),
            &mut random,
        )?;
        Ok(Sampling {
            stage: 1,
            position: coordinates::of_weights(&weights, &self.candidate.annealed(0.0)),
            velocity: vec![0.0; weights.len()],
            mean_squares: Vec::new(),
            shifts: self.candidate.first_shifts(&self.model.scales, self.problem.rows()),
            step: 0.003 * (weights.len() as f64).sqrt(),
            noise,
            blow_ups: 0,
            rejections: 0,
            trajectories: 0,
        })
    }

    fn ln_scales(&self, stage: usize, shifts: &[f32]) -> Vec<f32> {
        let mut ln_scales = self.candidate.annealed(self.schedule.annealing(stage));
        shifts::apply(shifts, &self.candidate.network, &mut ln_scales);
        ln_scales
    }

    /// Moves the position from the last stage's scales to this one's.
    fn anneal(&self, state: &mut Sampling) {
        if state.stage > self.schedule.annealed {
            return;
        }
        let before = self.ln_scales(state.stage - 1, &state.shifts);
        if state.stage > 1 {
            self.candidate.learn_shifts(
                &self.problem.origin.scaling,
                &state.position,
                &mut state.shifts,
            );
        }
        let scales = before.into_iter().zip(self.ln_scales(state.stage, &state.shifts));
        for (u, (old, new)) in
            state.position.iter_mut().zip(scales).filter(|(_, (old, new))| old != new)
        {
            let (ln_weight, new) = (coordinates::ln_ratio(*u) + f64::from(old), f64::from(new));
            let unclaimed = new < ASLEEP && ln_weight < UNCLAIMED.ln();
            // No Gaussian weight can stay far above its scale.
            *u = if unclaimed || self.candidate.density == Density::Gaussian {
                u.clamp(-3.0, 3.0)
            } else {
                coordinates::from_ln_ratio(ln_weight - new, *u)
            };
        }
    }

    /// Runs one stage of the dynamics, tunes them, and returns the weights at its end.
    fn travel(
        &mut self,
        chain: usize,
        state: &mut Sampling,
        random: &mut Random,
    ) -> Result<Vec<f32>> {
        let ln_scales = self.ln_scales(state.stage, &state.shifts);
        let adjusted = self.schedule.is_adjusted(state.stage);
        if state.mean_squares.is_empty() {
            let metric = vec![1.0; ln_scales.len()];
            let squares = self.dynamics(chain, state, &ln_scales, &metric, random)?.squares;
            state.mean_squares = squares.iter().map(|square| 100.0 + square.min(1e30)).collect();
        }
        let metric = state.metric();
        let mut step = state.step;
        for _ in 0..MAX_RETRIES {
            let steps = self.schedule.stage_steps;
            let mut dynamics = self.dynamics(chain, state, &ln_scales, &metric, random)?;
            let report = if adjusted {
                dynamics.leap(steps, step, random)?
            } else {
                dynamics.glide(steps, step, state.memory(), random)?
            };
            let (particle, squares) = dynamics.finish();
            if state.is_sound(&particle, &report, &metric) {
                state.position = particle.position().collect();
                state.velocity = particle.velocity().to_vec();
                state.blow_ups += report.blow_ups;
                state.rejections += report.rejections;
                state.trajectories += report.trajectories;
                if !adjusted {
                    state.tune(self.schedule, &report, &squares);
                }
                return Ok(particle.weights().to_vec());
            }
            state.blow_ups += usize::from(state.stage >= self.schedule.warm);
            step /= 2.0;
            state.retreat(self.schedule);
        }
        Err(Error::Overflow("in the sampler, however short its steps"))
    }

    fn dynamics(
        &mut self,
        chain: usize,
        state: &Sampling,
        ln_scales: &[f32],
        metric: &[f32],
        random: &mut Random,
    ) -> Result<Dynamics<'_>> {
        let (backend, density) = (self.objective.backend(), self.candidate.density);
        let particle =
            Particle::new(backend, density, ln_scales, &state.position, &state.velocity, metric)?;
        let batches =
            self.batches(chain, state.stage, |rows| self.schedule.batch_size(rows), random);
        let likelihood = self.likelihood(state.noise);
        let limit = if state.mean_squares.is_empty() || self.schedule.is_adjusted(state.stage) {
            f32::INFINITY
        } else {
            LARGEST_FORCE
        };
        Dynamics::new(self.problem, &mut self.objective, likelihood, batches, particle, limit)
    }

    /// Updates the guard or the scores from the held-out rows, and redraws the noise from the others.
    fn learn_noise(
        &mut self,
        chain: usize,
        state: &mut Sampling,
        held_out: &mut HeldOut,
        weights: &[f32],
        random: &mut Random,
    ) -> Result<()> {
        if let NoiseLaw::Known(_) = state.noise {
            return Ok(());
        }
        let (problem, backend) = (self.problem, self.objective.backend());
        // By then the skew has been learned, and there is time to settle again.
        if [1, 2].map(|thirds| thirds * self.schedule.annealed / 3).contains(&state.stage) {
            state.noise.review(problem, &mut self.objective, weights)?;
        }
        let rows = self.schedule.held_out(chain, state.stage);
        if !rows.is_empty() {
            let outputs = self.objective.outputs(problem, weights, rows.clone())?;
            let pairs = (&outputs[..], &problem.targets[rows]);
            if state.stage <= self.schedule.annealed {
                let last = state.stage == self.schedule.annealed;
                state.noise = held_out.guard(backend, problem, pairs, state.noise, last)?;
            } else {
                held_out.score(backend, problem, pairs, state.noise)?;
            }
        }
        let most = self.schedule.batch.max(NOISE_ROWS);
        let rows = self
            .batches(chain, state.stage, |rows| rows.div_ceil(rows.div_ceil(most)), random)
            .next();
        let runs = rows.as_slice().iter().map(|rows| {
            Ok((
                self.objective.outputs(problem, weights, rows.clone())?,
                &problem.targets[rows.clone()],
            ))
        });
        let mut residuals = Residuals::new(backend, runs.collect::<Result<_>>()?);
        state.noise =
            residuals.redraw(state.noise, &problem.origin, self.model.tempering, random)?;
        Ok(())
    }
}
