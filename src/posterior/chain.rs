//! Draws, as a posterior holds them.

use heavytail_kernels::Network;

use super::{HeldOut, History};
use crate::base::mean;
use crate::model::likelihood::Law;

/// Rows at which each draw is recorded for the diagnostics. The stored formats fix this.
pub(crate) const PROBE_ROWS: usize = 32;

/// One chain of a sampler, or one restart of variational Bayes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Chain {
    pub number: usize,
    /// The model that it fits, as a file of format 1 has several. Only chains of one are compared.
    pub rival: usize,
    pub history: History,
    /// Empty if it held no rows out.
    pub held_out: Vec<HeldOut>,
    /// Only where the scales are so small that the output's bias can sleep.
    pub sparsity: Option<Sparsity>,
    pub samples: Vec<Sample>,
}

/// A chain beside the best constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sparsity {
    /// The weights that are awake in its last draw.
    pub awake: usize,
    /// The log of its posterior mass over the constant's, as a mean over its draws.
    pub log_mass: f64,
    /// The constant's log likelihood.
    pub constant: f64,
}

impl Chain {
    /// A chain of which only the draws are known.
    pub fn bare(number: usize, samples: Vec<Sample>) -> Chain {
        Chain {
            number,
            rival: 0,
            history: History::Unknown,
            held_out: Vec::new(),
            sparsity: None,
            samples,
        }
    }

    /// The mean over its draws, if it has any.
    pub fn log_likelihood(&self) -> Option<f64> {
        (!self.samples.is_empty()).then(|| mean(self.samples.iter().map(|own| own.log_likelihood)))
    }
}

/// One draw, without its dormant units, in the network's units.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sample {
    pub network: Network,
    pub weights: Vec<f32>,
    pub law: Law,
    /// Of all rows, untempered.
    pub log_likelihood: f64,
    /// The target's mean at each probe row, and then its standard deviation at each.
    pub probes: Vec<f32>,
}

impl Sample {
    /// The distance to another draw's probes, with each row in its own standard deviations.
    pub fn distance(&self, probes: &[f32]) -> f64 {
        let sds = self.probe_sds().chain(self.probe_sds());
        let gaps =
            self.probes.iter().zip(probes).map(|(&own, &other)| f64::from(own) - f64::from(other));
        gaps.zip(sds).map(|(gap, sd)| (gap / sd).powi(2)).sum::<f64>().sqrt()
    }

    pub fn probe_means(&self) -> &[f32] {
        &self.probes[..self.probes.len() / 2]
    }

    pub fn probe_sds(&self) -> impl Iterator<Item = f64> {
        self.probes[self.probes.len() / 2..].iter().map(|&sd| sd.into())
    }
}
