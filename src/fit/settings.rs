//! The settings that `Mcmc` and `Vb` share.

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
        pub fn backend(mut self, backend: heavytail_kernels::Backend) -> Self {
            self.run.backend = backend;
            self
        }

        /// Calls `callback` at once and then now and then, one call at a time, with the share of the work that is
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
pub(super) use run_settings;
