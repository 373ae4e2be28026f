//! The product in tiles of `R` rows by `V` vectors. For each term a tile loads `V` vectors and
//! broadcasts `R` values, which feed `R × V` multiply-adds.
//!
//! A block of the right factor stays in the L2 cache, while blocks of the left take turns in L1. Those
//! are copied, which drops their negligible values and gives them a constant stride:
//!
//! ```text
//! plain:       6 lines       [row 0][row 6] …     [row 1][row 7] …     …
//! transposed:  a line a term [rows 0..12][spare]
//! ```

use std::ops::Range;

use super::output::Output;
use super::product::Product;
use super::right::{AHEAD, Panel};
use super::vectors::load;
use crate::gemm::tiling::{pieces, with_constant};
use crate::simd::{Isa, MAX_LANES};

/// The most rows in a tile.
const ROWS: usize = 6;
/// The most terms and columns in a block of the right factor: 256 KiB, half of a small L2 cache.
pub(super) const DEPTH: usize = 256;
pub(super) const BREADTH: usize = 256;
/// The length of a plain line. An odd number of cache lines spreads the six over the cache's sets.
const LINE: usize = 2 * DEPTH + MAX_LANES;
/// The values that a block of the left factor takes, in either form.
pub(super) const LEFT: usize = (DEPTH + 1) * MAX_LANES;

/// The rows of a tile that is `vectors` wide. They divide [`ROWS`].
const fn tile_rows<S: Isa>(vectors: usize) -> usize {
    // A tile that is wider than usual needs more registers for its terms.
    let sums = S::TILE_UNITS * S::TILE_VECTORS - if vectors > S::TILE_VECTORS { 1 } else { 0 };
    match sums / vectors {
        ..3 => 2,
        3..6 => 3,
        6.. => ROWS,
    }
}

/// Cuts `columns` into panels as wide as a tile. One spare vector joins the last, since on its own
/// it would leave the FMA pipes idle.
#[inline(always)]
fn panels<S: Isa>(mut columns: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let is_last = columns.len() <= (S::TILE_VECTORS + 1) * S::LANES;
        let end = if is_last { columns.end } else { columns.start + S::TILE_VECTORS * S::LANES };
        let panel = std::mem::replace(&mut columns.start, end)..end;
        (!panel.is_empty()).then_some(panel)
    })
}

impl<const TRANSPOSED: bool> Product<'_, TRANSPOSED> {
    /// The right factor is read in place if one tile uses it, or two that wait on their own sums anyway.
    #[inline(always)]
    pub(super) fn run_dense<S: Isa>(
        &self,
        simd: S,
        (left, packed): (&mut [f32], &mut [S::Raw]),
        out: &mut [f32],
    ) {
        let is_cheap = self.rows <= if self.columns <= S::LANES { 2 * ROWS } else { ROWS };
        let in_place = is_cheap && !self.right.is_transposed;
        for terms in pieces(0..self.terms, DEPTH) {
            for vectors in pieces(0..self.columns.div_ceil(S::LANES), BREADTH / S::LANES) {
                let columns = vectors.start * S::LANES..self.columns.min(vectors.end * S::LANES);
                self.run_block(simd, (left, packed), (terms.clone(), columns), in_place, out);
            }
        }
    }

    /// Takes one block of the right factor through all rows.
    #[inline(always)]
    fn run_block<S: Isa>(
        &self,
        simd: S,
        (left, packed): (&mut [f32], &mut [S::Raw]),
        (terms, columns): (Range<usize>, Range<usize>),
        in_place: bool,
        out: &mut [f32],
    ) {
        if !in_place {
            self.pack_right(simd, (&terms, &columns), packed);
        }
        // As many rows as the lines hold, unless their outputs would not stay in L1.
        let stride = terms.len().next_multiple_of(S::LANES);
        let height = if TRANSPOSED || self.rows <= 2 * ROWS {
            2 * ROWS
        } else {
            ROWS * (LINE as u32 / stride.max(columns.len()) as u32) as usize
        };
        let mut first = 0;
        while first < self.rows {
            let rows = first..self.rows.min(first + height);
            self.pack_left(simd, (rows.clone(), terms.clone()), stride, left);
            let mut packed = &*packed;
            for panel in panels::<S>(columns.clone()) {
                let output = self.output(&terms, panel.clone());
                let block = Block::<TRANSPOSED> { left, stride, rows: rows.clone(), output };
                with_constant!(V = panel.len().div_ceil(S::LANES), S::TILE_VECTORS + 1, [1 2 3 4 5], {
                    if in_place {
                        block.run::<S, V>(simd, self.right.in_place(&terms, panel.start), out);
                    } else {
                        let own;
                        (own, packed) = packed.split_at(terms.len() * V);
                        block.run::<S, V>(simd, own.as_chunks::<V>().0, out);
                    }
                });
            }
            first = rows.end;
        }
    }

    /// Copies each panel in turn. From main memory it takes a few terms at a time, which are streams.
    #[inline(always)]
    fn pack_right<S: Isa>(
        &self,
        simd: S,
        (terms, columns): (&Range<usize>, &Range<usize>),
        to: &mut [S::Raw],
    ) {
        for some in pieces(0..terms.len(), if self.right.is_cold { AHEAD } else { DEPTH }) {
            for panel in panels::<S>(columns.clone()) {
                let to = &mut to[(panel.start - columns.start) / S::LANES * terms.len()..];
                with_constant!(V = panel.len().div_ceil(S::LANES), S::TILE_VECTORS + 1, [1 2 3 4 5], {
                    let to = &mut to.as_chunks_mut::<V>().0[some.clone()];
                    self.right.pack(simd, (terms.start + some.start, panel), to);
                });
            }
        }
    }

    /// Copies whole vectors. What they bring from beyond the block is not used.
    #[inline(always)]
    fn pack_left<S: Isa>(
        &self,
        simd: S,
        (rows, terms): (Range<usize>, Range<usize>),
        stride: usize,
        to: &mut [f32],
    ) {
        macro_rules! copy {
            ($from:expr, $to:expr) => {{
                let (from, to): (&[f32], &mut [f32]) = ($from, $to);
                if let Some(from) = from.get(..to.len()) {
                    for (from, to) in from.chunks_exact(S::LANES).zip(to.chunks_exact_mut(S::LANES))
                    {
                        simd.load(from).flush().store(to);
                    }
                } else {
                    for (from, to) in from.chunks(S::LANES).zip(to.chunks_exact_mut(S::LANES)) {
                        load::<S, 1>(simd, from)[0].flush().store(to);
                    }
                }
            }};
        }
        if TRANSPOSED {
            let (ones, len) = (usize::from(rows.start == 0), (2 * ROWS).next_multiple_of(S::LANES));
            for (k, term) in terms.enumerate() {
                let from = &self.left[term * (self.rows - 1) + rows.start + ones - 1..];
                let line = &mut to[k * MAX_LANES..][..MAX_LANES + 1];
                line[0] = 1.0;
                copy!(from, &mut line[ones..][..len]);
            }
        } else {
            let lines = &mut to.as_chunks_mut::<LINE>().0[..ROWS];
            let (mut first, mut start) = (rows.start, 0);
            while first < rows.end {
                let left = &self.left[first * self.terms + terms.start..];
                if first + ROWS <= rows.end && (ROWS - 1) * self.terms + stride <= left.len() {
                    let mut from = [left; ROWS];
                    for (r, from) in from.iter_mut().enumerate() {
                        *from = &left[r * self.terms..][..stride];
                    }
                    assert!(stride <= LINE && start <= LINE - stride);
                    let mut at = 0;
                    while at + S::LANES <= stride {
                        for (line, from) in lines.iter_mut().zip(from) {
                            simd.load(&from[at..]).flush().store(&mut line[start + at..]);
                        }
                        at += S::LANES;
                    }
                } else {
                    for (r, line) in lines.iter_mut().take(rows.end - first).enumerate() {
                        copy!(&left[r * self.terms..], &mut line[start..][..stride]);
                    }
                }
                (first, start) = (first + ROWS, start + stride);
            }
        }
    }
}

