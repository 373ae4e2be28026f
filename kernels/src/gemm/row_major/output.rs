//! Where a tile's sums come from, and where they go.

use std::ops::Range;

use super::vectors::{flushed, load, store};
use crate::limits::NEGLIGIBLE;
use crate::shape::Activation;
use crate::simd::{Isa, Lanes};

/// What the sums begin from.
#[derive(Clone, Copy)]
pub(super) enum Prologue<'a> {
    Zero,
    Bias(&'a [f32]),
    /// The partial sums that an earlier block left in the output.
    Resume,
}

/// What happens to the sums on their way to memory.
#[derive(Clone, Copy)]
pub(super) enum Epilogue<'a> {
    Store(Activation),
    /// Keeps a sum only where this ReLU output, which has the product's shape, is not zero.
    Gate(&'a [f32]),
    /// Adds the sums to the output.
    Add,
}

/// A panel of an output that has `width` columns.
#[derive(Clone)]
pub(super) struct Output<'a> {
    pub columns: Range<usize>,
    pub width: usize,
    pub prologue: Prologue<'a>,
    pub epilogue: Epilogue<'a>,
}

impl Output<'_> {
    /// The first sums of the tile at `row`.
    #[inline(always)]
    pub fn start<S: Isa, const R: usize, const V: usize>(
        &self,
        simd: S,
        out: &[f32],
        row: usize,
    ) -> [[Lanes<S>; V]; R] {
        let mut sums = [[simd.splat(0.0); V]; R];
        match self.prologue {
            Prologue::Zero => {}
            Prologue::Bias(biases) => {
                sums = [flushed(load(simd, &biases[self.columns.start..])); R]
            }
            Prologue::Resume => {
                for (row, sums) in (row..).zip(&mut sums) {
                    *sums = load(simd, &out[row * self.width + self.columns.start..]);
                }
            }
        }
        sums
    }

    /// Writes the tile at `row`. Tiles must come in the order of their rows.
    #[inline(always)]
    pub fn finish<S: Isa, const R: usize, const V: usize>(
        &self,
        simd: S,
        mut sums: [[Lanes<S>; V]; R],
        out: &mut [f32],
        row: usize,
    ) {
        let (corner, len) = (row * self.width + self.columns.start, self.columns.len());
        macro_rules! update {
            (|$sum:ident, $other:ident in $matrix:ident| $value:expr) => {
                for (r, sums) in sums.iter_mut().enumerate() {
                    let others = load::<S, V>(simd, &$matrix[corner + r * self.width..]);
                    for ($sum, $other) in sums.iter_mut().zip(others) {
                        *$sum = $value;
                    }
                }
            };
        }
        // Spare lanes may land on the next row, if that is yet to be written and will not be read.
        let mut spills = len == self.width && !matches!(self.prologue, Prologue::Resume);
        match self.epilogue {
            Epilogue::Store(Activation::Identity) => {}
            Epilogue::Store(Activation::Relu) => {
                for sum in sums.as_flattened_mut() {
                    *sum = sum.relu();
                }
            }
            Epilogue::Gate(gates) => {
                update!(|sum, gate in gates| gate.lt(NEGLIGIBLE).clear(sum.flush()))
            }
            Epilogue::Add => {
                update!(|sum, before in out| *sum + before);
                spills = false;
            }
        }
        let lines = (0..R).map(|r| corner + r * self.width);
        if (spills || len == V * S::LANES)
            && corner + (R - 1) * self.width + V * S::LANES <= out.len()
        {
            for (at, sums) in lines.zip(sums) {
                store(sums, &mut out[at..at + V * S::LANES]);
            }
        } else {
            for (at, sums) in lines.zip(sums) {
                store(sums, &mut out[at..at + len]);
            }
        }
    }
}
