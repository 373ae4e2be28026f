//! Heavy-tailed mean-field variational Bayes, equations (8) and (10).

mod factors;
mod plan;
mod pool;
mod restart;

use std::sync::Arc;

use super::Run;
use crate::base::{Monitor, Result, parallel};
use crate::density::TrainingSet;
use crate::model::SCOUTS;
use crate::posterior::{Chain, Stop};

use plan::{Plan, Workload};
use restart::{Outcome, Restart, STAGES};

/// The draws in a posterior, which its restarts share evenly.
const DRAWS: usize = 512;
/// With many restarts, each still gives this many.
const LEAST_DRAWS: usize = 32;

/// Returns the draws of the best restarts, and whether every restart ran to its end.
pub(crate) fn fit(set: &Arc<TrainingSet>, run: &Run) -> Result<(Vec<Chain>, bool)> {
    let workload = Workload::new(run, set);
    let plans: Vec<Plan> = (0..SCOUTS).map(|scout| Plan::new(set, scout)).collect::<Result<_>>()?;
    plans.iter().try_for_each(|plan| plan.candidate.check_draws(DRAWS as f64))?;
    let fit =
        Fit { set, run, plans, workload, monitor: run.monitor(0, workload.restarts * STAGES) };
    let mut outcomes: Vec<Option<Outcome>> = (0..workload.restarts).map(|_| None).collect();
    let work = |(): &mut (), (number, outcome): (usize, &mut Option<Outcome>)| -> Result<()> {
        if !fit.monitor.is_stopped() {
            *outcome = Some(Restart::start(&fit, number)?.finish()?);
        }
        Ok(())
    };
    parallel::for_each(run.threads(), outcomes.iter_mut().enumerate(), || (), work)?;
    let outcomes: Vec<Outcome> = outcomes.into_iter().flatten().collect();

    let mut pooled = if set.model.standardise {
        pool::leaders(&outcomes, set.rows())
    } else {
        // A model that takes the data as given asks for equation (8): one best member.
        let elbo = |outcome: &Outcome| outcome.approximation.bound;
        outcomes.iter().max_by(|a, b| elbo(a).total_cmp(&elbo(b))).into_iter().collect()
    };
    pooled.sort_by_key(|outcome| outcome.number);
    let draws = (DRAWS / pooled.len()).max(LEAST_DRAWS);
    let chains = pooled.iter().map(|outcome| pool::draw(&fit, outcome, draws));
    let finished = outcomes.iter().filter(|own| own.approximation.stop != Stop::Cancelled);
    Ok((chains.collect::<Result<_>>()?, finished.count() == workload.restarts))
}

/// What the restarts of one fit share.
struct Fit<'a> {
    set: &'a Arc<TrainingSet>,
    run: &'a Run<'a>,
    plans: Vec<Plan>,
    workload: Workload,
    monitor: Monitor<'a>,
}

impl Fit<'_> {
    fn plan(&self, restart: usize) -> &Plan {
        &self.plans[restart % SCOUTS]
    }
}
