//! One chain, stage by stage.

use std::ops::Range;

use heavytail_kernels::Particle;

use super::adjusted::Adjusted;
use super::schedule::Phase;
use super::state::State;
use super::unadjusted::Unadjusted;
use super::{Adaptation, HeldOut, Integrator, Kernel, Progress, Schedule, slice};
use crate::base::{Error, Monitor, Random, Result};
use crate::density::{Batches, LogDensity, sinh};
use crate::infer::warmup::{self, Annealer, input_scales};
use crate::model::Candidate;
use crate::model::likelihood::NoiseParameters;
use crate::posterior::{Chain, Counts, History};

/// Each retry halves the step, so after this many nothing can help.
const MAX_RETRIES: usize = 40;
/// Under minibatches, the rows that the noise is redrawn from.
const NOISE_ROWS: usize = 8192;

pub(crate) struct Sampler<'a> {
    pub candidate: &'a Candidate,
    pub schedule: &'a Schedule,
    pub density: LogDensity,
}

/// What is particular to one stage of one chain.
struct Stage {
    phase: Phase,
    held_out: Range<usize>,
    random: Random,
}

impl Sampler<'_> {
    /// Runs `chain` from where it stands, until it is finished or the fit is cancelled.
    pub fn run(
        &mut self,
        chain: &mut Chain,
        progress: &mut Option<Progress>,
        monitor: &Monitor,
    ) -> Result<()> {
        while !monitor.is_stopped() {
            match progress {
                None => *progress = Some(self.start(chain.number)?),
                Some(progress) if progress.stage < self.schedule.stages() => {
                    self.advance(chain, progress)?;
                }
                Some(_) => break,
            }
            monitor.advance(1);
        }
        Ok(())
    }

    fn start(&mut self, chain: usize) -> Result<Progress> {
        let (candidate, choice) = (self.candidate, &self.density.set.choice);
        let noise = choice.noise;
        let scaled_inputs = if choice.learns_input_scales { candidate.network.inputs() } else { 0 };
        let mut random = Random::new(self.schedule.seed, chain, 0);
        let mut batches = self.batches(self.schedule.held_out(chain), &mut random);
        let (law, rates) = (noise.law(), warmup::falling_rates(0.01, self.schedule.adam_steps));
        let weights =
            warmup::train(candidate, &mut self.density, &law, &mut batches, rates, &mut random)?;
        let state = State {
            position: sinh::of_weights(&weights, &Annealer(candidate).ln_scales(0.0)),
            velocity: vec![0.0; weights.len()],
            noise,
            input_log_scales: vec![0.0; scaled_inputs],
        };
        let adaptation = Adaptation::new(weights.len());
        Ok(Progress { stage: 1, state, adaptation, held_out: HeldOut::default() })
    }

    fn advance(&mut self, chain: &mut Chain, progress: &mut Progress) -> Result<()> {
        let Progress { stage: number, state, adaptation, held_out } = progress;
        let (phase, rows) = (Phase::of(*number), self.density.set.rows());
        let stage = &mut Stage {
            phase,
            held_out: if phase.holds_rows_out() {
                self.schedule.held_out(chain.number)
            } else {
                rows..rows
            },
            random: Random::new(self.schedule.seed, chain.number, *number),
        };
        if let Phase::Anneal { from, to, .. } = phase {
            self.anneal(state, from, to);
        }
        let (weights, counts) = self.run_window(stage, state, adaptation)?;
        if state.noise.dimension() > 0 {
            self.consult_held_out(stage, &mut state.noise, held_out, &weights)?;
            self.redraw_noise(stage, &mut state.noise, &weights)?;
        }
        if let (Phase::Draw { .. }, History::Sampled(total)) = (phase, &mut chain.history) {
            *total += counts;
            chain.samples.push(self.density.sample(&weights, state.noise.law())?);
        }
        *number += 1;
        Ok(())
    }

    /// The batches of all rows but `held_out`, from a random one on.
    fn batches(&self, held_out: Range<usize>, random: &mut Random) -> Batches {
        let rows = self.density.set.rows();
        let size = self.schedule.batch_size(rows - held_out.len());
        Batches::new(rows, held_out, size, random.below(rows))
    }

    fn ln_scales(&self, annealed: f64, state: &State) -> Vec<f32> {
        let mut ln_scales = Annealer(self.candidate).ln_scales(annealed);
        input_scales::apply(&state.input_log_scales, &self.candidate.network, &mut ln_scales);
        ln_scales
    }

    /// Moves the position from the scales at one share of the annealing to those at the next.
    fn anneal(&self, state: &mut State, from: f64, to: f64) {
        let (annealer, before) = (Annealer(self.candidate), self.ln_scales(from, state));
        if from > 0.0 {
            let State { position, input_log_scales, .. } = state;
            input_scales::learn(
                input_log_scales,
                self.candidate,
                &self.density.set.encoder,
                position,
            );
        }
        let scales = before.into_iter().zip(self.ln_scales(to, state));
        for (u, (old, new)) in state.position.iter_mut().zip(scales).filter(|(_, (a, b))| a != b) {
            let ln_weight = sinh::ln_ratio(*u) + f64::from(old);
            *u = if annealer.has_tails() && !annealer.puts_to_sleep(ln_weight, new) {
                sinh::from_ln_ratio(ln_weight - f64::from(new), *u)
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
        let (&Schedule { exact, stage_steps, .. }, phase) = (self.schedule, stage.phase);
        let kernel: &dyn Kernel = match phase {
            Phase::Draw { .. } if exact => &Adjusted,
            _ => &Unadjusted,
        };
        let ln_scales = self.ln_scales(phase.annealed(), state);
        if adaptation.mean_squares.is_empty() {
            let unit = (&vec![1.0; ln_scales.len()][..], f32::INFINITY);
            adaptation.prime(&self.integrator(stage, state, &ln_scales, unit)?.finish().squares);
        }
        let (metric, mut step_size) = (adaptation.metric(), adaptation.step_size);
        for blow_ups in 0..MAX_RETRIES {
            let preconditioner = (&metric[..], kernel.force_limit());
            let mut integrator = self.integrator(stage, state, &ln_scales, preconditioner)?;
            let mut window =
                kernel.run(&mut integrator, stage_steps, step_size, &mut stage.random)?;
            let sinh::Point { particle, squares, .. } = integrator.finish();
            if adaptation.is_sound(&window, &state.position, &particle, &metric) {
                state.position = particle.position().collect();
                state.velocity = particle.velocity().to_vec();
                adaptation.update(phase, &window, &squares, exact && phase.annealed() == 1.0);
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
        let batches = self.batches(stage.held_out.clone(), &mut stage.random);
        let point = sinh::Point::new(particle, force_limit);
        Integrator::new(&mut self.density, noise.law(), batches, point)
    }

    /// Updates the noise's floor, or the chain's scores.
    fn consult_held_out(
        &mut self,
        stage: &Stage,
        noise: &mut NoiseParameters,
        held_out: &mut HeldOut,
        weights: &[f32],
    ) -> Result<()> {
        if let Phase::Anneal { reviews_noise: true, .. } = stage.phase {
            warmup::review_noise(noise, &mut self.density, weights)?;
        }
        if stage.held_out.is_empty() {
            return Ok(());
        }
        let outputs = self.density.outputs(weights, stage.held_out.clone())?;
        let pairs = (&outputs[..], &self.density.set.targets[stage.held_out.clone()]);
        match stage.phase {
            Phase::Anneal { to, .. } => {
                noise.floor = held_out.noise_floor(&self.density, pairs, *noise, to == 1.0)?;
            }
            _ => held_out.score(&self.density, pairs, noise.law())?,
        }
        Ok(())
    }

    fn redraw_noise(
        &mut self,
        stage: &mut Stage,
        noise: &mut NoiseParameters,
        weights: &[f32],
    ) -> Result<()> {
        let rows = self.density.set.rows();
        let fitted = rows - stage.held_out.len();
        let size = fitted.div_ceil(fitted.div_ceil(self.schedule.batch.max(NOISE_ROWS)));
        let batch =
            Batches::new(rows, stage.held_out.clone(), size, stage.random.below(rows)).next();
        let (mut conditional, rest) = (self.density.noise_conditional(weights, &batch)?, *noise);
        let log_density = |coordinates| conditional(&NoiseParameters { coordinates, ..rest });
        slice::sweep(&mut noise.coordinates, log_density, &mut stage.random)
    }
}
