//! Centring and scaling.

use crate::base::coincide;

/// x ↦ (x − centre) / scale
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Affine {
    pub centre: f64,
    /// 0 for a constant column, which maps to 0 everywhere.
    pub scale: f64,
}

impl Affine {
    pub const IDENTITY: Affine = Affine { centre: 0.0, scale: 1.0 };

    /// The map by the mean and standard deviation. No square is taken in the values' own units,
    /// where it could overflow or vanish.
    pub fn standardising(values: impl Iterator<Item = f64> + Clone) -> Affine {
        let (low, high) = values.clone().fold((f64::MAX, f64::MIN), |(low, high), value| {
            (if value < low { value } else { low }, if value > high { value } else { high })
        });
        let range = high - low;
        if coincide(low, high) {
            return Affine { centre: low, scale: 0.0 };
        }
        let (mut count, mut sum, mut squares, inverse) = (0.0, 0.0, 0.0, range.recip());
        for value in values {
            let share = (value - low) * inverse;
            (count, sum, squares) = (count + 1.0, sum + share, squares + share * share);
        }
        let mean = sum / count;
        Affine { centre: low + mean * range, scale: (squares / count - mean * mean).sqrt() * range }
    }

    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        if self.scale == 0.0 { 0.0 } else { (value - self.centre) / self.scale }
    }

    #[inline]
    pub fn invert(self, value: f64) -> f64 {
        self.centre + value * self.scale
    }
}
