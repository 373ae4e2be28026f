//! A single fully connected layer on row-major matrices.

use super::workspace::Workspace;
use crate::backend::dispatch;
use crate::error::{Error, check_length};
use crate::gemm::{
    Line, Packed, Panel, STRIP, Strip, add_weight_gradient, few_rows, grown, strips_for,
};
use crate::shape::{Activation, Layer};

/// Rows transposed and multiplied at a time.
const BLOCK_ROWS: usize = 4 * STRIP;

impl Layer {
    /// Checks the lengths of a call's slices, and returns its number of rows.
    fn rows(self, weights: &[f32], x: &[f32], y: &[f32]) -> Result<usize, Error> {
        let rows = x.len() / self.inputs;
        check_length("weights", weights.len(), self.weights())?;
        check_length("the input matrix", x.len(), rows * self.inputs)?;
        check_length("the output matrix", y.len(), rows.saturating_mul(self.outputs))?;
        Ok(rows)
    }

    /// Writes `y = activation(bias + x × W)`. `x` and `y` are row-major, with any number of rows.
    ///
    /// # Errors
    /// If a slice has the wrong length.
    pub fn forward(
        self,
        workspace: &mut Workspace,
        weights: &[f32],
        x: &[f32],
        activation: Activation,
        y: &mut [f32],
    ) -> Result<(), Error> {
        let rows = self.rows(weights, x, y)?;
        let Workspace { backend, lines, strips, few, .. } = workspace;
        if few_rows::are_few(rows, self.outputs) {
            dispatch!(backend, |simd| self.forward_few(
                simd,
                few,
                weights,
                (x, rows),
                activation,
                y
            ));
            return Ok(());
        }
        let lines = grown(lines, self.lines(), Line::ZEROS);
        let [inputs, outputs] = self.panels(rows);
        let (inputs, outputs) = grown(strips, inputs + outputs, Strip::ZEROS).split_at_mut(inputs);
        let blocks =
            x.chunks(BLOCK_ROWS * self.inputs).zip(y.chunks_mut(BLOCK_ROWS * self.outputs));
        dispatch!(backend, |simd| {
            let packed = Packed::new(simd, self, weights, lines);
            for (x, y) in blocks {
                let input = Panel::from_rows(simd, x, self.inputs, inputs);
                packed.forward(simd, input, activation, outputs).to_rows(simd, y);
            }
        });
        Ok(())
    }

    /// Takes `dy`, the gradient of some scalar in `bias + x × W`, back through the layer.
    ///
    /// It adds the gradient in the biases and weights to `dweights`. Given `dx` and the activation
    /// that made `x`, it also writes the gradient in that activation's argument: `dy × Wᵀ`, and
    /// for ReLU zero wherever `x` is. That is the `dy` of the layer before.
    ///
    /// # Errors
    /// If a slice has the wrong length.
    pub fn backward(
        self,
        workspace: &mut Workspace,
        weights: &[f32],
        x: &[f32],
        dy: &[f32],
        dweights: &mut [f32],
        mut dx: Option<(&mut [f32], Activation)>,
    ) -> Result<(), Error> {
        let rows = self.rows(weights, x, dy)?;
        check_length("dweights", dweights.len(), weights.len())?;
        check_length("dx", dx.as_ref().map_or(x.len(), |(dx, _)| dx.len()), x.len())?;
        let Workspace { backend, lines, strips, few, .. } = workspace;
        if few_rows::are_few(rows, self.outputs) {
            dispatch!(backend, |simd| {
                self.add_gradient_of_few(simd, few, (x, rows), dy, dweights);
                if let Some(dx) = dx {
                    self.backward_few(simd, few, weights, (x, rows), dy, dx);
                }
            });
            return Ok(());
        }
        let lines = grown(lines, self.lines(), Line::ZEROS);
        let [inputs, outputs] = self.panels(rows);
        let (deltas, rest) =
            grown(strips, 2 * inputs + outputs, Strip::ZEROS).split_at_mut(outputs);
        let (inputs, passed_back) = rest.split_at_mut(inputs);
        let blocks = x.chunks(BLOCK_ROWS * self.inputs).zip(dy.chunks(BLOCK_ROWS * self.outputs));
        dispatch!(backend, |simd| {
            let packed =
                if dx.is_some() { Some(Packed::new(simd, self, weights, lines)) } else { None };
            for (block, (x, dy)) in blocks.enumerate() {
                let input = Panel::from_rows(simd, x, self.inputs, inputs);
                let delta = Panel::from_rows(simd, dy, self.outputs, deltas);
                add_weight_gradient(simd, input, delta, dweights);
                if let (Some(packed), Some((dx, activation))) = (packed, &mut dx) {
                    let gates = (*activation == Activation::Relu).then_some(input);
                    let dx = &mut dx[block * BLOCK_ROWS * self.inputs..];
                    packed.backward(simd, delta, gates, passed_back).to_rows(simd, dx);
                }
            }
        });
        Ok(())
    }

    /// The strips that a block of inputs and a block of outputs take.
    fn panels(self, rows: usize) -> [usize; 2] {
        [self.inputs, self.outputs].map(|units| strips_for(rows.min(BLOCK_ROWS), units))
    }
}
