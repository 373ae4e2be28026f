//! The diagnostics in words.

use std::fmt;

use super::verdict::{MAX_CLIMB, TOLERANCE};
use super::{Diagnostics, Mixing, Validation, Verdict};

/// The most chains that get a line of each kind.
const MOST_LINES: usize = 8;

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Verdict::Stable => "stable: the pooled predictions have settled",
            Verdict::Cancelled => "cancelled: the run did not reach its end",
            Verdict::BlownUp => "blown up: chains kept diverging; raise the effort",
            Verdict::Collapsed => {
                "collapsed: a fitted function is constant, though the data show a signal; \
                 raise the effort, or use fewer layers or larger prior scales"
            }
            Verdict::Stuck => "stuck: chains do not move, so the credible bands are too narrow",
            Verdict::Unstable => {
                "unstable: the predictions depend on the seed or are still changing; \
                 raise the effort, or add chains"
            }
            Verdict::Undecided => "undecided: too few chains or draws to judge by",
            Verdict::Thinned => "thinned: no fault shows, but only the whole fit can pass",
            Verdict::Beaten => {
                "beaten: a line or a constant predicts unseen rows better; raise the effort"
            }
            Verdict::Biased => {
                "biased: the predictions for unseen rows do not add up to their targets; raise the effort"
            }
            Verdict::Overconfident => {
                "overconfident: the intervals cover too few unseen targets; raise the effort"
            }
        })
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = format!("{} unseen rows", self.rows);
        write!(f, "  {title:<17} {:>10} {:>10}  90% covers", "RMSE", "CRPS")?;
        // Three digits of the fit's CRPS, in fixed point where that has room.
        let magnitude = self.fit.crps.value.log10().floor();
        let size = |value: f64| match magnitude {
            -5.0..=6.0 => format!("{value:.*}", (2.0 - magnitude) as usize),
            _ => format!("{value:.2e}"),
        };
        for (name, own) in
            [("this fit", self.fit), ("a line", self.line), ("a constant", self.constant)]
        {
            let (rmse, crps, percent) =
                (size(own.rmse.value), size(own.crps.value), 100.0 * own.coverage.value);
            write!(f, "\n  {name:<17} {rmse:>10} {crps:>10} {percent:>10.0}%")?;
        }
        Ok(())
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Verdict: {}.", self.verdict)?;
        self.validation.iter().try_for_each(|validation| writeln!(f, "{validation}"))?;
        write!(f, "  chains {}, draws {}, blow-ups {}", self.chains, self.draws, self.blow_ups)?;
        if let Some(acceptance) = self.acceptance {
            write!(f, ", acceptance {:.0}%", 100.0 * acceptance)?;
        }
        for own in self.contributions.iter().take(MOST_LINES) {
            if let Some((awake, mass)) = own.awake_weights.zip(own.log_mass) {
                write!(
                    f,
                    "\n  chain {}: awake weights {awake}, log mass {mass:+.0} against a constant",
                    own.chain
                )?;
            }
        }
        for lost in self.contributions.iter().filter(|own| own.share == 0.0).take(MOST_LINES) {
            write!(f, "\n  chain {} fits far worse than the others, and is left out", lost.chain)?;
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
