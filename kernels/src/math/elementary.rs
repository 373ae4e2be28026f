//! Elementary functions of vectors. Each is a range reduction and a minimax polynomial.
//!
//! Error bounds hold on every backend, and are relative unless stated. `math/tests.rs` checks them.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::limits::NEGLIGIBLE;
use crate::simd::{Lanes, Simd, Words};

/// Adding 1.5 × 2²³ rounds to an integer, and leaves that integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;
/// ln 2 in two parts. The first has 9 bits, so its product with an exponent is exact.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = -2.121_944_4e-4;
const MANTISSA_BITS: u32 = 23;

/// (eʳ − 1 − r) / r² for |r| ≤ ½ ln 2, in ascending powers.
const EXP: [f32; 5] = [0.499_999_97, 0.166_665_42, 0.041_667_204, 0.008_366_713, 0.001_388_248_4];
/// (ln(1 + f) − f) / f² for √½ ≤ 1 + f ≤ √2.
const LN: [f32; 8] = [
    -0.499_999_9,
    0.333_339_5,
    -0.250_017_55,
    0.199_620_72,
    -0.165_705_08,
    0.149_179_74,
    -0.143_075_18,
    0.087_348_364,
];
/// sin(πx) / x in powers of x², for |x| ≤ ½.
const SIN: [f32; 5] = [std::f32::consts::PI, -5.167_71, 2.550_069_8, -0.598_242_1, 0.077_560_39];

impl<S: Simd> Lanes<S> {
    /// Zero in place of magnitudes below [`NEGLIGIBLE`].
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn flush(self) -> Self {
        self.abs().lt(NEGLIGIBLE).clear(self)
    }

    /// Zero in place of values below [`NEGLIGIBLE`]. NaN stays.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn relu(self) -> Self {
        self.lt(NEGLIGIBLE).clear(self)
    }

    /// The nearest integer, for magnitudes below 2²².
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn round(self) -> Self {
        (self + ROUNDER) - ROUNDER
    }

    /// ⌊log₂ |x|⌋ for normal numbers, and −127 for zero and subnormals.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn exponent(self) -> Self {
        (self.abs().bits() >> MANTISSA_BITS).convert() - 127.0
    }

    /// |x| / 2^⌊log₂ |x|⌋, for normal numbers.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn mantissa(self) -> Self {
        let fraction = self.bits() & self.simd.word((1 << MANTISSA_BITS) - 1);
        (fraction | self.simd.word(1f32.to_bits())).floats()
    }

    /// 2ⁿ for an integer n from −126 to 127, and 0 for −127.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn power_of_two(self) -> Self {
        ((self + (ROUNDER + 127.0)).bits() << MANTISSA_BITS).floats()
    }

    /// `self − n ln 2` for an integer |n| < 2¹⁵, without rounding the product. For the nearest such
    /// n, the absolute error is at most 5e-7.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn minus_ln2_times(self, n: Self) -> Self {
        n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, self))
    }

    /// The polynomial with these coefficients, in ascending powers.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn polynomial<const N: usize>(self, coefficients: &[f32; N]) -> Self {
        let mut sum = self.simd.splat(coefficients[N - 1]);
        for power in (0..N - 1).rev() {
            sum = sum.mul_add(self, coefficients[power]);
        }
        sum
    }

    /// `(2ⁿ, p)` with eˣ = 2ⁿ(1 + p), for |x| ≤ 88.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn exp_parts(self) -> (Self, Self) {
        let biased = self.mul_add(LOG2_E, ROUNDER + 127.0);
        let r = self.minus_ln2_times(biased - (ROUNDER + 127.0));
        ((biased.bits() << MANTISSA_BITS).floats(), r.polynomial(&EXP).mul_add(r * r, r))
    }

    /// eˣ, within 2e-7. It is 0 below −87, so never subnormal, and e⁸⁸ above 88.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn exp(self) -> Self {
        let (power, rest) = self.lt(-87.0).select(-88.0, self.at_most(88.0)).exp_parts();
        power.mul_add(rest, power)
    }

    /// [`exp`](Self::exp) for |x| ≤ 87 only, which saves its two limits.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn exp_in_range(self) -> Self {
        let (power, rest) = self.exp_parts();
        power.mul_add(rest, power)
    }

    /// [`exp`](Self::exp) for x ≤ 87, but 0 below `least`, which is at least −87.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn exp_from(self, least: f32) -> Self {
        self.lt(least).clear(self.exp_in_range())
    }

    /// eˣ − 1, within 3e-7, for |x| ≤ 87.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn exp_m1(self) -> Self {
        let (power, rest) = self.exp_parts();
        power.mul_add(rest, power - 1.0)
    }

    /// sinh x and cosh x, within 4e-7, for |x| ≤ 87.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn sinh_cosh(self) -> (Self, Self) {
        let rise = self.abs().exp_m1();
        let fall = (rise + 1.0).recip();
        let sinh = rise.mul_add(fall, rise) * 0.5;
        (sinh.times_sign(self), sinh + fall)
    }

    /// The bits of an exponent field n, signed, such that √½ ≤ x / 2ⁿ < √2.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn octave(self) -> Words<S> {
        (self.bits() - self.simd.word(FRAC_1_SQRT_2.to_bits()))
            & self.simd.word(!0 << MANTISSA_BITS)
    }

    /// ln(1 + self) + n ln 2, where `octave` holds n.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn ln_reduced(self, octave: Words<S>) -> Self {
        let near_one = self.polynomial(&LN).mul_add(self * self, self);
        octave.convert().mul_add(LN_2 / (1 << MANTISSA_BITS) as f32, near_one)
    }

    /// ln x, within 2e-7, for positive normal x only.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn ln(self) -> Self {
        self.ln_over_power_of_two(0)
    }

    /// ln(x/2ⁿ) for n ≤ 128, as [`ln`](Self::ln), even where x/2ⁿ would underflow.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn ln_over_power_of_two(self, n: u32) -> Self {
        let octave = self.octave();
        let reduced = (self.bits() - octave).floats() - 1.0;
        reduced.ln_reduced(octave - self.simd.word(n << MANTISSA_BITS))
    }

    /// ln(1 + x), within 3e-7, for 0 ≤ x ≤ 10³⁷. NaN stays.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn ln_1p(self) -> Self {
        let octave = (self + 1.0).octave();
        let shrink = (self.simd.word(1f32.to_bits()) - octave).floats();
        self.mul_add(shrink, shrink - 1.0).ln_reduced(octave)
    }

    /// sin(πx), within 3e-7, for |x| ≤ ½.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn sin_pi(self) -> Self {
        (self * self).polynomial(&SIN) * self
    }
}
