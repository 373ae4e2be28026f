//! Weighted sums of some lines of a row-major matrix, in register tiles.
//!
//! ```text
//! out[row][j] = start + Σₖ factors[k][row] × matrix[lines[k]][j]
//! ```
//!
//! A tile holds `R` rows by `V` vectors of columns. The matrix is read in place, and its negligible
//! values are dropped on the way. The factors must have none.

use std::ops::Range;

use crate::gemm::tiling::{pieces, with_constant};
use crate::shape::Activation;
use crate::simd::Isa;

/// Lines summed in one visit to the output. More rows make a visit dearer, and leave more time for
/// that many streams from memory.
const LINES_FOR_ONE_ROW: usize = 6;
const LINES: usize = 24;
/// How far ahead lines are prefetched, since the hardware cannot foresee which are skipped.
const AHEAD: usize = 16;

/// The most vectors that one row sums in a single pass over the matrix.
const ROW_VECTORS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Gemv<'a> {
    pub matrix: &'a [f32],
    pub width: usize,
    pub lines: &'a [u32],
    pub factors: &'a [f32],
    pub rows: usize,
}

/// One visit to the output.
struct Visit {
    terms: Range<usize>,
    resume: bool,
    relu: bool,
}

impl Gemv<'_> {
    /// Writes the activation of the sums to `out`.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn write<S: Isa>(&self, simd: S, activation: Activation, out: &mut [f32]) {
        let all = self.lines.len();
        // One tile across reads the matrix in order anyway.
        let most = if self.width <= self.tile_width::<S>(self.rows) {
            all
        } else if self.rows == 1 {
            LINES_FOR_ONE_ROW
        } else {
            LINES
        };
        for terms in pieces(0..all, most) {
            let relu = terms.end == all && activation == Activation::Relu;
            self.visit(simd, &Visit { resume: terms.start > 0, relu, terms }, S::TILE_UNITS, out);
        }
    }

    /// Adds the sums to `out`.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn add<S: Isa>(&self, simd: S, out: &mut [f32]) {
        let visit = Visit { terms: 0..self.lines.len(), resume: true, relu: false };
        // With one line, each row of the output whose factor is zero can be skipped.
        self.visit(simd, &visit, if self.lines.len() == 1 { 1 } else { S::TILE_UNITS }, out);
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn tile_width<S: Isa>(&self, rows: usize) -> usize {
        let one_pass = rows == 1 && self.width <= ROW_VECTORS * S::LANES;
        S::LANES * if one_pass { ROW_VECTORS } else { S::TILE_VECTORS }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn visit<S: Isa>(&self, simd: S, visit: &Visit, height: usize, out: &mut [f32]) {
        for rows in pieces(0..self.rows, height) {
            if visit.resume
                && !visit.relu
                && self.lines.len() == 1
                && self.factors[rows.start] == 0.0
            {
                continue;
            }
            let whole = self.tile_width::<S>(rows.len());
            let rest = self.width % whole;
            let runs = [(0..self.width - rest, whole), (self.width - rest..self.width, rest)];
            for (columns, size) in runs.into_iter().filter(|(columns, _)| !columns.is_empty()) {
                let vectors = size.div_ceil(S::LANES);
                if rows.len() == 1 {
                    // A call would cost a small layer as much as its arithmetic.
                    with_constant!(V = vectors, ROW_VECTORS, [1 2 3 4 5 6 7 8], {
                        self.across::<S, 1, V>(simd, visit, rows.start, columns, out)
                    });
                } else {
                    with_constant!(R = rows.len(), S::TILE_UNITS, [2 3 4 5 6], {
                        with_constant!(V = vectors, S::TILE_VECTORS, [1 2 3 4], {
                            self.tiles::<S, R, V>(simd, visit, rows.start, columns, out)
                        })
                    });
                }
            }
        }
    }

    /// A run of tiles of one shape. It is a function of its own, with every register to itself.
    #[inline(never)]
    fn tiles<S: Isa, const R: usize, const V: usize>(
        &self,
        simd: S,
        visit: &Visit,
        row: usize,
        columns: Range<usize>,
        out: &mut [f32],
    ) {
        simd.enable(
            #[inline(always)]
            move || self.across::<S, R, V>(simd, visit, row, columns, out),
        );
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn across<S: Isa, const R: usize, const V: usize>(
        &self,
        simd: S,
        visit: &Visit,
        row: usize,
        columns: Range<usize>,
        out: &mut [f32],
    ) {
        let mut column = columns.start;
        while column < columns.end {
            let len = (columns.end - column).min(V * S::LANES);
            self.tile::<S, R, V>(simd, visit, row, (column, len), out);
            column += len;
        }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn tile<S: Isa, const R: usize, const V: usize>(
        self,
        simd: S,
        visit: &Visit,
        row: usize,
        (column, len): (usize, usize),
        out: &mut [f32],
    ) {
        assert!(len > (V - 1) * S::LANES);
        let load = {
            #[inline(always)]
            |line: &[f32], v: usize| {
                let from = &line[v * S::LANES..];
                if v + 1 < V { simd.load(from) } else { simd.load_some(from) }
            }
        };
        let mut sums = [[simd.splat(0.0); V]; R];
        if visit.resume {
            for (r, sums) in sums.iter_mut().enumerate() {
                let line = &out[(row + r) * self.width + column..][..len];
                for (v, sum) in sums.iter_mut().enumerate() {
                    *sum = load(line, v);
                }
            }
        }
        let factors = self.factors[visit.terms.start * self.rows..].chunks_exact(self.rows);
        for ((term, &line), factors) in
            (visit.terms.start..).zip(&self.lines[visit.terms.clone()]).zip(factors)
        {
            let line = &self.matrix[line as usize * self.width + column..][..len];
            let factors = &factors[row..][..R];
            if let (0, true, Some(&ahead)) =
                (row, self.width > 64, self.lines.get(term + if R == 1 { AHEAD } else { LINES }))
            {
                let start = ahead as usize * self.width + column;
                for offset in (0..V * S::LANES).step_by(16) {
                    simd.prefetch(self.matrix, start + offset);
                }
            }
            for v in 0..V {
                let values = load(line, v).flush();
                for (sums, &factor) in sums.iter_mut().zip(factors) {
                    sums[v] = values.mul_add(factor, sums[v]);
                }
            }
        }
        for (r, sums) in sums.iter().enumerate() {
            let line = &mut out[(row + r) * self.width + column..][..len];
            for (v, &sum) in sums.iter().enumerate() {
                let (value, to) =
                    (if visit.relu { sum.relu() } else { sum }, &mut line[v * S::LANES..]);
                if v + 1 < V || to.len() >= S::LANES {
                    value.store(to)
                } else {
                    value.store_some(to)
                }
            }
        }
    }
}
