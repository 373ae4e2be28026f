//! Fitting by MCMC: starting, continuing and joining runs.

use std::sync::Arc;

use super::checkpoint::Resumable;
use super::settings::run_settings;
use crate::base::{Error, Monitor, Result, check_range, parallel};
use crate::data::Data;
use crate::density::{Fold, LogDensity, TrainingSet};
use crate::infer::Run;
use crate::infer::mcmc::{Progress, Sampler, Schedule};
use crate::model::{Model, Scales};
use crate::posterior::{Chain, Counts, History, Method, Posterior, Report, Settings};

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
    chains: Option<usize>,
    draws: usize,
}

impl<'a> Mcmc<'a> {
    /// The default settings. On one machine, one seed, version and backend give the same bits.
    pub fn seeded(seed: u64) -> Self {
        Mcmc { run: Run::seeded(seed), exact: false, first_chain: 0, chains: None, draws: 32 }
    }

    run_settings!();

    /// Sets the number of chains. The default is 4, or 8 under scales other than the default, where
    /// chains differ more.
    pub fn chains(self, chains: usize) -> Self {
        Mcmc { chains: Some(chains), ..self }
    }

    /// Sets the number of the first chain, so that other processes can run the others. The default
    /// is 0. See [`Posterior::merge`].
    pub fn first_chain(self, first_chain: usize) -> Self {
        Mcmc { first_chain, ..self }
    }

    /// Sets the number of draws that each chain keeps after its warm-up. The default is 32.
    pub fn draws(self, draws: usize) -> Self {
        Mcmc { draws, ..self }
    }

    /// Accepts or rejects each trajectory by the Metropolis rule, on gradients of all rows. The
    /// posterior is then exactly invariant, but steps are shorter. Under scales as tiny as (14) it also
    /// wakes and retires weights. In a deep network it seldom wakes one that it needs.
    pub fn exact(self) -> Self {
        Mcmc { exact: true, ..self }
    }

    /// Sets the most rows in a gradient of the default sampler. By default, large data are cut
    /// into minibatches, which is faster and adds bias; `usize::MAX` prevents that.
    pub fn batch(mut self, rows: usize) -> Self {
        self.run.batch = Some(rows);
        self
    }

    fn chains_for(&self, model: &Model) -> usize {
        self.chains.unwrap_or(if model.scales == Scales::Plateau { 4 } else { 8 })
    }

    fn settings(&self, model: &Model) -> Result<Settings> {
        self.run.check()?;
        let (first, chains, draws) = (self.first_chain, self.chains_for(model), self.draws);
        let valid = |count: usize| (1..=MAX_CHAINS).contains(&count);
        check_range("the number of chains", chains as f64, valid(chains), "from 1 to 65536")?;
        let valid = valid(first.saturating_add(chains));
        check_range("the first chain", first as f64, valid, "below 65536, like the last")?;
        let valid = (1..=1 << 24).contains(&draws);
        check_range("the number of draws", draws as f64, valid, "from 1 to 2^24")?;
        Ok(self.run.settings(if self.exact { Method::Adjusted } else { Method::Unadjusted }, draws))
    }
}

impl Model {
    /// Samples the posterior given `data`.
    ///
    /// # Errors
    /// If a setting is out of range, the data cannot be scaled, or a chain overflows from its start.
    pub fn sample(&self, data: &Data, mcmc: &Mcmc) -> Result<Posterior> {
        let settings = mcmc.settings(self)?;
        let monitor = mcmc.run.monitor().begun();
        let set = TrainingSet::new(self, data, settings.seed)?;
        let unstarted = |number: usize| {
            let history = History::Sampled(Counts::default());
            (Chain { history, ..Chain::bare(number, Vec::new()) }, None)
        };
        let chains = (mcmc.first_chain..).take(mcmc.chains_for(self)).map(unstarted).collect();
        advance(&set, data, settings, chains, &mcmc.run, monitor)
    }
}

