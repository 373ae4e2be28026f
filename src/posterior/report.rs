//! What a fit reports of itself, besides its draws.

use super::Approximation;

/// What a posterior remembers of its data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DataSummary {
    /// The rows that were fitted.
    pub rows: usize,
    /// In the network's units: 1 unless the data are taken as given.
    pub target_sd: f64,
    /// A variance of the targets that some single input clearly explains, or 0.
    pub signal: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Unadjusted,
    Adjusted,
    Variational,
    /// Draws from the prior, or from another sampler.
    Given,
}

/// The settings that the draws depend on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Settings {
    pub method: Method,
    pub seed: u64,
    pub effort: f64,
    pub batch: Option<usize>,
    /// The draws in a finished chain.
    pub draws: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Report {
    pub data: DataSummary,
    pub settings: Settings,
    /// Whether the fit ran to its end.
    pub complete: bool,
}

/// How one chain's draws came about.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum History {
    Sampled(Counts),
    Approximated(Approximation),
    /// They were given, or thinning has dropped the record.
    Unknown,
}

/// A sampler's events after its warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Counts {
    pub blow_ups: usize,
    /// Of trajectories under the Metropolis rule.
    pub rejections: usize,
    pub trajectories: usize,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.blow_ups = self.blow_ups.saturating_add(other.blow_ups);
        self.rejections = self.rejections.saturating_add(other.rejections);
        self.trajectories = self.trajectories.saturating_add(other.trajectories);
    }
}
