//! The backward pass under the built-in [`Likelihood`].

use std::ops::Range;

use super::backward::Gradients;
use super::table::Table;
use super::workspace::Workspace;
use crate::error::{Error, check_length, check_range};
use crate::likelihood::{Fit, Likelihood, StudentLoss};
use crate::shape::Network;

/// The rows that a gradient is taken over.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    /// The inputs.
    pub table: &'a Table,
    /// One target for each row of the table.
    pub targets: &'a [f32],
    /// The rows to use.
    pub rows: &'a [Range<usize>],
}

impl Network {
    /// Returns the log likelihood of a batch, and adds its gradient in the weights to `gradient`.
    ///
    /// # Errors
    /// If a slice has the wrong length, a range of rows is not inside the table, the network has
    /// more than two outputs, or a setting of `likelihood` is out of range.
    pub fn gradient(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        batch: Batch,
        likelihood: &Likelihood,
        gradient: &mut [f32],
    ) -> Result<Fit, Error> {
        let outputs = self.outputs();
        check_range("the number of outputs", outputs as f64, outputs <= 2, "1 or 2")?;
        check_length("targets", batch.targets.len(), batch.table.rows())?;
        let mut loss = StudentLoss::new(workspace.backend, likelihood, batch.targets)?;
        let gradients = Gradients { weights: Some(gradient), inputs: None };
        self.backpropagate(workspace, weights, batch.table, batch.rows, &mut loss, gradients)?;
        Ok(loss.fit())
    }
}
