//! For a target of two values, how often the greater occurs at each predicted chance.

use heavytail::{Interval, Posterior};

use super::sample::effective_size;
use crate::table::Table;

const MAX_BINS: usize = 10;
const ROWS_IN_A_BIN: usize = 20;

pub struct Bin {
    pub predicted: f64,
    pub observed: f64,
    /// Wilson's interval for the observed share, at two standard errors.
    pub error: Interval,
}

/// The two values, if the fit knows no others and `table` has none.
pub fn two_values(posterior: &Posterior, table: &Table) -> Option<Interval> {
    let support = posterior.support();
    let (low, high) = (support.low?, support.high?);
    let has_no_other = table.y.as_ref()?.iter().all(|y| [low, high].contains(y));
    (high - low < 1.5 * support.step? && has_no_other).then_some(Interval { low, high })
}

/// Bins of about as many rows each, in order of their `means`. Equal means share a bin.
pub fn bins(means: &[f64], table: &Table, values: Interval) -> Vec<Bin> {
    let targets = table.y.as_deref().unwrap_or_default();
    let mut order: Vec<usize> = (0..means.len()).collect();
    order.sort_by(|&a, &b| means[a].total_cmp(&means[b]));
    let count = (means.len() / ROWS_IN_A_BIN).clamp(1, MAX_BINS);
    let place = |row: usize| {
        order.partition_point(|&other| means[other] < means[row]) * count / means.len()
    };
    let bin = |rows: &[usize]| {
        let weights = rows.iter().map(|&row| table.weight(row));
        let total: f64 = weights.clone().sum();
        let share = |of: &[f64]| {
            let chance = |row: usize| (of[row] - values.low) / (values.high - values.low);
            rows.iter().map(|&row| table.weight(row) * chance(row)).sum::<f64>() / total
        };
        let observed = share(targets);
        Bin { predicted: share(means), observed, error: wilson(observed, effective_size(weights)) }
    };
    order.chunk_by(|&a, &b| place(a) == place(b)).map(bin).collect()
}

/// (np + z²/2 ± z √(np(1 − p) + z²/4)) / (n + z²), with z = 2
fn wilson(p: f64, n: f64) -> Interval {
    let (centre, error) = (n * p + 2.0, 2.0 * (n * p * (1.0 - p) + 1.0).sqrt());
    Interval { low: (centre - error) / (n + 4.0), high: (centre + error) / (n + 4.0) }
}
