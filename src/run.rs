//! What sampling and variational Bayes share: their common settings, progress and cancelling.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use heavytail_kernels::Backend;

use crate::error::{Result, check_range};
use crate::parallel::available_threads;

type Callback<'a> = dyn Fn(f64) -> ControlFlow<()> + Send + Sync + 'a;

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
    pub fn monitor(&self, done: usize, total: usize) -> Monitor<'_> {
        let callback = self.progress.as_deref();
        Monitor { callback, done: Mutex::new(done), total, stopped: AtomicBool::new(false) }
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

/// The builder methods of a type with a field `run: Run<'a>`.
macro_rules! run_settings {
    () => {
        /// Multiplies the number of steps, and so the time, by `effort`: from 0.01 to 10,000. More
        /// predicts better on average. The default is 1.
        pub fn effort(mut self, effort: f64) -> Self {
            self.run.effort = effort;
            self
        }

        /// Sets the most threads to use. The default is all that the process may. The result does
        /// not depend on it.
        pub fn threads(mut self, threads: usize) -> Self {
            self.run.threads = Some(threads);
            self
        }

        /// Sets the instruction set. The default is the fastest that the processor has.
        pub fn backend(mut self, backend: $crate::Backend) -> Self {
            self.run.backend = backend;
            self
        }

        /// Calls `callback` now and then, one call at a time, with the share of the work that is
        /// done. If it returns `Break`, the fit stops and returns what it has.
        pub fn progress(
            mut self,
            callback: impl Fn(f64) -> std::ops::ControlFlow<()> + Send + Sync + 'a,
        ) -> Self {
            self.run.progress = Some(std::sync::Arc::new(callback));
            self
        }
    };
}
pub(crate) use run_settings;

/// Counts finished stages across threads, and tells each when to stop.
pub(crate) struct Monitor<'a> {
    callback: Option<&'a Callback<'a>>,
    done: Mutex<usize>,
    total: usize,
    stopped: AtomicBool,
}

impl Monitor<'_> {
    pub fn advance(&self, stages: usize) {
        // A panic in the callback poisons the lock, which stops every other thread.
        if let (Some(callback), Ok(mut done)) = (self.callback, self.done.lock()) {
            *done += stages;
            if !self.stopped.load(Ordering::Relaxed)
                && callback(*done as f64 / self.total as f64).is_break()
            {
                self.stopped.store(true, Ordering::Relaxed);
            }
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed) || self.done.is_poisoned()
    }
}
