//! How a chain predicted the rows that it had not seen.

/// Chains whose numbers differ by a multiple of this hold out the same rows.
pub(crate) const FOLDS: usize = 8;
/// The levels that the CRPS is taken over. The first and the last bound a 90% interval.
pub(crate) const QUANTILES: [f64; 10] =
    [0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95];

/// One row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HeldOut {
    pub weight: f32,
    /// The chain's, in the user's units.
    pub log_density: f32,
    /// The chain's, a line's and a constant's.
    pub forecasts: [Forecast; 3],
}

/// Sizes are in standard deviations of the target, as the encoder has them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Forecast {
    /// The mean, less the target.
    pub error: f32,
    pub crps: f32,
    pub covers: bool,
}

impl Forecast {
    /// That of a law with this mean and these [`QUANTILES`], where `y` is observed. The CRPS is twice
    /// the mean pinball loss.
    pub fn new(y: f64, mean: f64, quantiles: &[f64], unit: f64) -> Forecast {
        let pinball = |(q, level): (&f64, f64)| (y - q) * (level - f64::from(y < *q));
        let crps = 2.0 * crate::base::mean(quantiles.iter().zip(QUANTILES).map(pinball));
        let [error, crps] = [mean - y, crps].map(|size| (size / unit).clamp(-1e30, 1e30) as f32);
        Forecast {
            error,
            crps,
            covers: (quantiles[0]..=quantiles[QUANTILES.len() - 1]).contains(&y),
        }
    }
}

/// A figure from a sample of rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The figure.
    pub value: f64,
    /// Its standard error.
    pub error: f64,
}

impl Estimate {
    /// The weighted mean of `value`. Under two rows, its error is NaN.
    pub(crate) fn of(rows: &[HeldOut], value: impl Fn(&HeldOut) -> f64) -> Estimate {
        let terms = || rows.iter().map(|row| (f64::from(row.weight), value(row)));
        let (total, count) = (terms().map(|(weight, _)| weight).sum::<f64>(), rows.len() as f64);
        let mean = terms().map(|(weight, x)| weight * x).sum::<f64>() / total;
        let squares: f64 = terms().map(|(weight, x)| (weight * (x - mean) / total).powi(2)).sum();
        Estimate { value: mean, error: (squares * count / (count - 1.0)).sqrt() }
    }
}
