//! Every draw's outputs at one block of rows, and the statistics of its function.

use std::ops::Range;

use heavytail_kernels::{Backend, Table, Workspace};

use super::Interval;
use crate::base::Result;
use crate::encode::{Target, View};
use crate::posterior::{Posterior, Sample, quantile};

/// Rows gathered from each draw at a time: one cache line.
const GATHERED: usize = 16;

pub(super) struct Block<'a> {
    pub posterior: &'a Posterior,
    pub rows: Range<usize>,
    workspace: Workspace,
    /// Each draw's outputs in turn, as the network writes them.
    outputs: Vec<f32>,
    /// Each draw's function in turn.
    means: Vec<f32>,
}

impl<'a> Block<'a> {
    pub fn new(posterior: &'a Posterior, backend: Backend) -> Self {
        Block {
            posterior,
            rows: 0..0,
            workspace: Workspace::new(backend),
            outputs: Vec::new(),
            means: Vec::new(),
        }
    }

    pub fn backend(&self) -> Backend {
        self.workspace.backend()
    }

    pub fn fill(&mut self, x: &[f64], rows: Range<usize>) -> Result<()> {
        let (encoder, columns) = (&self.posterior.encoder, self.posterior.columns());
        let x = self.posterior.rows(&x[rows.start * columns..rows.end * columns])?;
        let (imputes, mut tables) = (encoder.imputes(x), Vec::<(View, Table)>::new());
        let units: usize = self.posterior.samples().map(|sample| sample.network.outputs()).sum();
        self.outputs.resize(units * rows.len(), 0.0);
        self.means.resize(self.posterior.draws() * rows.len(), 0.0);
        let (mut rest, readout) = (&mut self.outputs[..], self.posterior.readout());
        let draws = self.posterior.samples().zip(self.means.chunks_mut(rows.len()));
        for (index, (Sample { network, weights, law, .. }, means)) in draws.enumerate() {
            let mut view = self.posterior.view(index);
            view.imputation *= usize::from(imputes);
            let place = tables.iter().position(|(own, _)| *own == view).unwrap_or(tables.len());
            if place == tables.len() {
                tables.push((view, encoder.table(x, 0..x.rows, view)?.0));
            }
            let outputs;
            (outputs, rest) = rest.split_at_mut(network.outputs() * x.rows);
            network.predict(&mut self.workspace, weights, &tables[place].1, 0..x.rows, outputs)?;
            readout.means(self.workspace.backend(), law, outputs, means)?;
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
    pub fn drawn_means(&self) -> impl Iterator<Item = &[f32]> {
        self.means.chunks(self.rows.len())
    }

    pub fn target(&self) -> &Target {
        &self.posterior.encoder.target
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
        self.centres().into_iter().map(|mean| self.target().decode_mean(mean)).collect()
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
            values.iter().map(|&value| self.target().decode_mean(value.into())).collect()
        })
    }

    pub fn credible_quantiles<const N: usize>(&self, probabilities: [f64; N]) -> Vec<[f64; N]> {
        self.map_rows(|values| {
            probabilities.map(|own| self.target().decode_mean(quantile::of_draws(values, own)))
        })
    }

    pub fn credible_intervals(&self, level: f64) -> Vec<Interval> {
        let ends = self.credible_quantiles([(1.0 - level) / 2.0, (1.0 + level) / 2.0]);
        ends.into_iter().map(|[low, high]| Interval { low, high }).collect()
    }
}
