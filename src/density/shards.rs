//! A gradient as a sum over runs of rows, which threads may share.

use std::ops::Range;
use std::slice;

use heavytail_kernels::{self as kernels, Backend, Gradients, Loss, Network, Workspace};

use super::TrainingSet;
use crate::base::{Result, parallel};
use crate::model::likelihood::{Fit, Law, shape};

/// A shard has about a millisecond of multiply-adds at least, and enough rows to repay packing the
/// weights again. The cut depends only on the sizes, so threads change no bit.
const SHARD_WORK: f64 = 4e7;
const SHARD_ROWS: usize = 1024;
const MAX_SHARDS: usize = 16;

/// Some training rows, under a law that is raised to a power.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub set: &'a TrainingSet,
    pub rows: &'a Range<usize>,
    pub held_out: &'a Range<usize>,
    pub law: &'a Law,
    pub power: f64,
}

impl Batch<'_> {
    fn gradient(
        self,
        (network, weights): (&Network, &[f32]),
        Buffers { workspace, slopes, row_weights }: &mut Buffers,
        gradient: &mut [f32],
    ) -> Result<Fit> {
        let mut loss = LogLikelihood {
            batch: self,
            backend: workspace.backend(),
            fit: Fit::default(),
            slopes,
            row_weights,
        };
        let (table, gradients) =
            (&self.set.table, Gradients { weights: Some(gradient), inputs: None });
        network.backpropagate(
            workspace,
            weights,
            table,
            slice::from_ref(self.rows),
            &mut loss,
            gradients,
        )?;
        Ok(loss.fit)
    }
}

struct LogLikelihood<'a> {
    batch: Batch<'a>,
    backend: Backend,
    fit: Fit,
    slopes: &'a mut Vec<f32>,
    row_weights: &'a mut Vec<f32>,
}

impl Loss for LogLikelihood<'_> {
    fn differentiate(
        &mut self,
        rows: Range<usize>,
        outputs: &mut [f32],
    ) -> std::result::Result<f64, kernels::Error> {
        let Batch { set, held_out, law, power, .. } = self.batch;
        shape::soften(law, outputs, rows.len(), self.slopes);
        let observations = set.observations_without(rows, power, held_out, self.row_weights);
        let block = law.differentiate(self.backend, outputs, observations)?;
        shape::pull_back(outputs, self.slopes);
        self.fit += block;
        Ok(block.log_likelihood)
    }
}

/// What a gradient reuses.
#[derive(Clone)]
pub(super) struct Buffers {
    pub workspace: Workspace,
    slopes: Vec<f32>,
    row_weights: Vec<f32>,
}

impl Buffers {
    fn new(backend: Backend) -> Buffers {
        Buffers { workspace: Workspace::new(backend), slopes: Vec::new(), row_weights: Vec::new() }
    }
}

pub(super) struct Shards {
    threads: usize,
    pub buffers: Buffers,
    parts: Vec<Shard>,
}

#[derive(Clone)]
struct Shard {
    buffers: Buffers,
    gradient: Vec<f32>,
    fit: Fit,
}

impl Shards {
    pub fn new(backend: Backend, threads: usize) -> Shards {
        Shards { threads, buffers: Buffers::new(backend), parts: Vec::new() }
    }

    pub fn gradient(
        &mut self,
        network: (&Network, &[f32]),
        batch: Batch,
        gradient: &mut [f32],
    ) -> Result<Fit> {
        let &Range { start, end } = batch.rows;
        let by_work = ((end - start) as f64 * gradient.len() as f64 / SHARD_WORK) as usize;
        let count = 1 << by_work.min((end - start) / SHARD_ROWS).clamp(1, MAX_SHARDS).ilog2();
        if count == 1 {
            return batch.gradient(network, &mut self.buffers, gradient);
        }
        if self.parts.len() < count {
            let buffers = Buffers::new(self.buffers.workspace.backend());
            self.parts.resize(count, Shard { buffers, gradient: Vec::new(), fit: Fit::default() });
        }
        let (size, weights) = ((end - start).div_ceil(count).next_multiple_of(64), gradient.len());
        let work = |(): &mut (), (index, shard): (usize, &mut Shard)| -> Result<()> {
            let rows = end.min(start + index * size)..end.min(start + (index + 1) * size);
            let Shard { buffers, gradient, fit } = shard;
            gradient.clear();
            gradient.resize(weights, 0.0);
            *fit = Batch { rows: &rows, ..batch }.gradient(network, buffers, gradient)?;
            Ok(())
        };
        parallel::for_each(self.threads, self.parts[..count].iter_mut().enumerate(), || (), work)?;

        let mut total = Fit::default();
        for Shard { gradient: part, fit, .. } in &self.parts[..count] {
            gradient.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
            total += *fit;
        }
        Ok(total)
    }
}
