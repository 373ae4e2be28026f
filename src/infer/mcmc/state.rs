//! What a chain carries from one stage to the next.

use super::{Adaptation, HeldOut, Schedule};
use crate::base::pack::pack_fields;
use crate::base::{Error, Result};
use crate::infer::warmup::input_scales;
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
    /// What is added to the ln σ of each input's weights. Empty if the prior is as named.
    pub input_log_scales: Vec<f32>,
}

/// A chain that has started.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Progress {
    /// The number of finished stages.
    pub stage: usize,
    pub state: State,
    pub(super) adaptation: Adaptation,
    pub held_out: HeldOut,
}

pack_fields!(State { position, velocity, noise, input_log_scales });
pack_fields!(Progress { stage, state, adaptation, held_out });

impl Schedule {
    /// Checks that `chain` can go on from `progress`, which a damaged checkpoint need not allow.
    pub fn check(
        &self,
        chain: &Chain,
        progress: Option<&Progress>,
        rivals: &[Candidate],
    ) -> Result<()> {
        let suits = || progress.is_none_or(|own| own.suits(chain, &rivals[chain.rival], self));
        let valid = chain.rival == chain.number % rivals.len() && suits();
        let reason = "a chain does not have the network and schedule of its settings";
        valid.then_some(()).ok_or(Error::Mismatch(reason))
    }
}

impl Progress {
    fn suits(&self, chain: &Chain, candidate: &Candidate, schedule: &Schedule) -> bool {
        let (Progress { stage, state, adaptation, held_out }, network) = (self, &candidate.network);
        let is_empty_or = |values: &[f32], len| values.is_empty() || values.len() == len;
        *stage > 0
            && Schedule::draws_after(*stage) == chain.samples.len()
            && chain.samples.iter().all(|sample| sample.network.outputs() == network.outputs())
            && [state.position.len(), state.velocity.len()] == [network.weights(); 2]
            && state.noise.law().is_valid(network.outputs())
            && is_empty_or(&state.input_log_scales, network.inputs())
            && state.input_log_scales.iter().all(|term| term.abs() <= input_scales::LIMIT)
            && is_empty_or(&adaptation.mean_squares, network.weights())
            && adaptation.mean_squares.iter().all(|&square| square >= 0.0)
            && adaptation.step_size > 0.0
            && is_empty_or(&held_out.smoothed, network.outputs() * schedule.held_out(0).len())
    }
}
