//! Draws, as a posterior holds them.

use heavytail_kernels::Network;

use super::History;
use crate::model::likelihood::Law;

/// Rows at which each draw is recorded for the diagnostics. The stored formats fix this.
pub(crate) const PROBE_ROWS: usize = 32;

/// One chain of a sampler, or one restart of variational Bayes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Chain {
    pub number: usize,
    /// The model that it fits. Only chains of one rival are compared with each other.
    pub rival: usize,
    pub history: History,
    pub samples: Vec<Sample>,
}

impl Chain {
    /// A chain of which only the draws are known.
    pub fn bare(number: usize, samples: Vec<Sample>) -> Chain {
        Chain { number, rival: 0, history: History::Unknown, samples }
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
    /// The outputs at the probe rows.
    pub probes: Vec<f32>,
}

impl Sample {
    fn probe_rows(&self) -> usize {
        self.probes.len() / self.network.outputs()
    }

    /// The function at each probe row.
    pub fn probe_means(&self) -> &[f32] {
        self.law.means(&self.probes, self.probe_rows())
    }

    /// The noise scale at each probe row.
    pub fn probe_scales(&self) -> Vec<f64> {
        self.law.scales(&self.probes, self.probe_rows())
    }
}
