//! Which draws a posterior predicts with.
//!
//! Rival candidates are weighted by stacking (Yao, Vehtari, Simpson and Gelman, 2018) on the rows
//! that they held out together. A weight is realised by keeping that share of a chain's draws, so
//! that every pooled draw counts equally.

use super::record::{Chain, Record};
use crate::knob;

/// The chain and the index of each pooled draw.
pub(super) fn pool(record: &Record) -> Vec<(usize, usize)> {
    let weights = stacking_weights(record);
    if knob("DEBUG", 0.0) > 0.0 {
        eprintln!("weights {weights:.2?}");
    }
    let weight = |chain: &Chain| weights[chain.number % record.candidates];
    let drawn = record.chains.iter().filter(|chain| !chain.samples.is_empty());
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

/// The mixture weights that best predict the held-out rows, shrunk a little towards equal ones.
fn stacking_weights(record: &Record) -> Vec<f64> {
    let count = record.candidates;
    let mut rows: Vec<f64> = Vec::new();
    for rivals in record.chains.chunk_by(|a, b| a.number / count == b.number / count) {
        let held_out = rivals[0].held_out.peaks.len();
        let comparable =
            |chain: &Chain| !chain.samples.is_empty() && chain.held_out.peaks.len() == held_out;
        if rivals.len() < count || !rivals.iter().all(comparable) {
            continue;
        }
        for row in 0..held_out {
            let peak =
                rivals.iter().map(|chain| chain.held_out.peaks[row]).fold(f32::MIN, f32::max);
            let density = |Chain { held_out, .. }: &Chain| {
                (f64::from(held_out.totals[row]) * f64::from(held_out.peaks[row] - peak).exp())
                    .max(1e-30)
            };
            rows.extend(rivals.iter().map(density));
        }
    }
    let mut weights = vec![1.0; count];
    for _ in 0..50 {
        let mut shares = vec![knob("SHRINK", 2.0); count];
        for row in rows.chunks_exact(count) {
            let mixture: f64 =
                row.iter().zip(&weights).map(|(density, weight)| density * weight).sum();
            for ((share, density), weight) in shares.iter_mut().zip(row).zip(&weights) {
                *share += density * weight / mixture;
            }
        }
        weights = shares;
    }
    weights
}
