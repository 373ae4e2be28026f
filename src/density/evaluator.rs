//! A network on the training rows, without the cost of its dormant units.

use std::ops::Range;

use heavytail_kernels::{Backend, Network, Pruned};

use super::TrainingSet;
use super::shards::{Batch, Shards};
use crate::base::Result;
use crate::model::likelihood::Fit;

/// Pruning costs about as much as a gradient on this many rows.
const PRUNING_ROWS: usize = 48;

pub(super) struct Evaluator {
    pub network: Network,
    pruned: Pruned,
    prunes_gradients: bool,
    pruned_gradient: Vec<f32>,
    shards: Shards,
}

impl Evaluator {
    pub fn new(network: &Network, backend: Backend, threads: usize) -> Self {
        Evaluator {
            network: network.clone(),
            pruned: Pruned::new(backend, network),
            prunes_gradients: false,
            pruned_gradient: vec![0.0; network.weights()],
            shards: Shards::new(backend, threads),
        }
    }

    pub fn backend(&self) -> Backend {
        self.shards.buffers.workspace.backend()
    }

    /// The network and the weights that the last call left.
    pub fn pruned(&self) -> (&Network, &[f32]) {
        (self.pruned.network(), self.pruned.weights())
    }

    pub fn plan_pruning(&mut self, set: &TrainingSet, weights: &[f32], rows: usize) -> Result<()> {
        set.prune(&mut self.pruned, weights)?;
        let kept = self.pruned.weights().len() as f64 / weights.len() as f64;
        self.prunes_gradients = (1.0 - kept) * rows as f64 > PRUNING_ROWS as f64 && kept < 0.8;
        Ok(())
    }

    /// Returns the log likelihood of a batch, and adds its gradient.
    pub fn gradient(&mut self, weights: &[f32], batch: Batch, gradient: &mut [f32]) -> Result<Fit> {
        if !self.prunes_gradients {
            return self.shards.gradient((&self.network, weights), batch, gradient);
        }
        batch.set.prune(&mut self.pruned, weights)?;
        let (network, weights) = (self.pruned.network(), self.pruned.weights());
        let partial = &mut self.pruned_gradient[..weights.len()];
        let fit = self.shards.gradient((network, weights), batch, partial)?;
        self.pruned.scatter(partial, gradient)?;
        Ok(fit)
    }

    pub fn outputs(
        &mut self,
        set: &TrainingSet,
        weights: &[f32],
        rows: Range<usize>,
    ) -> Result<Vec<f32>> {
        set.prune(&mut self.pruned, weights)?;
        let (network, weights) = (self.pruned.network(), self.pruned.weights());
        let (table, mut outputs) = (&set.table, vec![0.0; rows.len() * network.outputs()]);
        network.predict(&mut self.shards.buffers.workspace, weights, table, rows, &mut outputs)?;
        Ok(outputs)
    }
}
