//! The target's units and its support.

use heavytail_kernels::{self as kernels, Tail};

use super::{Affine, MAX_SCALED, narrow};
use crate::base::{Error, Result, Tally};
use crate::data::{Support, Values};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Target {
    pub map: Affine,
    pub support: Support,
    /// A point of the grid, if there is one.
    pub origin: f64,
    /// A bound that the targets only approach, so that it holds no probability.
    pub open: Option<Tail>,
}

impl Target {
    /// The targets of `rows`, in that order and in the network's units.
    pub fn encode(&self, y: Values, rows: impl Iterator<Item = usize>) -> Result<Vec<f32>> {
        let refuse = |row| Error::Value { row, column: None, value: y.get(row) };
        let encode = |row| narrow(self.map.apply(self.nearest(y.get(row))));
        rows.map(|row| encode(row).ok_or_else(|| refuse(row))).collect()
    }

    /// The support in the network's units.
    pub fn encoded_support(&self) -> kernels::Support {
        let (low, high) = self.support.bounds();
        let step = self.support.step.map_or(0.0, |step| (step / self.map.scale).min(MAX_SCALED));
        let origin = self.map.apply(self.nearest(self.map.centre)).clamp(-MAX_SCALED, MAX_SCALED);
        kernels::Support {
            low: self.map.apply(low),
            high: self.map.apply(high),
            step,
            origin,
            open: self.open,
        }
    }

    /// A mean in the user's units, which rounding must not take outside the bounds.
    pub fn decode_mean(&self, mean: f64) -> f64 {
        let (low, high) = self.support.bounds();
        self.map.invert(mean).clamp(low, high)
    }

    /// The observation that a latent value stands for.
    pub fn decode_latent(&self, latent: f64) -> f64 {
        self.nearest(self.map.invert(latent))
    }

    /// The latent value below which an observation is at most `value`.
    pub fn latent_above(&self, value: f64) -> f64 {
        let (low, high) = self.support.bounds();
        let (value, edge) = self.support.step.map_or((value, 0.0), |step| {
            let nearest = self.on_grid(value, step);
            let is_on =
                Support { step: Some(step), ..Support::default() }.contains(value, self.origin);
            (
                if is_on || nearest < value { nearest } else { self.on_grid(value - step, step) },
                step / 2.0,
            )
        });
        // Rounding can put a bound just off its point of the grid.
        if value < low - edge {
            f64::NEG_INFINITY
        } else if value >= high - edge {
            f64::INFINITY
        } else {
            self.map.apply(value + edge)
        }
    }

    /// The point of the support that is nearest to `value`.
    pub fn nearest(&self, value: f64) -> f64 {
        let (low, high) = self.support.bounds();
        let Some(step) = self.support.step else { return value.clamp(low, high) };
        match self.on_grid(value, step) {
            point if point < low + step / 2.0 => low,
            point if point > high - step / 2.0 => high,
            point => point,
        }
    }

    fn on_grid(&self, value: f64, step: f64) -> f64 {
        tidy(self.origin + ((value - self.origin) / step).round() * step, step)
    }
}

/// A multiple of `step` without its rounding error, so that 3 × 0.1 equals the user's 0.3.
pub(crate) fn tidy(value: f64, step: f64) -> f64 {
    let fractions = [step.recip().round(), 10f64.powi(6 - step.log10().floor() as i32)];
    let rounded = fractions.map(|denominator| (value * denominator).round() / denominator);
    rounded.into_iter().find(|own| (own - value).abs() <= 1e-9 * step).unwrap_or(value) + 0.0
}

/// A centre and a scale for the targets, which for normal ones are the mean and standard deviation.
///
/// Far values may be outliers or signal, and only the fit can tell. The mean distance A from the
/// median suits signal, and the median distance B outliers, so the scale is between them: √(AB).
/// Neither counts the median's own ties in full, so a spike does not make it vanish.
pub(crate) fn standardise_target(targets: &Tally) -> Affine {
    let median = targets.quantile(0.5);
    let others = targets.entries().iter().filter(|entry| entry.value != median);
    let distances = Tally::new(
        others.map(|entry| ((entry.value - median).abs(), entry.share.max(f32::MIN_POSITIVE))),
    );
    let [.., farthest] = distances.entries() else { return Affine { centre: median, scale: 0.0 } };
    // The farthest fiftieth, and always the farthest value, count only so far.
    let inner = distances.quantile_index(0.98).min(distances.entries().len().saturating_sub(2));
    let cap = 30.0 * distances.entries()[inner].value;
    let by_mean = 1.25 * targets.mean_of(|y| (y - median).abs().min(cap));
    let by_median = (1.48 * distances.quantile(0.5)).max(by_mean / 100.0);
    let scale = (by_mean.sqrt() * by_median.sqrt()).max(1e-9 * farthest.value);
    let centre = median + targets.mean_of(|y| (y - median).clamp(-3.0 * scale, 3.0 * scale));
    Affine { centre, scale }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TENTHS: Target = Target {
        map: Affine::IDENTITY,
        support: Support { low: Some(0.1), high: Some(0.9), step: Some(0.1) },
        origin: 0.1,
        open: None,
    };

    #[test]
    fn latent_values_go_to_the_users_own_numbers() {
        assert_eq!(
            [-5.0, 0.31, 0.68, 7.0].map(|latent| TENTHS.decode_latent(latent)),
            [0.1, 0.3, 0.7, 0.9]
        );
    }

    #[test]
    fn a_cell_ends_half_a_step_above_its_value() {
        let ends = [0.09, 0.29, 0.3, 0.39, 0.9].map(|value| TENTHS.latent_above(value));
        assert_eq!(ends, [f64::NEG_INFINITY, 0.25, 0.35, 0.35, f64::INFINITY]);
    }

    #[test]
    fn the_scale_survives_a_spike_and_a_wild_value() {
        let scale = |values: &[f64]| {
            standardise_target(&Tally::new(values.iter().map(|&y| (y, 1.0)))).scale
        };
        let even: Vec<f64> = (0..100).map(f64::from).collect();
        assert!(scale(&[&even[..], &[1e9]].concat()) < 1.5 * scale(&even));
        let rare_events = scale(&[&[0.0; 99][..], &[1.0]].concat());
        assert!((0.1..0.2).contains(&rare_events), "{rare_events}");
    }
}
