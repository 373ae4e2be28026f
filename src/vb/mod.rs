//! Heavy-tailed mean-field variational Bayes, equations (8) and (10).

mod approximation;
mod restart;

use crate::candidate::{Candidate, Design};
use crate::error::{Error, Result};
use crate::posterior::{Chain, Method, Posterior, Settings, State};
use crate::problem::Problem;
use crate::run::{Run, run_settings};
use crate::{Data, Density, Model, parallel};

pub use approximation::{Approximation, Stop};
use restart::{Restart, STAGES};

const RESTARTS: usize = 8;
/// Draws from each restart.
const DRAWS: usize = 64;

/// The settings of [`Model::approximate`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Vb<'a> {
    run: Run<'a>,
}

impl<'a> Vb<'a> {
    /// The default settings. One seed, version and backend always give the same bits.
    pub fn seeded(seed: u64) -> Self {
        Vb { run: Run::seeded(seed) }
    }

    run_settings!();

    /// Sets the most rows in a step. The default is 128.
    pub fn batch(mut self, rows: usize) -> Self {
        self.run.batch = Some(rows);
        self
    }
}

impl Model {
    /// Fits the mean-field approximation of the posterior given `data`, from several starts, and
    /// draws from it. It is faster than [`sample`](Model::sample), and less accurate.
    ///
    /// Theorem 5 covers constant scales only.
    ///
    /// # Errors
    /// As for [`sample`](Model::sample), or if the density has no variance.
    pub fn approximate(&self, data: &Data, vb: &Vb) -> Result<Posterior> {
        let run = &vb.run;
        run.check()?;
        let problem = Problem::new(self, data, run.seed)?;
        if matches!(self.density, Density::Cauchy | Density::StudentT(..=2.0)) {
            return Err(Error::NoVariance);
        }
        let design = |hidden: &[usize]| Design { hidden: hidden.to_vec(), varying_noise: false };
        let designs = self.constrain(vec![design(&[32]), design(&[24, 24])]);
        let candidates = designs.iter().map(|design| Candidate::new(self, &problem.origin, design));
        let candidates = candidates.collect::<Result<Vec<_>>>()?;

        let monitor = run.monitor(0, RESTARTS * STAGES);
        let mut chains: Vec<Chain> = (0..RESTARTS).map(Chain::unstarted).collect();
        parallel::for_each(
            run.threads(),
            chains.iter_mut(),
            || (),
            |(), chain| {
                if !monitor.is_stopped() {
                    let candidate = &candidates[chain.number % candidates.len()];
                    let restart = Restart::new(self, &problem, candidate, run, chain.number)?;
                    let (approximation, samples) = restart.run(DRAWS, &monitor)?;
                    (chain.state, chain.samples) = (State::Variational(approximation), samples);
                }
                Ok::<_, Error>(())
            },
        )?;
        let settings = Settings::new(Method::Variational, run, DRAWS);
        Ok(Posterior::assemble(self, &problem.origin, settings, 1, chains))
    }
}