impl Posterior {
    /// Continues a sampler's run, on the same data and with the settings that began it. On the
    /// machine and backend that began it, the result has the same bits as a run that never stopped; on another,
    /// it is as valid. `mcmc` may ask for more draws than before. The chains are this fit's,
    /// whichever `mcmc` names.
    ///
    /// # Errors
    /// If the data or the settings are not those of this fit, or it was thinned, not sampled, or
    /// made by another release.
    pub fn resume(&self, data: &Data, mcmc: &Mcmc) -> Result<Posterior> {
        let (settings, resumable) = (mcmc.settings(&self.model)?, Resumable::of(self)?);
        let draws = settings.draws;
        if settings != (Settings { draws, ..self.report.settings }) {
            return Err(Error::Mismatch(
                "the method, seed, effort or batch differs from the fit's",
            ));
        }
        let valid = self.chains.iter().all(|chain| chain.samples.len() <= draws);
        check_range(
            "the number of draws",
            draws as f64,
            valid,
            "at least what a chain already has",
        )?;
        let set = resumable.training_set(self, data)?;
        let chains = self.chains.iter().cloned().zip(resumable.progress).collect();
        advance(&set, data, settings, chains, &mcmc.run, mcmc.run.monitor())
    }

    /// Joins two runs of a sampler that differ only in their [chains](Mcmc::first_chain). The
    /// result is what one run of all those chains would have given, if they shared a backend.
    ///
    /// # Errors
    /// If the data, model or settings differ, the runs share a chain, or one is not a sampler's own
    /// or was made by another release.
    pub fn merge(&self, other: &Posterior) -> Result<Posterior> {
        let (ours, theirs) = (Resumable::of(self)?, Resumable::of(other)?);
        let chains = self.chains.iter().chain(&other.chains).cloned();
        let mut chains: Vec<_> =
            chains.zip(ours.progress.into_iter().chain(theirs.progress)).collect();
        chains.sort_by_key(|(chain, _)| chain.number);
        let require = |met: bool, reason| met.then_some(()).ok_or(Error::Mismatch(reason));
        require(ours.fingerprint == theirs.fingerprint, "the fits are of different data")?;
        require(self.model == other.model, "the fits are of different models")?;
        let same = self.report.settings == other.report.settings;
        require(same, "the fits differ in method, seed, effort, batch or draws")?;
        let same = (&self.encoder, self.report.data) == (&other.encoder, other.report.data);
        require(same, "the fits scale their data differently")?;
        require(chains.is_sorted_by(|a, b| a.0.number < b.0.number), "the fits share a chain")?;

        let (chains, progress) = chains.into_iter().unzip();
        let report = Report { complete: self.is_complete() && other.is_complete(), ..self.report };
        let posterior = Posterior::new(self.model.clone(), self.encoder.clone(), report, chains);
        Ok(Resumable { progress, ..ours }.attach(posterior.without_lost_chains()))
    }
}

/// Runs each chain from where it stands, until it is finished or the run is cancelled.
fn advance(
    set: &Arc<TrainingSet>,
    data: &Data,
    settings: Settings,
    mut chains: Vec<(Chain, Option<Progress>)>,
    run: &Run,
    monitor: Monitor,
) -> Result<Posterior> {
    let candidate = &set.candidate()?;
    let schedule = &Schedule::new(settings, set, candidate);
    candidate.check_draws(settings.draws as f64 * chains.len() as f64)?;
    for (chain, progress) in &chains {
        schedule.check(chain, progress.as_ref(), candidate)?;
    }

    let done = chains.iter().flat_map(|(_, progress)| progress).map(|progress| progress.stage);
    let monitor = monitor.at(done.sum(), chains.len() * schedule.stages());
    let threads_each = (run.threads() / chains.len()).max(1);
    let work = |(): &mut (), (chain, progress): &mut (Chain, Option<Progress>)| {
        let density = LogDensity::new(set, candidate, run.backend, threads_each);
        let fold = Fold::new(set, data, run.backend, chain.number);
        Sampler::new(candidate, schedule, density, fold)?.run(chain, progress, &monitor)
    };
    parallel::for_each(run.threads(), chains.iter_mut(), || (), work)?;

    let (chains, progress): (Vec<Chain>, _) = chains.into_iter().unzip();
    let complete = chains.iter().all(|chain| chain.samples.len() == settings.draws);
    let resumable = Resumable { fingerprint: set.fingerprint, progress };
    Ok(resumable.attach(set.posterior(settings, complete, chains).without_lost_chains()))
}
