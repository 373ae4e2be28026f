//! Which chains predict. Both methods weigh theirs by this one rule.

use super::{Chain, Posterior};
use crate::base::Sorted;

/// A chain has lost if its log likelihood trails by this many nats a row, beyond luck.
const LOSS: f64 = 0.2;
/// Luck moves a sum over n rows by up to this many √n.
const LUCK: f64 = 2.0;

impl Posterior {
    /// The same chains, of which those that have clearly lost no longer predict. The yardstick is the
    /// upper median: the best chain may be one that has learned the noise by heart.
    pub(crate) fn without_lost_chains(mut self) -> Posterior {
        let levels: Vec<_> = self.chains.iter().map(Chain::log_likelihood).collect();
        let sorted = Sorted::new(levels.iter().flatten().copied());
        let Some(median) = sorted.values().get(sorted.values().len() / 2) else { return self };
        let rows = self.report.data.rows as f64;
        let least = median - LOSS * rows - LUCK * rows.sqrt();
        self.pool.retain(|&(chain, _)| levels[chain] >= Some(least));
        self
    }
}
