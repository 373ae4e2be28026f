//! What the restarts fit, and for how long.

use heavytail_kernels::Network;

use crate::base::Result;
use crate::density::TrainingSet;
use crate::infer::Run;
use crate::infer::mcmc::Schedule;
use crate::model::{Candidate, Choice};
use crate::posterior::{Method, Settings};

/// The effort of the chain that starts a restart, as a share of the sampler's own.
const CHAIN_EFFORT: f64 = 0.4;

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
    /// The most stages of a climb.
    pub climbing: usize,
    pub restarts: usize,
    /// The draws in a posterior, which its restarts share evenly.
    pub draws: usize,
}

impl Plan {
    pub fn new(set: &TrainingSet, run: &Run) -> Result<Plan> {
        let candidate = set.candidate()?;
        let hidden = candidate.awake[1..candidate.awake.len() - 1].to_vec();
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

        // Few rows make steps cheap, and a chain slow to forget a start that knew them by heart.
        let patience = (256.0 / set.rows() as f64).powf(0.25).max(1.0);
        let settings = Settings {
            effort: CHAIN_EFFORT * patience * length,
            ..run.settings(Method::Unadjusted, 0)
        };
        let chain = set.choice.learns_scales.then(|| Schedule::new(settings, set, &core));
        // Few rows leave much of the uncertainty in the function, where only the restarts' spread shows it.
        let chains = (4.0 * (1000.0 / set.rows() as f64).sqrt()).clamp(4.0, 6.0);
        let (kl_weight, steps, climbing, restarts, draws) = match chain {
            Some(_) => (kl_weight(&core.network, set.rows()), 8.0, 10, chains, 128),
            None => (1.0, 200.0, 30, 10.0, 512),
        };
        let stage_steps = (steps * growth.powf(0.25) * step_factor * length).ceil() as usize;
        let restarts = (restarts * breadth).round() as usize;
        Ok(Plan {
            candidate,
            core,
            chain,
            kl_weight,
            batch,
            stage_steps,
            climbing,
            restarts,
            draws,
        })
    }
}

/// w = 1/(1 + 1.3√u + P/5n), for u hidden units, P weights and n rows.
///
/// Each factor that the likelihood feels costs it w/2 nats, where a posterior draw loses ½ for each
/// direction that it feels. Hidden units leave far fewer directions than weights, and there are at most n.
/// At w = 1 the factors would blur all that the chain has found.
fn kl_weight(network: &Network, rows: usize) -> f64 {
    let widths = network.widths();
    match widths[1..widths.len() - 1].iter().sum::<usize>() as f64 {
        0.0 => 1.0,
        units => (1.0 + 1.3 * units.sqrt() + 0.2 * network.weights() as f64 / rows as f64).recip(),
    }
}
