//! One posterior draw as a function, and what its gradients say about the inputs.

use heavytail_kernels::{Activation, Workspace};

use crate::Posterior;
use crate::column::Affine;
use crate::data::{Matrix, Real};
use crate::error::{Error, Result, check_length, check_range};
use crate::posterior::Sample;
use crate::scaling::Scaling;

/// The most rows and draws that relevance is averaged over.
const RELEVANCE_ROWS: usize = 1024;
const RELEVANCE_DRAWS: usize = 64;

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

    /// How much each input matters over the rows of `x`: the root mean square of the posterior mean's
    /// slope in that input, times the input's standard deviation in `x`. It is in the target's
    /// units, and for a linear function it is the usual standardised coefficient.
    ///
    /// # Errors
    /// As for [`predict`](Posterior::predict), or if `x` has fewer than two rows.
    pub fn relevance(&self, x: &[impl Real]) -> Result<Vec<f64>> {
        let x = Matrix::new(x, self.columns())?;
        check_range("the number of rows", x.rows as f64, x.rows > 1, "at least 2")?;
        if self.draws() == 0 {
            return Err(Error::NoDraws);
        }
        let rows: Vec<usize> = (0..x.rows).step_by(x.rows.div_ceil(RELEVANCE_ROWS)).collect();
        let draws = (0..self.draws()).step_by(self.draws().div_ceil(RELEVANCE_DRAWS));
        let (share, mut slopes) = (1.0 / draws.len() as f64, vec![0.0; rows.len() * x.columns]);
        for index in draws {
            let own = self.draw(index)?.slopes(x, &rows)?;
            slopes.iter_mut().zip(own).for_each(|(mean, slope)| *mean += share * slope);
        }
        let relevance = |column| {
            let spread = Affine::of((0..x.rows).map(|row| x.get(row, column))).spread;
            let effects = slopes[column..].iter().step_by(x.columns).map(|slope| slope * spread);
            effects.fold(0.0, f64::hypot) / (rows.len() as f64).sqrt()
        };
        Ok((0..x.columns).map(relevance).collect())
    }
}

impl Draw {
    /// The function's value at one row. After the first call, this allocates nothing.
    ///
    /// # Errors
    /// If `x` has the wrong length, or a value that is not finite or is too far out.
    pub fn value(&mut self, x: &[impl Real]) -> Result<f64> {
        self.features.clear();
        self.scaling.push_row(self.row(x)?, 0, &mut self.features)?;
        let (Sample { network, weights, .. }, mut outputs) = (&self.sample, [0.0; 2]);
        network.predict_row(
            &mut self.workspace,
            weights,
            &self.features,
            &mut outputs[..network.outputs()],
        )?;
        Ok(self.scaling.target.invert(self.clipped(outputs[0])?.into()))
    }

    /// The function's derivative in each input at one row, in your own units.
    ///
    /// # Errors
    /// As for [`value`](Draw::value).
    pub fn gradient(&mut self, x: &[impl Real]) -> Result<Vec<f64>> {
        self.slopes(self.row(x)?, &[0])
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

    /// The network's inputs for one row: each column standardised, and then any warped copies.
    ///
    /// # Errors
    /// As for [`value`](Draw::value).
    pub fn features(&self, x: &[impl Real]) -> Result<Vec<f32>> {
        let mut features = Vec::new();
        self.scaling.push_row(self.row(x)?, 0, &mut features)?;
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

    fn clipped(&self, output: f32) -> Result<f32> {
        if !output.is_finite() {
            return Err(Error::Overflow("in a draw, at a row far outside the data"));
        }
        Ok(self.clip.map_or(output, |(low, high)| output.clamp(low, high)))
    }

    /// The gradient at each of `rows`, as a row-major matrix.
    fn slopes(&mut self, x: Matrix, rows: &[usize]) -> Result<Vec<f64>> {
        let Sample { network, weights, .. } = &self.sample;
        let (mut values, mut weights, mut visited) = (Vec::new(), &weights[..], Vec::new());
        rows.iter().try_for_each(|&row| self.scaling.push_row(x, row, &mut values))?;
        let relu_if = |hidden| if hidden { Activation::Relu } else { Activation::Identity };
        for (index, layer) in network.layers().enumerate() {
            let (own, mut next);
            (own, weights) = weights.split_at(layer.weights());
            next = vec![0.0; rows.len() * layer.outputs()];
            layer.forward(
                &mut self.workspace,
                own,
                &values,
                relu_if(!weights.is_empty()),
                &mut next,
            )?;
            visited.push((layer, own, std::mem::replace(&mut values, next), relu_if(index > 0)));
        }
        let mut deltas = vec![0.0; values.len()];
        for (delta, &output) in deltas.iter_mut().zip(&values).step_by(network.outputs()) {
            *delta = f32::from(self.clipped(output)? == output);
        }
        for (layer, weights, inputs, activation) in visited.into_iter().rev() {
            let (mut unused, mut below) = (vec![0.0; weights.len()], vec![0.0; inputs.len()]);
            layer.backward(
                &mut self.workspace,
                weights,
                &inputs,
                &deltas,
                &mut unused,
                Some((&mut below, activation)),
            )?;
            deltas = below;
        }
        let mut slopes = vec![0.0; rows.len() * x.columns];
        let features = &self.scaling.features;
        for ((slopes, deltas), &row) in
            slopes.chunks_mut(x.columns).zip(deltas.chunks(features.len())).zip(rows)
        {
            for (feature, &delta) in features.iter().zip(deltas) {
                let slope = self.scaling.target.spread * feature.slope(x.get(row, feature.column));
                slopes[feature.column] += f64::from(delta) * slope;
            }
        }
        Ok(slopes)
    }
}
