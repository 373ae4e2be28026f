//! A fitted model: an encoder, weighted draws and a report. It predicts, and knows no sampler.

mod approximation;
mod chain;
pub(crate) mod dense;
mod draw;
mod held_out;
mod pool;
mod predict;
mod predictor;
mod quantile;
mod readout;
mod relevance;
mod report;

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::base::{Error, Result, check_range};
use crate::data::{Matrix, Real, Support};
use crate::encode::{Encoder, IMPUTATIONS, View};
use crate::model::Model;
use crate::model::likelihood::Component;

pub use approximation::{Approximation, Stop};
pub(crate) use chain::{Chain, PROBE_ROWS, Sample, Sparsity};
pub use draw::Draw;
pub use held_out::Estimate;
pub(crate) use held_out::{FOLDS, Forecast, HeldOut, QUANTILES};
pub(crate) use pool::NEAR_CONSTANT;
pub use predict::{Interval, Prediction, Summary};
pub use predictor::Predictor;
use readout::Readout;
pub(crate) use report::{Counts, DataSummary, History, Method, Report, Settings};

/// Draws of the regression function and its noise, each of equal weight.
///
/// It is `Send` and `Sync`, so many threads can [`predict`](Posterior::predict) from it at once.
/// With the `serde` feature it can be stored.
#[derive(Clone)]
pub struct Posterior {
    pub(crate) model: Model,
    pub(crate) encoder: Encoder,
    pub(crate) report: Report,
    /// In order of their numbers.
    pub(crate) chains: Vec<Chain>,
    /// The chain and the index of each draw that predicts, in order. A draw's weight is the number
    /// of times that it is here.
    pub(crate) pool: Vec<(usize, usize)>,
    pub(crate) checkpoint: Option<Checkpoint>,
    /// Each pooled draw's law, prepared on first use.
    components: OnceLock<Result<Vec<Arc<dyn Component>>>>,
}

/// What a sampler needs to go on. Only the release and revision that wrote it can read it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Checkpoint {
    pub release: [u32; 3],
    pub revision: u32,
    pub bytes: Vec<u8>,
}

impl Posterior {
    /// The posterior that pools every draw, and cannot be continued.
    pub(crate) fn new(model: Model, encoder: Encoder, report: Report, chains: Vec<Chain>) -> Self {
        let draws =
            |(index, chain): (usize, &Chain)| (0..chain.samples.len()).map(move |k| (index, k));
        let pool = chains.iter().enumerate().flat_map(draws).collect();
        let (checkpoint, components) = (None, OnceLock::new());
        Posterior { model, encoder, report, chains, pool, checkpoint, components }
    }

    /// The same chains, with another pool and with a way to continue them.
    #[cfg(feature = "serde")]
    pub(crate) fn with(self, pool: Vec<(usize, usize)>, checkpoint: Option<Checkpoint>) -> Self {
        Posterior { pool, checkpoint, components: OnceLock::new(), ..self }
    }

    /// The pooled draws, chain by chain.
    pub(crate) fn samples(&self) -> impl ExactSizeIterator<Item = &Sample> + Clone {
        self.pool.iter().map(|&(chain, draw)| &self.chains[chain].samples[draw])
    }

    fn components(&self) -> Result<&[Arc<dyn Component>]> {
        let prepare = || self.samples().map(|sample| sample.law.component()).collect();
        self.components.get_or_init(prepare).as_deref().map_err(Error::clone)
    }

    /// Checks new rows.
    fn rows<'x>(&self, x: &'x [impl Real]) -> Result<Matrix<'x>> {
        Matrix::new(x, self.columns(), self.encoder.takes_blanks)
    }

    /// What each pooled draw sees of a row.
    fn view(&self, index: usize) -> View {
        let (chain, draw) = self.pool[index];
        View {
            inputs: self.chains[chain].samples[draw].network.inputs(),
            imputation: index % IMPUTATIONS,
        }
    }

    fn readout(&self) -> Readout {
        let encode = |bound: f64| self.encoder.target.map.apply(bound) as f32;
        let clip = self.model.clip.map(|bound| (encode(-bound), encode(bound)));
        Readout { clip, target_sd: self.report.data.target_sd }
    }

    /// The number of input columns.
    pub fn columns(&self) -> usize {
        self.encoder.columns()
    }

    /// The values that the target can take, as found from the data or as stated.
    pub fn support(&self) -> Support {
        self.encoder.target.support
    }

    /// The number of draws that predictions average over.
    pub fn draws(&self) -> usize {
        self.pool.len()
    }

    /// Whether the fit ran to its end, and was not cancelled. A thinned posterior is complete.
    pub fn is_complete(&self) -> bool {
        self.report.complete
    }

    /// The fitted locations and scales of variational Bayes, one set for each restart that it kept.
    pub fn approximations(&self) -> impl Iterator<Item = &Approximation> {
        self.chains.iter().filter_map(|chain| match &chain.history {
            History::Approximated(approximation) => Some(approximation),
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
        let mut kept: Vec<Chain> =
            self.chains.iter().map(|chain| Chain::bare(chain.number, Vec::new())).collect();
        for index in evenly_spaced(draws.min(self.draws()), self.draws()) {
            let (chain, draw) = self.pool[index];
            kept[chain].samples.push(self.chains[chain].samples[draw].clone());
        }
        let report = Report { complete: true, ..self.report };
        Ok(Posterior::new(self.model.clone(), self.encoder.clone(), report, kept))
    }
}

/// `count` indices below `len`, evenly spaced and ending on the last.
pub(crate) fn evenly_spaced(count: usize, len: usize) -> impl Iterator<Item = usize> {
    (1..=count as u64).map(move |k| (k * len as u64 / count as u64) as usize - 1)
}

impl PartialEq for Posterior {
    fn eq(&self, other: &Posterior) -> bool {
        let Posterior { model, encoder, report, chains, pool, checkpoint, components: _ } = self;
        (model, encoder, report) == (&other.model, &other.encoder, &other.report)
            && (chains, pool, checkpoint) == (&other.chains, &other.pool, &other.checkpoint)
    }
}

impl fmt::Debug for Posterior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Posterior")
            .field("model", &self.model)
            .field("settings", &self.report.settings)
            .field("chains", &self.chains.len())
            .field("draws", &self.draws())
            .finish_non_exhaustive()
    }
}
