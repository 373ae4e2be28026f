//! The conclusion, and the rules that lead to it.

use super::scores::Rows;
use super::{Diagnostics, Member, faults};
use crate::posterior::{History, Method, Posterior};

/// The largest error or drift of a stable fit, in predictive standard deviations.
pub(super) const TOLERANCE: f64 = 0.5;
/// The most that a stable fit's log likelihood gains during its draws, in nats a row. On data with
/// no noise, a sound fit keeps gaining about 0.2.
pub(super) const MAX_CLIMB: f64 = 0.5;
/// The share of the pool that may be of faulty chains.
const TOLERATED: f64 = 0.25;
/// The fewest draws that can show stability.
const MIN_DRAWS: usize = 16;

/// What the diagnostics conclude. Only `Stable` passes. "Many chains" are over a quarter of the pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// No fault shows, and the pooled predictions have settled.
    Stable,
    /// The run was cancelled before its end.
    Cancelled,
    /// The dynamics of many chains kept diverging.
    BlownUp,
    /// Many chains have fitted a constant, while the data show a signal.
    Collapsed,
    /// Many chains do not move.
    Stuck,
    /// The pooled predictions depend on the seed, or are still changing.
    Unstable,
    /// There is too little to judge by: one sampled chain, which is also what the prior's draws are, or
    /// only a few draws.
    Undecided,
    /// The draws show no fault, but thinning has dropped the record of how the run went.
    Thinned,
    /// A line or a constant clearly predicts unseen rows better.
    Beaten,
    /// The predictions for unseen rows do not add up to their targets.
    Biased,
    /// The predictive intervals cover too few unseen targets.
    Overconfident,
}

pub(super) fn judge(
    posterior: &Posterior,
    members: &[Member],
    held_out: Option<&Rows>,
    figures: &Diagnostics,
) -> Verdict {
    let (method, rows) = (posterior.report.settings.method, posterior.report.data.rows);
    // Variational Bayes has already compared its restarts, and may have kept only the best.
    let least_chains = if method == Method::Variational { 1 } else { 2 };
    let many = |has: &dyn Fn(&Member) -> bool| {
        members.iter().filter(|own| has(own)).map(|own| own.weight).sum::<f64>() > TOLERATED
    };
    let exceeds = |figure: Option<f64>, limit| figure.is_some_and(|x| x > limit || x.is_nan());
    if !posterior.is_complete() {
        Verdict::Cancelled
    } else if many(&faults::has_blown_up) {
        Verdict::BlownUp
    } else if method == Method::Given && members.len() < 2 {
        // These may be the prior's draws, which owe the data nothing.
        Verdict::Undecided
    } else if many(&faults::collapse_test(posterior, members)) {
        Verdict::Collapsed
    } else if method != Method::Variational && many(&|own| faults::is_stuck(own, rows)) {
        Verdict::Stuck
    } else if held_out.is_some_and(Rows::is_beaten) {
        Verdict::Beaten
    } else if held_out.is_some_and(Rows::is_biased) {
        Verdict::Biased
    } else if held_out.is_some_and(Rows::is_overconfident) {
        Verdict::Overconfident
    } else if figures.contributions.len() < least_chains || figures.draws < MIN_DRAWS {
        Verdict::Undecided
    } else if exceeds(figures.error, TOLERANCE)
        || exceeds(figures.drift, TOLERANCE)
        || exceeds(figures.climb, MAX_CLIMB)
    {
        Verdict::Unstable
    } else if method != Method::Given && many(&|own| own.chain.history == History::Unknown) {
        Verdict::Thinned
    } else if method != Method::Variational && figures.function.is_none() {
        Verdict::Undecided
    } else {
        Verdict::Stable
    }
}
