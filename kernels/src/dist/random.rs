//! Random numbers in lanes, from the counter-based generator Threefry-2×32 with 13 rounds
//! (Salmon, Moraes, Dror and Shaw, 2011).
//!
//! A value's counter is its index, so its bits do not depend on the backend or on any other value.

use super::density::{Density, Family};
use crate::backend::{Backend, dispatch_twice};
use crate::error::{Error, check_range};
use crate::math::sweep;
use crate::simd::{Lanes, Simd, Words};

const PARITY: u32 = 0x1BD1_1BDA;
/// Values that go through each stage of a fill together, in the L1 cache.
const STAGE: usize = 512;

/// Names a sequence of random values. Value `i` comes from the two words that Threefry gives for
/// the counter `[i, step]` and the key `[low half of key, high half of key]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    /// The key, which should itself be random.
    pub key: u64,
    /// Tells apart the sequences of one key.
    pub step: u32,
}

impl Stream {
    /// Fills `out` with independent draws from `density`.
    ///
    /// The words a and b give U = (⌊a/2⌋ + ½)/2³¹ and V = (b read as `i32`)/2³². A draw is
    /// R sin πV, with R² = ν(U^(−2/ν) − 1) for Student's t (Bailey, 1994) and R² = −2 ln U for a
    /// Gaussian. So the tails end where U = 2⁻³².
    ///
    /// # Errors
    /// If the density is invalid, or `out` has more than 2³² values.
    pub fn fill(self, backend: Backend, density: Density, out: &mut [f32]) -> Result<(), Error> {
        let len = out.len() as f64;
        check_range("the number of draws", len, len <= 2f64.powi(32), "at most 2^32")?;
        self.fill_as(backend, density.prepare()?.family, out);
        Ok(())
    }

    /// A draw is one long chain of dependent instructions. In short loops, a processor overlaps several.
    pub(crate) fn fill_as(self, backend: Backend, family: Family, out: &mut [f32]) {
        let mut angles = [0.0; STAGE];
        dispatch_twice!(backend, |simd| {
            for (first, out) in (0..).step_by(STAGE).zip(out.chunks_mut(STAGE)) {
                let angles = &mut angles[..out.len()];
                sweep(
                    simd,
                    [],
                    [out, angles],
                    #[inline(always)]
                    |index, [], [a, b]| {
                        let words = self.words(simd, (first + index) as u32);
                        (*a, *b) = (words[0].floats(), words[1].floats());
                        []
                    },
                );
                sweep(
                    simd,
                    [],
                    [out, angles],
                    #[inline(always)]
                    |_, [], [a, b]| {
                        [*a, *b] = polar([a.bits(), b.bits()]);
                        []
                    },
                );
                sweep(
                    simd,
                    [angles],
                    [out],
                    #[inline(always)]
                    |_, [sine], [draw]| {
                        *draw = family.stretch([*draw, sine]);
                        []
                    },
                );
            }
        });
    }

    /// The draws from `index` on.
    #[inline(always)]
    pub(crate) fn draw<S: Simd>(self, simd: S, family: Family, index: usize) -> Lanes<S> {
        family.transform(self.words(simd, index as u32))
    }

    #[inline(always)]
    fn words<S: Simd>(self, simd: S, index: u32) -> [Words<S>; 2] {
        let (low, high) = (self.key as u32, (self.key >> 32) as u32);
        let keys = [low, high, low ^ high ^ PARITY];
        let mut a = simd.count_from(0) + simd.word(low) + simd.word(index);
        let mut b = simd.word(self.step.wrapping_add(high));
        // Written out, so that each rotation is by a constant.
        macro_rules! rounds {
            ($($bits:literal)* $(, then key $number:literal)?) => {
                $(
                    a = a + b;
                    b = b.rotate_left($bits) ^ a;
                )*
                $(
                    a = a + simd.word(keys[$number % 3]);
                    b = b + simd.word(keys[($number + 1) % 3].wrapping_add($number));
                )?
            };
        }
        rounds!(13 15 26 6, then key 1);
        rounds!(17 29 16 24, then key 2);
        rounds!(13 15 26 6, then key 3);
        rounds!(17);
        [a, b]
    }
}

/// −2 ln U and sin πV.
#[inline(always)]
fn polar<S: Simd>([a, b]: [Words<S>; 2]) -> [Lanes<S>; 2] {
    const STEP: f32 = 1.0 / (1u64 << 32) as f32;
    [(a >> 1).convert().mul_add(2.0 * STEP, STEP).ln() * -2.0, (b.convert() * STEP).sin_pi()]
}

impl Family {
    /// The draw that two random words stand for.
    #[inline(always)]
    pub(crate) fn transform<S: Simd>(self, words: [Words<S>; 2]) -> Lanes<S> {
        self.stretch(polar(words))
    }

    #[inline(always)]
    fn stretch<S: Simd>(self, [gaussian_square, sine]: [Lanes<S>; 2]) -> Lanes<S> {
        let square = match self {
            Family::Student { power, inverse_dof } => {
                (gaussian_square * inverse_dof).exp_m1() * (power - 1.0)
            }
            Family::SinhNormal | Family::Gaussian => gaussian_square,
        };
        let draw = square.sqrt() * sine;
        if let Family::SinhNormal = self { draw.sinh_cosh().0 } else { draw }
    }
}
