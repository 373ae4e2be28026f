//! Drawing the noise's parameters given the network, by slice sampling (Neal, 2003).

use heavytail_kernels::{Backend, Likelihood};

use crate::error::Result;
use crate::noise::{NoiseLaw, log_prior};
use crate::problem::Origin;
use crate::random::Random;

/// The width of the first bracket, which is wide for all three free coordinates.
const BRACKET: f64 = 3.0;
/// A bracket has shrunk to rounding long before this.
const MAX_SHRINKS: usize = 64;

/// A network's outputs beside their targets, in runs of rows.
pub(super) struct Residuals<'a> {
    backend: Backend,
    runs: Vec<(Vec<f32>, &'a [f32])>,
    scratch: Vec<f32>,
}

impl<'a> Residuals<'a> {
    pub fn new(backend: Backend, runs: Vec<(Vec<f32>, &'a [f32])>) -> Self {
        Residuals { backend, runs, scratch: Vec::new() }
    }

    pub fn log_likelihood(&mut self, noise: NoiseLaw) -> Result<f64> {
        let likelihood = Likelihood { noise: noise.kernel(), weight: 1.0 };
        let mut total = 0.0;
        for (outputs, targets) in &self.runs {
            self.scratch.clone_from(outputs);
            total +=
                likelihood.differentiate(self.backend, &mut self.scratch, targets)?.log_likelihood;
        }
        Ok(total)
    }

    /// One sweep over the free coordinates, which leaves their tempered posterior invariant.
    pub fn redraw(
        &mut self,
        noise: NoiseLaw,
        origin: &Origin,
        tempering: f64,
        random: &mut Random,
    ) -> Result<NoiseLaw> {
        let NoiseLaw::Learned { floor, mut free, gaussian } = noise else { return Ok(noise) };
        let mut log_density = |free| -> Result<f64> {
            Ok(tempering * self.log_likelihood(NoiseLaw::Learned { floor, free, gaussian })?
                + log_prior(origin, free).0)
        };
        let mut current = log_density(free)?;
        for k in 0..free.len() {
            let level = current + random.ln_uniform();
            let mut low = free[k] - BRACKET * random.uniform();
            let mut high = low + BRACKET;
            for _ in 0..MAX_SHRINKS {
                let mut proposal = free;
                proposal[k] = low + (high - low) * random.uniform();
                let value = log_density(proposal)?;
                if value >= level {
                    (free, current) = (proposal, value);
                    break;
                }
                *(if proposal[k] < free[k] { &mut low } else { &mut high }) = proposal[k];
            }
        }
        Ok(NoiseLaw::Learned { floor, free, gaussian })
    }
}
