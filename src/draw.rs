//! One posterior draw as a function.

use std::mem::replace;

use heavytail_kernels::{Activation, Workspace};

use crate::Posterior;
use crate::data::{Matrix, Real};
use crate::error::{Error, Result, check_length};
use crate::posterior::Sample;
use crate::scaling::Scaling;

/// One function from the posterior, which owns all that it needs. Use it for Thompson sampling, or
/// to optimise over the inputs.
#[derive(Clone, Debug)]
pub struct Draw {
    sample: Sample,
    chain: usize,
    scaling: Scaling,
    clip: Option<(f32, f32)>,
    workspace: Workspace,
    features: Vec<f32>,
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
        let (chain, sample) = self.sample(index).ok_or(missing)?;
        Ok(Draw {
            sample: sample.clone(),
            chain: chain.number,
            scaling: self.record().origin.scaling.clone(),
            clip: self.clip(),
            workspace: Workspace::default(),
            features: Vec::new(),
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
        self.scaling.push_row(self.sample.network.inputs(), self.row(x)?, 0, &mut self.features)?;
        let (Sample { network, weights, .. }, mut outputs) = (&self.sample, [0.0; 2]);
        network.predict_row(
            &mut self.workspace,
            weights,
            &self.features,
            &mut outputs[..network.outputs()],
        )?;
        Ok(self.scaling.target.invert(clipped(outputs[0], self.clip)?.into()))
    }

    /// The function's derivative in each input at one row, in your own units. It is 0 where the
    /// function is clipped.
    ///
    /// # Errors
    /// As for [`value`](Draw::value).
    pub fn gradient(&mut self, x: &[impl Real]) -> Result<Vec<f64>> {
        let (row, by_feature) = (self.row(x)?, self.backpropagate(self.features(x)?)?);
        let mut slopes = vec![0.0; row.columns];
        for (feature, delta) in self.scaling.leading(by_feature.len()).zip(by_feature) {
            let slope = feature.slope(row.get(0, feature.column));
            slopes[feature.column] += f64::from(delta) * self.scaling.target.spread * slope;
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
        self.scaling.push_row(self.sample.network.inputs(), self.row(x)?, 0, &mut features)?;
        Ok(features)
    }

    /// The `(centre, spread)` such that the function is `centre + spread × first output`.
    pub fn target_scaling(&self) -> (f64, f64) {
        (self.scaling.target.centre, self.scaling.target.spread)
    }

    fn row<'x>(&self, x: &'x [impl Real]) -> Result<Matrix<'x>> {
        check_length("values in the row", x.len(), self.scaling.columns)?;
        Matrix::new(x, x.len())
    }

    /// The derivative of the clipped first output in each feature.
    fn backpropagate(&mut self, features: Vec<f32>) -> Result<Vec<f32>> {
        let (Sample { network, weights, .. }, workspace) = (&self.sample, &mut self.workspace);
        let (mut values, mut rest, mut visited) = (features, &weights[..], Vec::new());
        let relu_if = |hidden| if hidden { Activation::Relu } else { Activation::Identity };
        for (index, layer) in network.layers().enumerate() {
            let (weights, mut next);
            ((weights, rest), next) = (rest.split_at(layer.weights()), vec![0.0; layer.outputs()]);
            layer.forward(workspace, weights, &values, relu_if(!rest.is_empty()), &mut next)?;
            visited.push((layer, weights, replace(&mut values, next), relu_if(index > 0)));
        }
        let mut deltas = vec![0.0; values.len()];
        deltas[0] = f32::from(clipped(values[0], self.clip)? == values[0]);
        for (layer, weights, inputs, activation) in visited.into_iter().rev() {
            let (mut unused, mut below) = (vec![0.0; weights.len()], vec![0.0; inputs.len()]);
            let wanted = Some((&mut below[..], activation));
            layer.backward(workspace, weights, &inputs, &deltas, &mut unused, wanted)?;
            deltas = below;
        }
        Ok(deltas)
    }
}

/// A network's first output, within the model's bounds if it has any.
pub(crate) fn clipped(output: f32, clip: Option<(f32, f32)>) -> Result<f32> {
    // Bounds that are far from the targets may themselves be infinite in the network's units.
    let bounded = clip.map_or(output, |(low, high)| output.clamp(low, high));
    if !(output.is_finite() && bounded.is_finite()) {
        return Err(Error::Overflow("in a draw, at a row far outside the data"));
    }
    Ok(bounded)
}
