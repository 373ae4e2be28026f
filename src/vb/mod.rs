//! Heavy-tailed mean-field variational Bayes, equations (8) and (10).

mod approximation;
mod factors;
mod plan;
mod pool;
mod restart;

use crate::error::{Error, Result};
use crate::posterior::{Chain, Method, Posterior, Settings};
use crate::problem::Problem;
use crate::run::{Monitor, Run, run_settings};
use crate::{Data, Density, Model, parallel};

pub use approximation::{Approximation, Stop};
use plan::{Plan, REPEATS, SCOUTS, Varying, Workload};
use restart::{Outcome, Restart, STAGES};

/// The draws in a posterior, which its restarts share evenly.
const DRAWS: usize = 512;
/// With many restarts, each still gives this many.
const LEAST_DRAWS: usize = 32;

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

    /// Sets the most rows in a step. The default is 128 up to 2,000 rows, and grows slowly to
    /// 1,024 at a million.
    pub fn batch(mut self, rows: usize) -> Self {
        self.run.batch = Some(rows);
        self
    }
}

impl Model {
    /// Fits the mean-field approximation of the posterior given `data`, from ten starts, and pools
    /// draws from the best of them. It is faster than [`sample`](Model::sample), and less accurate.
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
        let workload = Workload::new(run, &problem.origin);
        let restarts = SCOUTS + workload.repeats;
        let monitor = run.monitor(0, restarts * STAGES);
        let fit = Fit { model: self, problem: &problem, run, workload, monitor };

        let mut outcomes = fit.round(0, (0..SCOUTS).map(|scout| (scout, Varying::Never)))?;
        let leaders = pool::leaders(&outcomes, problem.rows());
        let repeats = REPEATS
            .map(|(rank, varying)| (leaders.get(rank).unwrap_or(&leaders[0]).number, varying));
        outcomes.extend(fit.round(SCOUTS, repeats.into_iter().cycle().take(workload.repeats))?);

        let mut pooled = if self.standardise {
            pool::leaders(&outcomes, problem.rows())
        } else {
            // A model that takes the data as given asks for equation (8): one best member.
            let bound = |outcome: &Outcome| outcome.approximation.bound;
            outcomes.iter().max_by(|a, b| bound(a).total_cmp(&bound(b))).into_iter().collect()
        };
        pooled.sort_by_key(|outcome| outcome.number);
        let draws = (DRAWS / pooled.len()).max(LEAST_DRAWS);
        let chains = pooled.iter().map(|outcome| pool::draw(&problem, run, outcome, draws));
        let mut chains = chains.collect::<Result<Vec<_>>>()?;
        let finished = outcomes.iter().filter(|own| own.approximation.stop != Stop::Cancelled);
        if finished.count() < restarts {
            // The restart that was cut short may not be in the pool, so this marks the fit as cut.
            chains.push(Chain::unstarted(restarts));
        }
        let settings = Settings::new(Method::Variational, run, draws);
        Ok(Posterior::assemble(self, &problem.origin, settings, 1, chains))
    }
}

/// What the restarts of one fit share.
struct Fit<'a> {
    model: &'a Model,
    problem: &'a Problem,
    run: &'a Run<'a>,
    workload: Workload,
    monitor: Monitor<'a>,
}

impl Fit<'_> {
    /// Runs restarts, numbered from `first`, until the fit is cancelled. Each is given as the scout
    /// that it follows, and its noise.
    fn round(
        &self,
        first: usize,
        restarts: impl Iterator<Item = (usize, Varying)>,
    ) -> Result<Vec<Outcome>> {
        let mut jobs: Vec<_> = (first..).zip(restarts).map(|job| (job, None)).collect();
        parallel::for_each(
            self.run.threads(),
            jobs.iter_mut(),
            || (),
            |(), &mut ((number, (scout, varying)), ref mut outcome)| {
                if !self.monitor.is_stopped() {
                    let plan = Plan::new(self.model, &self.problem.origin, scout, varying)?;
                    plan.candidate.check_draws(DRAWS as f64)?;
                    *outcome = Some(Restart::start(self, &plan, number)?.finish()?);
                }
                Ok::<_, Error>(())
            },
        )?;
        Ok(jobs.into_iter().filter_map(|(_, outcome)| outcome).collect())
    }
}
