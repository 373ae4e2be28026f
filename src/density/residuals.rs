//! Fixed outputs beside their targets, to try several laws of noise on.

use heavytail_kernels::Backend;

use crate::base::Result;
use crate::model::likelihood::Law;

pub(crate) struct Residuals<'a> {
    backend: Backend,
    /// The outputs and the targets of each run of rows.
    runs: Vec<(Vec<f32>, &'a [f32])>,
    scratch: Vec<f32>,
}

impl<'a> Residuals<'a> {
    pub fn new(backend: Backend, runs: Vec<(Vec<f32>, &'a [f32])>) -> Self {
        Residuals { backend, runs, scratch: Vec::new() }
    }

    pub fn log_likelihood(&mut self, law: &Law) -> Result<f64> {
        let mut total = 0.0;
        for (outputs, targets) in &self.runs {
            self.scratch.clone_from(outputs);
            total += law.log_likelihood(self.backend, &mut self.scratch, targets, 1.0)?;
        }
        Ok(total)
    }
}
