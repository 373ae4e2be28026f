//! What a chain carries from one stage to the next.

use super::schedule::{MOST_ROUNDS, Phase};
use super::{Adaptation, Schedule};
use crate::base::pack::pack_fields;
use crate::base::{Error, Result};
use crate::density::sinh;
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
    /// How often the trial has doubled the window.
    pub(super) doublings: usize,
    /// Where each window of this round of the trial ended.
    pub(super) round: Vec<Visit>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Visit {
    pub parameters: Vec<f32>,
    pub noise: NoiseParameters,
}

pack_fields!(State { position, velocity, noise });
pack_fields!(Progress { stage, state, adaptation, doublings, round });
pack_fields!(Visit { parameters, noise });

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
    /// The parameters at which the chain stands, once its prior is the true one, and about the standard
    /// deviation of each given the others, as ln(sd/σ). Before a first window that is taken to be small.
    pub fn parameters(&self, candidate: &Candidate) -> (Vec<f32>, Vec<f32>) {
        let position = &self.state.position;
        let metric = self.adaptation.metric().into_iter().chain(std::iter::repeat(0.01));
        let widths =
            position.iter().zip(metric).map(|(u, metric)| (u.cosh() as f32 * metric.min(1.0)).ln());
        (sinh::to_weights(position, &candidate.ln_scales), widths.collect())
    }

    fn suits(&self, chain: &Chain, candidate: &Candidate, schedule: &Schedule) -> bool {
        let (Progress { stage, state, adaptation, doublings, round }, network) =
            (self, &candidate.network);
        let visited = if let Phase::Trial { index } = schedule.phase(*stage) { index } else { 0 };
        let is_valid = |noise| schedule.family.law(noise).is_valid(network.outputs());
        *stage > 0
            && schedule.draws_after(*stage) == chain.samples.len()
            && *doublings < MOST_ROUNDS
            && round.len() == visited
            && round.iter().all(|own| {
                own.parameters.len() == candidate.ln_scales.len() && is_valid(&own.noise)
            })
            && chain.samples.iter().all(|sample| sample.network.outputs() == network.outputs())
            && [state.position.len(), state.velocity.len()] == [candidate.ln_scales.len(); 2]
            && is_valid(&state.noise)
            && [0, candidate.ln_scales.len()].contains(&adaptation.mean_squares.len())
            && adaptation.mean_squares.iter().all(|&square| square >= 0.0)
            && adaptation.step_size > 0.0
    }
}
