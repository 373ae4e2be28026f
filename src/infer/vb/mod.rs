//! Heavy-tailed mean-field variational Bayes, equations (8) and (10).

mod factors;
mod plan;
mod pool;
mod restart;
mod start;

use std::sync::Arc;

use super::Run;
use crate::base::{Monitor, Result, parallel};
use crate::data::Data;
use crate::density::TrainingSet;
use crate::posterior::{Chain, Stop};

use plan::Plan;

/// With many restarts, each that is kept still gives this many draws.
const LEAST_DRAWS: usize = 16;

/// Returns the draws of the best restarts, and whether every restart ran to its end.
pub(crate) fn fit<'a>(
    set: &'a Arc<TrainingSet>,
    data: &'a Data,
    run: &'a Run,
    monitor: Monitor<'a>,
) -> Result<(Vec<Chain>, bool)> {
    let plan = Plan::new(set, run)?;
    plan.candidate.check_draws(plan.draws as f64)?;
    let monitor = monitor.at(0, plan.restarts * restart::stages(&plan));
    let fit = Fit { set, data, run, plan, monitor };
    let restart = |number| {
        // A fit that is cancelled at once still has its first restart.
        let is_due = number == 0 || !fit.monitor.is_stopped();
        is_due.then(|| restart::run(&fit, number)).transpose()
    };
    let outcomes = parallel::map(run.threads(), 0..fit.plan.restarts, restart)?;
    let outcomes: Vec<_> = outcomes.into_iter().flatten().collect();

    let leaders = pool::leaders(set, &outcomes);
    let draws = (fit.plan.draws / leaders.len()).max(LEAST_DRAWS);
    let chains = parallel::map(run.threads(), leaders, |outcome| pool::draw(&fit, outcome, draws))?;
    let finished = outcomes.iter().filter(|own| own.approximation.stop != Stop::Cancelled);
    Ok((chains, finished.count() == fit.plan.restarts))
}

/// What the restarts of one fit share.
struct Fit<'a> {
    set: &'a Arc<TrainingSet>,
    data: &'a Data<'a>,
    run: &'a Run<'a>,
    plan: Plan,
    monitor: Monitor<'a>,
}
