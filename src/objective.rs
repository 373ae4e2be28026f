//! The log likelihood of a network's weights, without the cost of its dormant units.

use std::ops::Range;

use heavytail_kernels::{Backend, Batch, Fit, Likelihood, Network, Pruned, Workspace};

use crate::error::{Error, Result};
use crate::noise::NoiseLaw;
use crate::parallel;
use crate::posterior::Sample;
use crate::problem::Problem;

/// How far dropping units may move an output, as a share of the target's spread: half an `f32` ulp.
pub(crate) const TOLERANCE: f64 = 1.0 / (1 << 24) as f64;
/// Pruning costs about as much as a gradient on this many rows.
const PRUNING_ROWS: usize = 48;
/// A gradient is cut into shards of about a millisecond at least, and of enough rows to repay
/// packing the weights again. The cut depends only on the sizes, so threads change no bit.
const SHARD_WORK: f64 = 4e7;
const SHARD_ROWS: usize = 1024;
const MAX_SHARDS: usize = 16;
/// The most rows that a draw's recorded log likelihood is estimated from.
const SCORED_ROWS: usize = 4096;

pub(crate) struct Objective {
    network: Network,
    pruned: Pruned,
    pruning: bool,
    pruned_gradient: Vec<f32>,
    shards: Shards,
}

impl Objective {
    pub fn new(network: &Network, backend: Backend, threads: usize) -> Self {
        Objective {
            network: network.clone(),
            pruned: Pruned::new(backend, network),
            pruning: false,
            pruned_gradient: vec![0.0; network.weights()],
            shards: Shards { threads, workspace: Workspace::new(backend), parts: Vec::new() },
        }
    }

    pub fn backend(&self) -> Backend {
        self.shards.workspace.backend()
    }

    fn prune(&mut self, problem: &Problem, weights: &[f32]) -> Result<()> {
        let tolerance = TOLERANCE * problem.origin.spread;
        Ok(self.pruned.prune(weights, problem.tables.reach(&self.network), tolerance as f32)?)
    }

    /// Decides whether gradients on `rows` rows, near `weights`, gain from pruning first.
    pub fn review(&mut self, problem: &Problem, weights: &[f32], rows: usize) -> Result<()> {
        self.prune(problem, weights)?;
        let share = self.pruned.weights().len() as f64 / weights.len() as f64;
        self.pruning = (1.0 - share) * rows as f64 > PRUNING_ROWS as f64 && share < 0.8;
        Ok(())
    }

    /// Returns the log likelihood of `rows`, and adds its gradient to `gradient`.
    pub fn gradient(
        &mut self,
        problem: &Problem,
        weights: &[f32],
        rows: &[Range<usize>],
        likelihood: &Likelihood,
        gradient: &mut [f32],
    ) -> Result<Fit> {
        let batch =
            Batch { table: problem.tables.of(&self.network), targets: &problem.targets, rows };
        if !self.pruning {
            return self.shards.gradient(&self.network, weights, batch, likelihood, gradient);
        }
        self.prune(problem, weights)?;
        let (network, weights) = (self.pruned.network(), self.pruned.weights());
        let partial = &mut self.pruned_gradient[..weights.len()];
        let fit = self.shards.gradient(network, weights, batch, likelihood, partial)?;
        self.pruned.scatter(partial, gradient)?;
        Ok(fit)
    }

    /// The first output of each of `rows`, and then the second if there is one.
    pub fn outputs(
        &mut self,
        problem: &Problem,
        weights: &[f32],
        rows: Range<usize>,
    ) -> Result<Vec<f32>> {
        self.prune(problem, weights)?;
        let (network, weights) = (self.pruned.network(), self.pruned.weights());
        let mut outputs = vec![0.0; rows.len() * network.outputs()];
        network.predict(
            &mut self.shards.workspace,
            weights,
            problem.tables.of(network),
            rows,
            &mut outputs,
        )?;
        Ok(outputs)
    }

    /// The draw to keep for these weights, with its values at the probe rows.
    pub fn sample(
        &mut self,
        problem: &Problem,
        weights: &[f32],
        noise: NoiseLaw,
    ) -> Result<Sample> {
        let log_likelihood = self.log_likelihood(problem, weights, noise)?;
        let probes = self.outputs(problem, weights, problem.probes())?;
        let (network, weights) = (self.pruned.network().clone(), self.pruned.weights().to_vec());
        if !(log_likelihood.is_finite()
            && weights.iter().chain(&probes).all(|value| value.is_finite()))
        {
            return Err(Error::Overflow("in a drawn network"));
        }
        Ok(Sample { network, weights, noise, log_likelihood, probes })
    }

    /// The log likelihood of all rows, untempered.
    fn log_likelihood(
        &mut self,
        problem: &Problem,
        weights: &[f32],
        noise: NoiseLaw,
    ) -> Result<f64> {
        let rows = problem.rows().min(SCORED_ROWS);
        let likelihood =
            Likelihood { noise: noise.kernel(), weight: problem.rows() as f64 / rows as f64 };
        let mut outputs = self.outputs(problem, weights, 0..rows)?;
        Ok(likelihood
            .differentiate(self.backend(), &mut outputs, &problem.targets[..rows])?
            .log_likelihood)
    }
}

/// A gradient as a sum over runs of rows, which threads may share.
struct Shards {
    threads: usize,
    workspace: Workspace,
    parts: Vec<(Workspace, Vec<f32>, Fit)>,
}

impl Shards {
    fn gradient(
        &mut self,
        network: &Network,
        weights: &[f32],
        batch: Batch,
        likelihood: &Likelihood,
        gradient: &mut [f32],
    ) -> Result<Fit> {
        let (start, end) = (batch.rows[0].start, batch.rows[batch.rows.len() - 1].end);
        let by_work = ((end - start) as f64 * weights.len() as f64 / SHARD_WORK) as usize;
        let count = 1 << by_work.min((end - start) / SHARD_ROWS).clamp(1, MAX_SHARDS).ilog2();
        if count == 1 {
            return Ok(network.gradient(
                &mut self.workspace,
                weights,
                batch,
                likelihood,
                gradient,
            )?);
        }
        if self.parts.len() < count {
            self.parts.resize(
                count,
                (Workspace::new(self.workspace.backend()), Vec::new(), Fit::default()),
            );
        }
        let size = (end - start).div_ceil(count).next_multiple_of(64);
        let jobs = self.parts[..count].iter_mut().enumerate();
        parallel::for_each(
            self.threads,
            jobs,
            || (),
            |(), (shard, (workspace, partial, fit))| {
                partial.clear();
                partial.resize(weights.len(), 0.0);
                let cut = |row: usize| {
                    row.clamp(start + shard * size, start + (shard + 1) * size).min(end)
                };
                let mut rows = [0..0, 0..0];
                rows.iter_mut()
                    .zip(batch.rows)
                    .for_each(|(own, rows)| *own = cut(rows.start)..cut(rows.end));
                *fit = network.gradient(
                    workspace,
                    weights,
                    Batch { rows: &rows, ..batch },
                    likelihood,
                    partial,
                )?;
                Ok::<_, Error>(())
            },
        )?;
        let mut total = Fit::default();
        for (_, partial, fit) in &self.parts[..count] {
            gradient.iter_mut().zip(partial).for_each(|(sum, part)| *sum += part);
            total.log_likelihood += fit.log_likelihood;
            total
                .noise_gradient
                .iter_mut()
                .zip(fit.noise_gradient)
                .for_each(|(sum, part)| *sum += part);
        }
        Ok(total)
    }
}
