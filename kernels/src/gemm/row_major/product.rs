//! A product of row-major matrices, and the choice of how to run it.

use std::ops::Range;

use super::output::{Epilogue, Output, Prologue};
use super::right::Right;
use crate::gemm::Vectors;
use crate::shape::Activation;
use crate::simd::Isa;

#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch {
    pub(super) left: Vec<f32>,
    pub(super) live: Vec<u64>,
    pub(super) right: Vectors,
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
        simd.enable(
            #[inline(always)]
            move || {
                let out = &mut out[..self.rows * self.columns];
                if self.rows == 0 || self.terms == 0 {
                    return;
                }
                if self.is_sparse(simd) {
                    self.run_sparse(simd, scratch, out);
                } else {
                    self.run_dense(simd, scratch, out);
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
