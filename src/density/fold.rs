//! Rows that a chain leaves out for a while, to see how well it predicts.

use std::f64::consts::SQRT_2;
use std::ops::Range;

use heavytail_kernels::Backend;

use super::{TrainingSet, baseline};
use crate::base::Result;
use crate::data::Data;
use crate::posterior::{FOLDS, Forecast, HeldOut, QUANTILES, Sample};

/// More rows than this would not change what a fold shows.
const MOST_ROWS: usize = 512;

/// The rows that one chain or restart holds out, in the user's units.
pub(crate) struct Fold<'a> {
    set: &'a TrainingSet,
    data: &'a Data<'a>,
    backend: Backend,
    /// Among the training set's.
    pub rows: Range<usize>,
}

impl<'a> Fold<'a> {
    /// That of the chain with this `number`. A single row cannot be spared, so then it is empty.
    pub fn new(set: &'a TrainingSet, data: &'a Data<'a>, backend: Backend, number: usize) -> Self {
        let size = (set.rows() / FOLDS).clamp(1, MOST_ROWS);
        let start = number % FOLDS.min(set.rows()) * size;
        Fold { set, data, backend, rows: start..start + size.min(set.rows() - 1) }
    }

    /// The inputs, row by row, and the targets.
    fn values(&self) -> (Vec<f64>, Vec<f64>) {
        let rows = self.set.sample[self.rows.clone()].iter().map(|&row| row as usize);
        let cells = |row| (0..self.data.columns()).map(move |column| self.data.x.get(row, column));
        let target = |row| self.set.encoder.target.nearest(self.data.y.get(row));
        (rows.clone().flat_map(cells).collect(), rows.map(target).collect())
    }

    /// About the share of the CRPS that pooling two runs of draws saves, over either alone. With means
    /// δ apart and a standard deviation s, a row's CRPS is about s/√π, and it saves δ²/8s² of that.
    /// This needs no targets, so a few rows show it.
    pub fn gain_of_pooling(&self, runs: [&[Sample]; 2]) -> Result<f64> {
        let x = self.values().0;
        let moments = |run: &[Sample]| -> Result<_> {
            let mut posterior = self.set.posterior_of(run.to_vec());
            // A clip must not change the draws.
            posterior.model.clip = None;
            let prediction = posterior.predict(&x)?.backend(self.backend).threads(1);
            Ok(prediction.mean()?.into_iter().zip(prediction.sd()?))
        };
        let (mut saved, mut total) = (0.0, f64::MIN_POSITIVE);
        for ((first, first_sd), (second, second_sd)) in moments(runs[0])?.zip(moments(runs[1])?) {
            let sd = (first_sd.hypot(second_sd) / SQRT_2)
                .hypot((first - second) / 2.0)
                .max(f64::MIN_POSITIVE);
            (saved, total) = (saved + sd * ((first - second) / sd).powi(2) / 8.0, total + sd);
        }
        Ok(saved / total)
    }

    /// How `samples` and the baselines predict each row.
    pub fn score(&self, samples: Vec<Sample>) -> Result<Vec<HeldOut>> {
        let ((x, y), target) = (self.values(), &self.set.encoder.target);
        let posterior = self.set.posterior_of(samples);
        let prediction = posterior.predict(&x)?.backend(self.backend).threads(1);
        let fitted =
            prediction.mean()?.into_iter().zip(prediction.predictive_quantiles(&QUANTILES)?);
        let log_densities = prediction.log_density(&y)?;
        let [line, constant] = baseline::fit(self.set, self.data, self.rows.clone())?;
        let rows = self.rows.clone().zip(y).zip(fitted).map(|((row, y), (mean, quantiles))| {
            let unit = target.map.scale * self.set.summary.target_sd;
            let of_baseline = |own: &baseline::Baseline| {
                let centre = own.predictions[row - self.rows.start];
                let quantiles =
                    own.residuals.map(|residual| target.decode_latent(centre + residual));
                Forecast::new(y, target.decode_mean(centre), &quantiles, unit)
            };
            let forecasts = [
                Forecast::new(y, mean, &quantiles, unit),
                of_baseline(&line),
                of_baseline(&constant),
            ];
            let log_density = log_densities[row - self.rows.start].max(-1e30) as f32;
            HeldOut { weight: self.set.weights[row], log_density, forecasts }
        });
        Ok(rows.collect())
    }
}
