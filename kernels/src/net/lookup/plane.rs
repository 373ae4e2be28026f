//! One vector's worth of the columns of a row-major matrix.

use crate::simd::{Lanes, Simd};

#[derive(Clone, Copy)]
pub(super) struct Plane<S> {
    pub simd: S,
    pub index: usize,
    /// The columns in this plane: a whole vector, except in the last.
    pub width: usize,
    columns: usize,
}

impl<S: Simd> Plane<S> {
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn count(columns: usize) -> usize {
        columns.div_ceil(S::LANES)
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn new(simd: S, columns: usize, index: usize) -> Self {
        Plane { simd, index, width: S::LANES.min(columns - index * S::LANES), columns }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn first_column(self) -> usize {
        self.index * S::LANES
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn load(self, matrix: &[f32], row: usize) -> Lanes<S> {
        let from = &matrix[row * self.columns + self.first_column()..][..self.width];
        if self.width == S::LANES { self.simd.load(from) } else { self.simd.load_some(from) }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn store(self, value: Lanes<S>, matrix: &mut [f32], row: usize) {
        let to = &mut matrix[row * self.columns + self.first_column()..][..self.width];
        if self.width == S::LANES { value.store(to) } else { value.store_some(to) }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn add(self, value: Lanes<S>, matrix: &mut [f32], row: usize) {
        self.store(self.load(matrix, row) + value, matrix, row);
    }
}
