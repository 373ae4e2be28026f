//! A gradient as a sum over runs of rows, which threads may share.

use heavytail_kernels::{Backend, Batch, Fit, Network, Workspace};

use crate::base::{Result, parallel};
use crate::model::likelihood::Law;

/// A shard has about a millisecond of multiply-adds at least, and enough rows to repay packing the
/// weights again. The cut depends only on the sizes, so threads change no bit.
const SHARD_WORK: f64 = 4e7;
const SHARD_ROWS: usize = 1024;
const MAX_SHARDS: usize = 16;

pub(super) struct Shards {
    threads: usize,
    pub workspace: Workspace,
    parts: Vec<Shard>,
}

#[derive(Clone)]
struct Shard {
    workspace: Workspace,
    gradient: Vec<f32>,
    fit: Fit,
}

impl Shards {
    pub fn new(backend: Backend, threads: usize) -> Shards {
        Shards { threads, workspace: Workspace::new(backend), parts: Vec::new() }
    }

    pub fn gradient(
        &mut self,
        network: (&Network, &[f32]),
        batch: Batch,
        (law, power): (&Law, f64),
        gradient: &mut [f32],
    ) -> Result<Fit> {
        let (start, end) = (batch.rows[0].start, batch.rows[batch.rows.len() - 1].end);
        let by_work = ((end - start) as f64 * gradient.len() as f64 / SHARD_WORK) as usize;
        let count = 1 << by_work.min((end - start) / SHARD_ROWS).clamp(1, MAX_SHARDS).ilog2();
        if count == 1 {
            return law.gradient(network, &mut self.workspace, batch, power, gradient);
        }
        if self.parts.len() < count {
            let workspace = Workspace::new(self.workspace.backend());
            self.parts
                .resize(count, Shard { workspace, gradient: Vec::new(), fit: Fit::default() });
        }
        let (size, weights) = ((end - start).div_ceil(count).next_multiple_of(64), gradient.len());
        let work = |(): &mut (), (index, shard): (usize, &mut Shard)| -> Result<()> {
            let cut =
                |row: usize| row.clamp(start + index * size, start + (index + 1) * size).min(end);
            let mut rows = [0..0, 0..0];
            for (own, all) in rows.iter_mut().zip(batch.rows) {
                *own = cut(all.start)..cut(all.end);
            }
            let Shard { workspace, gradient, fit } = shard;
            gradient.clear();
            gradient.resize(weights, 0.0);
            *fit =
                law.gradient(network, workspace, Batch { rows: &rows, ..batch }, power, gradient)?;
            Ok(())
        };
        parallel::for_each(self.threads, self.parts[..count].iter_mut().enumerate(), || (), work)?;

        let mut total = Fit::default();
        for Shard { gradient: part, fit, .. } in &self.parts[..count] {
            gradient.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
            total.log_likelihood += fit.log_likelihood;
            (0..3).for_each(|k| total.noise_gradient[k] += fit.noise_gradient[k]);
        }
        Ok(total)
    }
}
