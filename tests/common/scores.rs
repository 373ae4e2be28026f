//! How good a prediction is, and the averages that say so.

use std::ops::RangeInclusive;

use heavytail::Prediction;

/// Means over rows. Every interval is at the level 90%.
#[derive(Clone, Copy, Debug)]
pub struct Scores {
    /// Against the truth.
    pub rmse: f64,
    /// Of new observations, by predictive intervals.
    pub coverage: f64,
    pub log_density: f64,
    /// Of the truth, by credible intervals.
    pub band_coverage: f64,
    pub band_width: f64,
}

impl Scores {
    /// Also prints them, so that `--nocapture` shows how near each test is to its limits.
    pub fn of(prediction: &Prediction, truths: &[f64], y: &[f64]) -> Scores {
        let rows = prediction.summary(0.9, Some(y)).unwrap();
        let means: Vec<f64> = rows.iter().map(|row| row.mean).collect();
        let scores = Scores {
            rmse: distance(&means, truths),
            coverage: mean(rows.iter().zip(y).map(|(row, &y)| row.predictive.contains(y))),
            log_density: mean(rows.iter().map(|row| row.log_density.unwrap())),
            band_coverage: mean(rows.iter().zip(truths).map(|(row, &f)| row.credible.contains(f))),
            band_width: mean(rows.iter().map(|row| row.credible.high - row.credible.low)),
        };
        println!("{scores:.3?}");
        scores
    }

    pub fn average(all: &[Scores]) -> Scores {
        let average = |score: fn(&Scores) -> f64| mean(all.iter().map(score));
        Scores {
            rmse: average(|own| own.rmse),
            coverage: average(|own| own.coverage),
            log_density: average(|own| own.log_density),
            band_coverage: average(|own| own.band_coverage),
            band_width: average(|own| own.band_width),
        }
    }

    /// Fails unless the RMSE is below `rmse`, and the coverage is in its range.
    #[track_caller]
    pub fn require(self, rmse: f64, coverage: RangeInclusive<f64>) {
        assert!(self.rmse < rmse, "the RMSE is not below {rmse}: {self:.3?}");
        assert!(
            coverage.contains(&self.coverage),
            "the coverage is not in {coverage:?}: {self:.3?}"
        );
    }
}

pub fn mean(values: impl ExactSizeIterator<Item: Into<f64>>) -> f64 {
    let count = values.len() as f64;
    values.map(Into::into).sum::<f64>() / count
}

/// The mean of independent values, and its standard error.
pub fn mean_and_error(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let values: Vec<f64> = values.collect();
    let centre = mean(values.iter().copied());
    let variance = mean(values.iter().map(|value| (value - centre).powi(2)));
    (centre, (variance / (values.len() - 1) as f64).sqrt())
}

/// The root mean square of the differences.
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    mean(a.iter().zip(b).map(|(a, b)| (a - b).powi(2))).sqrt()
}
