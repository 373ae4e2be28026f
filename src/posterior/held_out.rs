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
