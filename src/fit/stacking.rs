//! Which draws a posterior predicts with.
//!
//! Rivals are weighted by stacking (Yao, Vehtari, Simpson and Gelman, 2018) on the rows
//! that they held out together. A weight is realised by keeping that share of a chain's draws, so
//! that every pooled draw counts equally.

use crate::infer::mcmc::{HeldOut, Progress};
use crate::posterior::{Chain, evenly_spaced};

/// Each rival counts as having won this many rows beforehand.
const PRIOR_ROWS: f64 = 2.0;
const ITERATIONS: usize = 100;

/// The chain and the index of each pooled draw.
pub(super) fn pool(
    chains: &[Chain],
    progress: &[Option<Progress>],
    rivals: usize,
) -> Vec<(usize, usize)> {
    let scored = chains.iter().zip(progress).filter(|(chain, _)| !chain.samples.is_empty());
    let scored = scored.filter_map(|(chain, progress)| Some((chain, &progress.as_ref()?.held_out)));
    let scored: Vec<_> = scored.collect();
    let (weights, mut counts) = (stacking_weights(&scored, rivals), vec![0; rivals]);
    scored.iter().for_each(|(chain, _)| counts[chain.rival] += 1);
    let weight = |chain: &Chain| weights[chain.rival] / f64::from(counts[chain.rival].max(1));
    let heaviest = scored.iter().map(|(chain, _)| weight(chain)).fold(f64::MIN_POSITIVE, f64::max);
    let kept = chains.iter().enumerate().flat_map(|(index, chain)| {
        let count = (chain.samples.len() as f64 * weight(chain) / heaviest).round() as usize;
        evenly_spaced(count, chain.samples.len()).map(move |draw| (index, draw))
    });
    kept.collect()
}

/// The mean of the weights that are best for the density and those that are best for the mean.
fn stacking_weights(scored: &[(&Chain, &HeldOut)], count: usize) -> Vec<f64> {
    let (mut densities, mut errors) = (Vec::new(), Vec::new());
    for fold in scored.chunk_by(|a, b| a.0.number / count == b.0.number / count) {
        let (scores, rows) = (|| fold.iter().map(|(_, scores)| scores), fold[0].1.peaks.len());
        if fold.len() < count || scores().any(|own| own.peaks.len() != rows) {
            continue;
        }
        for row in 0..rows {
            let peak = scores().map(|own| own.peaks[row]).fold(f32::MIN, f32::max);
            densities.extend(scores().map(|own| {
                (f64::from(own.totals[row]) * f64::from(own.peaks[row] - peak).exp()).max(1e-30)
            }));
            errors.extend(scores().map(|own| f64::from(own.errors[row])));
        }
    }
    let for_density = maximise(count, |weights| {
        let mut claims = vec![0.0; count];
        for row in densities.chunks_exact(count) {
            let mixture = dot(row, weights);
            claims.iter_mut().zip(row).for_each(|(claim, density)| *claim += density / mixture);
        }
        claims
    });
    let for_mean = maximise(count, |weights| {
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
fn maximise(count: usize, claims: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The weights of two rivals, from each one's error and log density at 100 rows.
    fn weights(scores: [(f32, f32); 2]) -> Vec<f64> {
        let chains =
            [0, 1].map(|number| Chain { rival: number, ..Chain::bare(number, Vec::new()) });
        let scores = scores.map(|(error, peak)| {
            let [errors, peaks, totals] = [error, peak, 1.0].map(|value| vec![value; 100]);
            HeldOut { smoothed: Vec::new(), errors, peaks, totals }
        });
        stacking_weights(&chains.iter().zip(&scores).collect::<Vec<_>>(), 2)
    }

    #[test]
    fn equals_share_and_a_clear_winner_takes_nearly_all() {
        assert_eq!(weights([(1.0, -1.0); 2]), [0.5, 0.5]);
        let clear = weights([(0.1, 0.0), (3.0, -9.0)]);
        assert!(clear[0] > 0.95 && clear[1] > 0.0, "{clear:?}");
    }
}
