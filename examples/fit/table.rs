//! Rows as numbers, under named columns.

use anyhow::{Result, anyhow, ensure};
use csv::StringRecord;
use heavytail::{Column, Error};
use rand::{SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64Dxsm;

use crate::schema::{Field, Kind, Schema};

/// More rows than this would tell little more about a score.
const MAX_HELD_OUT: usize = 20_000;

pub struct Table {
    pub schema: Schema,
    /// Row-major, with codes for levels and NaN for blanks.
    pub x: Vec<f64>,
    /// New rows need not have the target, and NaN marks those that lack it when others have it.
    pub y: Option<Vec<f64>>,
    pub weights: Option<Vec<f64>>,
    pub kept: Vec<Kept>,
    /// Each row's line in its file.
    pub lines: Vec<usize>,
}

/// A column that is copied to the output.
pub struct Kept {
    pub name: String,
    /// One for each row, all in one buffer.
    pub cells: StringRecord,
}

impl Kept {
    pub fn new(name: &str) -> Kept {
        Kept { name: name.to_owned(), cells: StringRecord::new() }
    }
}

impl Table {
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The rows that have a target and a weight.
    pub fn scored_rows(&self) -> impl Iterator<Item = usize> {
        let targets = self.y.iter().flatten().enumerate();
        targets.filter(|&(row, y)| !y.is_nan() && self.weight(row) > 0.0).map(|(row, _)| row)
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        self.x[column..].iter().step_by(self.schema.inputs.len()).copied()
    }

    /// The inputs as the library takes them.
    pub fn columns(&self) -> Vec<Column<'_>> {
        let column = |(k, field): (usize, &Field)| {
            let values = &self.x[k..];
            let column = if field.levels().is_some() {
                Column::category(values)
            } else {
                Column::number(values)
            };
            column.step_by(self.schema.inputs.len())
        };
        self.schema.inputs.iter().enumerate().map(column).collect()
    }

    /// Gives levels their codes in sorted order, so that the order of the rows does not matter.
    pub fn sort_levels(&mut self) {
        let columns = self.schema.inputs.len();
        for (column, field) in self.schema.inputs.iter_mut().enumerate() {
            let Kind::Category(levels) = &mut field.kind else { continue };
            let unsorted = levels.clone();
            levels.sort_unstable();
            let codes: Vec<usize> =
                unsorted.iter().flat_map(|own| levels.get_index_of(own)).collect();
            for code in self.x[column..].iter_mut().step_by(columns).filter(|code| !code.is_nan()) {
                *code = codes[*code as usize] as f64;
            }
        }
    }

    /// A table of these rows, in this order, with no kept columns.
    pub fn select(&self, rows: &[usize]) -> Table {
        let columns = self.schema.inputs.len();
        Table {
            schema: self.schema.clone(),
            x: rows.iter().flat_map(|row| &self.x[row * columns..][..columns]).copied().collect(),
            y: self.y.as_ref().map(|y| rows.iter().map(|&row| y[row]).collect()),
            weights: self.weights.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect()),
            kept: Vec::new(),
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
        let field = column.map_or(&self.schema.target, |k| &self.schema.inputs[k]);
        let at = format!("line {}, column {:?}", self.lines[row], field.name);
        if value.is_nan() {
            anyhow!("{at}: this stored fit cannot take a missing value; fill it in, or fit again")
        } else {
            anyhow!("{at}: {value:?} is too far out to compute with")
        }
    }
}
