//! What the restarts fit, and for how long.
//!
//! A first round of scouts tries several networks with constant noise. The second round repeats the
//! best of them, with and without noise that depends on the input.

use crate::base::Result;
use crate::density::TrainingSet;
use crate::infer::Run;
use crate::model::{Candidate, Design, SCOUTS};

/// From when a second output lets the noise depend on the input. It never does while the prior is
/// annealed, when it would explain a hard part of the function away as noise.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Varying {
    Never,
    /// In time for the hidden units to serve it.
    Early,
    /// Only in the cooling, which leaves the function much as it is.
    Late,
}

/// The second round in turn: the rank of the scout to follow, and its noise.
pub(super) const REPEATS: [(usize, Varying); 4] =
    [(0, Varying::Early), (0, Varying::Never), (0, Varying::Late), (1, Varying::Never)];

/// What one restart fits.
pub(super) struct Plan {
    pub candidate: Candidate,
    /// The candidate's units that start awake, with one output. The start trains these.
    pub core: Candidate,
    pub first_noise: f64,
    pub varying: Varying,
}

impl Plan {
    /// The plan of a restart that follows this scout.
    pub fn new(set: &TrainingSet, scout: usize, varying: Varying) -> Result<Plan> {
        let (design, first_noise) = &set.choice.scouts[scout];
        let varying_noise = varying != Varying::Never && set.choice.noise_may_vary;
        let candidate = set.candidate(&Design { varying_noise, ..design.clone() })?;
        let hidden = candidate.awake[1..candidate.awake.len() - 1].to_vec();
        let core = set.candidate(&Design { hidden, ..*design })?;
        Ok(Plan { candidate, core, first_noise: *first_noise, varying })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Workload {
    /// The most rows in a step.
    pub batch: usize,
    pub stage_steps: usize,
    /// The restarts of the second round.
    pub repeats: usize,
}

impl Workload {
    pub fn new(run: &Run, set: &TrainingSet) -> Workload {
        // Together these grow a little faster than the root of the number of rows.
        let growth = (set.rows() as f64 / 1000.0).max(1.0);
        let batch = 64 * (2.0 * growth.powf(0.3)).round() as usize;
        // A step's cost grows with the inputs, so many of them get fewer steps.
        let step_factor = (16.0 / set.encoder.features.len() as f64).sqrt().clamp(0.25, 1.0);
        let steps = 200.0 * growth.powf(0.25) * step_factor;
        // Longer runs alone soon stop paying, so effort above 1 is shared with more restarts.
        let breadth = run.effort.max(1.0).sqrt();
        Workload {
            batch: run.batch.unwrap_or(batch),
            stage_steps: (steps * run.effort / breadth).max(8.0) as usize,
            repeats: ((SCOUTS + REPEATS.len()) as f64 * breadth).round() as usize - SCOUTS,
        }
    }
}
