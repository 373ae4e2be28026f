//! Which draws a posterior predicts with.
//!
//! Rival candidates are weighted by stacking (Yao, Vehtari, Simpson and Gelman, 2018) on the rows
//! that they held out together. A weight is realised by keeping that share of a chain's draws, so
//! that every pooled draw counts equally.

use super::record::{Chain, Record};

/// Each candidate counts as having won this many rows beforehand.
const PRIOR_ROWS: f64 = 2.0;
const ITERATIONS: usize = 100;

/// The chain and the index of each pooled draw.
pub(super) fn pool(record: &Record) -> Vec<(usize, usize)> {
    let weights = stacking_weights(record);
    let drawn = record.chains.iter().filter(|chain| !chain.samples.is_empty());
    let (candidate, mut counts) =
        (|chain: &Chain| chain.number % record.candidates, vec![0; weights.len()]);
    drawn.clone().for_each(|chain| counts[candidate(chain)] += 1);
    let weight =
        |chain: &Chain| weights[candidate(chain)] / f64::from(counts[candidate(chain)].max(1));
    let heaviest = drawn.map(weight).fold(f64::MIN_POSITIVE, f64::max);
    let kept = record.chains.iter().enumerate().flat_map(|(index, chain)| {
        let count = (chain.samples.len() as f64 * weight(chain) / heaviest).round() as usize;
        spread_evenly(count, chain.samples.len()).map(move |draw| (index, draw))
    });
    kept.collect()
}

/// `count` indices below `len`, evenly spaced and ending on the last.
pub(super) fn spread_evenly(count: usize, len: usize) -> impl Iterator<Item = usize> {
    (1..=count as u64).map(move |k| (k * len as u64 / count as u64) as usize - 1)
}

/// The mean of the weights that are best for the density and those that are best for the mean.
fn stacking_weights(record: &Record) -> Vec<f64> {
    let count = record.candidates;
    let (mut densities, mut errors) = (Vec::new(), Vec::new());
    for rivals in record.chains.chunk_by(|a, b| a.number / count == b.number / count) {
        let held_out = rivals[0].held_out.peaks.len();
        let comparable =
            |chain: &Chain| !chain.samples.is_empty() && chain.held_out.peaks.len() == held_out;
        if rivals.len() < count || !rivals.iter().all(comparable) {
            continue;
        }
        for row in 0..held_out {
            let scores = || rivals.iter().map(|chain| &chain.held_out);
            let peak = scores().map(|own| own.peaks[row]).fold(f32::MIN, f32::max);
            densities.extend(scores().map(|own| {
                (f64::from(own.totals[row]) * f64::from(own.peaks[row] - peak).exp()).max(1e-30)
            }));
            errors.extend(scores().map(|own| f64::from(own.errors[row])));
        }
    }
    let for_density = settle(count, |weights| {
        let mut claims = vec![0.0; count];
        for row in densities.chunks_exact(count) {
            let mixture = dot(row, weights);
            claims.iter_mut().zip(row).for_each(|(claim, density)| *claim += density / mixture);
        }
        claims
    });
    let for_mean = settle(count, |weights| {
        let (mut shared, mut total) = (vec![0.0; count], f64::MIN_POSITIVE);
        for row in errors.chunks_exact(count) {
            let pooled = dot(row, weights);
            shared.iter_mut().zip(row).for_each(|(sum, error)| *sum += error * pooled);
            total += pooled * pooled;
        }
        let rows = (errors.len() / count) as f64;
        shared.into_iter().map(|sum| rows * (2.0 - sum / total).clamp(0.0, 2.0)).collect()
    });
    for_density.into_iter().zip(for_mean).map(|(a, b)| (a + b) / 2.0).collect()
}

/// The weights that maximise a log score plus a prior that favours equal ones. `claims` gives the
/// score's gradient, plus the constant that makes its weighted mean the number of rows.
fn settle(count: usize, claims: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    let mut weights = vec![1.0 / count as f64; count];
    for _ in 0..ITERATIONS {
        let share = |(claim, weight): (f64, &f64)| PRIOR_ROWS + claim * weight;
        let shares: Vec<f64> = claims(&weights).into_iter().zip(&weights).map(share).collect();
        let total: f64 = shares.iter().sum();
        weights = shares.into_iter().map(|share| share / total).collect();
    }
    weights
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
