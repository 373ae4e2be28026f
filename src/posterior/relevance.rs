//! How much each input matters.

use std::cmp::Reverse;

use heavytail_kernels::{Activation, Layer, Lookup, Network, Table, Workspace};

use super::{Posterior, Readout, Sample};
use crate::base::{Error, Random, Result, check_range, mix};
use crate::data::{Matrix, Real, canonical};
use crate::encode::{Encoder, IMPUTATIONS, View};

/// The most pairs of rows, and the most draws, that relevance is averaged over.
const PAIRS: usize = 1024;
const DRAWS: usize = 64;

impl Posterior {
    /// How much each column matters over the rows of `x`: the standard deviation of the posterior
    /// mean as that column alone ranges over its values, which is the root of Sobol's total effect.
    ///
    /// It is in the target's units, and does not depend on how a column is expressed. For a linear
    /// function it is the size of the coefficient times the column's standard deviation. It comes
    /// from a fixed sample of rows and draws, so is good to several percent.
    ///
    /// # Errors
    /// As for [`predict`](Posterior::predict), or if `x` has fewer than two rows.
    pub fn relevance(&self, x: &[impl Real]) -> Result<Vec<f64>> {
        let x = self.rows(x)?;
        check_range("the number of rows", x.rows as f64, x.rows > 1, "at least 2")?;
        if self.draws() == 0 {
            return Err(Error::NoDraws);
        }
        let pairs = Pairs::new(&self.encoder, x)?;
        let samples = self.samples().step_by(self.draws().div_ceil(DRAWS));
        let (share, mut changes) = (1.0 / samples.len() as f64, vec![0.0; pairs.weights.len()]);
        let mut workspace = Workspace::default();
        for sample in samples {
            let mut swapper = Swapper::new(sample, self.readout(), &pairs, &mut workspace)?;
            let before = swapper.means(swapper.sums.clone())?;
            for (changes, column) in changes.chunks_mut(pairs.count).zip(&pairs.columns) {
                let sums = swapper.swapped(column)?;
                let steps = swapper.means(sums)?.into_iter().zip(&before);
                changes
                    .iter_mut()
                    .zip(steps)
                    .for_each(|(mean, (a, b))| *mean += share * f64::from(a - b));
            }
        }
        // Var = ½ E (f(x) − f(x′))², and each pair stands for both of its orders.
        let size = |(changes, weights): (&[f64], &[f64])| {
            let squares =
                changes.iter().zip(weights).map(|(change, weight)| weight * change * change);
            self.encoder.target.map.scale * (squares.sum::<f64>() / pairs.count as f64).sqrt()
        };
        Ok(changes.chunks(pairs.count).zip(pairs.weights.chunks(pairs.count)).map(size).collect())
    }
}

/// Random rows, and for each column another value to put in each.
struct Pairs {
    count: usize,
    columns: Vec<Inputs>,
    /// Column by column, the chance of drawing a value like the one that was put in.
    weights: Vec<f64>,
    /// Each feature and then each position at all the rows, as they are and with the other values.
    own: Vec<Vec<f32>>,
    other: Vec<Vec<f32>>,
    features: usize,
}

/// The indices of one column's features, and that of its basis.
#[derive(Clone, Default)]
struct Inputs {
    features: Vec<usize>,
    basis: Option<usize>,
}

impl Pairs {
    fn new(encoder: &Encoder, x: Matrix) -> Result<Pairs> {
        let (count, mut random) = (PAIRS.min(x.rows.saturating_mul(16)), Random::new(0, 0, 0));
        let rows: Vec<usize> = (0..count).map(|_| random.below(x.rows)).collect();
        let (features, mut columns) = (encoder.features.len(), vec![Inputs::default(); x.columns]);
        encoder.features.iter().zip(0..).for_each(|(own, k)| columns[own.column].features.push(k));
        encoder.bases().zip(0..).for_each(|((column, _), k)| columns[column].basis = Some(k));

        let mut encoded = Vec::new();
        for (pair, &row) in rows.iter().enumerate() {
            let view = View { inputs: features, imputation: pair % IMPUTATIONS };
            encoder.push_row(x, row, view, &mut encoded)?;
        }
        let width = encoded.len() / count;
        let own: Vec<Vec<f32>> =
            (0..width).map(|k| encoded[k..].iter().step_by(width).copied().collect()).collect();
        let (mut other, mut weights) = (own.clone(), Vec::new());
        for (column, inputs) in columns.iter().enumerate() {
            let coding = &encoder.codings[column];
            for (pair, (row, weight)) in partners(x, column, &rows, &mut random).enumerate() {
                let value = encoder.cell(x, row, column, pair % IMPUTATIONS);
                inputs
                    .features
                    .iter()
                    .for_each(|&k| other[k][pair] = encoder.features[k].at(coding, value).0 as f32);
                inputs
                    .basis
                    .iter()
                    .for_each(|k| other[features + k][pair] = coding.position(value).0 as f32);
                weights.push(weight);
            }
        }
        Ok(Pairs { count, columns, weights, own, other, features })
    }
}

