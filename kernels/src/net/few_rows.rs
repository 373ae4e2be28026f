//! Whole networks on so few rows that packing the weights would cost more than it saves.

use std::ops::Range;

use super::backward::Gradients;
use super::table::Table;
use super::workspace::Workspace;
use crate::backend::dispatch;
use crate::error::{Error, check_length};
use crate::gemm::{few_rows, grown};
use crate::likelihood::Loss;
use crate::shape::{Activation, Network};

impl Network {
    /// Writes the outputs for one row of inputs. It reads only the weights of units that are on.
    ///
    /// With a look-up, `x` holds the dense values and then the positions.
    ///
    /// # Errors
    /// If a slice has the wrong length.
    pub fn predict_row(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        x: &[f32],
        outputs: &mut [f32],
    ) -> Result<(), Error> {
        check_length("weights", weights.len(), self.weights)?;
        check_length("the row", x.len(), self.inputs() + self.positions())?;
        check_length("outputs", outputs.len(), self.outputs())?;
        let Workspace { backend, values, few, .. } = workspace;
        let (x, positions) = x.split_at(self.inputs());
        let (widest, lookup_weights) = (self.widest(), &weights[self.dense_weights()..]);
        let (mut from, mut to) = grown(values, 2 * widest, 0.0).split_at_mut(widest);
        dispatch!(backend, |simd| {
            let mut weights = weights;
            for (index, layer) in self.layers().enumerate() {
                let activation = self.activation(index);
                let x = if index == 0 { x } else { &from[..layer.inputs] };
                let y = if activation == Activation::Identity { &mut *outputs } else { &mut *to };
                let lookup = self.lookup().filter(|_| index == 0);
                let fused = if lookup.is_some() { Activation::Identity } else { activation };
                layer.forward_few(simd, few, weights, (x, 1), fused, y);
                if let Some(lookup) = lookup {
                    let sums = &mut y[..layer.outputs];
                    lookup.add_to_row(*backend, lookup_weights, positions, sums, activation);
                }
                weights = &weights[layer.weights()..];
                std::mem::swap(&mut from, &mut to);
            }
        });
        Ok(())
    }

    /// A look-up runs only beside panels.
    pub(super) fn are_few(&self, rows: usize) -> bool {
        let lines = || self.layers().map(|layer| layer.inputs + 1).sum::<usize>();
        rows > 0
            && self.lookup.is_none()
            && few_rows::are_few(rows, usize::MAX)
            && few_rows::are_few(rows, self.weights / lines())
    }

    /// [`Network::predict`] for a few rows.
    pub(super) fn predict_few(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        (table, rows): (&Table, Range<usize>),
        outputs: &mut [f32],
    ) {
        let Workspace { backend, values, few, .. } = workspace;
        let (count, size) = (rows.len(), rows.len() * self.widest());
        let (mut from, mut to) = grown(values, 2 * size, 0.0).split_at_mut(size);
        table.read_rows(rows, from);
        dispatch!(backend, |simd| {
            let mut weights = weights;
            for (index, layer) in self.layers().enumerate() {
                let x = (&from[..count * layer.inputs], count);
                layer.forward_in_order(simd, few, weights, x, self.activation(index), to);
                weights = &weights[layer.weights()..];
                std::mem::swap(&mut from, &mut to);
            }
        });
        transpose(&from[..outputs.len()], self.outputs(), outputs);
    }

    /// [`Network::backpropagate`] for a few rows. These kernels flush the deltas as they read them.
    pub(super) fn backpropagate_few(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        (table, rows): (&Table, Range<usize>),
        loss: &mut dyn Loss,
        Gradients { weights: mut dweights, inputs: mut dx }: Gradients,
    ) -> Result<f64, Error> {
        let Workspace { backend, values, few, .. } = workspace;
        let (count, size) = (rows.len(), rows.len() * self.widest());
        let kept = count * self.widths.iter().sum::<usize>();
        let (activations, deltas) = grown(values, kept + 2 * size, 0.0).split_at_mut(kept);
        let (mut from, mut to) = deltas.split_at_mut(size);
        table.read_rows(rows.clone(), activations);
        dispatch!(backend, |simd| {
            // Where the current layer's weights and inputs start.
            let (mut own, mut below) = (0, 0);
            for (index, layer) in self.layers().enumerate() {
                let (x, y) = activations[below..].split_at_mut(count * layer.inputs);
                layer.forward_few(
                    simd,
                    few,
                    &weights[own..],
                    (x, count),
                    self.activation(index),
                    y,
                );
                (own, below) = (own + layer.weights(), below + x.len());
            }
            let outputs = &mut to[..count * self.outputs()];
            transpose(&activations[below..], self.outputs(), outputs);
            let total = loss.differentiate(rows, outputs)?;
            if dweights.is_none() && dx.is_none() {
                return Ok(total);
            }
            transpose(outputs, count, from);
            for (index, layer) in self.layers().enumerate().rev() {
                (own, below) = (own - layer.weights(), below - count * layer.inputs);
                let x = (&activations[below..][..count * layer.inputs], count);
                if let Some(dweights) = &mut dweights {
                    layer.add_gradient_of_few(simd, few, x, from, &mut dweights[own..]);
                }
                let passed_back = match &mut dx {
                    _ if index > 0 => (&mut *to, Activation::Relu),
                    Some(dx) => (&mut **dx, Activation::Identity),
                    None => break,
                };
                layer.backward_few(simd, few, &weights[own..], x, from, passed_back);
                std::mem::swap(&mut from, &mut to);
            }
            Ok(total)
        })
    }
}

fn transpose(matrix: &[f32], columns: usize, to: &mut [f32]) {
    let rows = matrix.len() / columns;
    for (row, values) in matrix.chunks_exact(columns).enumerate() {
        for (column, &value) in values.iter().enumerate() {
            to[column * rows + row] = value;
        }
    }
}
