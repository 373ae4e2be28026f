//! Whole networks on a table. Each block of rows goes forward, through the likelihood and back
//! while its activations are in cache.

use std::ops::Range;

use crate::backend::dispatch;
use crate::dots::add_weight_gradient;
use crate::error::{check_length, check_range};
use crate::likelihood::Sums;
use crate::packed::{Line, Packed};
use crate::panel::{Panel, STRIP, Strip, grown, pieces, strips_for};
use crate::simd::Isa;
use crate::{Error, Fit, Likelihood, Network, Table, Workspace};

/// Groups of 64 rows in a block of the gradient. More would push a typical network's activations
/// out of the L2 cache; fewer would spend too long reducing the weight gradient's tiles.
const GRADIENT_GROUPS: usize = 8;
const MAX_BLOCK_ROWS: usize = GRADIENT_GROUPS * STRIP;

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

/// Cuts `rows` into blocks of at most `groups` groups. A block's panel starts on a group, so it
/// may hold some rows before the wanted ones, which come with it.
#[inline(always)]
fn blocks<'a>(
    table: &'a Table,
    rows: &Range<usize>,
    groups: usize,
) -> impl Iterator<Item = (Panel<'a>, Range<usize>)> + use<'a> {
    let Range { start, end } = *rows;
    let all = if start < end { start / STRIP..end.div_ceil(STRIP) } else { 0..0 };
    pieces(all, groups).map(move |groups| {
        let rows = start.max(groups.start * STRIP)..end.min(groups.end * STRIP);
        (table.panel(groups.start, rows.end), rows)
    })
}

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
        if self.are_few(rows.len()) {
            self.predict_few(workspace, weights, (table, rows), outputs);
            return Ok(());
        }
        // While the weights fit in the L2 cache, one group at a time keeps activations in L1.
        let groups = if self.weights < 100_000 { 1 } else { 4 };
        let Workspace { backend, lines, strips, .. } = workspace;
        let lines = grown(lines, self.lines(), Line::ZEROS);
        let panel = strips_for(groups * STRIP, self.widest());
        let (mut from, mut to) = grown(strips, 2 * panel, Strip::ZEROS).split_at_mut(panel);
        dispatch!(backend, |simd| {
            self.pack(simd, weights, lines);
            for (input, block) in blocks(table, &rows, groups) {
                let mut lines = &*lines;
                for (index, layer) in self.layers().enumerate() {
                    let hidden = Panel { strips: from, units: layer.inputs, ..input };
                    let input = if index == 0 { input } else { hidden };
                    Packed { layer, lines }.forward(simd, input, self.activation(index), to);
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
        Ok(())
    }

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
        check_length("weights", weights.len(), self.weights)?;
        check_length("gradient", gradient.len(), self.weights)?;
        check_length("targets", batch.targets.len(), batch.table.rows())?;
        batch.rows.iter().try_for_each(|rows| batch.table.check(self, rows))?;
        let terms = likelihood.terms()?;
        if let [rows] = batch.rows
            && self.are_few(rows.len())
        {
            let few = (batch, rows.clone());
            return Ok(terms.fit(&self.gradient_of_few(workspace, weights, few, &terms, gradient)));
        }

        let Workspace { backend, lines, strips, values, .. } = workspace;
        let lines = grown(lines, self.lines(), Line::ZEROS);
        let values = grown(values, 2 * MAX_BLOCK_ROWS, 0.0);
        let most_rows = MAX_BLOCK_ROWS.min(batch.table.rows());
        let kept: usize = self.widths[1..].iter().map(|&units| strips_for(most_rows, units)).sum();
        let widest = self.widths[1..].iter().copied().fold(0, usize::max);
        let strips = grown(strips, kept + 2 * strips_for(most_rows, widest), Strip::ZEROS);
        let (activations, deltas) = strips.split_at_mut(kept);

        let mut sums = Sums::default();
        dispatch!(backend, |simd| {
            self.pack(simd, weights, lines);
            for rows in batch.rows {
                for (input, block) in blocks(batch.table, rows, GRADIENT_GROUPS) {
                    let (hidden, top) = self.forward_keeping(simd, lines, input, activations);
                    let values = &mut values[..outputs * block.len()];
                    for (unit, values) in values.chunks_exact_mut(block.len()).enumerate() {
                        top.read_unit(unit, block.start % STRIP, values);
                    }
                    terms.differentiate(simd, values, &batch.targets[block.clone()], &mut sums);
                    scatter(values, outputs, block.start % STRIP..input.rows, deltas);
                    self.backward(simd, lines, (input, hidden), deltas, gradient);
                }
            }
        });
        Ok(terms.fit(&sums))
    }

    fn lines(&self) -> usize {
        self.layers().map(|layer| layer.lines()).sum()
    }

    #[inline(always)]
    fn pack<S: Isa>(&self, simd: S, mut weights: &[f32], mut lines: &mut [Line]) {
        for layer in self.layers() {
            Packed::new(simd, layer, weights, lines);
            weights = &weights[layer.weights()..];
            lines = &mut lines[layer.lines()..];
        }
    }

    /// Returns the hidden layers' panels, one after another, and the output layer's.
    #[inline(always)]
    fn forward_keeping<'a, S: Isa>(
        &self,
        simd: S,
        mut lines: &[Line],
        input: Panel,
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
            Packed { layer, lines }.forward(simd, from, self.activation(index), out);
            lines = &lines[layer.lines()..];
            (start, end) = (end, end + strips_for(input.rows, layer.outputs));
        }
        let (hidden, top) = strips.split_at(start);
        (hidden, Panel { strips: top, units: self.outputs(), rows: input.rows })
    }

    /// Takes the output layer's deltas, at the start of `deltas`, back to the first layer.
    #[inline(always)]
    fn backward<S: Isa>(
        &self,
        simd: S,
        mut lines: &[Line],
        (input, mut hidden): (Panel, &[Strip]),
        deltas: &mut [Strip],
        mut gradient: &mut [f32],
    ) {
        let (mut from, mut to) = deltas.split_at_mut(deltas.len() / 2);
        for (index, layer) in self.layers().enumerate().rev() {
            let (own_lines, own_gradient, strips);
            (lines, own_lines) = lines.split_at(lines.len() - layer.lines());
            (gradient, own_gradient) = gradient.split_at_mut(gradient.len() - layer.weights());
            let delta = Panel { strips: from, units: layer.outputs, ..input };
            if index == 0 {
                return add_weight_gradient(simd, input, delta, own_gradient);
            }
            (hidden, strips) = hidden.split_at(hidden.len() - strips_for(input.rows, layer.inputs));
            let below = Panel { strips, units: layer.inputs, ..input };
            add_weight_gradient(simd, below, delta, own_gradient);
            Packed { layer, lines: own_lines }.backward(simd, delta, Some(below), to);
            std::mem::swap(&mut from, &mut to);
        }
    }
}

/// Makes a panel of `units` units that holds `values` in `rows`, and zeros in every other lane.
#[inline(always)]
fn scatter(values: &[f32], units: usize, rows: Range<usize>, strips: &mut [Strip]) {
    for (unit, values) in values.chunks_exact(rows.len()).enumerate() {
        for group in 0..rows.end.div_ceil(STRIP) {
            let (start, end) = (rows.start.max(group * STRIP), rows.end.min((group + 1) * STRIP));
            let strip = &mut strips[group * (units + 1) + 1 + unit];
            *strip = Strip::ZEROS;
            strip.0[start % STRIP..][..end - start]
                .copy_from_slice(&values[start - rows.start..end - rows.start]);
        }
    }
}
