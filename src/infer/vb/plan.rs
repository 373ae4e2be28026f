//! What the restarts fit, and for how long.

use crate::base::Result;
use crate::density::TrainingSet;
use crate::infer::Run;
use crate::infer::mcmc::Schedule;
use crate::model::{Candidate, Choice};
use crate::posterior::{Method, Settings};

/// The effort of the chain that starts a restart, as a share of the sampler's own.
const CHAIN_EFFORT: f64 = 0.5;

pub(super) struct Plan {
    pub candidate: Candidate,
    /// The candidate's units that start awake. The start trains these.
    pub core: Candidate,
    /// Under learned scales, that of the chain which each restart starts from.
    pub chain: Option<Schedule>,
    /// The weight w in the objective, α E ln likelihood − w KL.
    pub kl_weight: f64,
    /// The most rows in a step.
    pub batch: usize,
    pub stage_steps: usize,
    pub restarts: usize,
    /// The draws in a posterior, which its restarts share evenly.
    pub draws: usize,
}

impl Plan {
    pub fn new(set: &TrainingSet, run: &Run) -> Result<Plan> {
        let candidate = set.candidate()?;
        let hidden = candidate.awake[1..candidate.awake.len() - 1].to_vec();
        let units = hidden.iter().sum::<usize>() as f64;
        let core =
            Candidate::new(&set.model, &Choice { hidden, ..set.choice.clone() }, &set.encoder)?;

        // Together these grow a little faster than the root of the number of rows.
        let growth = (set.rows() as f64 / 1000.0).max(1.0);
        let batch = run.batch.unwrap_or(64 * (2.0 * growth.powf(0.3)).round() as usize);
        // A step's cost grows with the inputs, so many of them get fewer steps.
        let step_factor = (16.0 / set.encoder.features.len() as f64).sqrt().clamp(0.25, 1.0);
        // Longer runs alone soon stop paying, so effort above 1 is shared with more restarts.
        let breadth = run.effort.max(1.0).sqrt();
        let length = run.effort / breadth;

        let settings =
            Settings { effort: CHAIN_EFFORT * length, ..run.settings(Method::Unadjusted, 0) };
        let chain = set.choice.learns_scales.then(|| Schedule::new(settings, set, &core));
        // The bound charges for every weight that the likelihood feels, though hidden units leave far
        // fewer directions that it does. In full, that would blur all that the chain has found.
        let (kl_weight, steps, restarts, draws) = match chain {
            Some(_) => ((1.0 + 1.3 * units.sqrt()).recip(), 12.0, 4.0, 128),
            None => (1.0, 200.0, 10.0, 512),
        };
        let stage_steps = (steps * growth.powf(0.25) * step_factor * length).ceil() as usize;
        let restarts = (restarts * breadth).round() as usize;
        Ok(Plan { candidate, core, chain, kl_weight, batch, stage_steps, restarts, draws })
    }
}
