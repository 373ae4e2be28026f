//! The backward pass of a whole network over panels, from the top deltas that a [`Loss`] gives.
//!
//! ```text
//! ∂Wₗ += aₗ₋₁ᵀ × δₗ      δₗ₋₁ = δₗ × Wₗᵀ where aₗ₋₁ > 0      ∂x = δ₁ × W₁ᵀ
//! ```
//!
//! Each block of rows goes forward, through the loss and back while its activations are in cache.

use std::ops::Range;

use super::cost::Pass;
use super::lookup::Attached;
use super::table::Table;
use super::workspace::Workspace;
use crate::backend::dispatch;
use crate::error::{Error, check_length};
use crate::gemm::{Line, Packed, Panel, STRIP, Strip, add_weight_gradient, grown, strips_for};
use crate::likelihood::Loss;
use crate::math::sweep;
use crate::shape::Network;
use crate::simd::Isa;

/// Groups of 64 rows in a block of the gradient. More would push a typical network's activations
/// out of the L2 cache; fewer would spend too long reducing the weight gradient's tiles.
const GRADIENT_GROUPS: usize = 8;
const MAX_BLOCK_ROWS: usize = GRADIENT_GROUPS * STRIP;

/// Where the gradients of a [`Loss`] go. One that is `None` is not computed.
#[derive(Debug, Default)]
pub struct Gradients<'a> {
    /// The gradient in the weights is added to this.
    pub weights: Option<&'a mut [f32]>,
    /// The gradient in the inputs is written here: row-major, with the rows in the order given.
    /// Positions have none.
    pub inputs: Option<&'a mut [f32]>,
}

impl Network {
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
        let count = rows.iter().map(Range::len).fold(0, usize::saturating_add);
        if let Some(gradient) = &gradients.inputs {
            let expected = count.saturating_mul(self.inputs());
            check_length("the input gradient", gradient.len(), expected)?;
        }
        if self.prefers_rows(workspace.backend, count, Pass::Backward) {
            self.backpropagate_rows(workspace, weights, (table, rows), loss, gradients)
        } else {
            self.backpropagate_panels(workspace, weights, (table, rows), loss, gradients)
        }
    }

    pub(super) fn backpropagate_panels(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        (table, ranges): (&Table, &[Range<usize>]),
        loss: &mut dyn Loss,
        Gradients { weights: mut dweights, inputs: mut dx }: Gradients,
    ) -> Result<f64, Error> {
        let Workspace { backend, lines, strips, values, lookup, .. } = workspace;
        let mut lookup = Attached::new(self, *backend, lookup, weights, table);
        let (outputs, most_rows) = (self.outputs(), MAX_BLOCK_ROWS.min(table.rows()));
        let lines = grown(lines, self.lines(), Line::ZEROS);
        let values = grown(values, outputs * most_rows, 0.0);
        let kept: usize = self.widths[1..].iter().map(|&units| strips_for(most_rows, units)).sum();
        let with_deltas = if dx.is_some() { &self.widths[..] } else { &self.widths[1..] };
        let widest = with_deltas.iter().copied().fold(0, usize::max);
        let strips = grown(strips, kept + 2 * strips_for(most_rows, widest), Strip::ZEROS);
        let (activations, deltas) = strips.split_at_mut(kept);

        if let (Some(lookup), Some(_)) = (&mut lookup, &dweights) {
            lookup.start_gradient();
        }
        let total = dispatch!(backend, |simd| {
            self.pack(simd, weights, lines);
            let (mut total, mut rows_done) = (0.0, 0);
            for rows in ranges {
                for (input, block) in table.blocks(rows, GRADIENT_GROUPS) {
                    let (first, count) = (block.start % STRIP, block.len());
                    let (hidden, top) = self.forward_keeping(
                        simd,
                        lines,
                        (input, &block),
                        lookup.as_mut(),
                        activations,
                    );
                    let values = &mut values[..outputs * count];
                    for (unit, values) in values.chunks_exact_mut(count).enumerate() {
                        top.read_unit(unit, first, values);
                    }
                    total += loss.differentiate(block.clone(), values)?;
                    if dweights.is_none() && dx.is_none() {
                        continue;
                    }
                    scatter(simd, values, outputs, first..input.rows, deltas);
                    let wanted = (dweights.as_deref_mut(), dx.is_some());
                    let lookup = lookup.as_mut().map(|lookup| (lookup, &block));
                    let bottom =
                        self.backward(simd, lines, (input, hidden), lookup, deltas, wanted);
                    if let Some(dx) = &mut dx {
                        bottom.to_rows_from(simd, first, &mut dx[rows_done * input.units..]);
                    }
                    rows_done += count;
                }
            }
            Ok(total)
        });
        if let (Some(lookup), Some(dweights)) = (&mut lookup, dweights) {
            lookup.finish_gradient(dweights);
        }
        total
    }

    /// Takes the output layer's deltas, at the start of `deltas`, back through the layers. Returns
    /// the lowest deltas: those of the inputs if `to_inputs`, and otherwise of the first layer.
    #[inline(always)]
    fn backward<'a, S: Isa>(
        &self,
        simd: S,
        mut lines: &[Line],
        (input, mut hidden): (Panel, &[Strip]),
        mut lookup: Option<(&mut Attached, &Range<usize>)>,
        deltas: &'a mut [Strip],
        (mut dweights, to_inputs): (Option<&mut [f32]>, bool),
    ) -> Panel<'a> {
        let (mut from, mut to) = deltas.split_at_mut(deltas.len() / 2);
        let (mut units, mut offset) = (self.outputs(), self.dense_weights());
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
                if let (0, Some((lookup, block))) = (index, &mut lookup) {
                    lookup.backward(block, delta, dweights);
                }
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