/// For each of `rows`, a random row whose value in `column` is rarer, and the share of such rows.
/// Drawn from all rows, a rare value would most often be missed.
fn partners(
    x: Matrix,
    column: usize,
    rows: &[usize],
    random: &mut Random,
) -> impl Iterator<Item = (usize, f64)> {
    let hash = move |row| mix(canonical(x.get(row, column)).to_bits());
    let mut hashes: Vec<u64> = (0..x.rows).map(hash).collect();
    hashes.sort_unstable();
    let key = move |row| {
        let own = hash(row);
        (
            Reverse(
                hashes.partition_point(|&other| other <= own)
                    - hashes.partition_point(|&other| other < own),
            ),
            own,
        )
    };
    let mut order: Vec<usize> = (0..x.rows).collect();
    order.sort_by_cached_key(|&row| key(row));
    rows.iter().map(move |&row| {
        let own = key(row);
        match &order[order.partition_point(|&other| key(other) <= own)..] {
            [] => (row, 0.0),
            rarer => (rarer[random.below(rarer.len())], rarer.len() as f64 / x.rows as f64),
        }
    })
}

/// One draw at the pairs. It keeps the first layer's sums and only corrects them, so that the cost
/// of trying every column is not quadratic in their number.
struct Swapper<'a> {
    sample: &'a Sample,
    readout: Readout,
    pairs: &'a Pairs,
    sums: Vec<f32>,
    /// Each basis alone, with its weights.
    bases: Vec<(Lookup, &'a [f32])>,
    workspace: &'a mut Workspace,
}

impl<'a> Swapper<'a> {
    fn new(
        sample: &'a Sample,
        readout: Readout,
        pairs: &'a Pairs,
        workspace: &'a mut Workspace,
    ) -> Result<Self> {
        let Sample { network, weights, .. } = sample;
        let first = Layer::new(network.inputs(), network.widths()[1])?;
        let row = |pair: usize| pairs.own[..first.inputs()].iter().map(move |values| values[pair]);
        let (features, mut sums): (Vec<f32>, _) =
            ((0..pairs.count).flat_map(row).collect(), vec![0.0; pairs.count * first.outputs()]);
        first.forward(
            workspace,
            &weights[..first.weights()],
            &features,
            Activation::Identity,
            &mut sums,
        )?;
        let mut swapper =
            Swapper { sample, readout, pairs, sums: Vec::new(), bases: Vec::new(), workspace };
        if let Some(lookup) = network.lookup() {
            let mut lines = &weights[weights.len() - lookup.weights()..];
            for (k, &basis) in lookup.bases().iter().enumerate() {
                let (alone, own);
                alone = Lookup::new(&[basis], lookup.outputs())?;
                (own, lines) = lines.split_at(alone.weights());
                swapper.bases.push((alone, own));
                swapper.add_basis(k, &pairs.own, 1.0, &mut sums)?;
            }
        }
        Ok(Swapper { sums, ..swapper })
    }

    fn add_basis(
        &mut self,
        basis: usize,
        at: &[Vec<f32>],
        sign: f32,
        sums: &mut [f32],
    ) -> Result<()> {
        let ((lookup, weights), positions) = (&self.bases[basis], &at[self.pairs.features + basis]);
        let mut lines = vec![0.0; positions.len() * lookup.outputs()];
        lookup.forward(self.workspace, weights, positions, &mut lines)?;
        for (sums, line) in
            sums.chunks_mut(self.sample.network.widths()[1]).zip(lines.chunks(lookup.outputs()))
        {
            sums.iter_mut().zip(line).for_each(|(sum, term)| *sum += sign * term);
        }
        Ok(())
    }

    /// The first layer's sums, with the other values in one column.
    fn swapped(&mut self, column: &Inputs) -> Result<Vec<f32>> {
        let (Sample { network, weights, .. }, Pairs { own, other, .. }) = (self.sample, self.pairs);
        let (mut sums, width) = (self.sums.clone(), network.widths()[1]);
        for &feature in column.features.iter().filter(|&&feature| feature < network.inputs()) {
            let line = &weights[(1 + feature) * width..];
            for (sums, (own, other)) in
                sums.chunks_mut(width).zip(own[feature].iter().zip(&other[feature]))
            {
                sums.iter_mut().zip(line).for_each(|(sum, weight)| *sum += (other - own) * weight);
            }
        }
        if let Some(basis) = column.basis {
            self.add_basis(basis, own, -1.0, &mut sums)?;
            self.add_basis(basis, other, 1.0, &mut sums)?;
        }
        Ok(sums)
    }

    /// The function, from the first layer's sums.
    fn means(&mut self, mut sums: Vec<f32>) -> Result<Vec<f32>> {
        let (Sample { network, weights, law, .. }, rows) = (self.sample, self.pairs.count);
        let (width, mut outputs) = (network.widths()[1], vec![0.0; rows * network.outputs()]);
        if network.layers().len() > 1 {
            sums.iter_mut().for_each(|sum| *sum = if *sum < 0.0 { 0.0 } else { *sum });
            let (rest, table) = (Network::new(&network.widths()[1..])?, Table::new(&sums, width)?);
            let weights = &weights[(1 + network.inputs()) * width..][..rest.weights()];
            rest.predict(self.workspace, weights, &table, 0..rows, &mut outputs)?;
        } else {
            (0..sums.len()).for_each(|k| outputs[k % width * rows + k / width] = sums[k]);
        }
        let mut means = vec![0.0; rows];
        self.readout.means(self.workspace.backend(), law, &mut outputs, &mut means)?;
        Ok(means)
    }
}
