//! One part beside an open bound. With its location u scales inside, it keeps σ(u) of its mass.

use super::LN_TINY;
use super::rows::Rows;
use crate::simd::{Lanes, Mask, Simd};

/// A part at this depth is exponential to `f32` precision, and is taken no further out.
const EXPONENTIAL: f32 = -20.0;
/// A part at this depth loses nothing.
const DEEP: f32 = 100.0;

#[derive(Clone, Copy)]
pub(super) struct Truncation<S: Simd> {
    /// u, and whether it was raised to [`EXPONENTIAL`].
    pub depth: Lanes<S>,
    pub is_raised: Mask<S>,
    /// e^(−|u|)
    pub fall: Lanes<S>,
    /// σ(−u), the probability that is cut off.
    pub lost: Lanes<S>,
}

impl<S: Simd> Truncation<S> {
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn new(rows: &Rows<S>, part: usize, (bound, sign): (f32, f32)) -> Self {
        let inside = (rows.location - bound).mul_add(rows.inverse_scale, rows.offsets[part]);
        let depth = inside * (rows.inverse_widths[part] * sign);
        let (is_raised, depth) = (depth.lt(EXPONENTIAL), depth.at_least(EXPONENTIAL).at_most(DEEP));
        let fall = (-depth.abs()).exp_from(LN_TINY);
        Truncation { depth, is_raised, fall, lost: depth.gt(0.0).select(fall, 1.0) / (fall + 1.0) }
    }

    /// 1/σ(u)
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn gain(&self) -> Lanes<S> {
        self.depth.gt(0.0).select(self.fall, self.fall.recip()) + 1.0
    }

    /// `z`, a standardised distance from the part's location. If that is outside, it is taken from
    /// `past_bound`, the same from the bound, so that any error in u cancels against the gain.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn distance(&self, z: Lanes<S>, past_bound: Lanes<S>, sign: f32) -> Lanes<S> {
        self.depth.lt(0.0).select(self.depth.mul_add(-sign, past_bound), z)
    }
}
