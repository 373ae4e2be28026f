//! Which chains predict. Both methods weigh theirs by this one rule.

use super::{Chain, Estimate, Posterior};

/// A chain trails another if its log likelihood is lower by this many nats a row, beyond luck.
const LOSS: f64 = 0.2;
/// Luck moves a sum over n rows by up to this many √n, and an estimate by as many standard errors.
const LUCK: f64 = 2.0;

impl Posterior {
    /// The same chains, of which those that have clearly lost no longer predict.
    ///
    /// A chain has lost if another is far ahead both on the rows that they have seen and on those that
    /// they had not. The first alone would favour chains that have learned the noise by heart.
    pub(crate) fn without_lost_chains(mut self) -> Posterior {
        let rows = self.report.data.rows as f64;
        let standing = |chain: &Chain| {
            let unseen = Estimate::of(&chain.held_out, |row| row.log_density.into());
            chain.log_likelihood().zip((chain.held_out.len() > 1).then_some(unseen))
        };
        let standings: Vec<_> = self.chains.iter().map(standing).collect();
        let has_lost = |&(seen, unseen): &(f64, Estimate)| {
            standings.iter().flatten().any(|(best_seen, best_unseen)| {
                best_seen - seen > LOSS * rows + LUCK * rows.sqrt()
                    && best_unseen.value - unseen.value
                        > LUCK * unseen.error.hypot(best_unseen.error)
            })
        };
        let lost: Vec<bool> =
            standings.iter().map(|own| own.as_ref().is_some_and(has_lost)).collect();
        self.pool.retain(|&(chain, _)| !lost[chain]);
        self
    }
}
