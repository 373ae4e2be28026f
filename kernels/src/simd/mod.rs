//! The vector operations that the kernels are written over.
//!
//! A kernel is generic over a token `S: Simd`, whose existence proves that the processor has the
//! instruction set. Everything between [`Isa::enable`] and an intrinsic must be
//! `#[inline(always)]`, closures too: otherwise each intrinsic silently becomes a call.

/// Implements [`Simd`] methods whose bodies are register-only intrinsics.
#[cfg(target_arch = "x86_64")]
macro_rules! intrinsics {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $result {
            // SAFETY: the body touches no memory, and `self` exists only if the features do.
            unsafe { $body }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512;
mod lanes;
mod portable;
mod token;
mod twice;

pub(crate) use lanes::{Lanes, Mask, Words};
pub(crate) use token::{Token, with_token};
pub(crate) use twice::Twice;

/// The most lanes that any backend has.
pub(crate) const MAX_LANES: usize = 16;

/// An instruction set, and the tiles that suit its registers.
pub(crate) trait Isa: Simd {
    /// A product tile keeps `TILE_UNITS × TILE_VECTORS` sums in registers.
    const TILE_UNITS: usize;
    const TILE_VECTORS: usize;
    /// The time to load a vector, in multiply-adds.
    const LOAD_COST: usize = 1;
    /// A weight-gradient tile keeps `DOT_UNITS × 4` sums in registers.
    const DOT_UNITS: usize;

    /// Runs `kernel` in a function that may use this instruction set. That is never inlined, so the
    /// kernel has every register to itself.
    fn enable<R>(self, kernel: impl FnOnce() -> R) -> R;

    /// Interleaves lanes: `[a0, b0, a1, b1, …]`, cut into two vectors.
    fn zip(self, a: Self::Raw, b: Self::Raw) -> [Self::Raw; 2];

    /// Bit k is set if `mask` holds in lane k.
    fn mask_bits(self, mask: Self::Mask) -> u32;

    /// Hints that `values[index]` will soon be read. Any index will do.
    #[inline(always)]
    fn prefetch(self, _values: &[f32], _index: usize) {}
}

/// A kind of vector. `Raw` holds `f32` lanes, which the `*_words` methods treat as `u32`.
pub(crate) trait Simd: Copy {
    type Raw: bytemuck::Pod;
    type Mask: Copy;

    const LANES: usize;

    fn broadcast(self, value: f32) -> Self::Raw;
    /// Reads the first `LANES` values.
    fn read(self, from: &[f32]) -> Self::Raw;
    /// Reads up to `LANES` values, and pads them with zeros.
    fn read_some(self, from: &[f32]) -> Self::Raw;
    /// Writes the first `LANES` values.
    fn write(self, a: Self::Raw, to: &mut [f32]);
    /// Writes as many lanes as fit.
    fn write_some(self, a: Self::Raw, to: &mut [f32]);

    fn add(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn sub(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn mul(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn div(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    /// `a × b + c`, fused on AVX2, AVX-512 and NEON.
    fn mul_add(self, a: Self::Raw, b: Self::Raw, c: Self::Raw) -> Self::Raw;
    fn sqrt(self, a: Self::Raw) -> Self::Raw;
    /// `a < b`, which is false for NaN.
    fn less(self, a: Self::Raw, b: Self::Raw) -> Self::Mask;
    fn select(self, mask: Self::Mask, yes: Self::Raw, no: Self::Raw) -> Self::Raw;
    /// Zero where `mask` holds, and `a` elsewhere.
    fn clear(self, mask: Self::Mask, a: Self::Raw) -> Self::Raw;
    /// `a` where `a < b`, and otherwise `b`: so `b` if either is NaN.
    fn min(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    /// `a` where `a > b`, and otherwise `b`.
    fn max(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;

    fn and_words(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn xor_words(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn add_words(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn sub_words(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn or_words(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn shl_words(self, a: Self::Raw, bits: u32) -> Self::Raw;
    fn shr_words(self, a: Self::Raw, bits: u32) -> Self::Raw;
    /// Converts each word, taken as an `i32`, to the nearest `f32`.
    fn convert_words(self, a: Self::Raw) -> Self::Raw;

    /// The sum of the lanes of each of four vectors.
    fn sum4(self, vectors: [Self::Raw; 4]) -> [f32; 4];

    #[inline(always)]
    fn splat(self, value: f32) -> Lanes<Self> {
        Lanes::new(self, self.broadcast(value))
    }

    #[inline(always)]
    fn load(self, from: &[f32]) -> Lanes<Self> {
        Lanes::new(self, self.read(from))
    }

    #[inline(always)]
    fn load_some(self, from: &[f32]) -> Lanes<Self> {
        Lanes::new(self, self.read_some(from))
    }

    #[inline(always)]
    fn word(self, value: u32) -> Words<Self> {
        self.splat(f32::from_bits(value)).bits()
    }

    /// `first, first + 1, …`, one to a lane.
    #[inline(always)]
    fn count_from(self, first: u32) -> Words<Self> {
        const STEPS: [u32; 2 * MAX_LANES] = [
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
            24, 25, 26, 27, 28, 29, 30, 31,
        ];
        self.load(bytemuck::cast_slice(&STEPS)).bits() + self.word(first)
    }
}
