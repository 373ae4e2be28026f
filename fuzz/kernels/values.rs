//! Arbitrary slices, and comparing them.

use std::ops::{Deref, DerefMut};

use heavytail_kernels::NEGLIGIBLE;
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

const TOLERANCE: f64 = 2e-5;
const GUARD: f32 = -123.456;

/// A slice at an arbitrary alignment. It ends where its allocation does, so the sanitizer sees an
/// overrun, and the values before it are checked when it is dropped.
#[derive(Clone)]
pub struct Values {
    buffer: Box<[f32]>,
    offset: usize,
}

impl Values {
    /// Values that are uniform within ±1.
    pub fn tame(input: &mut Unstructured, len: usize) -> Result<Values> {
        let (offset, mut random) =
            (input.choose_index(16)?, Pcg32::seed_from_u64(input.arbitrary::<u8>()?.into()));
        let value = |k| if k < offset { GUARD } else { random.random_range(-1.0..1.0) };
        Ok(Values { buffer: (0..offset + len).map(value).collect(), offset })
    }

    /// Values of one arbitrary magnitude, with arbitrary bit patterns here and there.
    pub fn wild(input: &mut Unstructured, len: usize) -> Result<Values> {
        let (mut values, reach) =
            (Values::tame(input, len)?, 2f32.powi(input.arbitrary::<i8>()?.into()));
        values.iter_mut().for_each(|value| *value *= reach);
        for _ in 0..input.choose_index(4)?.min(len) {
            let special =
                *input.choose(&[None, Some(f32::INFINITY), Some(f32::NAN), Some(-0.0)])?;
            values[input.choose_index(len)?] = special.map_or_else(|| input.arbitrary(), Ok)?;
        }
        Ok(values)
    }

    pub fn wide(&self) -> Vec<f64> {
        self.iter().copied().map(f64::from).collect()
    }

    /// Magnitudes, raised so far that flushing a negligible value is within a relative bound.
    pub fn sizes(&self) -> Vec<f64> {
        self.iter().map(|&value| f64::from(value).abs() + 1e-12).collect()
    }
}

impl Deref for Values {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.buffer[self.offset..]
    }
}

impl DerefMut for Values {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[self.offset..]
    }
}

impl Drop for Values {
    fn drop(&mut self) {
        assert!(self.buffer[..self.offset].iter().all(|&value| value == GUARD));
    }
}

/// Whether `f32` has room for terms of this size.
pub fn fits(size: f64) -> bool {
    size < 1e37
}

/// Asserts that `found` is within the tolerance times `size`, if that [`fits`].
#[track_caller]
pub fn assert_near(found: impl Into<f64>, expected: f64, size: f64) {
    let found = found.into();
    let near = (found - expected).abs() <= TOLERANCE * size;
    assert!(near || !fits(size), "{found:e} is not {expected:e}, at a size of {size:e}");
}

/// As [`assert_near`], but a negligible result may also have been flushed to zero.
#[track_caller]
pub fn assert_all_near(found: &[f32], expected: &[f64], sizes: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (k, &found) in found.iter().enumerate() {
        assert_near(found, expected[k], sizes[k] + f64::from(NEGLIGIBLE) / TOLERANCE);
    }
}
