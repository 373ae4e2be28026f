//! How much each input matters.

use heavytail_kernels::{Activation, Layer, Network, Table, Workspace};

use super::draw::clipped;
use super::{Posterior, Sample};
use crate::base::{Error, Random, Result, check_range};
use crate::data::{Matrix, Real};

/// The most pairs of rows, and the most draws, that relevance is averaged over.
const PAIRS: usize = 1024;
const DRAWS: usize = 64;

impl Posterior {
    /// How much each input matters over the rows of `x`: the standard deviation of the posterior
    /// mean as that input alone ranges over its values, which is the root of Sobol's total effect.
    ///
    /// It is in the target's units, and does not depend on how an input is expressed. For a linear
    /// function it is the size of the coefficient times the input's standard deviation. It comes
    /// from a fixed sample of rows and draws, so is good to several percent.
    ///
    /// # Errors
    /// As for [`predict`](Posterior::predict), or if `x` has fewer than two rows.
    pub fn relevance(&self, x: &[impl Real]) -> Result<Vec<f64>> {
        let x = Matrix::new(x, self.columns())?;
        check_range("the number of rows", x.rows as f64, x.rows > 1, "at least 2")?;
        if self.draws() == 0 {
            return Err(Error::NoDraws);
        }
        let (encoder, pairs) = (&self.encoder, PAIRS.min(x.rows.saturating_mul(16)));
        let mut random = Random::new(0, 0, 0);
        let rows: Vec<usize> = (0..pairs).map(|_| random.below(x.rows)).collect();
        let mut features = Vec::new();

        let samples = self.samples().step_by(self.draws().div_ceil(DRAWS));
        let (share, mut changes) = (1.0 / samples.len() as f64, vec![0.0; x.columns * pairs]);
        let mut workspace = Workspace::default();
        for sample in samples {
            let inputs = sample.network.inputs();
            if features.len() != pairs * inputs {
                features.clear();
                rows.iter().try_for_each(|&row| encoder.push_row(inputs, x, row, &mut features))?;
            }
            let mut by_column = vec![Vec::new(); x.columns];
            encoder
                .leading(inputs)
                .zip(0..)
                .for_each(|(own, index)| by_column[own.column].push(index));
            let mut swapper = Swapper::new(sample, self.clip(), &features, &mut workspace)?;
            let before = swapper.function(&[])?;
            for (changes, swapped) in changes.chunks_mut(pairs).zip(&by_column) {
                let steps = swapper.function(swapped)?.into_iter().zip(&before);
                changes.iter_mut().zip(steps).for_each(|(mean, (a, b))| *mean += share * (a - b));
            }
        }
        // Two independent values differ by √2 standard deviations.
        let scale = encoder.target.scale / (2.0 * pairs as f64).sqrt();
        let size = |changes: &[f64]| scale * changes.iter().map(|x| x * x).sum::<f64>().sqrt();
        Ok(changes.chunks(pairs).map(size).collect())
    }
}

/// One draw at some rows. It keeps the first layer's sums and only corrects them, so that the cost
/// of trying every input is not quadratic in their number.
struct Swapper<'a> {
    sample: &'a Sample,
    clip: Option<(f32, f32)>,
    features: &'a [f32],
    first: Layer,
    /// The layers after it, if there are any.
    rest: Option<Network>,
    sums: Vec<f32>,
    workspace: &'a mut Workspace,
}

impl<'a> Swapper<'a> {
    fn new(
        sample: &'a Sample,
        clip: Option<(f32, f32)>,
        features: &'a [f32],
        workspace: &'a mut Workspace,
    ) -> Result<Self> {
        let first = Layer::new(sample.network.inputs(), sample.network.widths()[1])?;
        let mut sums = vec![0.0; features.len() / first.inputs() * first.outputs()];
        let weights = &sample.weights[..first.weights()];
        first.forward(workspace, weights, features, Activation::Identity, &mut sums)?;
        let rest = Some(&sample.network.widths()[1..])
            .filter(|widths| widths.len() > 1)
            .map(Network::new)
            .transpose()?;
        Ok(Swapper { sample, clip, features, first, rest, sums, workspace })
    }

    /// The function at each row, with the `swapped` features taken from the next row.
    fn function(&mut self, swapped: &[usize]) -> Result<Vec<f64>> {
        let (Sample { network, weights, law, .. }, width) = (self.sample, self.first.outputs());
        let (mut values, rows) = (self.sums.clone(), self.features.chunks(network.inputs()));
        let pairs = rows.clone().zip(rows.clone().cycle().skip(1));
        for (sums, (own, next)) in values.chunks_mut(width).zip(pairs) {
            for &feature in swapped {
                let (step, line) =
                    (next[feature] - own[feature], &weights[(1 + feature) * width..]);
                sums.iter_mut().zip(line).for_each(|(sum, weight)| *sum += step * weight);
            }
        }
        let (rows, mut outputs) = (rows.len(), vec![0.0; rows.len() * network.outputs()]);
        if let Some(rest) = &self.rest {
            values.iter_mut().for_each(|sum| *sum = if *sum < 0.0 { 0.0 } else { *sum });
            let (weights, table) = (&weights[self.first.weights()..], Table::new(&values, width)?);
            rest.predict(self.workspace, weights, &table, 0..rows, &mut outputs)?;
        } else {
            (0..values.len()).for_each(|k| outputs[k % width * rows + k / width] = values[k]);
        }
        law.means(&outputs, rows).iter().map(|&mean| Ok(clipped(mean, self.clip)?.into())).collect()
    }
}
