//! One posterior draw as a function.

use heavytail_kernels::{Gradients, Network, Table, Workspace};

use super::{Posterior, Readout, Sample, dense};
use crate::base::{Error, Result};
use crate::data::Real;
use crate::encode::{Encoder, View};

/// One function from the posterior, which owns all that it needs. Use it for Thompson sampling, or
/// to optimise over the inputs.
#[derive(Clone, Debug)]
pub struct Draw {
    sample: Sample,
    /// The same network, with its look-up layer as dense inputs.
    network: Network,
    weights: Vec<f32>,
    view: View,
    chain: usize,
    encoder: Encoder,
    readout: Readout,
    workspace: Workspace,
    features: Vec<f32>,
    outputs: Vec<f32>,
}

impl Posterior {
    /// The draw with this index, below [`draws`](Posterior::draws). Draws come chain by chain, so
    /// pick the index at random to get a random draw.
    ///
    /// # Errors
    /// If there is no such draw.
    pub fn draw(&self, index: usize) -> Result<Draw> {
        let missing = Error::Range {
            name: "the index",
            value: index as f64,
            range: "below the number of draws",
        };
        let &(chain, draw) = self.pool.get(index).ok_or(missing)?;
        let (chain, sample) = (&self.chains[chain], &self.chains[chain].samples[draw]);
        Ok(Draw {
            sample: sample.clone(),
            network: Network::new(&dense::widths(&sample.network))?,
            weights: dense::layout(&sample.network, &sample.weights, 0.0),
            view: self.view(index),
            chain: chain.number,
            encoder: self.encoder.clone(),
            readout: self.readout(),
            workspace: Workspace::default(),
            features: Vec::new(),
            outputs: vec![0.0; sample.network.outputs()],
        })
    }
}

impl Draw {
    /// The target's mean at one row. After the first call, this allocates nothing.
    ///
    /// # Errors
    /// If `x` has the wrong length, or a value that is not finite or is too far out. After
    /// [`Data::table`](crate::Data::table), NaN is a blank.
    pub fn value(&mut self, x: &[impl Real]) -> Result<f64> {
        self.features.clear();
        self.encoder.push_row(self.encoder.row(x)?, 0, self.view, &mut self.features)?;
        let Sample { network, weights, law, .. } = &self.sample;
        network.predict_row(&mut self.workspace, weights, &self.features, &mut self.outputs)?;
        let mut mean = [0.0];
        self.readout.means(self.workspace.backend(), law, &mut self.outputs, &mut mean)?;
        Ok(self.encoder.target.decode_mean(mean[0].into()))
    }

    /// The function's derivative in each column at one row, in your own units. It is 0 for a
    /// category, at a blank, and where the function is clipped.
    ///
    /// # Errors
    /// As for [`value`](Draw::value).
    pub fn gradient(&mut self, x: &[impl Real]) -> Result<Vec<f64>> {
        let (row, mut encoded) = (self.encoder.row(x)?, Vec::new());
        self.encoder.push_row(row, 0, self.view, &mut encoded)?;
        let mut by_input = self.input_gradient(&self.expand(&encoded))?.into_iter();
        let (dense, positions) = encoded.split_at_mut(self.view.inputs);
        dense.iter_mut().zip(by_input.by_ref()).for_each(|(slot, slope)| *slot = slope);
        for ((_, basis), position) in self.encoder.bases().zip(positions) {
            let lines = (0..basis.lines()).map(|line| basis.at(line, *position).1);
            *position = lines.zip(by_input.by_ref()).map(|(slope, delta)| slope * delta).sum();
        }
        let mut gradient = vec![0.0; row.columns];
        self.encoder.add_gradient(row, self.view, &encoded, &mut gradient)?;
        Ok(gradient)
    }

    /// The number of the chain, or of the restart, that it came from.
    pub fn chain(&self) -> usize {
        self.chain
    }

    /// The widths of the network's inputs, hidden layers and outputs, without its dormant units.
    ///
    /// The inputs are the [`features`](Draw::features). The first output is the noise's location,
    /// which [`target_scaling`](Draw::target_scaling) takes to your units. Any others shape the noise.
    pub fn widths(&self) -> &[usize] {
        self.network.widths()
    }

    /// The weights, layer by layer. A layer is a row-major matrix with a column for each of its
    /// outputs: first a row of biases, then a row for each input.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// The network's inputs for one row: each column of numbers, scaled as the model says; then the ranks of
    /// skewed columns, and a mark for each that had blanks; then each column's hat functions or levels.
    ///
    /// # Errors
    /// As for [`value`](Draw::value).
    pub fn features(&self, x: &[impl Real]) -> Result<Vec<f32>> {
        let mut encoded = Vec::new();
        self.encoder.push_row(self.encoder.row(x)?, 0, self.view, &mut encoded)?;
        Ok(self.expand(&encoded))
    }

    /// The `(centre, spread)` such that the noise's location is `centre + spread × first output`.
    /// Under Gaussian or Student-t noise that is the function. Under the default mixture, the bounds,
    /// the grid and a long tail all move the mean from it: use [`value`](Draw::value).
    pub fn target_scaling(&self) -> (f64, f64) {
        (self.encoder.target.map.centre, self.encoder.target.map.scale)
    }

    /// An encoded row, with the values of each basis in place of its position.
    fn expand(&self, encoded: &[f32]) -> Vec<f32> {
        let (dense, positions) = encoded.split_at(self.view.inputs);
        let mut features = dense.to_vec();
        for ((_, basis), &position) in self.encoder.bases().zip(positions) {
            features.extend((0..basis.lines()).map(|line| basis.at(line, position).0));
        }
        features
    }

    /// The derivative of the clipped mean in each feature.
    fn input_gradient(&mut self, features: &[f32]) -> Result<Vec<f32>> {
        let (network, weights, law) = (&self.network, &self.weights, &self.sample.law);
        let (table, mut slopes) =
            (Table::new(features, features.len())?, vec![0.0; features.len()]);
        let (backend, mut outcome) = (self.workspace.backend(), Ok(()));
        let mut mean = |_, outputs: &mut [f32]| {
            outcome = self.readout.differentiate(backend, law, outputs);
            0.0
        };
        let (row, gradients) = (0..1, Gradients { weights: None, inputs: Some(&mut slopes) });
        network.backpropagate(
            &mut self.workspace,
            weights,
            &table,
            &[row],
            &mut mean,
            gradients,
        )?;
        outcome.map(|()| slopes)
    }
}
