//! Activations with rows in lanes.
//!
//! Rows come in groups of 64. A group stores one [`Strip`] for each unit, after a strip of ones
//! that stands for the bias:
//!
//! ```text
//! rows 0..64:   [ones][unit 0][unit 1] …
//! rows 64..128: [ones][unit 0][unit 1] …
//! ```
//!
//! So no width needs padding, a product reads memory in order, and the bias gradient is one more
//! row of the weight gradient.

use std::ops::Range;

use crate::simd::{Isa, Lanes, MAX_LANES};

/// Rows in a strip: the four AVX-512 vectors of a product tile.
pub(crate) const STRIP: usize = 64;

/// One unit's values in 64 rows, on whole cache lines.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Strip(pub [f32; STRIP]);

impl Strip {
    pub const ZEROS: Strip = Strip([0.0; STRIP]);
    pub const ONES: Strip = Strip([1.0; STRIP]);
}

/// The strips that `rows` rows of `units` units take.
pub(crate) fn strips_for(rows: usize, units: usize) -> usize {
    rows.div_ceil(STRIP) * (units + 1)
}

/// Expands to `$body` with the sides of a square, cut to the rows and units that are left. A whole
/// square gets a copy of its own, free of conditions.
macro_rules! for_square {
    ($S:ty, $rows:expr, $units:expr, |$height:ident, $width:ident| $body:expr) => {
        if $rows >= <$S>::LANES && $units >= <$S>::LANES {
            let ($height, $width) = (<$S>::LANES, <$S>::LANES);
            $body
        } else {
            let ($height, $width) = ($rows, <$S>::LANES.min($units));
            $body
        }
    };
}

/// A view of `rows` rows of `units` units.
#[derive(Clone, Copy)]
pub(crate) struct Panel<'a> {
    pub strips: &'a [Strip],
    pub units: usize,
    pub rows: usize,
}

impl<'a> Panel<'a> {
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn groups(self) -> usize {
        self.rows.div_ceil(STRIP)
    }

    /// The strips of one group of rows, the ones first.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn group(self, group: usize) -> &'a [Strip] {
        &self.strips[group * (self.units + 1)..][..self.units + 1]
    }

    /// The vectors that the rows of one group reach into.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn vectors<S: Isa>(self, group: usize) -> usize {
        (self.rows - group * STRIP).min(STRIP).div_ceil(S::LANES)
    }

    /// Copies one unit's values in the rows from `first` on to `to`.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn read_unit(self, unit: usize, first: usize, to: &mut [f32]) {
        let (head, rest) = to.split_at_mut(to.len().min(STRIP - first % STRIP));
        head.copy_from_slice(&self.group(first / STRIP)[1 + unit].0[first % STRIP..][..head.len()]);
        for (k, chunk) in rest.chunks_mut(STRIP).enumerate() {
            chunk.copy_from_slice(&self.group(first / STRIP + 1 + k)[1 + unit].0[..chunk.len()]);
        }
    }

    /// Copies some rows to the start of a row-major matrix, one value at a time.
    #[inline]
    fn read_rows(self, rows: Range<usize>, matrix: &mut [f32]) {
        for (row, to) in rows.zip(matrix.chunks_mut(self.units)) {
            for (value, strip) in to.iter_mut().zip(&self.group(row / STRIP)[1..]) {
                *value = strip.0[row % STRIP];
            }
        }
    }

    /// Copies the rows from `first` on to a row-major matrix. Only whole groups go by vectors.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn to_rows_from<S: Isa>(self, simd: S, first: usize, matrix: &mut [f32]) {
        let aligned = first.next_multiple_of(STRIP);
        if self.rows <= aligned + S::LANES / 4 {
            return self.read_rows(first..self.rows, matrix);
        }
        self.read_rows(first..aligned, matrix);
        let strips = &self.strips[strips_for(aligned, self.units)..];
        Panel { strips, rows: self.rows - aligned, ..self }
            .to_rows(simd, &mut matrix[(aligned - first) * self.units..]);
    }

    /// Copies the panel to a row-major matrix.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn to_rows<S: Isa>(self, simd: S, matrix: &mut [f32]) {
        for row in (0..self.rows).step_by(S::LANES) {
            let strips = &self.group(row / STRIP)[1..];
            for unit in (0..self.units).step_by(S::LANES) {
                let to = &mut matrix[row * self.units + unit..];
                for_square!(S, self.rows - row, self.units - unit, |height, width| {
                    let (strips, mut square) =
                        (&strips[unit..][..width], [simd.broadcast(0.0); MAX_LANES]);
                    for (k, vector) in square[..S::LANES].iter_mut().enumerate() {
                        if let Some(strip) = strips.get(k) {
                            *vector = simd.read(&strip.0[row % STRIP / S::LANES * S::LANES..]);
                        }
                    }
                    for (k, &vector) in transpose(simd, square)[..S::LANES].iter().enumerate() {
                        if k < height {
                            simd.write_some(vector, &mut to[k * self.units..][..width]);
                        }
                    }
                });
            }
        }
    }

    /// Fills `strips` from a row-major matrix. Negligible values and spare lanes become zero.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn from_rows<S: Isa>(
        simd: S,
        matrix: &[f32],
        units: usize,
        strips: &'a mut [Strip],
    ) -> Panel<'a> {
        let rows = matrix.len() / units;
        for row in (0..rows).step_by(S::LANES) {
            let group = &mut strips[row / STRIP * (units + 1)..][..units + 1];
            simd.splat(1.0).store(&mut group[0].0[row % STRIP..]);
            for unit in (0..units).step_by(S::LANES) {
                let from = &matrix[row * units + unit..];
                for_square!(S, rows - row, units - unit, |height, width| {
                    let (strips, mut square) =
                        (&mut group[1 + unit..][..width], [simd.broadcast(0.0); MAX_LANES]);
                    for (k, vector) in square[..S::LANES].iter_mut().enumerate() {
                        if k < height {
                            *vector = simd.read_some(&from[k * units..][..width]);
                        }
                    }
                    for (k, &vector) in transpose(simd, square)[..S::LANES].iter().enumerate() {
                        if let Some(strip) = strips.get_mut(k) {
                            Lanes::new(simd, vector)
                                .flush()
                                .store(&mut strip.0[row % STRIP / S::LANES * S::LANES..]);
                        }
                    }
                });
            }
        }
        Panel { strips, units, rows }
    }
}

/// Transposes the first `S::LANES` vectors by log₂ `S::LANES` perfect shuffles.
#[cfg_attr(not(unoptimised), inline(always))]
pub(crate) fn transpose<S: Isa>(simd: S, mut square: [S::Raw; MAX_LANES]) -> [S::Raw; MAX_LANES] {
    for _ in 0..S::LANES.ilog2() {
        let before = square;
        for k in 0..S::LANES / 2 {
            [square[2 * k], square[2 * k + 1]] = simd.zip(before[k], before[k + S::LANES / 2]);
        }
    }
    square
}
