//! What the chains fit, and what each does when.
//!
//! A chain works in stages of some hundred steps. Stage 0 trains the start. The warm-up then
//! anneals the prior, with some rows held out, and settles on all rows. Each later stage ends in a draw.

use std::ops::Range;

use crate::candidate::{Candidate, Design};
use crate::error::Result;
use crate::posterior::{Method, Settings};
use crate::problem::Origin;
use crate::{Model, Noise, knob};

/// One row in this many is held out.
const FOLDS: usize = 7;
const MAX_HELD_OUT: usize = 4096;

/// The networks that the chains take in turn.
pub(crate) fn candidates(model: &Model, origin: &Origin) -> Result<Vec<Candidate>> {
    let spec = std::env::var("HT_DESIGNS").unwrap_or("32x3c,32x3v".into());
    let designs = spec
        .split(',')
        .map(|d| {
            let (w, l) = d[..d.len() - 1].split_once('x').unwrap();
            Design {
                hidden: vec![w.parse().unwrap(); l.parse().unwrap()],
                varying_noise: d.ends_with('v'),
            }
        })
        .collect();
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
        candidates: usize,
    ) -> Schedule {
        let exact = settings.method == Method::Adjusted;
        let batch = if rows <= knob("FULL", 3072.0) as usize {
            rows
        } else {
            knob("BATCH", 1024.0) as usize
        };
        let batch = if exact { rows } else { settings.batch.unwrap_or(batch).min(rows) };
        let learned = !matches!(model.noise, Noise::Known(_));
        let steps = |usual: f64| (usual * settings.effort).ceil() as usize;
        Schedule {
            seed: settings.seed,
            exact,
            adam_steps: steps(knob("ADAM", 1000.0)).clamp(200, 20_000),
            stage_steps: steps(knob("STEPS", 80.0)).max(8),
            batch,
            annealed: knob("ANNEALED", 36.0) as usize,
            reunited: knob("REUNITED", 42.0) as usize,
            warm: knob("WARM", 48.0) as usize,
            draws: settings.draws,
            rows,
            held_out: if learned && rows >= 4 * FOLDS {
                (rows / FOLDS).min(MAX_HELD_OUT)
            } else {
                0
            },
            candidates,
        }
    }

    pub fn stages(&self) -> usize {
        self.warm + self.draws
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
