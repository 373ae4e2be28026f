//! One posterior draw as a function.

use heavytail_kernels::{Gradients, Table, Workspace};

use super::{Posterior, Sample};
use crate::base::{Error, Result, check_length};
use crate::data::{Matrix, Real};
use crate::encode::Encoder;

/// One function from the posterior, which owns all that it needs. Use it for Thompson sampling, or
/// to optimise over the inputs.
#[derive(Clone, Debug)]
pub struct Draw {
    sample: Sample,
    chain: usize,
    encoder: Encoder,
    clip: Option<(f32, f32)>,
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
        let chain = &self.chains[chain];
        Ok(Draw {
            sample: chain.samples[draw].clone(),
            chain: chain.number,
            encoder: self.encoder.clone(),
            clip: self.clip(),
            workspace: Workspace::default(),
            features: Vec::new(),
            outputs: vec![0.0; chain.samples[draw].network.outputs()],
        })
    }
}

impl Draw {
    /// The function's value at one row. After the first call, this allocates nothing.
    ///
    /// # Errors
    /// If `x` has the wrong length, or a value that is not finite or is too far out.
    pub fn value(&mut self, x: &[impl Real]) -> Result<f64> {
        self.features.clear();
        self.encoder.push_row(self.sample.network.inputs(), self.row(x)?, 0, &mut self.features)?;
        let Sample { network, weights, law, .. } = &self.sample;
        network.predict_row(&mut self.workspace, weights, &self.features, &mut self.outputs)?;
        let mean = clipped(law.differentiate_mean(&mut self.outputs), self.clip)?;
        Ok(self.encoder.target.invert(mean.into()))
    }

    /// The function's derivative in each input at one row, in your own units. It is 0 where the
    /// function is clipped.
    ///
    /// # Errors
    /// As for [`value`](Draw::value).
    pub fn gradient(&mut self, x: &[impl Real]) -> Result<Vec<f64>> {
        let (row, by_feature) = (self.row(x)?, self.feature_gradient(&self.features(x)?)?);
        let mut slopes = vec![0.0; row.columns];
        for (feature, delta) in self.encoder.leading(by_feature.len()).zip(by_feature) {
            let slope = feature.slope(row.get(0, feature.column));
            slopes[feature.column] += f64::from(delta) * self.encoder.target.scale * slope;
        }
        if slopes.iter().all(|slope| slope.is_finite()) {
            Ok(slopes)
        } else {
            Err(Error::Overflow("in a draw's gradient"))
        }
    }

    /// The number of the chain, or of the restart, that it came from.
    pub fn chain(&self) -> usize {
        self.chain
    }

    /// The widths of the network's inputs, hidden layers and outputs, without its dormant units.
    ///
    /// The inputs are the [`features`](Draw::features). The first output is the function, which
    /// [`target_scaling`](Draw::target_scaling) takes to your units. A second one moves the log of
    /// the noise scale.
    pub fn widths(&self) -> &[usize] {
        self.sample.network.widths()
    }

    /// The weights, layer by layer. A layer is a row-major matrix with a column for each of its
    /// outputs: first a row of biases, then a row for each input.
    pub fn weights(&self) -> &[f32] {
        &self.sample.weights
    }

    /// The network's inputs for one row: each column standardised, then any warped copies, then any ramps.
    ///
    /// # Errors
    /// As for [`value`](Draw::value).
    pub fn features(&self, x: &[impl Real]) -> Result<Vec<f32>> {
        let mut features = Vec::new();
        self.encoder.push_row(self.sample.network.inputs(), self.row(x)?, 0, &mut features)?;
        Ok(features)
    }

    /// The `(centre, spread)` such that the function is `centre + spread × first output`.
    pub fn target_scaling(&self) -> (f64, f64) {
        (self.encoder.target.centre, self.encoder.target.scale)
    }

    fn row<'x>(&self, x: &'x [impl Real]) -> Result<Matrix<'x>> {
        check_length("values in the row", x.len(), self.encoder.columns)?;
        Matrix::new(x, x.len())
    }

    /// The derivative of the clipped mean in each feature.
    fn feature_gradient(&mut self, features: &[f32]) -> Result<Vec<f32>> {
        let Sample { network, weights, law, .. } = &self.sample;
        let (table, mut slopes) =
            (Table::new(features, features.len())?, vec![0.0; features.len()]);
        let mut mean = |_, outputs: &mut [f32]| f64::from(law.differentiate_mean(outputs));
        let (row, gradients) = (0..1, Gradients { weights: None, inputs: Some(&mut slopes) });
        let mean = network.backpropagate(
            &mut self.workspace,
            weights,
            &table,
            &[row],
            &mut mean,
            gradients,
        )?;
        if clipped(mean as f32, self.clip)? != mean as f32 {
            slopes.fill(0.0);
        }
        Ok(slopes)
    }
}

/// A drawn function's value, within the model's bounds if it has any.
pub(super) fn clipped(output: f32, clip: Option<(f32, f32)>) -> Result<f32> {
    // Bounds that are far from the targets may themselves be infinite in the network's units.
    let bounded = clip.map_or(output, |(low, high)| output.clamp(low, high));
    if !(output.is_finite() && bounded.is_finite()) {
        return Err(Error::Overflow("in a draw, at a row far outside the data"));
    }
    Ok(bounded)
}
