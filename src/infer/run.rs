//! The settings that every method shares.

use std::fmt;
use std::sync::Arc;

use heavytail_kernels::Backend;

use crate::base::parallel::available_threads;
use crate::base::{Callback, Monitor, Result, check_range};
use crate::posterior::{Method, Settings};

/// How a fit is carried out.
#[derive(Clone)]
pub(crate) struct Run<'a> {
    pub seed: u64,
    pub effort: f64,
    pub batch: Option<usize>,
    pub threads: Option<usize>,
    pub backend: Backend,
    pub progress: Option<Arc<Callback<'a>>>,
}

impl Run<'_> {
    pub fn seeded(seed: u64) -> Self {
        Run {
            seed,
            effort: 1.0,
            batch: None,
            threads: None,
            backend: Backend::default(),
            progress: None,
        }
    }

    pub fn check(&self) -> Result<()> {
        check_range(
            "the effort",
            self.effort,
            (0.01..=1e4).contains(&self.effort),
            "from 0.01 to 10000",
        )?;
        check_range("the batch size", 0.0, self.batch != Some(0), "at least 1")?;
        check_range("the number of threads", 0.0, self.threads != Some(0), "at least 1")
    }

    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(available_threads)
    }

    /// Starts counting progress, with `done` of `total` stages behind.
    pub fn monitor(&self) -> Monitor<'_> {
        Monitor::new(self.progress.as_deref())
    }

    /// What a posterior reports of this run.
    pub fn settings(&self, method: Method, draws: usize) -> Settings {
        // No data have more rows, and a 32-bit program can load this.
        let batch = self.batch.map(|batch| batch.min(u32::MAX as usize));
        Settings { method, seed: self.seed, effort: self.effort, batch, draws }
    }
}

impl fmt::Debug for Run<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("seed", &self.seed)
            .field("effort", &self.effort)
            .field("batch", &self.batch)
            .field("threads", &self.threads)
            .field("backend", &self.backend)
            .finish_non_exhaustive()
    }
}
