//! The diagnostics in words.

use std::fmt;

use super::verdict::{MAX_CLIMB, TOLERANCE};
use super::{Diagnostics, Mixing, Verdict};

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Verdict::Stable => "stable: the pooled predictions have settled",
            Verdict::Cancelled => "cancelled: the run did not reach its end",
            Verdict::BlownUp => "blown up: a chain kept diverging; raise the effort",
            Verdict::Collapsed => {
                "collapsed: a fitted function is constant, though the data show a signal; \
                 raise the effort, or use fewer layers or larger prior scales"
            }
            Verdict::Stuck => "stuck: a chain does not move, so the credible bands are too narrow",
            Verdict::Unstable => {
                "unstable: the predictions depend on the seed or are still changing; \
                 raise the effort, or add chains"
            }
            Verdict::Undecided => "undecided: too few chains or draws to judge by",
            Verdict::Thinned => "thinned: no fault shows, but only the whole fit can pass",
        })
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Verdict: {}.", self.verdict)?;
        write!(f, "  chains {}, draws {}, blow-ups {}", self.chains, self.draws, self.blow_ups)?;
        if let Some(acceptance) = self.acceptance {
            write!(f, ", acceptance {:.0}%", 100.0 * acceptance)?;
        }
        if self.chains == 1 {
            write!(f, "\n  one chain cannot show how far the predictions depend on the seed")?;
        }
        let figures = [
            ("error of the mean", self.error, "predictive sd", TOLERANCE),
            ("drift of the mean", self.drift, "predictive sd", TOLERANCE),
            ("likelihood climb", self.climb, "nats a row", MAX_CLIMB),
        ];
        for (name, figure, unit, limit) in figures {
            if let Some(figure) = figure {
                write!(f, "\n  {name:<17} {figure:>6.2} {unit} (limit {limit})")?;
            }
        }
        if self.function.is_some() {
            write!(f, "\n  {:<17}  R-hat  bulk ESS  tail ESS", "")?;
        }
        let quantities = [
            ("function", self.function),
            ("noise", self.noise),
            ("log likelihood", self.log_likelihood),
        ];
        for (name, mixing) in quantities {
            if let Some(Mixing { r_hat, bulk_ess, tail_ess }) = mixing {
                write!(f, "\n  {name:<17} {r_hat:>6.2} {bulk_ess:>9.0} {tail_ess:>9.0}")?;
            }
        }
        Ok(())
    }
}
