//! A layer's three products on row-major activations, with units in lanes and rows broadcast.
//!
//! ```text
//! y = bias + x × W        ∂W += [1 x]ᵀ × δ        ∂x = δ × Wᵀ
//! ```
//!
//! Each is a [`Product`], which runs [`dense`], [`sparse`] or [`tiny`] with the same bits, except that a skipped
//! zero cannot meet a NaN or an infinity. Only Wᵀ needs a transpose, and [`dots`] spares a few rows even that.

mod dense;
mod dots;
mod output;
mod product;
mod right;
mod sparse;
mod tiny;
mod vectors;

use self::output::{Epilogue, Prologue};
use self::product::Product;
pub(crate) use self::product::Scratch;
use self::right::Right;
pub(crate) use self::tiny::is_tiny;
use crate::shape::{Activation, Layer};
use crate::simd::Isa;

/// The first rows of a row-major matrix, and their number.
type Rows<'a> = (&'a [f32], usize);

impl Layer {
    /// `y = activation(bias + x × W)`. A single output is summed in lanes.
    #[inline(always)]
    pub(crate) fn forward_rows<S: Isa>(
        self,
        simd: S,
        scratch: &mut Scratch,
        weights: &[f32],
        (x, rows): Rows,
        activation: Activation,
        y: &mut [f32],
    ) {
        if self.outputs == 1 {
            self.forward_by_dots(simd, weights, x, activation, &mut y[..rows]);
        } else {
            self.forward_product(weights, (x, rows), activation).run(simd, scratch, y);
        }
    }

    /// The same, always with the bits that a panel gives. It expects the weights to come from main
    /// memory, as those of one draw among many do.
    #[inline(always)]
    pub(crate) fn predict_rows<S: Isa>(
        self,
        simd: S,
        scratch: &mut Scratch,
        weights: &[f32],
        x: Rows,
        activation: Activation,
        y: &mut [f32],
    ) {
        let mut product = self.forward_product(weights, x, activation);
        product.right.is_cold = true;
        product.run(simd, scratch, y);
    }

    #[inline(always)]
    fn forward_product<'a>(
        self,
        weights: &'a [f32],
        (x, rows): Rows<'a>,
        activation: Activation,
    ) -> Product<'a, false> {
        let (biases, matrix) = weights.split_at(self.outputs);
        Product {
            rows,
            terms: self.inputs,
            columns: self.outputs,
            left: x,
            right: Right::new(matrix, self.outputs),
            prologue: Prologue::Bias(biases),
            epilogue: Epilogue::Store(activation),
        }
    }

    /// Adds the gradient in the biases and weights to `dweights`.
    #[inline(always)]
    pub(crate) fn add_gradient_of_rows<S: Isa>(
        self,
        simd: S,
        scratch: &mut Scratch,
        (x, rows): Rows,
        dy: &[f32],
        dweights: &mut [f32],
    ) {
        let (terms, prologue, epilogue) = (rows, Prologue::Zero, Epilogue::Add);
        if self.outputs == 1 {
            // The same numbers lie in one row, dyᵀ × x, which fills the lanes.
            dweights[0] += dots::sum(simd, &dy[..rows]);
            let (columns, right) = (self.inputs, Right::new(x, self.inputs));
            Product::<false> { rows: 1, terms, columns, left: dy, right, prologue, epilogue }.run(
                simd,
                scratch,
                &mut dweights[1..],
            );
        } else {
            let (rows, columns, right) =
                (1 + self.inputs, self.outputs, Right::new(dy, self.outputs));
            Product::<true> { rows, terms, columns, left: x, right, prologue, epilogue }
                .run(simd, scratch, dweights);
        }
    }

    /// `dx = dy × Wᵀ`, and for ReLU zero wherever `x` is.
    #[inline(always)]
    pub(crate) fn backward_rows<S: Isa>(
        self,
        simd: S,
        scratch: &mut Scratch,
        weights: &[f32],
        (x, rows): Rows,
        dy: &[f32],
        (dx, activation): (&mut [f32], Activation),
    ) {
        let matrix = &weights[self.outputs..];
        // A dot product ends in a sum across the lanes. Long lines repay that, and a small matrix does
        // not repay a transpose.
        let most_rows = if matrix.len() <= 256 { 8 } else { (self.outputs / 16).clamp(4, 8) };
        if self.outputs > 1 && rows <= most_rows {
            return self.backward_by_dots(simd, matrix, (x, rows), dy, (dx, activation));
        }
        let product = Product::<false> {
            rows,
            terms: self.outputs,
            columns: self.inputs,
            left: dy,
            // A column is its own transpose.
            right: Right { is_transposed: self.outputs > 1, ..Right::new(matrix, self.outputs) },
            prologue: Prologue::Zero,
            epilogue: match activation {
                Activation::Relu => Epilogue::Gate(x),
                Activation::Identity => Epilogue::Store(activation),
            },
        };
        product.run(simd, scratch, dx);
    }
}
