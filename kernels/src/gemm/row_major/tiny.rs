//! A product so small that copying or choosing would cost more than its arithmetic.
//!
//! It goes row by row, and reads both factors in place. The processor overlaps the rows' short sums.

use super::product::Product;
use super::right::Panel;
use crate::gemm::tiling::with_constant;
use crate::simd::Isa;

const MOST_VECTORS: usize = 3;
/// The most vector multiply-adds. Each takes about three cycles here, and tiles take 150 to set up.
const MOST_WORK: usize = 56;

/// Whether a product goes row by row, if a row of its result has so many `vectors`.
#[inline(always)]
pub(crate) fn is_tiny(rows: usize, terms: usize, vectors: usize) -> bool {
    vectors <= MOST_VECTORS && rows.saturating_mul(terms * vectors) <= MOST_WORK
}

impl<const TRANSPOSED: bool> Product<'_, TRANSPOSED> {
    #[inline(always)]
    pub(super) fn is_tiny<S: Isa>(&self) -> bool {
        is_tiny(self.rows, self.terms, self.columns.div_ceil(S::LANES)) && !self.right.is_transposed
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub(super) fn run_tiny<S: Isa>(&self, simd: S, out: &mut [f32]) {
        with_constant!(V = self.columns.div_ceil(S::LANES), MOST_VECTORS, [1 2 3], {
            self.rows::<S, V>(simd, out)
        });
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn rows<S: Isa, const V: usize>(&self, simd: S, out: &mut [f32]) {
        let terms = 0..self.terms;
        let (output, right) =
            (self.output(&terms, 0..self.columns), self.right.in_place(&terms, 0));
        for row in 0..self.rows {
            let [mut sums] = output.start::<S, 1, V>(simd, out, row);
            for term in terms.clone() {
                let factor = match row {
                    _ if !TRANSPOSED => self.left[row * self.terms + term],
                    0 => 1.0,
                    _ => self.left[term * (self.rows - 1) + row - 1],
                };
                let factor = simd.splat(factor).flush();
                Panel::<S, V>::visit(
                    right,
                    simd,
                    term,
                    #[inline(always)]
                    |v, vector| sums[v] = vector.mul_add(factor, sums[v]),
                );
            }
            output.finish(simd, [sums], out, row);
        }
    }
}
