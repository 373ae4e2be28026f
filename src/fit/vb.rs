//! Fitting by variational Bayes.

use super::settings::run_settings;
use crate::base::{Error, Result};
use crate::data::Data;
use crate::density::TrainingSet;
use crate::infer::{Run, vb};
use crate::model::{Density, Model};
use crate::posterior::{Method, Posterior};

/// The settings of [`Model::approximate`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Vb<'a> {
    run: Run<'a>,
}

impl<'a> Vb<'a> {
    /// The default settings. On one machine, one seed, version and backend give the same bits.
    pub fn seeded(seed: u64) -> Self {
        Vb { run: Run::seeded(seed) }
    }

    run_settings!();

    /// Sets the most rows in a step. The default is 128 up to 2,000 rows, and grows slowly to
    /// 1,024 at a million.
    pub fn batch(mut self, rows: usize) -> Self {
        self.run.batch = Some(rows);
        self
    }
}

impl Model {
    /// Fits the mean-field approximation of the posterior given `data`, from several starts. Under the
    /// default scales it pools their draws, and under fixed ones it keeps the best. It is faster than
    /// [`sample`](Model::sample), and less accurate.
    ///
    /// Theorem 5 covers constant scales only.
    ///
    /// # Errors
    /// As for [`sample`](Model::sample), or if the density has no variance.
    pub fn approximate(&self, data: &Data, vb: &Vb) -> Result<Posterior> {
        vb.run.check()?;
        let monitor = vb.run.monitor().begun();
        let set = TrainingSet::new(self, data, vb.run.seed)?;
        if matches!(self.density, Density::Cauchy | Density::StudentT(..=2.0)) {
            return Err(Error::NoVariance);
        }
        let (chains, complete) = vb::fit(&set, data, &vb.run, monitor)?;
        let settings = vb.run.settings(Method::Variational, chains[0].samples.len());
        Ok(set.posterior(settings, complete, chains).without_lost_chains())
    }
}
