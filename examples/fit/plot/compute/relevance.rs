//! The inputs in order of how much they matter.

use anyhow::{Result, ensure};
use heavytail::Posterior;

use super::sample;
use crate::table::Table;

const ROWS: usize = 4096;

/// Each column that matters at all over the rows of `table`, with its relevance, the greatest first.
pub fn ranked(posterior: &Posterior, table: &Table, seed: u64) -> Result<Vec<(usize, f64)>> {
    ensure!(table.rows() > 1, "they need at least two rows");
    let sizes = posterior.relevance(&sample::by_weight(table, ROWS, seed).x)?;
    let mut ranked: Vec<_> = sizes.into_iter().enumerate().filter(|own| own.1 > 0.0).collect();
    ensure!(!ranked.is_empty(), "no input changes the prediction over these rows");
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(ranked)
}
