//! Few rows that stand for many.

use rand::{SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64Dxsm;

use crate::table::Table;

/// At most `most` of `rows`, at random.
pub fn uniform(rows: impl IntoIterator<Item = usize>, most: usize, seed: u64) -> Vec<usize> {
    let mut rows = Vec::from_iter(rows);
    rows.partial_shuffle(&mut Pcg64Dxsm::seed_from_u64(seed), most).0.to_vec()
}

/// At most `most` rows of equal weight, by systematic resampling in a random order.
pub fn by_weight(table: &Table, most: usize, seed: u64) -> Table {
    let all = 0..table.rows();
    let Some(weights) = &table.weights else { return table.select(&uniform(all, most, seed)) };
    let total: f64 = weights.iter().sum();
    let (mut rows, mut sum) = (Vec::new(), 0.0);
    for row in uniform(all, table.rows(), seed) {
        sum += weights[row];
        rows.resize((sum / total * most as f64).round() as usize, row);
    }
    table.select(&rows)
}

/// Kish's effective number of rows, (Σw)² / Σw².
pub fn effective_size(weights: impl Iterator<Item = f64> + Clone) -> f64 {
    (weights.clone().sum::<f64>() / weights.fold(0.0, f64::hypot)).powi(2)
}

/// `count` evenly spaced values from `low` to `high`.
pub fn grid(low: f64, high: f64, count: usize) -> Vec<f64> {
    (0..count).map(|k| low + (high - low) * (k as f64 / (count - 1) as f64)).collect()
}
