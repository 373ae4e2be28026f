//! How well a fit predicts rows that it has not seen.

use super::Member;
use crate::posterior::{Estimate, FOLDS, Forecast, HeldOut, Posterior};

/// Scores on rows that were left out of the warm-up, beside those of two simple rivals.
///
/// Each chain predicts its own rows, alone and early. The finished fit pools the chains and has seen
/// every row, so it does somewhat better, most of all where there is little noise.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Validation {
    /// The number of rows that were scored.
    pub rows: usize,
    /// The network's scores.
    pub fit: Scores,
    /// The mean of its [`log_density`](crate::Prediction::log_density).
    pub log_density: Estimate,
    /// Those of a ridge regression on the same columns.
    pub line: Scores,
    /// Those of the targets' own mean and quantiles.
    pub constant: Scores,
}

/// The scores of one predictor, in the target's units.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// The root mean square error of the mean.
    pub rmse: Estimate,
    /// The continuous ranked probability score, which judges the whole law. Lower is better.
    pub crps: Estimate,
    /// The share of the targets that are inside their 90% predictive intervals.
    pub coverage: Estimate,
    /// The mean prediction, less the mean target.
    pub bias: Estimate,
}

/// The held-out rows of the pooled chains, each once. Their sizes are in the encoder's units.
pub(super) struct Rows(Vec<HeldOut>);

/// The standard errors by which a fault must show. The sum gets more, as long tails skew it.
const SURE: f64 = 2.5;
const SURE_OF_SUM: f64 = 3.5;
/// A fault under this share of the constant's score is too small to matter.
const SLIGHT: f64 = 0.03;
/// One chain's 90% intervals cover less than the pool's, but should cover this much.
const LEAST_COVERAGE: f64 = 0.7;

impl Rows {
    pub fn of(posterior: &Posterior, members: &[Member]) -> Option<Rows> {
        let count = FOLDS.min(posterior.report.data.rows);
        let chains = || members.iter().map(|member| member.chain);
        let folds = (0..count).filter_map(|fold| chains().find(|own| own.number % count == fold));
        let rows: Vec<_> = folds.flat_map(|chain| &chain.held_out).copied().collect();
        (rows.len() > 1).then_some(Rows(rows))
    }

    /// The number of equal rows that would say as much: (Σw)²/Σw².
    fn effective(&self) -> f64 {
        let sum = |power| self.0.iter().map(|row| f64::from(row.weight).powi(power)).sum::<f64>();
        sum(1).powi(2) / sum(2)
    }

    /// The weighted mean of `value`.
    fn estimate(&self, value: impl Fn(&[Forecast; 3]) -> f64) -> Estimate {
        Estimate::of(&self.0, |row| value(&row.forecasts))
    }

    /// Those of the chains, the line and the constant, with sizes multiplied by `unit`.
    fn scores(&self, unit: f64) -> [Scores; 3] {
        let scaled = |own: Estimate| Estimate { value: unit * own.value, error: unit * own.error };
        [0, 1, 2].map(|k| {
            let squares = self.estimate(|row| f64::from(row[k].error).powi(2));
            let rmse = squares.value.sqrt();
            let error = squares.error / (2.0 * rmse).max(f64::MIN_POSITIVE);
            Scores {
                rmse: scaled(Estimate { value: rmse, error }),
                crps: scaled(self.estimate(|row| row[k].crps.into())),
                coverage: self.estimate(|row| row[k].covers.into()),
                bias: scaled(self.estimate(|row| row[k].error.into())),
            }
        })
    }

    pub fn validation(&self, posterior: &Posterior) -> Validation {
        let unit = posterior.encoder.target.map.scale * posterior.report.data.target_sd;
        let [fit, line, constant] = self.scores(unit);
        let log_density = Estimate::of(&self.0, |row| row.log_density.into());
        Validation { rows: self.0.len(), fit, log_density, line, constant }
    }

    /// The standard errors that make a fault as sure as `normal` ones would on many rows: about
    /// Student's quantile.
    fn widened(&self, normal: f64) -> f64 {
        normal * (1.0 + (normal * normal + 1.0) / 2.0 / (self.0.len() - 1) as f64)
    }

    pub fn is_beaten(&self) -> bool {
        let slight = SLIGHT * self.scores(1.0)[2].crps.value;
        [1, 2].into_iter().any(|rival| {
            let loss = self.estimate(|row| f64::from(row[0].crps) - f64::from(row[rival].crps));
            loss.value > slight + self.widened(SURE) * loss.error
        })
    }

    pub fn is_biased(&self) -> bool {
        let [Scores { bias, .. }, _, constant] = self.scores(1.0);
        // Rows that miss a rare event show too little spread, so the whole target's counts as well.
        let error = bias.error.max(self.effective().sqrt().recip());
        bias.value.abs() > SLIGHT * constant.rmse.value + self.widened(SURE_OF_SUM) * error
    }

    pub fn is_overconfident(&self) -> bool {
        let error = (LEAST_COVERAGE * (1.0 - LEAST_COVERAGE) / self.effective()).sqrt();
        self.scores(1.0)[0].coverage.value < LEAST_COVERAGE - SURE * error
    }
}
