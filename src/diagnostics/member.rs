//! What the draws of one chain recorded at the probe rows.

use std::ops::Range;

use crate::base::variance;
use crate::posterior::{Chain, Posterior, Sample};

/// A chain that has draws in the pool. All of its own draws stand for it, not only the pooled ones.
pub(super) struct Member<'a> {
    pub chain: &'a Chain,
    /// The indices of its draws in the pool.
    pub pooled: Range<usize>,
    /// Its share of the pool.
    pub weight: f64,
    /// The function's mean and variance at each probe row.
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
    /// The mean variance of the noise at each probe row.
    pub noise_squares: Vec<f64>,
}

impl<'a> Member<'a> {
    pub fn all(posterior: &'a Posterior) -> Vec<Member<'a>> {
        let mut start = 0;
        let member = |run: &[(usize, usize)]| {
            let chain = &posterior.chains[run[0].0];
            let samples = &chain.samples;
            let means = function_means(samples);
            let at_row =
                |row: usize| samples.iter().map(move |sample| sample.probe_means()[row].into());
            start += run.len();
            Member {
                chain,
                pooled: start - run.len()..start,
                weight: run.len() as f64 / posterior.draws() as f64,
                variances: (0..means.len()).map(|row| variance(at_row(row))).collect(),
                noise_squares: row_means(samples, |sample| sample.probe_sds().map(|s| s * s)),
                means,
            }
        };
        posterior.pool.chunk_by(|a, b| a.0 == b.0).map(member).collect()
    }
}

/// The mean over `samples` of some value at each probe row.
fn row_means<'a, Rows: Iterator<Item = f64>>(
    samples: &'a [Sample],
    values: impl Fn(&'a Sample) -> Rows,
) -> Vec<f64> {
    let mut sums = vec![0.0; samples[0].probe_means().len()];
    for sample in samples {
        sums.iter_mut().zip(values(sample)).for_each(|(sum, value)| *sum += value);
    }
    sums.into_iter().map(|sum| sum / samples.len() as f64).collect()
}

pub(super) fn function_means(samples: &[Sample]) -> Vec<f64> {
    row_means(samples, |sample| sample.probe_means().iter().map(|&value| value.into()))
}
