//! The data as a fit sees them: shuffled, encoded, and with the model that they chose.

use std::sync::Arc;

use heavytail_kernels::Pruned;

use super::order::{drop_copies, shuffle};
use super::signal::explained_variance;
use crate::base::{Error, Result, Sorted};
use crate::data::Data;
use crate::encode::{Affine, Encoder, Tables, encode_targets, standardise_target};
use crate::model::{Candidate, Choice, Design, Facts, Model, Noise, choose};
use crate::posterior::{Chain, DataSummary, Posterior, Report, Settings};

/// The rows that quantiles and other summaries are taken from.
pub(crate) const SAMPLE_ROWS: usize = 4096;
/// How far dropping units may move an output, in standard deviations of the target: half an ulp.
const PRUNING_TOLERANCE: f64 = 1.0 / (1 << 24) as f64;

pub(crate) struct TrainingSet {
    pub model: Model,
    pub choice: Choice,
    pub encoder: Encoder,
    pub summary: DataSummary,
    /// A hash of every value and its place.
    pub fingerprint: u64,
    pub tables: Tables,
    pub targets: Vec<f32>,
}

impl TrainingSet {
    pub fn new(model: &Model, data: &Data, seed: u64) -> Result<Arc<TrainingSet>> {
        model.check()?;
        let known_noise = if let Noise::Known(sd) = model.noise { Some(sd) } else { None };
        let (mut order, fingerprint) = shuffle(data, seed);
        if model.standardise && known_noise.is_none() {
            drop_copies(data, &mut order);
        }
        let sample = &order[..order.len().min(SAMPLE_ROWS)];
        let rows = || order.iter().map(|&row| row as usize);

        let mut target = Affine::IDENTITY;
        if model.standardise {
            target = standardise_target(data, sample);
            target.scale = target.scale.max(known_noise.unwrap_or(0.0));
        }
        let targets = encode_targets(target, data.y, rows())?;
        let values = || targets.iter().map(|&y| f64::from(y));
        let target_sd = match (Affine::standardising(values()).scale, known_noise) {
            (0.0, None) => return Err(Error::ConstantTarget),
            _ if model.standardise => 1.0,
            (sd, noise) => sd.max(noise.unwrap_or(0.0)),
        };

        let sorted = Sorted::new(values().take(sample.len()));
        let median = sorted.quantile(0.5);
        let facts = Facts {
            given_rows: data.rows(),
            rows: order.len(),
            columns: data.columns(),
            target_unit: target.scale,
            target_sd,
            target_reach: values().map(|y| (y - median).abs()).fold(0.0, f64::max),
            target_step: sorted.rounding_step(),
            mode_count: sorted.mode_count(),
            sample_size: sample.len(),
        };
        let choice = choose(model, facts);
        let encoder = Encoder::new(data.x, sample, choice.basis, target);
        let tables = Tables::new(&encoder, encoder.inputs(true), data.x, rows())?;
        let signal = explained_variance(data.x, sample, &targets[..sample.len()]);
        let (model, summary) =
            (model.clone(), DataSummary { rows: order.len(), target_sd, signal });
        Ok(Arc::new(TrainingSet { model, choice, encoder, summary, fingerprint, tables, targets }))
    }

    pub fn rows(&self) -> usize {
        self.targets.len()
    }

    pub fn candidate(&self, design: &Design) -> Result<Candidate> {
        Candidate::new(&self.model, &self.choice, &self.encoder, design)
    }

    /// The candidates that a sampler's chains take in turn.
    pub fn rivals(&self) -> Result<Vec<Candidate>> {
        Candidate::rivals(&self.model, &self.choice, &self.encoder)
    }

    /// Drops the units that cannot move an output at any of these rows.
    pub fn prune(&self, pruned: &mut Pruned, weights: &[f32]) -> Result<()> {
        let (reach, sd) = (self.tables.reach(pruned.network()), self.summary.target_sd);
        Ok(pruned.prune(weights, reach, (PRUNING_TOLERANCE * sd) as f32)?)
    }

    /// The posterior of all the draws of `chains`.
    pub fn posterior(&self, settings: Settings, complete: bool, chains: Vec<Chain>) -> Posterior {
        let report = Report { data: self.summary, settings, complete };
        Posterior::new(self.model.clone(), self.encoder.clone(), report, chains)
    }
}
