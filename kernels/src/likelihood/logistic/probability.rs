//! The probability of a target under one part, and its derivatives.
//!
//! Let z be the target's standardised distance, η half a step in the same units, and a, b = z ∓ η.
//!
//! ```text
//! P = σ(b) σ(−a) (1 − e^(−2η))      on a grid
//! P = σ(z) σ(−z)/scale              as a density
//! P = σ(b),  P = σ(−a)              at the lower bound, and at the upper
//! ```
//!
//! σ(b) σ(−a) = e^(min(b, 0) − max(a, 0))/((1 + e^(−|b|))(1 + e^(−|a|))). The exponent is kept apart
//! from the rest, so nothing underflows.

use super::LN_TINY;
use super::law::Prepared;
use super::truncation::Truncation;
use crate::simd::{Lanes, Mask, Simd};

/// Which targets are censored. NaN is not, so that it reaches the result.
#[derive(Clone, Copy)]
pub(super) struct Censoring<S: Simd> {
    at_low: Mask<S>,
    at_high: Mask<S>,
    pub at_either: Mask<S>,
}

impl<S: Simd> Censoring<S> {
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn new(law: &Prepared, y: Lanes<S>) -> Self {
        let (at_low, at_high) = (y.lt(law.edges[0].next_up()), y.gt(law.edges[1].next_down()));
        let at_either = at_low.select(1.0, at_high.select(1.0, 0.0)).gt(0.0);
        Censoring { at_low, at_high, at_either }
    }

    /// min(b, 0) − max(a, 0), without the term of an end that is censored.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn exponent(self, a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        self.at_high.clear(b.at_most(0.0)) - self.at_low.clear(a.at_least(0.0))
    }
}

/// P = `factor` × e^`exponent`, times s if it is a density.
#[derive(Clone, Copy)]
pub(super) struct Probability<S: Simd> {
    pub exponent: Lanes<S>,
    pub factor: Lanes<S>,
    /// The derivatives of ln P in the part's location, in its own scale, and in the log of that.
    pub by_location: Lanes<S>,
    pub by_ln_width: Lanes<S>,
}

impl<S: Simd> Probability<S> {
    /// Without a grid.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn of_point(z: Lanes<S>, inverse_width: Lanes<S>, censoring: Censoring<S>) -> Self {
        let Censoring { at_low, at_high, at_either } = censoring;
        let fall = (-z.abs()).exp_from(LN_TINY);
        let larger = (fall + 1.0).recip();
        let (smaller, is_above) = (fall * larger, z.gt(0.0));
        // σ(z) − σ(−z)
        let by_location = at_low.clear(is_above.select(larger, smaller))
            - at_high.clear(is_above.select(smaller, larger));
        Probability {
            exponent: censoring.exponent(z, z),
            factor: at_either.select(larger, larger * inverse_width * larger),
            by_location,
            by_ln_width: by_location.mul_add(z, at_either.clear(-1.0)),
        }
    }

    /// On a grid.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn of_cell(z: Lanes<S>, eta: Lanes<S>, censoring: Censoring<S>) -> Self {
        let Censoring { at_low, at_high, at_either } = censoring;
        let (a, b) = (z - eta, z + eta);
        let fall_a = at_low.clear((-a.abs()).exp_from(LN_TINY));
        let fall_b = at_high.clear((-b.abs()).exp_from(LN_TINY));
        let ratio = ((fall_a + 1.0) * (fall_b + 1.0)).recip();
        // σ(a) = −∂ ln P/∂a, and σ(−b) = ∂ ln P/∂b.
        let by_a = at_low.clear(a.gt(0.0).select(1.0, fall_a) * fall_b.mul_add(ratio, ratio));
        let by_b = at_high.clear(b.gt(0.0).select(fall_b, 1.0) * fall_a.mul_add(ratio, ratio));
        // 1 − e^(−2η), and the derivative of its log in ln η.
        let span = (eta + eta).at_most(-LN_TINY).at_least(1e-30);
        let cell = at_either.select(1.0, -(-span).exp_m1());
        let by_cell = span / cell - span;
        Probability {
            exponent: censoring.exponent(a, b),
            factor: cell * ratio,
            by_location: by_a - by_b,
            by_ln_width: by_a * a - by_b.mul_add(b, by_cell),
        }
    }

    /// P/σ(u), where `sign` is the direction from the bound into the support.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn truncated(self, truncation: Truncation<S>, sign: f32) -> Self {
        let Truncation { depth, is_raised, fall, lost } = truncation;
        Probability {
            exponent: self.exponent - depth.at_most(0.0),
            factor: self.factor.mul_add(fall, self.factor),
            by_location: is_raised.clear(lost.mul_add(-sign, self.by_location)),
            by_ln_width: lost.mul_add(depth, self.by_ln_width),
        }
    }
}
