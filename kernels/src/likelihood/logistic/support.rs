//! Bounds and grids.

use crate::error::{Error, check_range};
use crate::likelihood::Tail;

/// The values that an observation can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Support {
    /// The least value, up to 10³⁰, or −∞.
    pub low: f64,
    /// The greatest value, from −10³⁰ on, or +∞.
    pub high: f64,
    /// The spacing of a grid, from 10⁻¹² to 10¹², or 0 for none. Finite bounds must be on the grid.
    pub step: f64,
    /// Any point of the grid.
    pub origin: f64,
    /// A finite bound that holds no probability: the law is truncated there, and not censored.
    /// There must be no grid.
    pub open: Option<Tail>,
}

impl Support {
    /// Every real number.
    pub const REAL: Support =
        Support { low: f64::NEG_INFINITY, high: f64::INFINITY, step: 0.0, origin: 0.0, open: None };

    /// Whether `target` has a probability of its own, and not a density.
    pub fn is_atom(&self, target: f32) -> bool {
        let [low, high] = self.edges();
        self.step > 0.0 || target <= low || target >= high
    }

    /// A target at or beyond one of these is censored.
    pub(super) fn edges(&self) -> [f32; 2] {
        let low = if self.open == Some(Tail::Lower) { f64::NEG_INFINITY } else { self.low };
        let high = if self.open == Some(Tail::Upper) { f64::INFINITY } else { self.high };
        [(low + self.step / 2.0) as f32, (high - self.step / 2.0) as f32]
    }

    /// The open bound, and the sign of the direction from it into the support.
    pub(super) fn open_bound(&self) -> Option<(f32, f32)> {
        self.open.map(|side| match side {
            Tail::Lower => (self.low as f32, 1.0),
            Tail::Upper => (self.high as f32, -1.0),
        })
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let Support { low, high, step, origin, .. } = *self;
        check_range("the lower bound", low, low <= 1e30, "at most 1e30")?;
        check_range("the upper bound", high, high >= -1e30, "at least -1e30")?;
        let apart = (low as f32) < high as f32;
        check_range("the lower bound", low, apart, "below the upper one, as an f32")?;
        let valid = step == 0.0 || (1e-12..=1e12).contains(&step);
        check_range("the grid's step", step, valid, "0, or from 1e-12 to 1e12")?;
        check_range("the grid's origin", origin, origin.abs() <= 1e12, "from -1e12 to 1e12")?;
        if let Some((bound, _)) = self.open_bound() {
            let valid = bound.abs() <= 1e30 && step == 0.0;
            check_range("an open bound", bound.into(), valid, "within 1e30, and without a grid")?;
        }
        Ok(())
    }
}
