//! Predictions at new rows.

mod block;
mod law;

use heavytail_kernels::Backend;

use super::Posterior;
use super::quantile::check_probability;
use crate::base::{Error, Result, check_range, parallel};
use crate::data::{Real, Values};
use crate::encode::View;

use block::Block;

/// The outputs and means of all draws for one block of rows: 2 MiB, about an L2 cache.
const BLOCK_VALUES: usize = 1 << 19;
/// Multiply-adds that repay starting a thread: about a millisecond.
const THREAD_WORK: f64 = 1e8;

/// The ends of an interval.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Interval {
    /// Whether `value` is between the ends.
    pub fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

/// What [`Prediction::summary`] or [`Predictor::summary`](crate::Predictor::summary) finds for one row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The posterior mean.
    pub mean: f64,
    /// The interval for the function.
    pub credible: Interval,
    /// The interval for a new observation.
    pub predictive: Interval,
    /// The log predictive density of the row's target, if targets were given.
    pub log_density: Option<f64>,
}

/// The posterior at some rows. Each method returns one value for each row, in the target's units.
///
/// *Credible* quantities are about the function, the mean of the target given the inputs.
/// *Predictive* ones are about a new observation, so include the noise.
///
/// Each call runs every draw over the rows, a block at a time, so memory does not grow with
/// rows × draws. [`summary`](Prediction::summary) gets several results from one pass. For rows that come
/// one at a time, a [`Predictor`](crate::Predictor) is faster.
///
/// # Errors
/// Besides the causes that it lists, a method fails if a draw overflows at some row.
#[derive(Clone, Debug)]
pub struct Prediction<'a> {
    posterior: &'a Posterior,
    /// The rows. They become the networks' inputs a block at a time, since those take more room.
    x: Vec<f64>,
    threads: Option<usize>,
    backend: Backend,
}

impl Posterior {
    /// Prepares to predict at the rows of `x`, a row-major matrix with the training data's columns.
    ///
    /// # Errors
    /// If `x` ends inside a row, a value is not finite, or the posterior has no draws. After
    /// [`Data::table`](crate::Data::table), NaN is a blank.
    pub fn predict(&self, x: &[impl Real]) -> Result<Prediction<'_>> {
        let x = self.rows(x)?;
        if self.draws() == 0 {
            return Err(Error::NoDraws);
        }
        let (encoder, mut features) = (&self.encoder, Vec::new());
        let view = View { inputs: encoder.features.len(), imputation: 0 };
        let mut values = Vec::with_capacity(x.rows * x.columns);
        for row in 0..x.rows {
            features.clear();
            encoder.push_row(x, row, view, &mut features)?;
            values.extend((0..x.columns).map(|column| x.get(row, column)));
        }
        Ok(Prediction { posterior: self, x: values, threads: None, backend: Backend::default() })
    }
}

