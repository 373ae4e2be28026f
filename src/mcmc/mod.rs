//! Sampling the tempered posterior, equation (6).

mod chain;
mod dynamics;
mod gibbs;
mod guard;
mod schedule;
mod tuning;

use crate::error::{Error, Result, check_range};
use crate::posterior::{Chain, Method, Posterior, Settings, State};
use crate::problem::Problem;
use crate::run::{Run, run_settings};
use crate::{Data, Model, parallel};

use chain::Sampler;
use schedule::Schedule;
pub(crate) use schedule::candidates;

const MAX_CHAINS: usize = 1 << 16;

/// The settings of [`Model::sample`].
///
/// The default sampler is unadjusted microcanonical Langevin dynamics, which is fast and slightly
/// biased. [`exact`](Mcmc::exact) removes the bias.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mcmc<'a> {
    run: Run<'a>,
    exact: bool,
    first_chain: usize,
    chains: usize,
    draws: usize,
}

impl<'a> Mcmc<'a> {
    /// The default settings. One seed, version and backend always give the same bits.
    pub fn seeded(seed: u64) -> Self {
        Mcmc { run: Run::seeded(seed), exact: false, first_chain: 0, chains: 8, draws: 64 }
    }

    run_settings!();

    /// Sets the number of chains. The default is 8.
    pub fn chains(self, chains: usize) -> Self {
        Mcmc { chains, ..self }
    }

    /// Sets the number of the first chain, so that other processes can run the others. The default
    /// is 0. See [`Posterior::merge`].
    pub fn first_chain(self, first_chain: usize) -> Self {
        Mcmc { first_chain, ..self }
    }

    /// Sets the number of draws that each chain keeps after its warm-up. The default is 64.
    pub fn draws(self, draws: usize) -> Self {
        Mcmc { draws, ..self }
    }

    /// Accepts or rejects each trajectory by the Metropolis rule, on gradients of all rows. The
    /// posterior is then exactly invariant, but steps are shorter. Under scales as tiny as (14), no
    /// chain wakes or retires a weight after its warm-up, so each is exact given those that are awake.
    pub fn exact(self) -> Self {
        Mcmc { exact: true, ..self }
    }

    /// Sets the most rows in a gradient of the default sampler. By default, large data are cut
    /// into minibatches, which is faster and adds bias; `usize::MAX` prevents that.
    pub fn batch(mut self, rows: usize) -> Self {
        self.run.batch = Some(rows);
        self
    }

    fn settings(&self) -> Result<Settings> {
        self.run.check()?;
        let valid = |count: usize| (1..=MAX_CHAINS).contains(&count);
        check_range(
            "the number of chains",
            self.chains as f64,
            valid(self.chains),
            "from 1 to 65536",
        )?;
        let first = self.first_chain;
        check_range(
            "the first chain",
            first as f64,
            valid(first.saturating_add(self.chains)),
            "below 65536, like the last",
        )?;
        let draws = self.draws;
        check_range(
            "the number of draws",
            draws as f64,
            (1..=1 << 24).contains(&draws),
            "from 1 to 2^24",
        )?;
        let method = if self.exact { Method::Adjusted } else { Method::Unadjusted };
        Ok(Settings::new(method, &self.run, draws))
    }
}

impl Model {
    /// Samples the posterior given `data`.
    ///
    /// # Errors
    /// If a setting is out of range, the data cannot be scaled, or a chain overflows from its start.
    pub fn sample(&self, data: &Data, mcmc: &Mcmc) -> Result<Posterior> {
        let settings = mcmc.settings()?;
        let problem = Problem::new(self, data, settings.seed)?;
        let chains = (mcmc.first_chain..).take(mcmc.chains).map(Chain::unstarted).collect();
        advance(self, &problem, settings, chains, &mcmc.run)
    }
}

impl Posterior {
    /// Continues a sampler's run, on the same data and with the settings that began it. The result
    /// has the same bits as a run that never stopped. `mcmc` may ask for more draws than before.
    /// The chains are this fit's, whichever `mcmc` names.
    ///
    /// # Errors
    /// If the data or the settings are not those of this fit, or it was thinned, not sampled, or
    /// made by another release.
    pub fn resume(&self, data: &Data, mcmc: &Mcmc) -> Result<Posterior> {
        let (record, settings) = (self.record(), mcmc.settings()?);
        record.settings.check_release()?;
        if settings != (Settings { draws: settings.draws, ..record.settings.clone() }) {
            return Err(Error::Mismatch(
                "the method, seed, effort or batch differs from the fit's",
            ));
        }
        let (draws, drawn) =
            (settings.draws, record.chains.iter().map(|chain| chain.samples.len()));
        let valid = drawn.max().unwrap_or(0) <= draws;
        check_range(
            "the number of draws",
            draws as f64,
            valid,
            "at least what a chain already has",
        )?;
        let problem = self.problem(data)?;
        advance(&record.model, &problem, settings, record.chains.clone(), &mcmc.run)
    }
}

/// Runs each chain from where it stands, until it is finished or the run is cancelled.
fn advance(
    model: &Model,
    problem: &Problem,
    settings: Settings,
    mut chains: Vec<Chain>,
    run: &Run,
) -> Result<Posterior> {
    let candidates = candidates(model, problem)?;
    let schedule = Schedule::new(&settings, model, problem.rows(), &candidates);
    let draws = settings.draws as f64 * chains.len() as f64;
    candidates.iter().try_for_each(|candidate| candidate.check_draws(draws))?;
    for chain in &chains {
        chain.check_resumable(
            &candidates[chain.number % candidates.len()].network,
            schedule.warm,
            schedule.held_out(chain.number, 0).len(),
        )?;
    }

    let stages =
        |chain: &Chain| if let State::Sampling(state) = &chain.state { state.stage } else { 0 };
    let monitor = run.monitor(chains.iter().map(stages).sum(), chains.len() * schedule.stages());
    let threads_each = (run.threads() / chains.len()).max(1);
    parallel::for_each(
        run.threads(),
        chains.iter_mut(),
        || (),
        |(), chain| {
            let candidate = &candidates[chain.number % candidates.len()];
            Sampler::new(model, problem, candidate, &schedule, run.backend, threads_each)
                .run(chain, &monitor)
        },
    )?;
    Ok(Posterior::assemble(model, &problem.origin, settings, candidates.len(), chains))
}
