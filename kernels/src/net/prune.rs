//! Dropping the units that cannot move a network's output.
//!
//! A forward pass over magnitudes bounds each unit's activation a, for every input in a box. A
//! backward one bounds the sensitivity s of the outputs to that unit. Silencing any set of units
//! then moves an output by at most the sum of their a × s.

use crate::backend::{Backend, dispatch};
use crate::error::{Error, check_length};
use crate::math::sweep;
use crate::shape::{Lookup, Network};
use crate::simd::Simd;

/// A network without its dormant units. Reusing one for networks of one shape allocates nothing.
///
/// A [`Lookup`](crate::Lookup) is kept whole, and so are the units that it feeds.
#[derive(Clone, Debug)]
pub struct Pruned {
    backend: Backend,
    full: Network,
    network: Network,
    weights: Vec<f32>,
    /// For each layer of units in turn, the indices of those that are kept.
    kept: Vec<u32>,
    activations: Vec<f32>,
    sensitivities: Vec<f32>,
}

impl Pruned {
    /// Prepares to prune networks of this shape. Until then, it holds the network of all zeros.
    pub fn new(backend: Backend, network: &Network) -> Pruned {
        let units = network.widths.iter().sum();
        Pruned {
            backend,
            full: network.clone(),
            network: network.clone(),
            weights: vec![0.0; network.weights],
            kept: network.widths.iter().flat_map(|&width| 0..width as u32).collect(),
            activations: vec![0.0; units],
            sensitivities: vec![0.0; units],
        }
    }

    /// The shape that is left. It has every input and output, and a unit in each hidden layer.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The weights that are left.
    pub fn weights(&self) -> &[f32] {
        &self.weights[..self.network.weights]
    }

    /// Drops hidden units, so that no output moves by more than `tolerance` while each input's
    /// magnitude is within its `reach`. At c times the reach, the bound is c times as large.
    ///
    /// # Errors
    /// If a slice has the wrong length.
    pub fn prune(&mut self, weights: &[f32], reach: &[f32], tolerance: f32) -> Result<(), Error> {
        check_length("weights", weights.len(), self.full.weights)?;
        check_length("reach", reach.len(), self.full.inputs())?;
        let (weights, lines) = weights.split_at(weights.len() - self.lookup_weights());
        self.activations[..reach.len()].copy_from_slice(reach);
        dispatch!(self.backend, |simd| {
            self.bound_activations(simd, weights, lines);
            self.bound_sensitivities(simd, weights);
        });
        self.choose(tolerance / self.activations.len() as f32);
        let mut kept = self.weights.iter_mut();
        for_each_line(&self.full, &self.network, &self.kept, |start, outputs| {
            let line = &weights[start..];
            outputs.iter().zip(&mut kept).for_each(|(&output, kept)| *kept = line[output as usize]);
        });
        kept.zip(lines).for_each(|(kept, &weight)| *kept = weight);
        Ok(())
    }

    /// Moves a gradient in the weights that are left into one in all the weights: it adds each
    /// value of `pruned` to its place in `full`, and zeroes it.
    ///
    /// # Errors
    /// If a slice has the wrong length.
    pub fn scatter(&self, pruned: &mut [f32], full: &mut [f32]) -> Result<(), Error> {
        check_length("the pruned gradient", pruned.len(), self.network.weights)?;
        check_length("the full gradient", full.len(), self.full.weights)?;
        let mut values = pruned.iter_mut();
        for_each_line(&self.full, &self.network, &self.kept, |start, outputs| {
            for (&output, value) in outputs.iter().zip(&mut values) {
                full[start + output as usize] += std::mem::take(value);
            }
        });
        let lines = &mut full[self.full.weights - self.lookup_weights()..];
        lines.iter_mut().zip(values).for_each(|(sum, value)| *sum += std::mem::take(value));
        Ok(())
    }

    fn lookup_weights(&self) -> usize {
        self.full.lookup().map_or(0, Lookup::weights)
    }

