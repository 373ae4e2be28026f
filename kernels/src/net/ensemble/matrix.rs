//! The same matrix of several networks, one in each lane.
//!
//! Columns come in pairs, and pairs in tiles. A tile holds its pairs of every line in turn:
//!
//! ```text
//! [tile 0: line 0, line 1, …][tile 1: line 0, line 1, …] …
//! ```
//!
//! A pair is two vectors, or in bfloat16 one: its words have the first column in their lower halves.

use crate::gemm::{Vectors, balanced, with_constant};
use crate::limits::flush;
use crate::simd::{Isa, Lanes};

/// The most pairs in a tile. Their 10 sums keep the FMA pipes busy, and leave registers to unpack in.
const PAIRS: usize = 5;
const UPPER: u32 = 0xFFFF_0000;

#[derive(Clone, Debug)]
pub(super) struct Matrix {
    pub lines: usize,
    pairs: usize,
    is_half: bool,
    values: Vectors,
}

/// Whether `weight` loses nothing in 16 bits.
pub(super) fn is_half(weight: f32) -> bool {
    flush(weight).to_bits() & !UPPER == 0
}

impl Matrix {
    /// Each of `parts` is a lane's row-major matrix, with its number of columns. Zeros pad the smaller.
    pub fn new(parts: &[(&[f32], usize)], lanes: usize, is_half: bool) -> Matrix {
        let lines = parts.iter().map(|(part, columns)| part.len() / columns).fold(0, usize::max);
        let pairs = parts.iter().map(|(_, columns)| columns.div_ceil(2)).fold(0, usize::max);
        let halves = if is_half { 2 } else { 1 };
        let mut values = Vectors::default();
        let words: &mut [u32] = values.grown(lines * pairs * 2 / halves * lanes);
        let mut first = 0;
        for size in
            balanced(pairs, PAIRS).into_iter().flat_map(|(size, count)| [size].repeat(count))
        {
            for (lane, &(part, columns)) in parts.iter().enumerate() {
                for (line, weights) in part.chunks_exact(columns).enumerate() {
                    let start = 2 * (first * lines + line * size);
                    for (at, weight) in (start..).zip(weights.iter().skip(2 * first).take(2 * size))
                    {
                        let bits = flush(*weight).to_bits();
                        let shift = if is_half && at % 2 == 0 { 16 } else { 0 };
                        words[(at >> (halves - 1)) * lanes + lane] |= bits >> shift;
                    }
                }
            }
            first += size;
        }
        Matrix { lines, pairs, is_half, values }
    }

    /// Rounded up to whole pairs.
    pub fn columns(&self) -> usize {
        2 * self.pairs
    }

    /// `sums[j] += factor × matrix[line][j]`, for each `(line, factor)` in turn. If `is_affine`, the
    /// sums start from line 0, the biases.
    #[inline(always)]
    pub fn add_product<S: Isa>(
        &self,
        simd: S,
        is_affine: bool,
        terms: impl Iterator<Item = (usize, S::Raw)> + Clone,
        sums: &mut [S::Raw],
    ) {
        for_each_tile!(simd, self, |tile, pairs: P| {
            let slots = &mut sums.as_chunks_mut::<2>().0[pairs][..P];
            let mut sums = [[simd.broadcast(0.0); 2]; P];
            for (pair, (sums, slot)) in sums.iter_mut().zip(&*slots).enumerate() {
                *sums = if is_affine { tile.line(simd, 0).pair(pair) } else { *slot };
            }
            for (line, factor) in terms.clone() {
                let line = tile.line(simd, line);
                for (pair, sums) in sums.iter_mut().enumerate() {
                    for (sum, weight) in sums.iter_mut().zip(line.pair(pair)) {
                        *sum = simd.mul_add(weight, factor, *sum);
                    }
                }
            }
            slots.copy_from_slice(&sums);
        });
    }

    /// `sums[k] += Σⱼ matrix[line][j] × deltas[j]`, for the kth of `lines`.
    #[inline(always)]
    pub fn add_transposed<S: Isa>(
        &self,
        simd: S,
        lines: impl Iterator<Item = usize> + Clone,
        deltas: &[S::Raw],
        sums: &mut [S::Raw],
    ) {
        for_each_tile!(simd, self, |tile, pairs: P| {
            let mut own = [[simd.broadcast(0.0); 2]; P];
            own.copy_from_slice(&deltas.as_chunks::<2>().0[pairs][..P]);
            for (line, sum) in lines.clone().zip(&mut *sums) {
                let (line, mut parts) = (tile.line(simd, line), [*sum, simd.broadcast(0.0)]);
                for (pair, deltas) in own.iter().enumerate() {
                    for ((part, weight), &delta) in
                        parts.iter_mut().zip(line.pair(pair)).zip(deltas)
                    {
                        *part = simd.mul_add(weight, delta, *part);
                    }
                }
                *sum = simd.add(parts[0], parts[1]);
            }
        });
    }
}

/// Runs `$body` with each [`Tile`] of a matrix, the range of its pairs, and their number as a constant.
macro_rules! for_each_tile {
    ($simd:ident, $matrix:ident, |$tile:ident, $pairs:ident: $count:ident| $body:expr) => {
        $simd.enable(
            #[inline(always)]
            move || {
                let (mut first, mut rest) = (0, $matrix.values.as_slice::<S::Raw>());
                for (size, count) in balanced($matrix.pairs, PAIRS) {
                    for _ in 0..count {
                        let $pairs = first..first + size;
                        with_constant!($count = size, PAIRS, [1 2 3 4 5], {
                            if $matrix.is_half {
                                let $tile = Tile::<S, $count>::take(&mut rest, $matrix.lines, true);
                                $body
                            } else {
                                let $tile = Tile::<S, { 2 * $count }>::take(&mut rest, $matrix.lines, false);
                                $body
                            }
                        });
                        first += size;
                    }
                }
            },
        )
    };
}
use for_each_tile;

/// Lines of `V` vectors each.
struct Tile<'a, S: Isa, const V: usize> {
    lines: &'a [[S::Raw; V]],
    is_half: bool,
}

struct Line<'a, S: Isa> {
    simd: S,
    vectors: &'a [S::Raw],
    is_half: bool,
}

impl<'a, S: Isa, const V: usize> Tile<'a, S, V> {
    #[inline(always)]
    fn take(vectors: &mut &'a [S::Raw], lines: usize, is_half: bool) -> Self {
        let own;
        (own, *vectors) = vectors.split_at(lines * V);
        Tile { lines: &own.as_chunks().0[..lines], is_half }
    }

    #[inline(always)]
    fn line(&self, simd: S, line: usize) -> Line<'a, S> {
        Line { simd, vectors: &self.lines[line], is_half: self.is_half }
    }
}

impl<S: Isa> Line<'_, S> {
    #[inline(always)]
    fn pair(&self, pair: usize) -> [S::Raw; 2] {
        if self.is_half {
            let words = Lanes::new(self.simd, self.vectors[pair]).bits();
            [(words << 16).floats().raw, (words & self.simd.word(UPPER)).floats().raw]
        } else {
            [self.vectors[2 * pair], self.vectors[2 * pair + 1]]
        }
    }
}
