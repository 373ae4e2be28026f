//! Whole networks on a table. Each block of rows goes forward, through the loss and back
//! while its activations are in cache.

use std::ops::Range;

use crate::backend::dispatch;
use crate::dots::add_weight_gradient;
use crate::error::{check_length, check_range};
use crate::likelihood::{Sums, Terms};
use crate::packed::{Line, Packed};
use crate::panel::{Panel, STRIP, Strip, grown, pieces, strips_for};
use crate::simd::Isa;
use crate::sweep::sweep;
use crate::{Backend, Error, Fit, Gradients, Likelihood, Loss, Network, Table, Workspace};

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

/// The log likelihood of one target for each row of a table.
struct LikelihoodLoss<'a> {
    backend: Backend,
    likelihood: Terms,
    targets: &'a [f32],
    sums: Sums,
}

impl Loss for LikelihoodLoss<'_> {
    fn differentiate(&mut self, rows: Range<usize>, outputs: &mut [f32]) -> Result<f64, Error> {
        let block = self.likelihood.differentiate(self.backend, outputs, &self.targets[rows]);
        self.sums.add(&block);
        Ok(self.likelihood.log_likelihood(&block))
    }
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
        check_length("targets", batch.targets.len(), batch.table.rows())?;
        let mut loss = LikelihoodLoss {
            backend: workspace.backend,
            likelihood: likelihood.terms()?,
            targets: batch.targets,
            sums: Sums::default(),
        };
        let gradients = Gradients { weights: Some(gradient), inputs: None };
        self.backpropagate(workspace, weights, batch.table, batch.rows, &mut loss, gradients)?;
        Ok(loss.likelihood.fit(&loss.sums))
    }

    /// Returns the total of `loss` over some rows of `table`, and takes its derivatives back to
    /// the weights, the inputs or both. A row that is in two ranges counts twice.
    ///
    /// ```
    /// use std::ops::Range;
    ///
    /// use heavytail_kernels::{Gradients, Network, Table, Workspace};
    ///
    /// let (network, weights) = (Network::new(&[2, 1])?, [0.5, 1.0, -1.0]); // f = 0.5 + x₀ − x₁
    /// let (table, y) = (Table::new(&[3.0, 1.0, 1.0, 3.0], 2)?, [1.5, 0.5]);
    /// // ½(f − y)², whose derivative is f − y.
    /// let mut loss = |rows: Range<usize>, outputs: &mut [f32]| {
    ///     outputs.iter_mut().zip(&y[rows]).for_each(|(f, y)| *f -= y);
    ///     outputs.iter().map(|&residual| f64::from(residual).powi(2) / 2.0).sum::<f64>()
    /// };
    ///
    /// let (mut workspace, mut dweights, mut dx) = (Workspace::default(), [0.0; 3], [0.0; 4]);
    /// let gradients = Gradients { weights: Some(&mut dweights), inputs: Some(&mut dx) };
    /// let total =
    ///     network.backpropagate(&mut workspace, &weights, &table, &[0..2], &mut loss, gradients)?;
    /// assert_eq!((total, dweights, dx), (2.5, [-1.0, 1.0, -5.0], [1.0, -1.0, -2.0, 2.0]));
    /// # Ok::<(), heavytail_kernels::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a slice has the wrong length, or a range of rows is not inside the table. Also if `loss`
    /// fails, and then `gradients` holds the blocks before that one.
    pub fn backpropagate(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        table: &Table,
        rows: &[Range<usize>],
        loss: &mut dyn Loss,
        gradients: Gradients,
    ) -> Result<f64, Error> {
        check_length("weights", weights.len(), self.weights)?;
        rows.iter().try_for_each(|rows| table.check(self, rows))?;
        if let Some(gradient) = &gradients.weights {
            check_length("gradient", gradient.len(), self.weights)?;
        }
        if let Some(gradient) = &gradients.inputs {
            let count = rows.iter().map(Range::len).fold(0, usize::saturating_add);
            let expected = count.saturating_mul(self.inputs());
            check_length("the input gradient", gradient.len(), expected)?;
        }
        match rows {
            [rows] if self.are_few(rows.len()) => {
                self.backpropagate_few(workspace, weights, (table, rows.clone()), loss, gradients)
            }
            _ => self.backpropagate_panels(workspace, weights, (table, rows), loss, gradients),
        }
    }

    fn backpropagate_panels(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        (table, ranges): (&Table, &[Range<usize>]),
        loss: &mut dyn Loss,
        Gradients { weights: mut dweights, inputs: mut dx }: Gradients,
    ) -> Result<f64, Error> {
        let Workspace { backend, lines, strips, values, .. } = workspace;
        let (outputs, most_rows) = (self.outputs(), MAX_BLOCK_ROWS.min(table.rows()));
        let lines = grown(lines, self.lines(), Line::ZEROS);
        let values = grown(values, outputs * most_rows, 0.0);
        let kept: usize = self.widths[1..].iter().map(|&units| strips_for(most_rows, units)).sum();
        let with_deltas = if dx.is_some() { &self.widths[..] } else { &self.widths[1..] };
        let widest = with_deltas.iter().copied().fold(0, usize::max);
        let strips = grown(strips, kept + 2 * strips_for(most_rows, widest), Strip::ZEROS);
        let (activations, deltas) = strips.split_at_mut(kept);

        dispatch!(backend, |simd| {
            self.pack(simd, weights, lines);
            let (mut total, mut rows_done) = (0.0, 0);
            for rows in ranges {
                for (input, block) in blocks(table, rows, GRADIENT_GROUPS) {
                    let (first, count) = (block.start % STRIP, block.len());
                    let (hidden, top) = self.forward_keeping(simd, lines, input, activations);
                    let values = &mut values[..outputs * count];
                    for (unit, values) in values.chunks_exact_mut(count).enumerate() {
                        top.read_unit(unit, first, values);
                    }
                    total += loss.differentiate(block, values)?;
                    if dweights.is_none() && dx.is_none() {
                        continue;
                    }
                    scatter(simd, values, outputs, first..input.rows, deltas);
                    let wanted = (dweights.as_deref_mut(), dx.is_some());
                    let bottom = self.backward(simd, lines, (input, hidden), deltas, wanted);
                    if let Some(dx) = &mut dx {
                        bottom.to_rows_from(simd, first, &mut dx[rows_done * input.units..]);
                    }
                    rows_done += count;
                }
            }
            Ok(total)
        })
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

    /// Takes the output layer's deltas, at the start of `deltas`, back through the layers. Returns
    /// the lowest deltas: those of the inputs if `to_inputs`, and otherwise of the first layer.
    #[inline(always)]
    fn backward<'a, S: Isa>(
        &self,
        simd: S,
        mut lines: &[Line],
        (input, mut hidden): (Panel, &[Strip]),
        deltas: &'a mut [Strip],
        (mut dweights, to_inputs): (Option<&mut [f32]>, bool),
    ) -> Panel<'a> {
        let (mut from, mut to) = deltas.split_at_mut(deltas.len() / 2);
        let (mut units, mut offset) = (self.outputs(), self.weights);
        for (index, layer) in self.layers().enumerate().rev() {
            let (own_lines, strips);
            (lines, own_lines) = lines.split_at(lines.len() - layer.lines());
            offset -= layer.weights();
            let delta = Panel { strips: from, units, ..input };
            let gates = if index == 0 {
                None
            } else {
                let start = hidden.len() - strips_for(input.rows, layer.inputs);
                (hidden, strips) = hidden.split_at(start);
                Some(Panel { strips, units: layer.inputs, ..input })
            };
            if let Some(dweights) = &mut dweights {
                add_weight_gradient(simd, gates.unwrap_or(input), delta, &mut dweights[offset..]);
            }
            if index > 0 || to_inputs {
                Packed { layer, lines: own_lines }.backward(simd, delta, gates, to);
                (from, to, units) = (to, from, layer.inputs);
            }
        }
        Panel { strips: from, units, rows: input.rows }
    }
}

/// Makes a panel of `units` units that holds `values` in `rows`. Negligible values and every other
/// lane become zero.
#[inline(always)]
fn scatter<S: Isa>(
    simd: S,
    values: &[f32],
    units: usize,
    rows: Range<usize>,
    strips: &mut [Strip],
) {
    for (unit, values) in values.chunks_exact(rows.len()).enumerate() {
        for group in 0..rows.end.div_ceil(STRIP) {
            let (start, end) = (rows.start.max(group * STRIP), rows.end.min((group + 1) * STRIP));
            let strip = &mut strips[group * (units + 1) + 1 + unit];
            *strip = Strip::ZEROS;
            sweep(
                simd,
                [&values[start - rows.start..end - rows.start]],
                [&mut strip.0[start % STRIP..]],
                #[inline(always)]
                |_, [value], [lane]| {
                    *lane = value.flush();
                    []
                },
            );
        }
    }
}
