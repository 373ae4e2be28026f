//! Rows of numbers under named columns.

use anyhow::{Result, anyhow, ensure};
use heavytail::Error;
use rand::{SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64Dxsm;

/// More rows than this would tell little more about a score.
const MAX_HELD_OUT: usize = 20_000;

pub struct Table {
    pub inputs: Vec<String>,
    pub target: String,
    /// Row-major.
    pub x: Vec<f64>,
    /// New rows need not have the target.
    pub y: Option<Vec<f64>>,
    /// Each row's line in its file.
    pub lines: Vec<usize>,
}

impl Table {
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// A table of these rows, in this order.
    pub fn select(&self, rows: &[usize]) -> Table {
        let columns = self.inputs.len();
        Table {
            inputs: self.inputs.clone(),
            target: self.target.clone(),
            x: rows.iter().flat_map(|row| &self.x[row * columns..][..columns]).copied().collect(),
            y: self.y.as_ref().map(|y| rows.iter().map(|&row| y[row]).collect()),
            lines: rows.iter().map(|&row| self.lines[row]).collect(),
        }
    }

    /// The rows to fit, and a random fifth to score the fit on.
    pub fn hold_out(&self, seed: u64) -> Result<(Table, Table)> {
        let count = (self.rows() / 5).min(MAX_HELD_OUT);
        ensure!(count > 0, "under 5 rows are too few to hold some out; give --predict NEW.csv");
        let mut rows: Vec<usize> = (0..self.rows()).collect();
        let (held_out, rest) = rows.partial_shuffle(&mut Pcg64Dxsm::seed_from_u64(seed), count);
        Ok((self.select(rest), self.select(held_out)))
    }

    /// Puts the library's row and column numbers in the file's terms.
    pub fn explain(&self, error: Error) -> anyhow::Error {
        let Error::Value { row, column, value, .. } = error else { return error.into() };
        let (line, name) = (self.lines[row], column.map_or(&self.target, |k| &self.inputs[k]));
        anyhow!("line {line}, column {name:?}: {value:?} is too far out to compute with")
    }
}
