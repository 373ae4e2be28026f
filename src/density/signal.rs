//! A test for a signal that needs no network, so that a collapsed fit can be told from flat data.

use crate::base::Sorted;
use crate::data::Matrix;

const BINS: usize = 8;
/// The χ² of seven degrees of freedom passes this about once in 10⁸ times.
const CLEAR: f64 = 50.0;

/// The most variance of `targets` that the octiles of one column explain, or 0 if no column's
/// share is beyond chance. `targets` belong to the rows in `sample`.
pub(crate) fn explained_variance(x: Matrix, sample: &[u32], targets: &[f32]) -> f64 {
    let count = targets.len() as f64;
    let (low, high) = Sorted::new(targets.iter().map(|&y| y.into())).fences();
    let targets: Vec<f64> = targets.iter().map(|&y| f64::from(y).clamp(low, high)).collect();
    let mean = targets.iter().sum::<f64>() / count;
    let variance = targets.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / count;
    let explained = (0..x.columns).map(|column| {
        let values = sample.iter().map(|&row| x.get(row as usize, column));
        let mut pairs: Vec<(f64, f64)> = values.zip(targets.iter().map(|y| y - mean)).collect();
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let bins = pairs.chunks(pairs.len().div_ceil(BINS));
        bins.map(|bin| bin.iter().map(|pair| pair.1).sum::<f64>().powi(2) / bin.len() as f64).sum()
    });
    let most = explained.fold(0.0, f64::max);
    if most > CLEAR * variance { most / count } else { 0.0 }
}
