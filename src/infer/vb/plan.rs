//! What the restarts fit, and for how long.

use crate::base::Result;
use crate::density::TrainingSet;
use crate::infer::Run;
use crate::model::hierarchy::Hierarchy;
use crate::model::{Candidate, Choice, SCOUTS};

/// What one restart fits.
pub(super) struct Plan {
    /// Centred: its learned scales are no parameters, but are fitted by EM.
    pub candidate: Candidate,
    pub hierarchy: Hierarchy,
    /// The candidate's units that start awake. The start trains these.
    pub core: Candidate,
    /// The noise scale that the start assumes, in standard deviations of the target.
    pub first_noise: f64,
}

impl Plan {
    pub fn new(set: &TrainingSet, scout: usize) -> Result<Plan> {
        let (choice, first_noise) = set.choice.scout(&set.model, scout);
        let centred = |choice: &Choice| {
            Candidate::new(&set.model, choice, &set.encoder).map(Candidate::centred)
        };
        let (candidate, hierarchy) = centred(&choice)?;
        let hidden = candidate.awake[1..candidate.awake.len() - 1].to_vec();
        let core = centred(&Choice { hidden, ..choice })?.0;
        Ok(Plan { candidate, hierarchy, core, first_noise })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Workload {
    /// The most rows in a step.
    pub batch: usize,
    pub stage_steps: usize,
    pub restarts: usize,
}

impl Workload {
    pub fn new(run: &Run, set: &TrainingSet) -> Workload {
        // Together these grow a little faster than the root of the number of rows.
        let growth = (set.rows() as f64 / 1000.0).max(1.0);
        let batch = 64 * (2.0 * growth.powf(0.3)).round() as usize;
        // A step's cost grows with the inputs, so many of them get fewer steps.
        let step_factor = (16.0 / set.encoder.features.len() as f64).sqrt().clamp(0.25, 1.0);
        // Learned scales settle sooner than a fixed prior wakes its weights.
        let steps = if set.choice.learns_scales { 100.0 } else { 200.0 };
        // Longer runs alone soon stop paying, so effort above 1 is shared with more restarts.
        let breadth = run.effort.max(1.0).sqrt();
        Workload {
            batch: run.batch.unwrap_or(batch),
            stage_steps: (steps * growth.powf(0.25) * step_factor * run.effort / breadth).max(8.0)
                as usize,
            restarts: (SCOUTS as f64 * breadth).round() as usize,
        }
    }
}
