//! Means over the repeats, and the slopes of their fall with n.

use crate::fit::{Fit, Scores};
use crate::plan::{Curve, Factor};
use crate::results::Results;

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Error,
    Renyi,
    Coverage,
}

/// A mean and its standard error, which takes two values.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub mean: f64,
    pub error: Option<f64>,
}

impl Measure {
    pub const ALL: [Measure; 3] = [Measure::Error, Measure::Renyi, Measure::Coverage];

    pub fn name(self) -> &'static str {
        match self {
            Measure::Error => "error",
            Measure::Renyi => "divergence",
            Measure::Coverage => "coverage",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Measure::Error => "L² error",
            Measure::Renyi => "Rényi divergence",
            Measure::Coverage => "coverage of 90% bands",
        }
    }

    /// The power of the contraction rate that it should follow.
    pub fn power(self) -> Option<f64> {
        match self {
            Measure::Error => Some(1.0),
            Measure::Renyi => Some(2.0),
            Measure::Coverage => None,
        }
    }

    fn of(self, scores: Scores) -> f64 {
        f64::from(match self {
            Measure::Error => scores.error,
            Measure::Renyi => scores.renyi,
            Measure::Coverage => scores.coverage,
        })
    }

    /// The mean over the repeats of `fit`, if any is finished.
    pub fn estimate(self, results: &Results, fit: Fit) -> Option<Estimate> {
        Estimate::of(results.repeats(fit).map(|(_, scores)| self.of(scores)).collect())
    }

    /// The mean slope against n, over the repeats that are finished at every n.
    pub fn slope(self, results: &Results, curve: &Curve) -> Option<Estimate> {
        let of_repeat = |(fit, _)| {
            let point = |&rows| Some((rows, self.of(results.get(Factor::Rows.set(fit, rows))?)));
            Some(log_slope(&curve.values.iter().map(point).collect::<Option<Vec<_>>>()?))
        };
        let first = Factor::Rows.set(curve.base, curve.values[0]);
        Estimate::of(results.repeats(first).filter_map(of_repeat).collect())
    }
}

impl Estimate {
    fn of(values: Vec<f64>) -> Option<Estimate> {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let error = (count > 1.0).then(|| (squares / (count - 1.0) / count).sqrt());
        (count > 0.0).then_some(Estimate { mean, error })
    }
}

/// The least-squares slope of ln y on ln x.
pub fn log_slope(points: &[(f64, f64)]) -> f64 {
    let centre = points.iter().map(|(x, _)| x.ln()).sum::<f64>() / points.len() as f64;
    let rise: f64 = points.iter().map(|(x, y)| (x.ln() - centre) * y.ln()).sum();
    rise / points.iter().map(|(x, _)| (x.ln() - centre).powi(2)).sum::<f64>()
}

#[test]
fn estimates_and_slopes_have_their_known_values() {
    let Estimate { mean, error } = Estimate::of(vec![1.0, 3.0]).unwrap();
    assert_eq!((mean, error), (2.0, Some(1.0)));
    assert!(Estimate::of(vec![]).is_none() && Estimate::of(vec![1.0]).unwrap().error.is_none());
    approx::assert_relative_eq!(log_slope(&[(1.0, 8.0), (4.0, 4.0), (64.0, 1.0)]), -0.5);
}
