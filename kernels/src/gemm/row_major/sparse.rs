//! The product without the terms whose left factor is zero. After a ReLU that is about half of them.
//!
//! Rows differ in their zeros, so a tile is one row by up to 13 vectors, and each multiply-add loads
//! its own vector. That keeps pace only from the L1 cache, so one panel of the right factor stays
//! there while the rows go by. The left factor is read in place, at the set bits of one word a row.

use std::ops::Range;

use super::output::Output;
use super::product::Product;
use super::right::Panel;
use super::vectors::{bits_unless, load};
use crate::gemm::tiling::{pieces, with_constant};
use crate::limits::NEGLIGIBLE;
use crate::simd::{Isa, MAX_LANES};

/// The most terms in a block: the bits of a word.
const DEPTH: usize = 64;
/// The values of a panel: 26 KiB.
pub(super) const PANEL: usize = 13 * 512;
/// The most rows in a block. They repay packing each panel, and their outputs stay near.
const HEIGHT: usize = 256;
/// Room for a word for each of those, and for a last vector's worth.
pub(super) const WORDS: usize = HEIGHT + MAX_LANES;
/// The narrowest tile. Panels of one width can cover any wider product.
const LEAST_VECTORS: usize = 4;
/// So few rows read the right factor in place, and leave a tile of several rows no advantage.
const FEW_ROWS: usize = 3;
/// Under so few terms the time goes to the output, which these tiles visit in order.
const FEW_TERMS: usize = 16;
/// The left factor of the row of ones.
const ONES: [f32; DEPTH] = [1.0; DEPTH];

/// 13 sums leave 3 of 16 registers for a term. Of 16 lanes, 8 vectors already fill a panel with 52 terms.
const fn most_vectors<S: Isa>() -> usize {
    if S::LANES < MAX_LANES { 13 } else { 8 }
}

/// A bit for each of the first `len` of `values`, from 1 to 64, that is not negligible.
#[inline(always)]
fn live<S: Isa>(simd: S, values: &[f32], len: usize) -> u64 {
    bits_unless(
        simd,
        values,
        len,
        #[inline(always)]
        |vector| vector.abs().lt(NEGLIGIBLE),
    )
}