    /// No basis function passes 1, so each of the look-up's `lines` is that of an input with this reach.
    #[inline(always)]
    fn bound_activations<S: Simd>(&mut self, simd: S, mut weights: &[f32], lines: &[f32]) {
        let mut bounds = &mut self.activations[..];
        for (index, layer) in self.full.layers().enumerate() {
            let (below, rest) = bounds.split_at_mut(layer.inputs);
            let above = &mut rest[..layer.outputs];
            above.fill(0.0);
            if let Some(lookup) = self.full.lookup().filter(|_| index == 0) {
                for line in lines.chunks(lookup.outputs()) {
                    above.iter_mut().zip(line).for_each(|(sum, weight)| *sum += weight.abs());
                }
            }
            for (&bound, line) in [1.0].iter().chain(&*below).zip(weights.chunks(layer.outputs)) {
                if bound != 0.0 {
                    sweep(
                        simd,
                        [line],
                        [&mut *above],
                        #[inline(always)]
                        |_, [weight], [sum]| {
                            // Past the first layer, inputs are not negative, so only raise a unit
                            // through a positive weight.
                            let gain = if index == 0 { weight.abs() } else { weight };
                            *sum = gain.relu().mul_add(bound, *sum).relu();
                            []
                        },
                    );
                }
            }
            (bounds, weights) = (rest, &weights[layer.weights()..]);
        }
    }

    #[inline(always)]
    fn bound_sensitivities<S: Simd>(&mut self, simd: S, weights: &[f32]) {
        let (mut top, mut end) = (self.sensitivities.len() - self.full.outputs(), weights.len());
        self.sensitivities[top..].fill(1.0);
        for layer in self.full.layers().skip(1).rev() {
            let (rest, above) = self.sensitivities.split_at_mut(top);
            (top, end) = (top - layer.inputs, end - layer.weights());
            let lines = weights[end + layer.outputs..].chunks(layer.outputs);
            for ((bound, &activation), line) in
                rest[top..].iter_mut().zip(&self.activations[top..]).zip(lines)
            {
                *bound = 0.0;
                if activation != 0.0 {
                    let [sum] = sweep(
                        simd,
                        [line, above],
                        [],
                        #[inline(always)]
                        |_, [weight, above], []| [weight.abs().relu() * above.relu()],
                    );
                    *bound = sum as f32;
                }
            }
        }
    }

    /// Keeps each unit whose effect may exceed `allowance`, or is not a number.
    fn choose(&mut self, allowance: f32) {
        self.kept.clear();
        let (mut first, last) = (0, self.full.widths.len() - 1);
        for (index, &width) in self.full.widths.iter().enumerate() {
            let before = self.kept.len();
            let dormant = |unit| {
                self.activations[first + unit] * self.sensitivities[first + unit] <= allowance
            };
            let fed = self.full.lookup().filter(|_| index == 1).map_or(0, Lookup::outputs);
            let needed =
                |&unit: &usize| index == 0 || index == last || unit < fed || !dormant(unit);
            self.kept.extend((0..width).filter(needed).map(|unit| unit as u32));
            if self.kept.len() == before {
                self.kept.push(0);
            }
            self.network.widths[index] = self.kept.len() - before;
            first += width;
        }
        let dense: usize = self.network.layers().map(|layer| layer.weights()).sum();
        self.network.weights = dense + self.lookup_weights();
    }
}

/// Calls `visit` for each line of weights that is kept, with its start among all the weights, and
/// its kept outputs.
fn for_each_line(
    full: &Network,
    pruned: &Network,
    mut kept: &[u32],
    mut visit: impl FnMut(usize, &[u32]),
) {
    let mut start = 0;
    for (whole, layer) in full.layers().zip(pruned.layers()) {
        let (inputs, rest) = kept.split_at(layer.inputs);
        let outputs = &rest[..layer.outputs];
        visit(start, outputs);
        for &input in inputs {
            visit(start + (1 + input as usize) * whole.outputs, outputs);
        }
        (kept, start) = (rest, start + whole.weights());
    }
}
