//! What a chain carries from one stage to the next.

use super::{Adaptation, Schedule};
use crate::base::pack::pack_fields;
use crate::base::{Error, Result};
use crate::model::Candidate;
use crate::model::likelihood::NoiseParameters;
use crate::posterior::Chain;

/// The point of the Markov chain.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct State {
    /// The coordinates u of the weights θ = σ sinh u.
    pub position: Vec<f64>,
    pub velocity: Vec<f32>,
    pub noise: NoiseParameters,
}

/// A chain that has started.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Progress {
    /// The number of finished stages.
    pub stage: usize,
    pub state: State,
    pub(super) adaptation: Adaptation,
}

pack_fields!(State { position, velocity, noise });
pack_fields!(Progress { stage, state, adaptation });

impl Schedule {
    /// Checks that `chain` can go on from `progress`, which a damaged checkpoint need not allow.
    pub fn check(
        &self,
        chain: &Chain,
        progress: Option<&Progress>,
        candidate: &Candidate,
    ) -> Result<()> {
        let valid = progress.is_none_or(|own| own.suits(chain, candidate, self));
        let reason = "a chain does not have the network and schedule of its settings";
        valid.then_some(()).ok_or(Error::Mismatch(reason))
    }
}

impl Progress {
    fn suits(&self, chain: &Chain, candidate: &Candidate, schedule: &Schedule) -> bool {
        let (Progress { stage, state, adaptation }, network) = (self, &candidate.network);
        *stage > 0
            && Schedule::draws_after(*stage) == chain.samples.len()
            && chain.samples.iter().all(|sample| sample.network.outputs() == network.outputs())
            && [state.position.len(), state.velocity.len()] == [candidate.ln_scales.len(); 2]
            && schedule.family.law(&state.noise).is_valid(network.outputs())
            && [0, candidate.ln_scales.len()].contains(&adaptation.mean_squares.len())
            && adaptation.mean_squares.iter().all(|&square| square >= 0.0)
            && adaptation.step_size > 0.0
    }
}
