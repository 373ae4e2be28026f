//! The forward pass of a whole network over panels: aₗ = ReLU(bₗ + aₗ₋₁ × Wₗ), with no ReLU on top.

use std::ops::Range;

use super::cost::Pass;
use super::lookup::Attached;
use super::table::Table;
use super::workspace::Workspace;
use crate::backend::dispatch;
use crate::error::{Error, check_length};
use crate::gemm::{Line, Packed, Panel, STRIP, Strip, grown, strips_for};
use crate::shape::{Activation, Network};
use crate::simd::Isa;

impl Network {
    /// Writes the outputs for some rows of `table`: the first output of every row, then the second
    /// of every row, and so on.
    ///
    /// # Errors
    /// If a slice has the wrong length, or `rows` is not inside the table.
    pub fn predict(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        table: &Table,
        rows: Range<usize>,
        outputs: &mut [f32],
    ) -> Result<(), Error> {
        table.check(self, &rows)?;
        check_length("weights", weights.len(), self.weights)?;
        check_length("outputs", outputs.len(), rows.len().saturating_mul(self.outputs()))?;
        if self.prefers_rows(workspace.backend, rows.len(), Pass::Forward) {
            self.predict_rows(workspace, weights, (table, rows), outputs);
        } else {
            self.predict_panels(workspace, weights, (table, rows), outputs);
        }
        Ok(())
    }

    pub(super) fn predict_panels(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        (table, rows): (&Table, Range<usize>),
        outputs: &mut [f32],
    ) {
        // While the weights fit in the L2 cache, one group at a time keeps activations in L1. A
        // look-up needs more rows than that to reuse the lines that it brings there.
        let groups = if self.weights < 100_000 && self.lookup.is_none() { 1 } else { 4 };
        let Workspace { backend, lines, strips, lookup, .. } = workspace;
        let mut lookup = Attached::new(self, *backend, lookup, weights, table);
        let lines = grown(lines, self.lines(), Line::ZEROS);
        let panel = strips_for(groups * STRIP, self.widest());
        let (mut from, mut to) = grown(strips, 2 * panel, Strip::ZEROS).split_at_mut(panel);
        dispatch!(backend, |simd| {
            self.pack(simd, weights, lines);
            for (input, block) in table.blocks(&rows, groups) {
                let mut lines = &*lines;
                for (index, layer) in self.layers().enumerate() {
                    let hidden = Panel { strips: from, units: layer.inputs, ..input };
                    let input = if index == 0 { input } else { hidden };
                    let lookup = lookup.as_mut().filter(|_| index == 0);
                    self.forward_layer(
                        simd,
                        (index, Packed { layer, lines }),
                        (input, &block),
                        lookup,
                        to,
                    );
                    lines = &lines[layer.lines()..];
                    std::mem::swap(&mut from, &mut to);
                }
                let top = Panel { strips: from, units: self.outputs(), ..input };
                for unit in 0..top.units {
                    let to = &mut outputs[unit * rows.len() + block.start - rows.start..];
                    top.read_unit(unit, block.start % STRIP, &mut to[..block.len()]);
                }
            }
        });
    }

    pub(super) fn lines(&self) -> usize {
        self.layers().map(|layer| layer.lines()).sum()
    }

    #[inline(always)]
    pub(super) fn pack<S: Isa>(&self, simd: S, mut weights: &[f32], mut lines: &mut [Line]) {
        for layer in self.layers() {
            Packed::new(simd, layer, weights, lines);
            weights = &weights[layer.weights()..];
            lines = &mut lines[layer.lines()..];
        }
    }

    /// Writes the activations of one layer. A look-up comes between its sums and its ReLU.
    #[inline(always)]
    fn forward_layer<S: Isa>(
        &self,
        simd: S,
        (index, packed): (usize, Packed),
        (input, block): (Panel, &Range<usize>),
        lookup: Option<&mut Attached>,
        out: &mut [Strip],
    ) {
        let activation = self.activation(index);
        let fused = if lookup.is_some() { Activation::Identity } else { activation };
        packed.forward(simd, input, fused, out);
        if let Some(lookup) = lookup {
            lookup.forward(block, out, packed.layer.outputs, activation);
        }
    }

    /// Returns the hidden layers' panels, one after another, and the output layer's.
    #[inline(always)]
    pub(super) fn forward_keeping<'a, S: Isa>(
        &self,
        simd: S,
        mut lines: &[Line],
        (input, block): (Panel, &Range<usize>),
        mut lookup: Option<&mut Attached>,
        strips: &'a mut [Strip],
    ) -> (&'a [Strip], Panel<'a>) {
        let (mut start, mut end) = (0, 0);
        for (index, layer) in self.layers().enumerate() {
            let (done, out) = strips.split_at_mut(end);
            let hidden = Panel { strips: &done[start..], units: layer.inputs, ..input };
            for group in 0..input.groups() {
                out[group * (layer.outputs + 1)] = Strip::ONES;
            }
            let from = if index == 0 { input } else { hidden };
            self.forward_layer(
                simd,
                (index, Packed { layer, lines }),
                (from, block),
                lookup.take(),
                out,
            );
            lines = &lines[layer.lines()..];
            (start, end) = (end, end + strips_for(input.rows, layer.outputs));
        }
        let (hidden, top) = strips.split_at(start);
        (hidden, Panel { strips: top, units: self.outputs(), rows: input.rows })
    }
}
