//! Random numbers in lanes, from the counter-based generator Threefry-2×32 with 13 rounds
//! (Salmon, Moraes, Dror and Shaw, 2011).
//!
//! A value's counter is its index, so its bits do not depend on the backend or on any other value.

use crate::backend::dispatch_twice;
use crate::density::Form;
use crate::error::check_range;
use crate::simd::{Lanes, Simd, Words};
use crate::sweep::sweep;
use crate::{Backend, Density, Error};

const PARITY: u32 = 0x1BD1_1BDA;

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
        let form = density.shape()?.form;
        dispatch_twice!(backend, |simd| {
            sweep(
                simd,
                [],
                [out],
                #[inline(always)]
                |index, [], [draw]| {
                    *draw = self.draw(simd, form, index);
                    []
                },
            )
        });
        Ok(())
    }

    /// The draws from `index` on.
    #[inline(always)]
    pub(crate) fn draw<S: Simd>(self, simd: S, form: Form, index: usize) -> Lanes<S> {
        form.transform(self.words(simd, index as u32))
    }

    #[inline(always)]
    pub(crate) fn words<S: Simd>(self, simd: S, index: u32) -> [Words<S>; 2] {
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

impl Form {
    /// The draw that two random words stand for.
    #[inline(always)]
    pub(crate) fn transform<S: Simd>(self, [a, b]: [Words<S>; 2]) -> Lanes<S> {
        const STEP: f32 = 1.0 / (1u64 << 32) as f32;
        let gaussian_square = (a >> 1).convert().mul_add(2.0 * STEP, STEP).ln() * -2.0;
        let square = match self {
            Form::Student { power, inverse_dof } => {
                (gaussian_square * inverse_dof).exp_m1() * (power - 1.0)
            }
            Form::SinhNormal | Form::Gaussian => gaussian_square,
        };
        let draw = square.sqrt() * (b.convert() * STEP).sin_pi();
        if let Form::SinhNormal = self { draw.sinh_cosh().0 } else { draw }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reference;

    #[test]
    fn extreme_words_give_finite_draws() {
        let words = [0, 1, u32::MAX / 2, u32::MAX / 2 + 1, u32::MAX];
        let students = [1.0, 3.0, 1e15].map(Density::StudentT);
        for density in students.into_iter().chain([Density::SinhNormal, Density::Gaussian]) {
            let form = density.shape().unwrap().form;
            for pair in words.into_iter().flat_map(|a| words.map(|b| [a, b])) {
                let expected = reference::draw(density, pair).unwrap();
                for backend in Backend::available() {
                    let mut found = [f32::NAN];
                    dispatch_twice!(backend, |simd| {
                        form.transform([simd.word(pair[0]), simd.word(pair[1])])
                            .store_some(&mut found)
                    });
                    let error = (f64::from(found[0]) - expected).abs();
                    assert!(
                        error <= 1e-5 * expected.abs() + 1e-4,
                        "{backend:?} {density:?} {pair:?}"
                    );
                }
            }
        }
    }
}
