//! One chain, stage by stage.

use heavytail_kernels::Particle;

use super::adaptation::Goal;
use super::adjusted::Adjusted;
use super::schedule::{Phase, ROUND};
use super::sparse::Sparse;
use super::state::{State, Visit};
use super::unadjusted::Unadjusted;
use super::{Adaptation, Integrator, Kernel, Progress, Schedule};
use crate::base::{Error, Monitor, Random, Result, mean};
use crate::density::{Batches, Fold, LogDensity, sinh};
use crate::infer::noise;
use crate::infer::warmup::{self, Annealer};
use crate::model::Candidate;
use crate::posterior::{Chain, Counts, History, Sample};

/// Each retry halves the step, so after this many nothing can help.
const MAX_RETRIES: usize = 40;
/// Under minibatches, the rows that the noise is redrawn from.
const NOISE_ROWS: usize = 2048;
/// The share of the CRPS whose saving repays twice the steps, and its growth with each doubling.
const LEAST_GAIN: f64 = 0.01;
const DEARER: f64 = 1.3;
/// The share that is expected for each nat a row by which the likelihood is still climbing.
const CLIMB_GAIN: f64 = 0.2;
/// Adam's first rate.
const START_RATE: f64 = 0.025;
/// The noise that a start assumes if it has no fold to go by, in standard deviations of the target. Under
/// the true noise, a deep network would die before it found a weak signal.
const START_NOISE: f64 = 0.1;

pub(crate) struct Sampler<'a> {
    candidate: &'a Candidate,
    schedule: &'a Schedule,
    density: LogDensity,
    fold: Fold<'a>,
    sparse: Option<Sparse<'a>>,
}

/// What is particular to one stage of one chain.
struct Stage {
    phase: Phase,
    steps: usize,
    random: Random,
}

impl<'a> Sampler<'a> {
    pub fn new(
        candidate: &'a Candidate,
        schedule: &'a Schedule,
        mut density: LogDensity,
        fold: Fold<'a>,
    ) -> Result<Self> {
        let sparse = Sparse::new(candidate, &mut density, schedule.exact)?;
        Ok(Sampler { candidate, schedule, density, fold, sparse })
    }

    /// Runs `chain` from where it stands, until it is finished or the fit is cancelled.
    pub fn run(
        &mut self,
        chain: &mut Chain,
        progress: &mut Option<Progress>,
        monitor: &Monitor,
    ) -> Result<()> {
        while !monitor.is_stopped()
            && progress.as_ref().is_none_or(|own| own.stage < self.schedule.stages())
        {
            let progress = match progress {
                Some(progress) => progress,
                None => progress.insert(self.begin(chain.number)?),
            };
            monitor.advance(self.advance(chain, progress)?);
        }
        Ok(())
    }

    /// Runs `chain` until so many `stages` are done. Even if the fit is cancelled, it takes its first.
    pub fn warm_up(
        &mut self,
        chain: &mut Chain,
        progress: &mut Progress,
        stages: usize,
        monitor: &Monitor,
    ) -> Result<()> {
        while progress.stage < if monitor.is_stopped() { 1 } else { stages } {
            monitor.advance(self.advance(chain, progress)?);
        }
        Ok(())
    }

    pub fn begin(&self, chain: usize) -> Result<Progress> {
        let mut random = Random::new(!self.schedule.seed, chain, 0);
        let weights = warmup::initial_weights(self.candidate, self.density.backend(), &mut random)?;
        let state = State {
            position: sinh::of_weights(&weights, &Annealer(self.candidate).ln_scales(0.0)),
            velocity: vec![0.0; weights.len()],
            noise: self.density.set.first_noise(),
        };
        let adaptation = Adaptation::new(weights.len());
        Ok(Progress { stage: 0, state, adaptation, doublings: 0, round: Vec::new() })
    }

