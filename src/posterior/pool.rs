//! Which chains predict. Both methods weigh theirs by this one rule.

use super::{Chain, Posterior};
use crate::base::Sorted;

/// A chain trails if its log likelihood is lower by this many nats a row, beyond luck.
const LOSS: f64 = 0.2;
/// Luck moves a sum over n rows by up to this many √n.
const LUCK: f64 = 2.0;
/// Folds differ, so a chain predicts worse only if its CRPS is larger by this factor.
const WORSE: f64 = 1.5;

impl Posterior {
    /// The same chains, of which those that have clearly lost no longer predict.
    ///
    /// A chain has lost if it trails the median chain both on the rows that it has seen and on any that
    /// it has not. The first alone would favour chains that have learned the noise by heart.
    pub(crate) fn without_lost_chains(mut self) -> Posterior {
        let rows = self.report.data.rows as f64;
        let trails = self.behind(Chain::log_likelihood, LOSS * rows + LUCK * rows.sqrt());
        let mispredicts = self.behind(|chain| Some(-chain.crps()?.ln()), WORSE.ln());
        self.pool
            .retain(|&(chain, _)| trails[chain] != Some(true) || mispredicts[chain] == Some(false));
        self
    }

    /// Whether each chain's `score`, if it has one, is over `margin` below the upper median.
    fn behind(&self, score: impl Fn(&Chain) -> Option<f64>, margin: f64) -> Vec<Option<bool>> {
        let scores: Vec<_> = self.chains.iter().map(score).collect();
        let sorted = Sorted::new(scores.iter().flatten().copied());
        let is_behind = |own: f64| own < sorted.values()[sorted.values().len() / 2] - margin;
        scores.iter().map(|own| own.map(is_behind)).collect()
    }
}
