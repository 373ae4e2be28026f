//! A variational factor in a unit that keeps its arithmetic inside `f32`.
//!
//! μ, ς and the prior's σ may be hundreds of nats apart. Then each weight works in its own unit 2ᵏ,
//! near the larger of |μ| and ς, and only logarithms carry the distance from there to σ.

use std::f32::consts::LOG2_E;

use crate::simd::{Lanes, Simd};

/// The unit 1 serves while ς and σ are within this many nats of it, and |μ| is no further above.
pub(super) const ORDINARY: f32 = 12.0;
/// Units further than this above σ put θ/σ on the density's asymptote. Ordinary factors stay below it.
const LARGEST_GAP: f32 = 25.0;

pub(super) struct Scaled<S: Simd> {
    /// 2ᵏ, and about its inverse.
    pub unit: Lanes<S>,
    pub inverse_unit: Lanes<S>,
    /// μ and ς in that unit.
    pub location: Lanes<S>,
    pub spread: Lanes<S>,
    /// 2ᵏ/σ is `ratio × exp(excess)`.
    pub ratio: Lanes<S>,
    pub excess: Lanes<S>,
}

impl<S: Simd> Scaled<S> {
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn new(location: Lanes<S>, ln_spread: Lanes<S>, ln_scale: Lanes<S>) -> Self {
        let of_location = location.abs().gt(0.0).select(location.exponent(), f32::MIN);
        let exponent = (ln_spread * LOG2_E).round().at_least(of_location);
        let gap = -ln_scale.minus_ln2_times(exponent);
        Scaled {
            unit: exponent.at_least(-127.0).power_of_two(),
            inverse_unit: (-exponent).within(126.0).power_of_two(),
            location: location * (-exponent).at_most(126.0).power_of_two(),
            spread: ln_spread.minus_ln2_times(exponent).at_least(-27.0).exp(),
            ratio: gap.at_most(LARGEST_GAP).exp(),
            excess: (gap - LARGEST_GAP).at_least(0.0),
        }
    }

    /// In the unit 1, which saves a quarter of an update.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn ordinary(location: Lanes<S>, ln_spread: Lanes<S>, inverse_scale: Lanes<S>) -> Self {
        let (one, excess) = (location.simd.splat(1.0), location.simd.splat(0.0));
        let spread = ln_spread.exp_in_range();
        Scaled { unit: one, inverse_unit: one, location, spread, ratio: inverse_scale, excess }
    }
}