    /// Runs a stage. Returns the number that it got through, with any that it made needless.
    fn advance(&mut self, chain: &mut Chain, progress: &mut Progress) -> Result<usize> {
        let before = progress.stage;
        let (Progress { stage: number, state, adaptation, doublings, round }, schedule) =
            (&mut *progress, self.schedule);
        let (phase, random) =
            (schedule.phase(*number), Random::new(schedule.seed, chain.number, *number));
        let stage = &mut Stage { phase, steps: schedule.window(*doublings), random };
        let holds_out = schedule.has_trial() && *number < schedule.tried();
        self.density.held_out = if holds_out { self.fold.rows.clone() } else { 0..0 };
        self.density.is_convex = phase.is_convex();
        *number += 1;
        match phase {
            Phase::Start { index, count } => {
                return self.train(stage, state, index, count).map(|()| 1);
            }
            Phase::Anneal { from, to } => self.anneal(state, adaptation, from, to),
            _ => {}
        }
        if let Some(sparse) = self.sparse.as_ref().filter(|_| phase.annealed() == 1.0) {
            sparse.jump(phase, state, &mut self.density, &mut stage.random)?;
        }
        let (parameters, counts) = self.run_window(stage, state, adaptation)?;
        let noise_rows =
            if schedule.batch < self.density.set.rows() { NOISE_ROWS } else { schedule.batch };
        noise::redraw(
            &mut state.noise,
            &mut self.density,
            &parameters,
            noise_rows,
            &mut stage.random,
        )?;
        match (phase, &mut chain.history) {
            (Phase::Trial { index }, _) => {
                round.push(Visit { parameters, noise: state.noise });
                if index + 1 == ROUND {
                    self.end_round(chain, progress)?;
                }
            }
            (Phase::Draw { .. }, History::Sampled(total)) => {
                *total += counts;
                let law = schedule.family.law(&state.noise);
                let sample = self.density.sample(&parameters, law)?;
                if schedule.exact {
                    // A reference must not be rounded, however little that would move it.
                    chain.samples.push(sample);
                } else {
                    self.density.keep(sample, &mut chain.samples)?;
                }
                if let Some(sparse) = &self.sparse {
                    sparse.record(chain, state, adaptation, self.density.set.model.tempering)?;
                }
            }
            _ => {}
        }
        Ok(progress.stage - before)
    }

    /// Takes the part of the start's steps that is at `index`, of `count` parts.
    fn train(
        &mut self,
        stage: &mut Stage,
        state: &mut State,
        index: usize,
        count: usize,
    ) -> Result<()> {
        let (ln_scales, steps) =
            (Annealer(self.candidate).ln_scales(0.0), self.schedule.adam_steps);
        let rates = warmup::falling_rates(START_RATE, steps)
            .take(steps * (index + 1) / count)
            .skip(steps * index / count);
        let (law, mut batches) =
            (warmup::starting_law(&self.density.set, START_NOISE), self.batches(&mut stage.random));
        let weights = sinh::to_weights(&state.position, &ln_scales);
        let weights =
            warmup::train(self.candidate, &mut self.density, law, &mut batches, rates, weights)?;
        state.position = sinh::of_weights(&weights, &ln_scales);
        Ok(())
    }

    /// Doubles the window if that would still pay, and otherwise ends the trial and scores the fold.
    fn end_round(&mut self, chain: &mut Chain, progress: &mut Progress) -> Result<()> {
        let sample =
            |own: Visit| self.density.sample(&own.parameters, self.schedule.family.law(&own.noise));
        let samples: Vec<_> = progress.round.drain(..).map(sample).collect::<Result<_>>()?;
        let (early, late) = samples.split_at(ROUND / 2);
        let gain = self.fold.gain_of_pooling([early, late])?;
        let rows = self.density.set.rows() as f64;
        let level = |half: &[Sample]| mean(half.iter().map(|own| own.log_likelihood)) / rows;
        // Luck moves the mean over the rows by about 1/√n.
        let climb = (level(late) - level(early) - rows.sqrt().recip()).max(0.0);
        let cost =
            LEAST_GAIN * DEARER.powi(progress.doublings as i32) / self.schedule.effort.max(1.0);
        if progress.stage < self.schedule.tried() && gain + CLIMB_GAIN * climb > cost {
            progress.doublings += 1;
        } else {
            progress.stage = self.schedule.tried();
            chain.held_out = self.fold.score(samples)?;
        }
        Ok(())
    }