impl<const TRANSPOSED: bool> Product<'_, TRANSPOSED> {
    /// Whether this module is the faster, going by a sample of the left factor.
    #[inline(always)]
    pub(super) fn is_sparse<S: Isa>(&self, simd: S) -> bool {
        let vectors = self.columns.div_ceil(S::LANES);
        if vectors < LEAST_VECTORS {
            return false;
        } else if self.rows <= FEW_ROWS || self.terms <= FEW_TERMS && vectors > LEAST_VECTORS {
            return true;
        }
        let left = &self.left[..(self.rows - usize::from(TRANSPOSED)) * self.terms];
        let (len, mut count) = (DEPTH.min(left.len()), 0);
        for quarter in 0..4 {
            count +=
                live(simd, &left[(left.len() - len) * quarter / 3..], len).count_ones() as usize;
        }
        // In multiply-adds, for one row of one block. A term also loads its factor, and takes no less
        // than the latency of 8 multiply-adds. The end of a tile is a branch that cannot be foreseen.
        let (v, terms) = (vectors.min(most_vectors::<S>()), self.terms.min(DEPTH));
        let (term, tile) = (S::LOAD_COST * (v + 1).max(8), 7 * v + 16);
        count * terms * term + 4 * len * tile < 4 * len * (terms * v * 11 / 10)
    }

    #[inline(always)]
    pub(super) fn run_sparse<S: Isa>(
        &self,
        simd: S,
        (live, packed): (&mut [u64], &mut [S::Raw]),
        out: &mut [f32],
    ) {
        let in_place = self.rows <= FEW_ROWS && !self.right.is_transposed;
        // Dropping negligible values takes registers too.
        let most = most_vectors::<S>().min(if in_place { 10 } else { usize::MAX });
        let vectors = self.columns.div_ceil(S::LANES);
        let prefetches = in_place && self.right.is_cold && vectors > 8;
        let depth = if prefetches { DEPTH / 2 } else { DEPTH.min(PANEL / (most * S::LANES)) };
        let count = vectors.div_ceil(most);
        for rows in pieces(0..self.rows, HEIGHT) {
            for terms in pieces(0..self.terms, depth) {
                self.find_live(simd, (&rows, &terms), live);
                let mut ahead = 0;
                if prefetches && terms.end < self.terms {
                    let len = terms.len().min(self.terms - terms.end);
                    for row in rows.clone() {
                        ahead |= self::live(simd, &self.left[row * self.terms + terms.end..], len);
                    }
                }
                let stride = if TRANSPOSED { self.rows - 1 } else { self.terms };
                let left = &self.left[terms.start * if TRANSPOSED { stride } else { 1 }..];
                let (live, mut start) = (&live[..rows.len()], 0);
                for remaining in (1..=count as u32).rev() {
                    let size = ((vectors - start) as u32).div_ceil(remaining) as usize;
                    let columns = start * S::LANES..self.columns.min((start + size) * S::LANES);
                    let output = self.output(&terms, columns.clone());
                    let block = Block::<TRANSPOSED> {
                        left,
                        stride,
                        first_row: rows.start,
                        live,
                        ahead,
                        output,
                    };
                    with_constant!(V = size, most_vectors::<S>(), [4 5 6 7 8 9 10 11 12 13], {
                        if in_place {
                            block.tiles::<S, V>(simd, self.right.in_place(&terms, columns.start), out);
                        } else {
                            let panel = &mut packed.as_chunks_mut::<V>().0[..terms.len()];
                            self.right.pack(simd, (terms.start, columns), panel);
                            block.tiles::<S, V>(simd, &*panel, out);
                        }
                    });
                    start += size;
                }
            }
        }
    }

    /// Writes a word for each row, and may write a vector's worth more.
    #[inline(always)]
    fn find_live<S: Isa>(
        &self,
        simd: S,
        (rows, terms): (&Range<usize>, &Range<usize>),
        mut words: &mut [u64],
    ) {
        if !TRANSPOSED {
            for (row, word) in rows.clone().zip(words) {
                *word = live(simd, &self.left[row * self.terms + terms.start..], terms.len());
            }
            return;
        }
        if rows.start == 0 {
            words[0] = u64::MAX >> (DEPTH - terms.len());
            words = &mut words[1..];
        }
        let columns = (rows.start.max(1) - 1..rows.end - 1).step_by(S::LANES);
        for (column, words) in columns.zip(words.chunks_exact_mut(S::LANES)) {
            let mut halves = [[0u32; MAX_LANES]; 2];
            for (first, half) in terms.clone().step_by(32).zip(&mut halves) {
                let mut bits = simd.word(0);
                for term in (first..terms.end.min(first + 32)).rev() {
                    let [vector] = load(simd, &self.left[term * (self.rows - 1) + column..]);
                    bits =
                        (bits + bits) | vector.abs().lt(NEGLIGIBLE).clear(f32::from_bits(1)).bits();
                }
                bits.floats().store(bytemuck::cast_slice_mut(half));
            }
            for (lane, word) in words.iter_mut().enumerate() {
                *word = u64::from(halves[0][lane]) | u64::from(halves[1][lane]) << 32;
            }
        }
    }
}

/// Some rows of the left factor from one term on, and the panel of the output that they go to.
struct Block<'a, const TRANSPOSED: bool> {
    left: &'a [f32],
    stride: usize,
    first_row: usize,
    live: &'a [u64],
    /// The terms of the next block to prefetch.
    ahead: u64,
    output: Output<'a>,
}

impl<const TRANSPOSED: bool> Block<'_, TRANSPOSED> {
    /// A tile for each row.
    #[inline(always)]
    fn tiles<S: Isa, const V: usize>(&self, simd: S, right: impl Panel<S, V>, out: &mut [f32]) {
        simd.enable(
            #[inline(always)]
            move || {
                let (output, mut ahead) = (self.output.clone(), self.ahead);
                for (row, mut live) in (self.first_row..).zip(self.live.iter().copied()) {
                    if TRANSPOSED && live == 0 {
                        continue;
                    }
                    let (factors, step) = match row {
                        _ if !TRANSPOSED => (&self.left[row * self.stride..], 1),
                        0 => (&ONES[..], 1),
                        _ => (&self.left[row - 1..], self.stride),
                    };
                    let [mut sums] = output.start::<S, 1, V>(simd, out, row);
                    while live != 0 {
                        let term = live.trailing_zeros() as usize;
                        right.prefetch(simd, &mut ahead);
                        let factor = simd.splat(factors[term * step]);
                        right.visit(
                            simd,
                            term,
                            #[inline(always)]
                            |v, vector| sums[v] = vector.mul_add(factor, sums[v]),
                        );
                        live &= live - 1;
                    }
                    output.finish(simd, [sums], out, row);
                }
            },
        );
    }
}
