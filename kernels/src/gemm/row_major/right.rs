//! The right factor of a product, as tiles read it: a panel of a few vectors for each term.
//!
//! Negligible values become zero. Spare lanes hold other values of the matrix, and reach no result.

use std::ops::Range;

use super::vectors::{flushed, load};
use crate::gemm::transpose;
use crate::simd::{Isa, Lanes, MAX_LANES};

/// The values in a cache line.
const CACHE_LINE: usize = 16;
/// How many terms ahead a copy prefetches.
pub(super) const AHEAD: usize = 16;

/// A panel of `V` vectors.
pub(super) trait Panel<S: Isa, const V: usize>: Copy {
    fn terms(self) -> usize;
    /// Takes the lowest bit from a set of the next block's terms, and asks for that term's vectors.
    #[inline(always)]
    fn prefetch(self, _: S, _: &mut u64) {}
    /// Calls `visit` with each vector of a term, and its index.
    fn visit(self, simd: S, term: usize, visit: impl FnMut(usize, Lanes<S>));
}

impl<S: Isa, const V: usize> Panel<S, V> for &[[S::Raw; V]] {
    #[inline(always)]
    fn terms(self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn visit(self, simd: S, term: usize, mut visit: impl FnMut(usize, Lanes<S>)) {
        for (v, &vector) in self[term].iter().enumerate() {
            visit(v, Lanes::new(simd, vector));
        }
    }
}

/// A panel that is read where it lies, since too few tiles use it to repay a copy.
#[derive(Clone, Copy)]
pub(super) struct InPlace<'a> {
    values: &'a [f32],
    stride: usize,
    terms: usize,
}

impl<S: Isa, const V: usize> Panel<S, V> for InPlace<'_> {
    #[inline(always)]
    fn terms(self) -> usize {
        self.terms
    }

    #[inline(always)]
    fn prefetch(self, simd: S, terms: &mut u64) {
        if *terms != 0 {
            let start = (self.terms + terms.trailing_zeros() as usize) * self.stride;
            for at in (0..V * S::LANES).step_by(CACHE_LINE) {
                simd.prefetch(self.values, start + at);
            }
            *terms &= *terms - 1;
        }
    }

    #[inline(always)]
    fn visit(self, simd: S, term: usize, mut visit: impl FnMut(usize, Lanes<S>)) {
        let (whole, rest) = self.values[term * self.stride..].split_at((V - 1) * S::LANES);
        let [last] = load(simd, rest);
        visit(V - 1, last.flush());
        for (v, from) in whole.chunks_exact(S::LANES).enumerate() {
            visit(v, simd.load(from).flush());
        }
    }
}

/// A row-major matrix that holds the factor, or its transpose.
#[derive(Clone, Copy)]
pub(super) struct Right<'a> {
    pub values: &'a [f32],
    pub stride: usize,
    pub is_transposed: bool,
    /// Whether it is likely to be out of the cache.
    pub is_cold: bool,
}

impl<'a> Right<'a> {
    #[inline(always)]
    pub fn new(values: &'a [f32], stride: usize) -> Self {
        Right { values, stride, is_transposed: false, is_cold: false }
    }

    /// Only if it is not transposed.
    #[inline(always)]
    pub fn in_place(self, terms: &Range<usize>, column: usize) -> InPlace<'a> {
        let values = &self.values[terms.start * self.stride + column..];
        InPlace { values, stride: self.stride, terms: terms.len() }
    }

    /// Copies a panel.
    #[inline(always)]
    pub fn pack<S: Isa, const V: usize>(
        self,
        simd: S,
        (first_term, columns): (usize, Range<usize>),
        panel: &mut [[S::Raw; V]],
    ) {
        simd.enable(
            #[inline(always)]
            move || {
                if self.is_transposed {
                    for (v, first) in columns.clone().step_by(S::LANES).enumerate() {
                        self.pack_rows(simd, (first_term, first..columns.end), panel, v);
                    }
                    return;
                }
                for (term, line) in (first_term..).zip(panel) {
                    let from = &self.values[term * self.stride + columns.start..];
                    for at in (0..V * S::LANES).step_by(CACHE_LINE) {
                        simd.prefetch(from, AHEAD * self.stride + at);
                    }
                    for (to, vector) in line.iter_mut().zip(flushed::<S, V>(load(simd, from))) {
                        *to = vector.raw;
                    }
                }
            },
        );
    }

    /// Transposes the first of `rows` into vector `v` of each term.
    #[inline(always)]
    fn pack_rows<S: Isa, const V: usize>(
        self,
        simd: S,
        (first_term, rows): (usize, Range<usize>),
        panel: &mut [[S::Raw; V]],
        v: usize,
    ) {
        let (mut lines, terms) = ([self.values; MAX_LANES], panel.len());
        for (row, line) in (rows.start..).zip(&mut lines[..S::LANES]) {
            *line = &self.values[row.min(rows.end - 1) * self.stride + first_term..][..terms];
        }
        macro_rules! square {
            ($load:ident, $terms:expr) => {{
                let mut square = [simd.broadcast(0.0); MAX_LANES];
                for (vector, line) in square[..S::LANES].iter_mut().zip(lines) {
                    *vector = simd.$load(&line[$terms]).flush().raw;
                }
                for (k, &vector) in transpose(simd, square)[..S::LANES].iter().enumerate() {
                    if let Some(line) = panel[$terms].get_mut(k) {
                        line[v] = vector;
                    }
                }
            }};
        }
        let mut term = 0;
        while term + S::LANES <= terms {
            square!(load, term..term + S::LANES);
            term += S::LANES;
        }
        // The last square overlaps the one before, if there is one.
        if term == 0 {
            square!(load_some, 0..terms);
        } else if term < terms {
            square!(load, terms - S::LANES..terms);
        }
    }
}