    /// The batches of all rows, from a random one on.
    fn batches(&self, random: &mut Random) -> Batches {
        let rows = self.density.set.rows();
        Batches::new(rows, self.schedule.batch_size(rows), random.below(rows))
    }

    /// Moves the position from the scales at one share of the annealing to those at the next.
    fn anneal(&self, state: &mut State, adaptation: &Adaptation, from: f64, to: f64) {
        let annealer = Annealer(self.candidate);
        let scales = annealer.ln_scales(from).into_iter().zip(annealer.ln_scales(to));
        for (k, (old, new)) in scales.enumerate().filter(|(_, (old, new))| old != new) {
            let u = &mut state.position[k];
            let sleeps = annealer.puts_to_sleep(adaptation.errors_from_zero(k, *u), new);
            *u = if annealer.has_tails() && !sleeps {
                sinh::from_ln_ratio(sinh::ln_ratio(*u) + f64::from(old) - f64::from(new), *u)
            } else {
                u.clamp(-3.0, 3.0)
            };
        }
    }

    /// Runs the stage's kernel until a window is sound, and adapts to it. Returns the weights at its
    /// end, and what happened on the way.
    fn run_window(
        &mut self,
        stage: &mut Stage,
        state: &mut State,
        adaptation: &mut Adaptation,
    ) -> Result<(Vec<f32>, Counts)> {
        let (exact, phase) = (self.schedule.exact, stage.phase);
        let kernel: &dyn Kernel = match phase {
            Phase::Draw { .. } if exact => &Adjusted,
            _ => &Unadjusted,
        };
        let ln_scales = Annealer(self.candidate).ln_scales(phase.annealed());
        if adaptation.mean_squares.is_empty() {
            let unit = (&vec![1.0; ln_scales.len()][..], f32::INFINITY);
            adaptation.prime(&self.integrator(stage, state, &ln_scales, unit)?.finish().squares);
        }
        let (metric, mut step_size) = (adaptation.metric(), adaptation.step_size);
        for blow_ups in 0..MAX_RETRIES {
            let preconditioner = (&metric[..], kernel.force_limit());
            let mut integrator = self.integrator(stage, state, &ln_scales, preconditioner)?;
            let mut window =
                kernel.run(&mut integrator, stage.steps, step_size, &mut stage.random)?;
            let sinh::Point { particle, squares, .. } = integrator.finish();
            if adaptation.is_sound(&window, &state.position, &particle, &metric) {
                state.position = particle.position().collect();
                state.velocity = particle.velocity().to_vec();
                let goal = if exact && phase.annealed() == 1.0 {
                    Goal::Acceptance
                } else if self.sparse.is_some() {
                    Goal::Claimed
                } else {
                    Goal::Bias { rows: self.density.set.rows() }
                };
                adaptation.update(phase, &window, &squares, goal);
                window.counts.blow_ups += blow_ups;
                return Ok((particle.weights().to_vec(), window.counts));
            }
            step_size /= 2.0;
            adaptation.shrink_step(phase);
        }
        Err(Error::Overflow("in the sampler, however short its steps"))
    }

    fn integrator(
        &mut self,
        stage: &mut Stage,
        State { position, velocity, noise, .. }: &State,
        ln_scales: &[f32],
        (metric, force_limit): (&[f32], f32),
    ) -> Result<Integrator<'_>> {
        let (backend, prior) = (self.density.backend(), self.candidate.density);
        let particle = Particle::new(backend, prior, ln_scales, position, velocity, metric)?;
        let batches = self.batches(&mut stage.random);
        let point = sinh::Point::new(particle, force_limit);
        let law = self.density.law(noise);
        Integrator::new(&mut self.density, law, batches, point)
    }
}
