//! Whole networks on one row at a time.

use std::ops::Range;

use crate::backend::dispatch;
use crate::error::check_length;
use crate::likelihood::{Sums, Terms};
use crate::panel::grown;
use crate::simd::Simd;
use crate::{Activation, Batch, Error, Network, Workspace, row};

impl Network {
    /// Writes the outputs for one row of inputs. It reads only the weights of units that are on.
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
        check_length("the row", x.len(), self.inputs())?;
        check_length("outputs", outputs.len(), self.outputs())?;
        let Workspace { backend, values, indices, .. } = workspace;
        let widest = self.widest();
        let (mut from, mut to) = grown(values, 2 * widest, 0.0).split_at_mut(widest);
        let live = grown(indices, widest, 0);
        dispatch!(backend, |simd| {
            let mut weights = weights;
            for (index, layer) in self.layers().enumerate() {
                let activation = self.activation(index);
                let x = if index == 0 { x } else { &from[..layer.inputs] };
                let last = activation == Activation::Identity;
                let y = if last { &mut *outputs } else { &mut to[..layer.outputs] };
                row::forward(simd, weights, x, activation, y, live);
                weights = &weights[layer.weights()..];
                std::mem::swap(&mut from, &mut to);
            }
        });
        Ok(())
    }

    /// [`Network::gradient`] on so few rows that packing the weights would cost more than it saves.
    pub(crate) fn gradient_of_few(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        (batch, rows): (Batch, Range<usize>),
        terms: &Terms,
        gradient: &mut [f32],
    ) -> Sums {
        let Workspace { backend, values, indices, .. } = workspace;
        let (count, widest) = (rows.len(), self.widest());
        let kept = count * self.widths.iter().sum::<usize>();
        let (activations, deltas) =
            grown(values, kept + 2 * count * widest, 0.0).split_at_mut(kept);
        let live = grown(indices, widest, 0);
        let mut sums = Sums::default();
        for (row, x) in rows.clone().zip(activations.chunks_mut(self.inputs())) {
            batch.table.read_row(row, x);
        }
        dispatch!(backend, |simd| {
            let (mut first_weight, mut first_value) = (0, 0);
            for (index, layer) in self.layers().enumerate() {
                let (x, y) = activations[first_value..].split_at_mut(count * layer.inputs);
                for (x, y) in x.chunks(layer.inputs).zip(y.chunks_mut(layer.outputs)) {
                    row::forward(
                        simd,
                        &weights[first_weight..],
                        x,
                        self.activation(index),
                        y,
                        live,
                    );
                }
                first_weight += layer.weights();
                first_value += x.len();
            }
            let (hidden, top) = activations.split_at_mut(first_value);
            for (outputs, target) in top.chunks_mut(self.outputs()).zip(&batch.targets[rows]) {
                terms.differentiate(simd, outputs, &[*target], &mut sums);
            }
            deltas[..top.len()].copy_from_slice(top);
            self.backward_few(simd, weights, (hidden, count), deltas, gradient);
        });
        sums
    }

    #[inline(always)]
    fn backward_few<S: Simd>(
        &self,
        simd: S,
        weights: &[f32],
        (mut hidden, rows): (&[f32], usize),
        deltas: &mut [f32],
        gradient: &mut [f32],
    ) {
        let (mut from, mut to) = deltas.split_at_mut(deltas.len() / 2);
        let mut end = self.weights;
        for (index, layer) in self.layers().enumerate().rev() {
            let (own, x) = (end - layer.weights()..end, hidden.len() - rows * layer.inputs);
            let (dy, dx) = (
                &from[..rows * layer.outputs],
                (index > 0).then_some((&mut *to, Activation::Relu)),
            );
            row::backward(
                simd,
                layer,
                &weights[own.clone()],
                &hidden[x..],
                dy,
                &mut gradient[own.clone()],
                dx,
            );
            (hidden, end) = (&hidden[..x], own.start);
            std::mem::swap(&mut from, &mut to);
        }
    }
}
