//! Whole networks on row-major activations, which suit wide layers and few rows.

use std::ops::Range;

use super::backward::Gradients;
use super::table::Table;
use super::workspace::Workspace;
use crate::backend::dispatch;
use crate::error::{Error, check_length};
use crate::gemm::{STRIP, grown};
use crate::likelihood::Loss;
use crate::shape::{Activation, Network};

/// Groups of 64 rows in a block. Each block packs the weights anew.
const GROUPS: usize = 4;

impl Network {
    /// Writes the outputs for one row of inputs. Wide layers skip the weights of units that are off.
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
        let Workspace { backend, values, row_major: scratch, .. } = workspace;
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
                if layer.outputs == 1 {
                    layer.forward_rows(simd, scratch, weights, (x, 1), fused, y);
                } else {
                    layer.predict_rows(simd, scratch, weights, (x, 1), fused, y);
                }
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

    pub(super) fn predict_rows(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        (table, rows): (&Table, Range<usize>),
        outputs: &mut [f32],
    ) {
        let Workspace { backend, values, row_major: scratch, .. } = workspace;
        let size = rows.len().min(GROUPS * STRIP) * self.widest();
        let (mut from, mut to) = grown(values, 2 * size, 0.0).split_at_mut(size);
        dispatch!(backend, |simd| {
            for (input, block) in table.blocks(&rows, GROUPS) {
                let (mut weights, count) = (weights, block.len());
                input.to_rows_from(simd, block.start % STRIP, from);
                for (index, layer) in self.layers().enumerate() {
                    let activation = self.activation(index);
                    layer.predict_rows(simd, scratch, weights, (from, count), activation, to);
                    weights = &weights[layer.weights()..];
                    std::mem::swap(&mut from, &mut to);
                }
                let to = &mut outputs[block.start - rows.start..];
                transpose(&from[..count * self.outputs()], self.outputs(), (to, rows.len()));
            }
        });
    }

    /// These kernels drop negligible deltas as they read them.
    pub(super) fn backpropagate_rows(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        (table, ranges): (&Table, &[Range<usize>]),
        loss: &mut dyn Loss,
        Gradients { weights: mut dweights, inputs: mut dx }: Gradients,
    ) -> Result<f64, Error> {
        let Workspace { backend, values, row_major: scratch, .. } = workspace;
        let most = ranges.iter().map(Range::len).fold(0, usize::max).min(GROUPS * STRIP);
        let (kept, size) = (most * self.widths.iter().sum::<usize>(), most * self.widest());
        let (activations, deltas) = grown(values, kept + 2 * size, 0.0).split_at_mut(kept);
        let (mut from, mut to) = deltas.split_at_mut(size);
        let (outputs, mut total, mut rows_done) = (self.outputs(), 0.0, 0);
        dispatch!(backend, |simd| {
            for (input, block) in ranges.iter().flat_map(|rows| table.blocks(rows, GROUPS)) {
                input.to_rows_from(simd, block.start % STRIP, activations);
                // Where the current layer's weights and inputs start.
                let (mut own, mut below, count) = (0, 0, block.len());
                for (index, layer) in self.layers().enumerate() {
                    let (x, y) = activations[below..].split_at_mut(count * layer.inputs);
                    let activation = self.activation(index);
                    layer.forward_rows(simd, scratch, &weights[own..], (x, count), activation, y);
                    (own, below) = (own + layer.weights(), below + x.len());
                }
                let top = &mut to[..count * outputs];
                transpose(&activations[below..][..top.len()], outputs, (top, count));
                total += loss.differentiate(block, top)?;
                if dweights.is_none() && dx.is_none() {
                    continue;
                }
                transpose(top, count, (from, outputs));
                for (index, layer) in self.layers().enumerate().rev() {
                    (own, below) = (own - layer.weights(), below - count * layer.inputs);
                    let x = (&activations[below..], count);
                    if let Some(dweights) = &mut dweights {
                        layer.add_gradient_of_rows(simd, scratch, x, from, &mut dweights[own..]);
                    }
                    let passed_back = match &mut dx {
                        _ if index > 0 => (&mut *to, Activation::Relu),
                        Some(dx) => (&mut dx[rows_done * layer.inputs..], Activation::Identity),
                        None => break,
                    };
                    layer.backward_rows(simd, scratch, &weights[own..], x, from, passed_back);
                    std::mem::swap(&mut from, &mut to);
                }
                rows_done += count;
            }
            Ok(total)
        })
    }
}

/// Writes the columns of `matrix` `stride` apart.
fn transpose(matrix: &[f32], columns: usize, (to, stride): (&mut [f32], usize)) {
    for (row, values) in matrix.chunks_exact(columns).enumerate() {
        for (column, &value) in values.iter().enumerate() {
            to[column * stride + row] = value;
        }
    }
}
