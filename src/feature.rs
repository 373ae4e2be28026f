//! One input of the network, as a function of one column.

use crate::column::Affine;

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Feature {
    pub column: usize,
    pub bend: Bend,
    pub standard: Affine,
}

/// What a column goes through before it is standardised.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Bend {
    None,
    /// This map and then asinh, which spreads out a skewed column.
    Warp(Affine),
    /// This map and then a cut to [0, 1], which lets one weight act on one stretch of the column.
    Ramp(Affine),
}

impl Bend {
    #[inline]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Bend::None => x,
            Bend::Warp(map) => map.apply(x).asinh(),
            Bend::Ramp(map) => map.apply(x).clamp(0.0, 1.0),
        }
    }

    fn slope(self, x: f64) -> f64 {
        match self {
            Bend::None => 1.0,
            Bend::Warp(map) => 1.0 / (map.spread * map.apply(x).hypot(1.0)),
            Bend::Ramp(map) => f64::from((0.0..1.0).contains(&map.apply(x))) / map.spread,
        }
    }
}

impl Feature {
    #[inline]
    pub fn apply(&self, x: f64) -> f64 {
        self.standard.apply(self.bend.apply(x))
    }

    /// The derivative in the column, at `x`.
    pub fn slope(&self, x: f64) -> f64 {
        if self.standard.spread == 0.0 { 0.0 } else { self.bend.slope(x) / self.standard.spread }
    }
}
