//! A product of row-major matrices, and the choice of how to run it.

use std::ops::Range;

use super::output::{Epilogue, Output, Prologue};
use super::right::Right;
use super::{dense, sparse};
use crate::gemm::{Vectors, grown};
use crate::shape::Activation;
use crate::simd::Isa;

#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch {
    left: Vec<f32>,
    live: Vec<u64>,
    right: Vectors,
}

/// `out = epilogue(prologue + left × right)`, of `rows` by `columns`, summed over `terms` in order.
///
/// If `TRANSPOSED`, the left factor is a row of ones above the transpose of `left`.
pub(super) struct Product<'a, const TRANSPOSED: bool> {
    pub rows: usize,
    pub terms: usize,
    pub columns: usize,
    pub left: &'a [f32],
    pub right: Right<'a>,
    pub prologue: Prologue<'a>,
    pub epilogue: Epilogue<'a>,
}

impl<'a, const TRANSPOSED: bool> Product<'a, TRANSPOSED> {
    #[inline(always)]
    pub fn run<S: Isa>(&self, simd: S, scratch: &mut Scratch, out: &mut [f32]) {
        let out = &mut out[..self.rows * self.columns];
        if self.rows == 0 || self.terms == 0 {
            return;
        } else if self.is_tiny::<S>() {
            return self.run_tiny(simd, out);
        }
        simd.enable(
            #[inline(always)]
            move || {
                // The path depends on the data, and which memory a call takes must not.
                let vectors = self.columns.div_ceil(S::LANES).min(dense::BREADTH / S::LANES);
                let right = (self.terms.min(dense::DEPTH) * vectors).max(sparse::PANEL / S::LANES);
                let right = scratch.right.grown(right);
                let (left, live) = (
                    grown(&mut scratch.left, dense::LEFT, 0.0),
                    grown(&mut scratch.live, sparse::WORDS, 0),
                );
                if self.is_sparse(simd) {
                    self.run_sparse(simd, (live, right), out);
                } else {
                    self.run_dense(simd, (left, right), out);
                }
            },
        );
    }

    /// The panel of the output for one block of the terms.
    #[inline(always)]
    pub fn output(&self, terms: &Range<usize>, columns: Range<usize>) -> Output<'a> {
        let (mut prologue, mut epilogue) = (self.prologue, self.epilogue);
        if !matches!(epilogue, Epilogue::Add) {
            if terms.start > 0 {
                prologue = Prologue::Resume;
            }
            if terms.end < self.terms {
                epilogue = Epilogue::Store(Activation::Identity);
            }
        }
        Output { columns, width: self.columns, prologue, epilogue }
    }
}
