//! Which chains predict. Both methods weigh theirs by this one rule.

use super::{Chain, Estimate, Method, Posterior};

/// A chain that could overfit trails another if its log likelihood is lower by this many nats a row,
/// beyond luck.
const LOSS: f64 = 0.2;
/// Luck moves a sum over n rows by up to this many √n, and an estimate by as many standard errors.
const LUCK: f64 = 2.0;
/// On its fold, a wild chain has this many times the constant's CRPS. Its errors vary so much that no
/// test by standard errors would show it.
const WILD: f64 = 3.0;
/// Draws around the best constant are within this many nats of it.
pub(crate) const NEAR_CONSTANT: f64 = 4.0;

impl Posterior {
    /// The same chains, of which those that have clearly lost to another no longer predict.
    pub(crate) fn without_lost_chains(mut self) -> Posterior {
        let standings: Vec<_> = self.chains.iter().map(Standing::of).collect();
        let some_gain = standings.iter().flatten().any(|own| own.relative_crps < 1.0);
        let is_wild = |own: &Standing| some_gain && own.relative_crps > WILD;
        let rivals = || standings.iter().flatten().filter(|own| !is_wild(own));
        let has_lost =
            |own: &Standing| is_wild(own) || rivals().any(|other| self.beats(other, own));
        let lost: Vec<bool> =
            standings.iter().map(|own| own.as_ref().is_some_and(has_lost)).collect();
        self.pool.retain(|&(chain, _)| !lost[chain]);
        self
    }

    /// A winner is always ahead on the rows that it has seen, so some chain never loses.
    fn beats(&self, winner: &Standing, loser: &Standing) -> bool {
        let rows = self.report.data.rows as f64;
        let (lead, luck) = (winner.seen - loser.seen, LUCK * rows.sqrt());
        match (winner.unseen.zip(loser.unseen), loser.is_below_constant) {
            // The lead alone would favour chains that have learned the noise by heart.
            (Some((ahead, behind)), _) => {
                lead > LOSS * rows + luck
                    && ahead.value - behind.value > LUCK * ahead.error.hypot(behind.error)
            }
            (None, Some(true)) => lead > NEAR_CONSTANT,
            // A sparse chain cannot learn the noise. An exact one trails only where the posterior does.
            (None, Some(false)) => lead > luck && self.report.settings.method != Method::Adjusted,
            (None, None) => false,
        }
    }
}

/// What is known of a chain that has draws.
struct Standing {
    /// Its mean log likelihood, and its mean log density on the rows that it held out.
    seen: f64,
    unseen: Option<Estimate>,
    /// Its CRPS on those rows, over the constant's. NaN if there are none.
    relative_crps: f64,
    /// Whether a sparse chain has both less likelihood and less mass than the best constant.
    is_below_constant: Option<bool>,
}

impl Standing {
    fn of(chain: &Chain) -> Option<Standing> {
        let seen = chain.log_likelihood()?;
        let unseen = Estimate::of(&chain.held_out, |row| row.log_density.into());
        let crps = |k: usize| Estimate::of(&chain.held_out, |row| row.forecasts[k].crps.into());
        let is_below_constant =
            chain.sparsity.map(|own| (seen - own.constant).max(own.log_mass) < -NEAR_CONSTANT);
        Some(Standing {
            seen,
            unseen: (chain.held_out.len() > 1).then_some(unseen),
            relative_crps: crps(0).value / crps(2).value,
            is_below_constant,
        })
    }
}
