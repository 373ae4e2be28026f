//! Heavy-tailed mean-field variational Bayes, equations (8) and (10).

mod factors;
mod plan;
mod pool;
mod restart;

use std::sync::Arc;

use super::Run;
use crate::base::{Error, Monitor, Result, parallel};
use crate::density::TrainingSet;
use crate::model::SCOUTS;
use crate::posterior::{Chain, Stop};

use plan::{Plan, REPEATS, Varying, Workload};
use restart::{Outcome, Restart, STAGES};

/// The draws in a posterior, which its restarts share evenly.
const DRAWS: usize = 512;
/// With many restarts, each still gives this many.
const LEAST_DRAWS: usize = 32;

/// Returns the draws of the best restarts, and whether every restart ran to its end.
pub(crate) fn fit(set: &Arc<TrainingSet>, run: &Run) -> Result<(Vec<Chain>, bool)> {
    let workload = Workload::new(run, set);
    let restarts = SCOUTS + workload.repeats;
    let fit = Fit { set, run, workload, monitor: run.monitor(0, restarts * STAGES) };

    let mut outcomes = fit.round(0, (0..SCOUTS).map(|scout| (scout, Varying::Never)))?;
    let leaders = pool::leaders(&outcomes, set.rows());
    let repeats =
        REPEATS.map(|(rank, varying)| (leaders.get(rank).unwrap_or(&leaders[0]).number, varying));
    outcomes.extend(fit.round(SCOUTS, repeats.into_iter().cycle().take(workload.repeats))?);

    let mut pooled = if set.model.standardise {
        pool::leaders(&outcomes, set.rows())
    } else {
        // A model that takes the data as given asks for equation (8): one best member.
        let elbo = |outcome: &Outcome| outcome.approximation.bound;
        outcomes.iter().max_by(|a, b| elbo(a).total_cmp(&elbo(b))).into_iter().collect()
    };
    pooled.sort_by_key(|outcome| outcome.number);
    let draws = (DRAWS / pooled.len()).max(LEAST_DRAWS);
    let chains = pooled.iter().map(|outcome| pool::draw(set, run, outcome, draws));
    let finished = outcomes.iter().filter(|own| own.approximation.stop != Stop::Cancelled);
    Ok((chains.collect::<Result<_>>()?, finished.count() == restarts))
}

/// What the restarts of one fit share.
struct Fit<'a> {
    set: &'a Arc<TrainingSet>,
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
                    let plan = Plan::new(self.set, scout, varying)?;
                    plan.candidate.check_draws(DRAWS as f64)?;
                    *outcome = Some(Restart::start(self, &plan, number)?.finish()?);
                }
                Ok::<_, Error>(())
            },
        )?;
        Ok(jobs.into_iter().filter_map(|(_, outcome)| outcome).collect())
    }
}
