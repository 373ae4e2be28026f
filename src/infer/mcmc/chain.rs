//! One chain, stage by stage.

use heavytail_kernels::Particle;

use super::adjusted::Adjusted;
use super::schedule::Phase;
use super::state::State;
use super::unadjusted::Unadjusted;
use super::{Adaptation, Integrator, Kernel, Progress, Schedule};
use crate::base::{Error, Monitor, Random, Result};
use crate::density::{Batches, LogDensity, TrainingSet, sinh};
use crate::infer::noise;
use crate::infer::warmup::{self, Annealer};
use crate::model::Candidate;
use crate::model::likelihood::Law;
use crate::posterior::{Chain, Counts, History};

/// Each retry halves the step, so after this many nothing can help.
const MAX_RETRIES: usize = 40;
/// The noise scale that the start assumes, in standard deviations of the target. It is small, since a
/// chain loses detail that the data do not support far sooner than it finds any.
const FIRST_NOISE: f64 = 0.05;
/// The share of α that the annealing starts without, if no input explains anything by itself; and the
/// share of the target's variance that one must explain for α not to be lowered at all.
const LOWERED: f64 = 0.6;
const PLAIN_SIGNAL: f64 = 0.8;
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
        let noise = self.density.set.first_noise();
        let scale = FIRST_NOISE * self.density.set.summary.target_sd;
        let law = match choice.family.starting_law(noise.floor, scale) {
            // A chain lets go of an outlier that it has fitted, but does not find a signal that it lost.
            Law::Mixture(mixture) => Law::Mixture(mixture.bulk()),
            Law::Student(_) => choice.family.law(&noise),
        };
        let mut random = Random::new(self.schedule.seed, chain, 0);
        let mut batches = self.batches(&mut random);
        let rates = warmup::falling_rates(0.01, self.schedule.adam_steps);
        let weights =
            warmup::train(candidate, &mut self.density, &law, &mut batches, rates, &mut random)?;
        let state = State {
            position: sinh::of_weights(&weights, &Annealer(candidate).ln_scales(0.0)),
            velocity: vec![0.0; weights.len()],
            noise,
        };
        let adaptation = Adaptation::new(weights.len());
        Ok(Progress { stage: 1, state, adaptation })
    }

    fn advance(&mut self, chain: &mut Chain, progress: &mut Progress) -> Result<()> {
        let Progress { stage: number, state, adaptation } = progress;
        let (phase, random) =
            (Phase::of(*number), Random::new(self.schedule.seed, chain.number, *number));
        let stage = &mut Stage { phase, random };
        if let Phase::Anneal { from, to, .. } = phase {
            self.anneal(state, from, to);
        }
        self.density.tempering = self.tempering(phase);
        let (weights, counts) = self.run_window(stage, state, adaptation)?;
        let noise_rows = self.schedule.batch.max(NOISE_ROWS);
        noise::redraw(
            &mut state.noise,
            &mut self.density,
            &weights,
            noise_rows,
            &mut stage.random,
        )?;
        if let (Phase::Draw { .. }, History::Sampled(total)) = (phase, &mut chain.history) {
            *total += counts;
            chain
                .samples
                .push(self.density.sample(&weights, self.schedule.family.law(&state.noise))?);
        }
        *number += 1;
        Ok(())
    }

    /// Under learned scales α starts low, where a start that has fitted the noise cannot hold on to
    /// it. That also costs true detail, so it is lowered less the more signal the data plainly have.
    fn tempering(&self, phase: Phase) -> f64 {
        let TrainingSet { model, choice, summary, .. } = &*self.density.set;
        let doubt = 1.0 - (summary.signal / (PLAIN_SIGNAL * summary.target_sd.powi(2))).min(1.0);
        let lowered = if choice.learns_scales { LOWERED * doubt } else { 0.0 };
        model.tempering * (1.0 - lowered * (1.0 - phase.annealed()))
    }

    /// The batches of all rows, from a random one on.
    fn batches(&self, random: &mut Random) -> Batches {
        let rows = self.density.set.rows();
        Batches::new(rows, self.schedule.batch_size(rows), random.below(rows))
    }

    /// Moves the position from the scales at one share of the annealing to those at the next.
    fn anneal(&self, state: &mut State, from: f64, to: f64) {
        let annealer = Annealer(self.candidate);
        let scales = annealer.ln_scales(from).into_iter().zip(annealer.ln_scales(to));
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
        let batches = self.batches(&mut stage.random);
        let point = sinh::Point::new(particle, force_limit);
        Integrator::new(&mut self.density, self.schedule.family.law(noise), batches, point)
    }
}