impl Prediction<'_> {
    /// Sets the most threads to use. The default is all that the process may, if the job is large.
    /// The results do not depend on it.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Prediction { threads: Some(threads), ..self }
    }

    /// Sets the instruction set. The default is the fastest that the processor has.
    #[must_use]
    pub fn backend(self, backend: Backend) -> Self {
        Prediction { backend, ..self }
    }

    /// The posterior mean of the function, which is also that of a new observation.
    pub fn mean(&self) -> Result<Vec<f64>> {
        self.map_blocks(|block| Ok(block.means()))
    }

    /// A quantile of the function, for a `probability` strictly between 0 and 1.
    pub fn credible_quantile(&self, probability: f64) -> Result<Vec<f64>> {
        check_probability("the probability", probability)?;
        self.map_blocks(|block| Ok(block.credible_quantiles([probability]).into_flattened()))
    }

    /// The central interval that holds the function with probability `level`.
    pub fn credible_interval(&self, level: f64) -> Result<Vec<Interval>> {
        check_probability("the level", level)?;
        self.map_blocks(|block| Ok(block.credible_intervals(level)))
    }

    /// A quantile of a new observation, for a `probability` strictly between 0 and 1.
    pub fn predictive_quantile(&self, probability: f64) -> Result<Vec<f64>> {
        check_probability("the probability", probability)?;
        self.map_blocks(|block| block.predictive_quantiles(probability))
    }

    /// Each row's quantiles of a new observation at all of `probabilities`, from one pass.
    pub fn predictive_quantiles(&self, probabilities: &[f64]) -> Result<Vec<Vec<f64>>> {
        probabilities.iter().try_for_each(|&own| check_probability("a probability", own))?;
        self.map_blocks(|block| {
            let mut rows = vec![Vec::with_capacity(probabilities.len()); block.rows.len()];
            for &probability in probabilities {
                let quantiles = block.predictive_quantiles(probability)?;
                rows.iter_mut().zip(quantiles).for_each(|(row, quantile)| row.push(quantile));
            }
            Ok(rows)
        })
    }

    /// The standard deviation of a new observation.
    pub fn sd(&self) -> Result<Vec<f64>> {
        self.map_blocks(|block| block.sds())
    }

    /// The probability that a new observation is at most its row's one of `values`, to about 10⁻⁶.
    /// One minus that is the chance of passing a limit.
    pub fn cdf(&self, values: &[impl Real]) -> Result<Vec<f64>> {
        let values = Values::targets(values, self.rows())?;
        self.map_blocks(|block| block.cdfs(block.rows.clone().map(|row| values.get(row))))
    }

    /// One random new observation for each row. Rows are independent of each other, and so are seeds.
    pub fn observations(&self, seed: u64) -> Result<Vec<f64>> {
        self.map_blocks(|block| block.observations(seed))
    }

    /// The central interval that holds a new observation with probability `level`.
    pub fn predictive_interval(&self, level: f64) -> Result<Vec<Interval>> {
        check_probability("the level", level)?;
        self.map_blocks(|block| block.predictive_intervals(level))
    }

    /// The log density of each of `targets` under the mixture of all draws.
    ///
    /// On a grid, and at a bound, it is the log of that value's probability. A target outside the
    /// [`support`](Posterior::support) counts as the nearest value inside it.
    pub fn log_density(&self, targets: &[impl Real]) -> Result<Vec<f64>> {
        let targets = self.scale(targets)?;
        self.map_blocks(|block| block.log_densities(&targets))
    }

    /// The mean and both intervals at `level`, and the log density of `targets` if there are any.
    pub fn summary(&self, level: f64, targets: Option<&[f64]>) -> Result<Vec<Summary>> {
        check_probability("the level", level)?;
        let targets = targets.map(|targets| self.scale(targets)).transpose()?;
        self.map_blocks(|block| {
            let densities =
                targets.as_ref().map(|targets| block.log_densities(targets)).transpose()?;
            let intervals =
                block.credible_intervals(level).into_iter().zip(block.predictive_intervals(level)?);
            let rows = block.means().into_iter().zip(intervals).enumerate();
            let summary = |(row, (mean, (credible, predictive)))| {
                let log_density = densities.as_ref().map(|densities: &Vec<f64>| densities[row]);
                Summary { mean, credible, predictive, log_density }
            };
            Ok(rows.map(summary).collect())
        })
    }

    /// The function's value under every draw, for each row. This takes memory for rows × draws,
    /// and refuses more than 2³¹ of them.
    pub fn draws(&self) -> Result<Vec<Vec<f64>>> {
        self.check_table()?;
        self.map_blocks(|block| Ok(block.draws()))
    }

    /// The [`log_density`](Prediction::log_density) of each of `targets` under every draw, as
    /// leave-one-out estimates need. It has the limit of [`draws`](Prediction::draws).
    pub fn draw_log_densities(&self, targets: &[impl Real]) -> Result<Vec<Vec<f64>>> {
        self.check_table()?;
        let targets = self.scale(targets)?;
        self.map_blocks(|block| block.draw_log_densities(&targets))
    }

    fn check_table(&self) -> Result<()> {
        let values = self.rows() as f64 * self.posterior.draws() as f64;
        check_range(
            "the number of rows times draws",
            values,
            values <= 2f64.powi(31),
            "at most 2^31",
        )
    }

    fn rows(&self) -> usize {
        self.x.len() / self.posterior.columns()
    }

    fn scale(&self, targets: &[impl Real]) -> Result<Vec<f32>> {
        let rows = self.rows();
        self.posterior.encoder.target.encode(Values::targets(targets, rows)?, 0..rows)
    }

    fn map_blocks<T: Clone + Default + Send>(
        &self,
        each: impl Fn(&Block) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        check_range("the number of threads", 0.0, self.threads != Some(0), "at least 1")?;
        let (posterior, rows) = (self.posterior, self.rows());
        let work = rows as f64
            * posterior.samples().map(|sample| sample.weights.len() as f64).sum::<f64>();
        let threads = self
            .threads
            .unwrap_or_else(|| if work < THREAD_WORK { 1 } else { parallel::available_threads() });
        let per_row: usize = posterior.samples().map(|sample| sample.network.outputs() + 1).sum();
        let size = (BLOCK_VALUES / per_row).clamp(64, 512) / 64 * 64;
        let mut results = vec![T::default(); rows];
        let scratch = || Block::new(posterior, self.backend);
        parallel::for_each(
            threads,
            results.chunks_mut(size).enumerate(),
            scratch,
            |block, (index, results)| {
                block.fill(&self.x, index * size..index * size + results.len())?;
                results.swap_with_slice(&mut each(block)?);
                Ok::<_, Error>(())
            },
        )?;
        Ok(results)
    }
}
