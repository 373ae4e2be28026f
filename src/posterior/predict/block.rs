//! Every draw's outputs at one block of rows, and the statistics of them.

use std::ops::Range;

use heavytail_kernels::{Backend, Tail, Workspace};

use super::Interval;
use crate::base::{Error, Result};
use crate::data::Matrix;
use crate::encode::{Affine, Tables};
use crate::posterior::Posterior;

/// Rows gathered from each draw at a time: one cache line.
const GATHERED: usize = 16;

pub(super) struct Block<'a> {
    pub posterior: &'a Posterior,
    pub rows: Range<usize>,
    workspace: Workspace,
    /// Each draw's outputs in turn, as the network writes them.
    outputs: Vec<f32>,
}

impl<'a> Block<'a> {
    pub fn new(posterior: &'a Posterior, backend: Backend) -> Self {
        Block { posterior, rows: 0..0, workspace: Workspace::new(backend), outputs: Vec::new() }
    }

    pub fn backend(&self) -> Backend {
        self.workspace.backend()
    }

    pub fn fill(&mut self, x: &[f64], rows: Range<usize>) -> Result<()> {
        let (encoder, columns) = (&self.posterior.encoder, self.posterior.columns());
        let x = Matrix::new(&x[rows.start * columns..rows.end * columns], columns)?;
        let inputs = self.posterior.samples().map(|sample| sample.network.inputs());
        let tables = Tables::new(encoder, inputs.fold(0, usize::max), x, 0..x.rows)?;
        let units: usize = self.posterior.samples().map(|sample| sample.network.outputs()).sum();
        self.outputs.resize(units * rows.len(), 0.0);
        let (mut rest, clip) = (&mut self.outputs[..], self.posterior.clip());
        for sample in self.posterior.samples() {
            let outputs;
            (outputs, rest) = rest.split_at_mut(sample.network.outputs() * rows.len());
            sample.network.predict(
                &mut self.workspace,
                &sample.weights,
                tables.of(&sample.network),
                0..rows.len(),
                outputs,
            )?;
            if let Some((low, high)) = clip {
                outputs[..rows.len()].iter_mut().for_each(|mean| *mean = mean.clamp(low, high));
            }
            sample.law.bound_shape(outputs, rows.len(), self.posterior.report.data.target_sd);
            if !outputs.iter().fold(true, |all, output| all & (output.abs() < 1e30)) {
                return Err(Error::Overflow("in a draw, at a row far outside the data"));
            }
        }
        self.rows = rows;
        Ok(())
    }

    /// Each draw's outputs.
    pub fn outputs(&self) -> impl Iterator<Item = &[f32]> {
        self.posterior.samples().scan(&self.outputs[..], |rest, sample| {
            rest.split_off(..sample.network.outputs() * self.rows.len())
        })
    }

    /// Each draw's function.
    fn drawn_means(&self) -> impl Iterator<Item = &[f32]> {
        let draws = self.posterior.samples().zip(self.outputs());
        draws.map(|(sample, outputs)| sample.law.means(outputs, self.rows.len()))
    }

    fn target(&self) -> Affine {
        self.posterior.encoder.target
    }

    /// The mean over draws, in the network's units.
    pub fn centres(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.rows.len()];
        for means in self.drawn_means() {
            sums.iter_mut().zip(means).for_each(|(sum, &mean)| *sum += f64::from(mean));
        }
        sums.into_iter().map(|sum| sum / self.posterior.draws() as f64).collect()
    }

    pub fn means(&self) -> Vec<f64> {
        self.unscale(self.centres())
    }

    fn unscale(&self, values: Vec<f64>) -> Vec<f64> {
        values.into_iter().map(|value| self.target().invert(value)).collect()
    }

    /// Calls `each` with the function's value under every draw, row by row.
    fn map_rows<T>(&self, mut each: impl FnMut(&mut [f32]) -> T) -> Vec<T> {
        let (rows, draws) = (self.rows.len(), self.posterior.draws());
        let (mut gathered, mut results) =
            (vec![0.0; GATHERED.min(rows) * draws], Vec::with_capacity(rows));
        for first in (0..rows).step_by(GATHERED) {
            let count = GATHERED.min(rows - first);
            for (draw, means) in self.drawn_means().enumerate() {
                for (row, &mean) in means[first..first + count].iter().enumerate() {
                    gathered[row * draws + draw] = mean;
                }
            }
            results.extend(gathered.chunks_exact_mut(draws).take(count).map(&mut each));
        }
        results
    }

    pub fn draws(&self) -> Vec<Vec<f64>> {
        self.map_rows(|values| {
            values.iter().map(|&value| self.target().invert(value.into())).collect()
        })
    }

    /// Quantiles of the draws, interpolated between order statistics.
    pub fn credible_quantiles<const N: usize>(&self, probabilities: [f64; N]) -> Vec<[f64; N]> {
        self.map_rows(|values| {
            probabilities.map(|probability| {
                let rank = probability * (values.len() - 1) as f64;
                let (_, &mut below, above) =
                    values.select_nth_unstable_by(rank as usize, f32::total_cmp);
                let above = above.iter().copied().reduce(f32::min).unwrap_or(below);
                self.target().invert(f64::from(below) + rank.fract() * f64::from(above - below))
            })
        })
    }

    pub fn credible_intervals(&self, level: f64) -> Vec<Interval> {
        let ends = self.credible_quantiles([(1.0 - level) / 2.0, (1.0 + level) / 2.0]);
        ends.into_iter().map(|[low, high]| Interval { low, high }).collect()
    }

    pub fn predictive_quantiles(&self, probability: f64) -> Result<Vec<f64>> {
        let tail = if probability < 0.5 { Tail::Lower } else { Tail::Upper };
        Ok(self.unscale(self.tail_points(tail, probability.min(1.0 - probability))?))
    }

    pub fn predictive_intervals(&self, level: f64) -> Result<Vec<Interval>> {
        let end = |tail| Ok::<_, Error>(self.unscale(self.tail_points(tail, (1.0 - level) / 2.0)?));
        let ends = end(Tail::Lower)?.into_iter().zip(end(Tail::Upper)?);
        Ok(ends.map(|(low, high)| Interval { low, high: high.max(low) }).collect())
    }

    /// `targets` are those of all rows, in the network's units.
    pub fn log_densities(&self, targets: &[f32]) -> Result<Vec<f64>> {
        let targets = &targets[self.rows.clone()];
        let (mut peaks, mut totals) = (vec![f32::MIN; targets.len()], vec![0.0; targets.len()]);
        for (component, outputs) in self.posterior.components()?.iter().zip(self.outputs()) {
            component.add_density(self.backend(), outputs, targets, [&mut peaks, &mut totals])?;
        }
        let constant = (self.posterior.draws() as f64).ln() + self.target().scale.ln();
        Ok(peaks
            .into_iter()
            .zip(totals)
            .map(|(peak, total)| f64::from(peak) + f64::from(total).ln() - constant)
            .collect())
    }
}
