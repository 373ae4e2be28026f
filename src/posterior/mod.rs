//! A fitted model.

mod pool;
mod record;
#[cfg(feature = "serde")]
mod storage;
#[cfg(feature = "serde")]
mod validate;

use std::fmt;
use std::sync::OnceLock;

use heavytail_kernels::Component;

use crate::error::{Error, Result, check_range};
use crate::problem::{Origin, Problem};
use crate::{Approximation, Data, Model};

pub(crate) use record::{Chain, HeldOut, Method, Record, Sample, Sampling, Settings, State};

/// Draws of the regression function and its noise, each of equal weight.
///
/// It is `Send` and `Sync`, so many threads can [`predict`](Posterior::predict) from it at once.
/// With the `serde` feature it can be stored.
#[derive(Clone)]
pub struct Posterior {
    record: Record,
    /// The chain and the index of each pooled draw.
    pooled: Vec<(usize, usize)>,
    /// Each pooled draw's noise, prepared on first use.
    components: OnceLock<Result<Vec<Component>>>,
}

impl Posterior {
    fn new(record: Record) -> Posterior {
        Posterior { pooled: pool::pool(&record), record, components: OnceLock::new() }
    }

    pub(crate) fn assemble(
        model: &Model,
        origin: &Origin,
        settings: Settings,
        candidates: usize,
        chains: Vec<Chain>,
    ) -> Posterior {
        Posterior::new(Record {
            model: model.clone(),
            origin: origin.clone(),
            settings,
            candidates,
            chains,
        })
    }

    pub(crate) fn record(&self) -> &Record {
        &self.record
    }

    /// The pooled draws, chain by chain.
    pub(crate) fn samples(&self) -> impl ExactSizeIterator<Item = &Sample> + Clone {
        self.pooled.iter().map(|&(chain, draw)| &self.record.chains[chain].samples[draw])
    }

    /// One pooled draw, with its chain.
    pub(crate) fn sample(&self, index: usize) -> Option<(&Chain, &Sample)> {
        let &(chain, draw) = self.pooled.get(index)?;
        Some((&self.record.chains[chain], &self.record.chains[chain].samples[draw]))
    }

    pub(crate) fn components(&self) -> Result<&[Component]> {
        let prepare =
            || self.samples().map(|sample| Ok(Component::new(sample.noise.kernel())?)).collect();
        self.components.get_or_init(prepare).as_deref().map_err(Error::clone)
    }

    /// The bounds of every drawn function, in the network's units.
    pub(crate) fn clip(&self) -> Option<(f32, f32)> {
        let target = self.record.origin.scaling.target;
        self.record
            .model
            .clip
            .map(|bound| (target.apply(-bound) as f32, target.apply(bound) as f32))
    }

    /// The problem that this was fitted to, if `data` are its data.
    pub(crate) fn problem(&self, data: &Data) -> Result<Problem> {
        self.record.settings.check_release()?;
        let problem = Problem::new(&self.record.model, data, self.record.settings.seed)?;
        if problem.origin.fingerprint != self.record.origin.fingerprint {
            return Err(Error::Mismatch("these are not the data that the posterior was fitted to"));
        }
        if problem.origin != self.record.origin {
            return Err(Error::Mismatch("the posterior scales these data differently"));
        }
        Ok(problem)
    }

    /// The number of input columns.
    pub fn columns(&self) -> usize {
        self.record.origin.scaling.columns
    }

    /// The number of draws that predictions average over.
    pub fn draws(&self) -> usize {
        self.pooled.len()
    }

    /// Whether the fit ran to its end, and was not cancelled. A thinned posterior is complete.
    pub fn is_complete(&self) -> bool {
        self.record.chains.iter().all(|chain| match &chain.state {
            State::Unstarted => false,
            State::Sampling(_) => chain.samples.len() == self.record.settings.draws,
            State::Variational(approximation) => approximation.stop() != crate::Stop::Cancelled,
            State::Closed => true,
        })
    }

    /// The fitted locations and scales of variational Bayes, one set for each pooled restart.
    pub fn approximations(&self) -> impl Iterator<Item = &Approximation> {
        self.record.chains.iter().filter_map(|chain| match &chain.state {
            State::Variational(approximation) => Some(approximation),
            _ => None,
        })
    }

    /// A posterior of at most `draws` evenly spaced draws, which is smaller and predicts faster.
    /// It cannot be resumed or merged, and has no [`approximations`](Posterior::approximations).
    ///
    /// # Errors
    /// If `draws` is 0.
    pub fn thin(&self, draws: usize) -> Result<Posterior> {
        check_range("the number of draws", draws as f64, draws > 0, "at least 1")?;
        let Record { model, origin, settings, chains, .. } = &self.record;
        let indices = pool::spread_evenly(draws.min(self.draws()), self.draws());
        let mut kept: Vec<Chain> =
            chains.iter().map(|chain| Chain::closed(chain.number, Vec::new())).collect();
        for (chain, draw) in indices.map(|index| self.pooled[index]) {
            kept[chain].samples.push(chains[chain].samples[draw].clone());
        }
        Ok(Posterior::assemble(model, origin, settings.clone(), 1, kept))
    }

    /// Joins two runs of a sampler that differ only in their [chains](crate::Mcmc::first_chain).
    /// The result is what one run of all those chains would have given.
    ///
    /// # Errors
    /// If the data, model or settings differ, the runs share a chain, or one is not a sampler's own
    /// or was made by another release.
    pub fn merge(&self, other: &Posterior) -> Result<Posterior> {
        let (mut record, other) = (self.record.clone(), &other.record);
        record.settings.check_release()?;
        other.settings.check_release()?;
        let same_data = record.origin.fingerprint == other.origin.fingerprint;
        record.chains.extend_from_slice(&other.chains);
        record.chains.sort_by_key(|chain| chain.number);
        let sampled = |chain: &Chain| matches!(chain.state, State::Unstarted | State::Sampling(_));
        let requirements = [
            (same_data, "the fits are of different data"),
            (record.model == other.model, "the fits are of different models"),
            (
                record.settings == other.settings,
                "the fits differ in method, seed, effort, batch or draws",
            ),
            (
                record.chains.iter().all(sampled),
                "only a sampler's own runs can be merged, and not once thinned",
            ),
            (
                record.origin == other.origin && record.candidates == other.candidates,
                "the fits scale their data differently",
            ),
            (
                record.chains.windows(2).all(|pair| pair[0].number < pair[1].number),
                "the fits share a chain",
            ),
        ];
        match requirements.into_iter().find(|(met, _)| !met) {
            Some((_, reason)) => Err(Error::Mismatch(reason)),
            None => Ok(Posterior::new(record)),
        }
    }
}

impl PartialEq for Posterior {
    fn eq(&self, other: &Posterior) -> bool {
        self.record == other.record
    }
}

impl fmt::Debug for Posterior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Posterior")
            .field("model", &self.record.model)
            .field("settings", &self.record.settings)
            .field("chains", &self.record.chains.len())
            .field("draws", &self.draws())
            .finish_non_exhaustive()
    }
}
