//! Draws from the prior, equation (7).

use heavytail_kernels::Backend;

use crate::base::{Random, Result, check_range};
use crate::data::Data;
use crate::density::{LogDensity, TrainingSet};
use crate::infer::Run;
use crate::model::Model;
use crate::posterior::{Chain, Method, Posterior};

impl Model {
    /// Draws functions from the prior. `data` set only how the inputs are encoded, the target's
    /// units and support, and the default architecture. Learned scales are drawn too, but a learned
    /// noise stays at its starting value.
    ///
    /// # Errors
    /// As for [`log_posterior`](Model::log_posterior), or if `draws` is 0 or would fill over 16 GiB.
    pub fn sample_prior(&self, data: &Data, draws: usize, seed: u64) -> Result<Posterior> {
        let (set, backend) = (TrainingSet::new(self, data, 0)?, Backend::default());
        let candidate = set.candidate()?;
        check_range("the number of draws", draws as f64, draws > 0, "at least 1")?;
        candidate.check_draws(draws as f64)?;
        let mut density = LogDensity::new(&set, &candidate, backend, 1);
        let mut weights = vec![0.0; candidate.ln_scales.len()];
        let draw = |index| {
            Random::new(seed, 0, index).stream().fill(backend, candidate.density, &mut weights)?;
            for (weight, &ln_scale) in weights.iter_mut().zip(&candidate.ln_scales) {
                *weight = (f64::from(*weight) * f64::from(ln_scale).exp()) as f32;
            }
            density.sample(&weights, set.law(&set.first_noise()))
        };
        let chain = Chain::bare(0, (0..draws).map(draw).collect::<Result<_>>()?);
        Ok(set.posterior(Run::seeded(seed).settings(Method::Given, draws), true, vec![chain]))
    }
}