/// A copied block of the left factor, and the panel of the output that it goes to.
#[derive(Clone)]
struct Block<'a, const TRANSPOSED: bool> {
    left: &'a [f32],
    /// The distance between the rows of a plain line.
    stride: usize,
    rows: Range<usize>,
    output: Output<'a>,
}

impl<const TRANSPOSED: bool> Block<'_, TRANSPOSED> {
    #[inline(always)]
    fn run<S: Isa, const V: usize>(&self, simd: S, right: impl Panel<S, V>, out: &mut [f32]) {
        let (rows, most) = (self.rows.len(), const { tile_rows::<S>(V) });
        let whole = rows / most * most;
        for (rows, size) in [(0..whole, most), (whole..rows, rows - whole)] {
            if !rows.is_empty() {
                with_constant!(R = size, tile_rows::<S>(V), [1 2 3 4 5 6], {
                    self.tiles::<S, R, V>(simd, right, rows, out)
                });
            }
        }
    }

    /// A run of tiles of one shape.
    #[inline(always)]
    fn tiles<S: Isa, const R: usize, const V: usize>(
        &self,
        simd: S,
        right: impl Panel<S, V>,
        rows: Range<usize>,
        out: &mut [f32],
    ) {
        simd.enable(
            #[inline(always)]
            move || {
                let (block, mut row) = (self.clone(), rows.start);
                while row < rows.end {
                    block.tile::<S, R, V>(simd, right, row, out);
                    row += R;
                }
            },
        );
    }

    #[inline(always)]
    fn tile<S: Isa, const R: usize, const V: usize>(
        &self,
        simd: S,
        right: impl Panel<S, V>,
        row: usize,
        out: &mut [f32],
    ) {
        let mut sums = self.output.start::<S, R, V>(simd, out, self.rows.start + row);
        let terms = right.terms();
        macro_rules! add {
            ($term:expr, |$r:ident| $factor:expr) => {
                let mut vectors = [simd.splat(0.0); V];
                right.visit(
                    simd,
                    $term,
                    #[inline(always)]
                    |v, vector| vectors[v] = vector,
                );
                for ($r, sums) in sums.iter_mut().enumerate() {
                    for (sum, vector) in sums.iter_mut().zip(vectors) {
                        *sum = vector.mul_add($factor, *sum);
                    }
                }
            };
        }
        if TRANSPOSED {
            let lines = &self.left.as_chunks::<MAX_LANES>().0[..terms];
            let row = row.min(MAX_LANES - R);
            for (term, line) in lines.iter().enumerate() {
                let factors = &line[row..row + R];
                add!(term, |r| factors[r]);
            }
        } else {
            let (all, mut lines) =
                (&self.left.as_chunks::<LINE>().0[row % ROWS..][..R], [self.left; R]);
            for (line, whole) in lines.iter_mut().zip(all) {
                *line = &whole[row / ROWS * self.stride..][..terms];
            }
            #[expect(clippy::needless_range_loop)]
            for term in 0..terms {
                add!(term, |r| lines[r][term]);
            }
        }
        self.output.finish(simd, sums, out, self.rows.start + row);
    }
}
