//! Memory that grows on first use and never shrinks.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use wide::f32x16;

/// The first `len` items of `scratch`.
#[inline]
pub(crate) fn grown<T: Clone>(scratch: &mut Vec<T>, len: usize, fill: T) -> &mut [T] {
    if scratch.len() < len {
        scratch.resize(len, fill);
    }
    &mut scratch[..len]
}

/// Room for any backend's vectors, on whole cache lines.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vectors(Vec<f32x16>);

impl Vectors {
    /// The first `len` items. New ones are zero.
    #[inline(always)]
    pub fn grown<T: Pod>(&mut self, len: usize) -> &mut [T] {
        let lines = (len * size_of::<T>()).div_ceil(size_of::<f32x16>());
        &mut cast_slice_mut(grown(&mut self.0, lines, f32x16::ZERO))[..len]
    }

    #[inline(always)]
    pub fn as_slice<T: Pod>(&self) -> &[T] {
        cast_slice(&self.0)
    }
}
