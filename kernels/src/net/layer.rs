//! A single fully connected layer on row-major matrices.

use super::workspace::Workspace;
use crate::backend::dispatch;
use crate::error::{Error, check_length};
use crate::shape::{Activation, Layer};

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
        let Workspace { backend, row_major: scratch, .. } = workspace;
        dispatch!(backend, |simd| self.forward_rows(
            simd,
            scratch,
            weights,
            (x, rows),
            activation,
            y
        ));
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
        dx: Option<(&mut [f32], Activation)>,
    ) -> Result<(), Error> {
        let rows = self.rows(weights, x, dy)?;
        check_length("dweights", dweights.len(), weights.len())?;
        check_length("dx", dx.as_ref().map_or(x.len(), |(dx, _)| dx.len()), x.len())?;
        let Workspace { backend, row_major: scratch, .. } = workspace;
        dispatch!(backend, |simd| {
            self.add_gradient_of_rows(simd, scratch, (x, rows), dy, dweights);
            if let Some(dx) = dx {
                self.backward_rows(simd, scratch, weights, (x, rows), dy, dx);
            }
        });
        Ok(())
    }
}
