//! What the draws of one chain recorded at the probe rows.

use std::ops::Range;

use super::variance;
use crate::Posterior;
use crate::posterior::{Chain, Sample};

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
    /// The mean square of the noise scale at each probe row.
    pub noise_squares: Vec<f64>,
}

impl<'a> Member<'a> {
    pub fn all(posterior: &'a Posterior) -> Vec<Member<'a>> {
        let owners = (0..posterior.draws()).filter_map(|index| posterior.sample(index));
        let (owners, mut start): (Vec<&Chain>, _) = (owners.map(|(chain, _)| chain).collect(), 0);
        let member = |run: &[&'a Chain]| {
            let (chain, samples) = (run[0], &run[0].samples);
            let means = function_means(samples);
            let at_row =
                |row: usize| samples.iter().map(move |sample| function(sample)[row].into());
            start += run.len();
            Member {
                chain,
                pooled: start - run.len()..start,
                weight: run.len() as f64 / owners.len() as f64,
                variances: (0..means.len()).map(|row| variance(at_row(row))).collect(),
                noise_squares: row_means(samples, |sample| noise_scales(sample).map(|s| s * s)),
                means,
            }
        };
        owners.chunk_by(|a, b| a.number == b.number).map(member).collect()
    }
}

/// The function at each probe row.
pub(super) fn function(sample: &Sample) -> &[f32] {
    &sample.probes[..sample.probes.len() / sample.network.outputs()]
}

/// The noise scale at each probe row.
pub(super) fn noise_scales(sample: &Sample) -> impl Iterator<Item = f64> {
    let (noise, rows) = (sample.noise.kernel(), function(sample).len());
    (0..rows).map(move |row| {
        let shift = sample.probes.get(rows + row).map_or(0.0, |&shift| shift.into());
        noise.floor + (noise.ln_scale + shift).clamp(-40.0, 40.0).exp()
    })
}

/// The mean over `samples` of some value at each probe row.
fn row_means<'a, Rows: Iterator<Item = f64>>(
    samples: &'a [Sample],
    values: impl Fn(&'a Sample) -> Rows,
) -> Vec<f64> {
    let mut sums = vec![0.0; function(&samples[0]).len()];
    for sample in samples {
        sums.iter_mut().zip(values(sample)).for_each(|(sum, value)| *sum += value);
    }
    sums.into_iter().map(|sum| sum / samples.len() as f64).collect()
}

pub(super) fn function_means(samples: &[Sample]) -> Vec<f64> {
    row_means(samples, |sample| function(sample).iter().map(|&value| value.into()))
}
