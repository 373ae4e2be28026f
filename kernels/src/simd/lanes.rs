//! Operators over a backend's registers, so that kernels read like their formulas.
//!
//! An unoptimised build calls them instead of inlining them. It gives every inlined temporary a
//! stack slot of its own, which would add up to frames of 650 KiB.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Shl, Shr, Sub};

use super::{Isa, Simd};

const SIGN: u32 = 1 << 31;

/// A vector of `f32`.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<S: Simd> {
    pub simd: S,
    pub raw: S::Raw,
}

/// A vector of `u32`, with wrapping arithmetic.
#[derive(Clone, Copy)]
pub(crate) struct Words<S: Simd>(Lanes<S>);

/// A vector, or a scalar that stands for a vector of its copies.
pub(crate) trait Operand<S: Simd>: Copy {
    fn raw(self, simd: S) -> S::Raw;
}

impl<S: Simd> Operand<S> for Lanes<S> {
    #[cfg_attr(not(unoptimised), inline(always))]
    fn raw(self, _: S) -> S::Raw {
        self.raw
    }
}

impl<S: Simd> Operand<S> for f32 {
    #[cfg_attr(not(unoptimised), inline(always))]
    fn raw(self, simd: S) -> S::Raw {
        simd.broadcast(self)
    }
}

/// The outcome of a comparison in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Mask<S: Simd>(S, S::Mask);

impl<S: Simd> Mask<S> {
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn select(self, yes: impl Operand<S>, no: impl Operand<S>) -> Lanes<S> {
        let Mask(simd, mask) = self;
        Lanes::new(simd, simd.select(mask, yes.raw(simd), no.raw(simd)))
    }

    /// `select(0.0, value)`, in one instruction.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn clear(self, value: impl Operand<S>) -> Lanes<S> {
        let Mask(simd, mask) = self;
        Lanes::new(simd, simd.clear(mask, value.raw(simd)))
    }
}

impl<S: Isa> Mask<S> {
    /// Bit k is set if it holds in lane k.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn bits(self) -> u32 {
        self.0.mask_bits(self.1)
    }
}

impl<S: Simd> Lanes<S> {
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn new(simd: S, raw: S::Raw) -> Self {
        Lanes { simd, raw }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn store(self, to: &mut [f32]) {
        self.simd.write(self.raw, to);
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn store_some(self, to: &mut [f32]) {
        self.simd.write_some(self.raw, to);
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn mul_add(self, factor: impl Operand<S>, term: impl Operand<S>) -> Self {
        let simd = self.simd;
        Lanes::new(simd, simd.mul_add(self.raw, factor.raw(simd), term.raw(simd)))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn sqrt(self) -> Self {
        Lanes::new(self.simd, self.simd.sqrt(self.raw))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn recip(self) -> Self {
        self.simd.splat(1.0) / self
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn lt(self, other: impl Operand<S>) -> Mask<S> {
        Mask(self.simd, self.simd.less(self.raw, other.raw(self.simd)))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn gt(self, other: impl Operand<S>) -> Mask<S> {
        Mask(self.simd, self.simd.less(other.raw(self.simd), self.raw))
    }

    /// The minimum, except that a NaN in `self` stays, on every backend.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn at_most(self, limit: impl Operand<S>) -> Self {
        Lanes::new(self.simd, self.simd.min(limit.raw(self.simd), self.raw))
    }

    /// The maximum, except that a NaN in `self` stays, on every backend.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn at_least(self, limit: impl Operand<S>) -> Self {
        Lanes::new(self.simd, self.simd.max(limit.raw(self.simd), self.raw))
    }

    /// Clamps to `[-limit, limit]`.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn within<L: Operand<S> + Neg<Output = L>>(self, limit: L) -> Self {
        self.at_most(limit).at_least(-limit)
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn abs(self) -> Self {
        (self.bits() & self.simd.word(!SIGN)).floats()
    }

    /// Negates the lanes in which the sign bit of `other` is set.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn times_sign(self, other: Self) -> Self {
        (self.bits() ^ (other.bits() & self.simd.word(SIGN))).floats()
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn sum(self) -> f32 {
        self.simd.sum4([self.raw; 4])[0]
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn bits(self) -> Words<S> {
        Words(self)
    }
}

impl<S: Simd> Words<S> {
    /// The same bits, as floats.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn floats(self) -> Lanes<S> {
        self.0
    }

    /// The same values, read as `i32`, as floats.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn convert(self) -> Lanes<S> {
        Lanes::new(self.0.simd, self.0.simd.convert_words(self.0.raw))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn rotate_left(self, bits: u32) -> Self {
        (self << bits) | (self >> (32 - bits))
    }
}

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;

    #[cfg_attr(not(unoptimised), inline(always))]
    fn neg(self) -> Self {
        (self.bits() ^ self.simd.word(SIGN)).floats()
    }
}

macro_rules! float_operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl<S: Simd, T: Operand<S>> $operator<T> for Lanes<S> {
            type Output = Self;

            #[cfg_attr(not(unoptimised), inline(always))]
            fn $method(self, other: T) -> Self {
                Lanes::new(self.simd, self.simd.$method(self.raw, other.raw(self.simd)))
            }
        }
    )*};
}
float_operators!(Add::add, Sub::sub, Mul::mul, Div::div);

macro_rules! word_operators {
    ($($operator:ident::$method:ident($other:ident: $type:ty) = $raw:ident($operand:expr);)*) => {$(
        impl<S: Simd> $operator<$type> for Words<S> {
            type Output = Self;

            #[cfg_attr(not(unoptimised), inline(always))]
            fn $method(self, $other: $type) -> Self {
                Words(Lanes::new(self.0.simd, self.0.simd.$raw(self.0.raw, $operand)))
            }
        }
    )*};
}
word_operators! {
    Add::add(other: Self) = add_words(other.0.raw);
    Sub::sub(other: Self) = sub_words(other.0.raw);
    BitAnd::bitand(other: Self) = and_words(other.0.raw);
    BitOr::bitor(other: Self) = or_words(other.0.raw);
    BitXor::bitxor(other: Self) = xor_words(other.0.raw);
    Shl::shl(bits: u32) = shl_words(bits);
    Shr::shr(bits: u32) = shr_words(bits);
}
