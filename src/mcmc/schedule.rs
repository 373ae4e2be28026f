//! What the chains fit, and what each does when.
//!
//! A chain works in stages of some dozens of steps. Stage 0 trains the start. With some rows held
//! out, the warm-up then anneals the prior and guards the noise, and scores the result on those
//! rows. It settles on all rows, and each later stage ends in a draw.

use std::ops::Range;

use crate::candidate::{Candidate, Design};
use crate::error::Result;
use crate::posterior::{Method, Settings};
use crate::problem::Problem;
use crate::{Model, Noise};

/// One row in this many is held out.
const FOLDS: usize = 7;
/// Fewer rows than this cannot spare any.
const LEAST_ROWS: usize = 4 * FOLDS;
const MAX_HELD_OUT: usize = 4096;
/// Beyond this many rows, minibatches predict better than full gradients in the same time.
const MOST_FULL_ROWS: usize = 1536;

/// The networks that the chains take in turn.
pub(crate) fn candidates(model: &Model, problem: &Problem) -> Result<Vec<Candidate>> {
    // Constant Gaussian noise would make the function chase the long tail beside a spike.
    let (origin, must_vary) = (&problem.origin, problem.has_spike);
    let hidden = match origin.rows {
        ..64 => vec![24; 2],
        64..4096 => vec![24; 4],
        4096..16_384 => vec![36; 4],
        _ => vec![64; 4],
    };
    let design = |(varying_noise, ramped)| Design {
        hidden: hidden.clone(),
        varying_noise: varying_noise || must_vary,
        ramped: ramped && !origin.scaling.ramps.is_empty(),
    };
    let designs = [(false, false), (true, true), (false, true), (true, false)].map(design);
    // Without held-out rows, nothing would tell whether the noise varies.
    let designs = designs[..if origin.rows < LEAST_ROWS { 1 } else { designs.len() }].to_vec();
    model.constrain(designs).iter().map(|design| Candidate::new(model, origin, design)).collect()
}

pub(crate) struct Schedule {
    pub seed: u64,
    pub exact: bool,
    pub adam_steps: usize,
    pub stage_steps: usize,
    /// The most rows in a gradient.
    pub batch: usize,
    /// The stages at which the prior is annealed, the held-out rows return, and the warm-up ends.
    pub annealed: usize,
    pub reunited: usize,
    pub warm: usize,
    draws: usize,
    rows: usize,
    held_out: usize,
    candidates: usize,
}

impl Schedule {
    pub(super) fn new(
        settings: &Settings,
        model: &Model,
        rows: usize,
        candidates: &[Candidate],
    ) -> Schedule {
        let exact = settings.method == Method::Adjusted;
        let usual = if rows <= MOST_FULL_ROWS {
            rows
        } else if rows <= 1 << 16 {
            256
        } else {
            512
        };
        let batch = if exact { rows } else { settings.batch.unwrap_or(usual).min(rows) };
        let weights = candidates.iter().map(|own| own.network.weights()).fold(0, usize::max);
        let (adam_steps, stage_steps) = usual_steps(rows as f64, batch as f64, weights as f64);
        let steps = |usual: f64| (usual * settings.effort).ceil() as usize;
        let guarded = !matches!(model.noise, Noise::Known(_)) && rows >= LEAST_ROWS;
        Schedule {
            seed: settings.seed,
            exact,
            adam_steps: steps(adam_steps).clamp(200, 50_000),
            stage_steps: steps(stage_steps).max(8),
            batch,
            annealed: 36,
            reunited: 48,
            warm: 52,
            draws: settings.draws,
            rows,
            held_out: if guarded { (rows / FOLDS).min(MAX_HELD_OUT) } else { 0 },
            candidates: candidates.len(),
        }
    }

    pub fn stages(&self) -> usize {
        self.warm + self.draws
    }

    /// Whether the Metropolis rule applies in a stage. Nothing adapts then.
    pub fn is_adjusted(&self, stage: usize) -> bool {
        self.exact && stage >= self.warm
    }

    /// The share of the annealing that is done in a stage.
    pub fn annealing(&self, stage: usize) -> f64 {
        stage as f64 / self.annealed as f64
    }

    /// The rows that a chain holds out in a stage. Rival candidates hold out the same ones.
    pub fn held_out(&self, chain: usize, stage: usize) -> Range<usize> {
        let end = self.rows - chain / self.candidates % FOLDS * self.held_out;
        if stage < self.reunited { end - self.held_out..end } else { self.rows..self.rows }
    }

    /// A batch size that cuts `rows` into nearly equal batches, in whole groups of 64 if possible.
    pub fn batch_size(&self, rows: usize) -> usize {
        rows.div_ceil(rows.div_ceil(self.batch)).next_multiple_of(64).min(self.batch)
    }
}

/// The steps of the start and of each stage, at an effort of 1.
fn usual_steps(rows: f64, batch: f64, weights: f64) -> (f64, f64) {
    if batch == rows {
        // Where steps are cheap, a stage takes more of them.
        return (1000.0, (1.4e8 / (rows * weights)).clamp(56.0, 80.0));
    }
    // The rows that a stage visits grow far more slowly than the data.
    let visited = 40.0 * rows.min(1280.0) * (rows / 16_384.0).max(1.0).powf(0.3);
    let steps = (visited / batch).clamp(48.0, 500.0);
    (30.0 * steps, steps)
}
