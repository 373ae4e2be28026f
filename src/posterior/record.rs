//! Everything that a posterior consists of, as plain data. This is what is stored.

use heavytail_kernels::Network;

use crate::error::{Error, Result};
use crate::noise::NoiseLaw;
use crate::problem::Origin;
use crate::run::Run;
use crate::{Approximation, Model};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Record {
    pub model: Model,
    pub origin: Origin,
    pub settings: Settings,
    /// Chain k fits candidate k modulo this.
    pub candidates: usize,
    /// In order of their numbers.
    pub chains: Vec<Chain>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Method {
    Unadjusted,
    Adjusted,
    Variational,
    /// Draws from the prior, or from another sampler.
    Given,
}

/// The settings that the draws depend on.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Settings {
    /// The version of this crate, which fixes the default networks and the schedule.
    pub release: String,
    pub method: Method,
    pub seed: u64,
    #[cfg_attr(feature = "serde", serde(with = "crate::decimal"))]
    pub effort: f64,
    pub batch: Option<usize>,
    /// The draws in a finished chain.
    pub draws: usize,
}

impl Settings {
    pub fn new(method: Method, run: &Run, draws: usize) -> Settings {
        // No data have more rows, and a 32-bit program can load this.
        let batch = run.batch.map(|batch| batch.min(u32::MAX as usize));
        Settings {
            release: RELEASE.into(),
            method,
            seed: run.seed,
            effort: run.effort,
            batch,
            draws,
        }
    }

    /// Refuses to carry on with what another release began, since its chains may mean other things.
    pub fn check_release(&self) -> Result<()> {
        if self.release == RELEASE { Ok(()) } else { Err(Error::Release(self.release.clone())) }
    }
}

/// One chain of a sampler, or one restart of variational Bayes.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Chain {
    pub number: usize,
    pub state: State,
    pub held_out: HeldOut,
    pub samples: Vec<Sample>,
}

impl Chain {
    pub fn unstarted(number: usize) -> Chain {
        Chain { number, state: State::Unstarted, held_out: HeldOut::default(), samples: Vec::new() }
    }

    pub fn closed(number: usize, samples: Vec<Sample>) -> Chain {
        Chain { state: State::Closed, samples, ..Chain::unstarted(number) }
    }

    /// Checks that a sampler of `network`, whose warm-up has `warm` stages and holds out
    /// `held_out` rows, can take this chain on.
    pub fn check_resumable(&self, network: &Network, warm: usize, held_out: usize) -> Result<()> {
        let reason = match &self.state {
            State::Unstarted => return Ok(()),
            State::Sampling(state)
                if state.position.len() == network.weights()
                    && [0, network.inputs()].contains(&state.shifts.len())
                    && [0, network.outputs() * held_out]
                        .contains(&self.held_out.smoothed.len())
                    && state.stage.saturating_sub(warm) == self.samples.len()
                    && self
                        .samples
                        .iter()
                        .all(|own| own.network.outputs() == network.outputs()) =>
            {
                return Ok(());
            }
            State::Sampling(_) => "a chain does not have the network and schedule of its settings",
            State::Variational(_) | State::Closed => {
                "only a sampler's own run can be continued, and not once thinned"
            }
        };
        Err(Error::Mismatch(reason))
    }
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum State {
    Unstarted,
    Sampling(Sampling),
    Variational(Approximation),
    /// Only the draws are left.
    Closed,
}

/// A sampler between two stages.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Sampling {
    /// The number of finished stages.
    pub stage: usize,
    #[cfg_attr(feature = "serde", serde(with = "crate::decimal"))]
    pub position: Vec<f64>,
    pub velocity: Vec<f32>,
    /// The running mean of each squared gradient. Empty before the first stage of dynamics.
    pub mean_squares: Vec<f32>,
    /// What is added to the ln σ of each input's weights. Empty if the prior is as named.
    pub shifts: Vec<f32>,
    #[cfg_attr(feature = "serde", serde(with = "crate::decimal"))]
    pub step: f64,
    pub noise: NoiseLaw,
    /// These three count only after the warm-up.
    pub blow_ups: usize,
    pub rejections: usize,
    pub trajectories: usize,
}

/// How a chain predicted the rows that it held out.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct HeldOut {
    /// The outputs, averaged over recent stages.
    pub smoothed: Vec<f32>,
    /// Each row's error, summed over stages.
    pub errors: Vec<f32>,
    /// Each row's density, summed over stages, is `total × exp(peak)`.
    pub peaks: Vec<f32>,
    pub totals: Vec<f32>,
}

/// One draw, without its dormant units, in the network's units.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Sample {
    #[cfg_attr(feature = "serde", serde(rename = "widths", with = "super::storage::widths"))]
    pub network: Network,
    pub weights: Vec<f32>,
    pub noise: NoiseLaw,
    /// Of all rows, untempered.
    #[cfg_attr(feature = "serde", serde(with = "crate::decimal"))]
    pub log_likelihood: f64,
    /// The first output at each probe row, and then the second if there is one.
    pub probes: Vec<f32>,
}
