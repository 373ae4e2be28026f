//! A sampler's run, into a posterior and back.

use std::sync::Arc;

use crate::base::pack::{Pack, pack_fields};
use crate::base::{Error, Result};
use crate::data::Data;
use crate::density::TrainingSet;
use crate::infer::mcmc::{Progress, REVISION};
use crate::posterior::{Chain, Checkpoint, History, Posterior};

/// What a [`Checkpoint`] of this revision holds.
#[derive(Clone)]
pub(super) struct Resumable {
    pub fingerprint: u64,
    /// For each of the posterior's chains.
    pub progress: Vec<Option<Progress>>,
}

pack_fields!(Resumable { fingerprint, progress });

impl Resumable {
    pub fn of(posterior: &Posterior) -> Result<Resumable> {
        let Checkpoint { release, revision, bytes } =
            posterior.checkpoint.as_ref().ok_or(Error::Mismatch(
                "only a sampler's own run has the state to go on from: \
                 not another method's, and not once thinned",
            ))?;
        let name = || release.map(|part| part.to_string()).join(".");
        if *release != this_release() {
            return Err(Error::Release(name()));
        } else if *revision != REVISION {
            return Err(Error::Release(format!("{}, sampler revision {revision}", name())));
        }
        let mut bytes = &bytes[..];
        let whole = Resumable::unpack(&mut bytes).filter(|_| bytes.is_empty());
        let sound = whole.filter(|resumable| resumable.describes(&posterior.chains));
        sound.ok_or(Error::Mismatch("the stored state of the sampler is damaged"))
    }

    fn describes(&self, chains: &[Chain]) -> bool {
        let agree = |(chain, progress): (&Chain, &Option<Progress>)| {
            matches!(chain.history, History::Sampled(_))
                && (progress.is_some() || chain.samples.is_empty())
        };
        self.progress.len() == chains.len() && chains.iter().zip(&self.progress).all(agree)
    }

    /// The rows that `posterior` was fitted to, if `data` are its data.
    pub fn training_set(&self, posterior: &Posterior, data: &Data) -> Result<Arc<TrainingSet>> {
        let set = TrainingSet::new(&posterior.model, data, posterior.report.settings.seed)?;
        if set.fingerprint != self.fingerprint {
            return Err(Error::Mismatch("these are not the data that the posterior was fitted to"));
        }
        if (&set.encoder, set.summary) != (&posterior.encoder, posterior.report.data) {
            return Err(Error::Mismatch("the posterior scales these data differently"));
        }
        Ok(set)
    }

    /// `posterior`, with this to continue from.
    pub fn attach(&self, mut posterior: Posterior) -> Posterior {
        let mut bytes = Vec::new();
        self.pack(&mut bytes);
        posterior.checkpoint =
            Some(Checkpoint { release: this_release(), revision: REVISION, bytes });
        posterior
    }
}

fn this_release() -> [u32; 3] {
    [
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ]
    .map(|part| part.parse().unwrap_or(u32::MAX))
}

#[cfg(test)]
mod tests;
