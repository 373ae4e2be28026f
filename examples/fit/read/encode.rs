//! Turning rows of text into a table, once each column's kind is known.

use anyhow::{Context, Result, bail, ensure};

use super::cell::{self, A_DATE, A_NUMBER, Decimal};
use super::records::Record;
use super::sheet::Sheet;
use crate::schema::{Kind, Schema};
use crate::table::{Kept, Table};

const MAX_WEIGHT: f64 = 1e12;

/// Where a sheet has each part of a table, and how it writes numbers.
pub struct Encoder<'a> {
    pub sheet: &'a Sheet,
    pub decimal: Decimal,
    pub inputs: Vec<usize>,
    pub target: Option<usize>,
    pub weights: Option<usize>,
    pub kept: Vec<usize>,
}

impl Encoder<'_> {
    /// A table of the rows that are `wanted`. Levels that `schema` lacks are added after its own.
    pub fn table(
        &self,
        mut schema: Schema,
        wanted: impl Fn(&Record) -> Result<bool>,
    ) -> Result<Table> {
        let (mut x, mut y, mut weights, mut lines) = (vec![], vec![], vec![], vec![]);
        let column = |&place: &usize| Kept::new(&self.sheet.names()[place]);
        let mut kept: Vec<Kept> = self.kept.iter().map(column).collect();
        self.sheet.each_row(|row| {
            if !wanted(row)? {
                return Ok(());
            }
            for (&place, field) in self.inputs.iter().zip(&mut schema.inputs) {
                x.push(self.value(row, place, &mut field.kind)?);
            }
            if let Some(place) = self.target {
                y.push(self.value(row, place, &mut schema.target.kind)?);
            }
            if self.weights.is_some() {
                weights.push(if self.has_target(row) { self.weight(row)? } else { 0.0 });
            }
            for (&place, column) in self.kept.iter().zip(&mut kept) {
                column.cells.push_field(row.cells.get(place).unwrap_or_default());
            }
            lines.push(row.line);
            Ok(())
        })?;
        ensure!(!lines.is_empty(), "it has no rows below its header");
        let y = y.iter().any(|y| !y.is_nan()).then_some(y);
        Ok(Table { schema, x, y, weights: self.weights.map(|_| weights), kept, lines })
    }

    pub fn has_target(&self, row: &Record) -> bool {
        self.target.is_some_and(|place| !cell::is_missing(row.cell(place)))
    }

    pub fn weight(&self, row: &Record) -> Result<f64> {
        let Some(place) = self.weights else { return Ok(1.0) };
        let cell = row.cell(place);
        let weight = cell::number(cell, self.decimal).filter(|w| (0.0..=MAX_WEIGHT).contains(w));
        weight.with_context(|| {
            let at = self.sheet.at(row.line, place);
            format!("{at}: the weight is {cell:?}, but must be a number from 0 to {MAX_WEIGHT:e}")
        })
    }

    fn value(&self, row: &Record, place: usize, kind: &mut Kind) -> Result<f64> {
        let cell = row.cell(place);
        if cell::is_missing(cell) {
            return Ok(f64::NAN);
        }
        let value = match kind {
            Kind::Number => cell::number(cell, self.decimal),
            Kind::Date => cell::date(cell),
            Kind::Binary(words) => {
                words.iter().position(|word| *word == cell::word(cell)).map(|k| k as f64)
            }
            Kind::Category(levels) => {
                let level = cell::level(cell, self.decimal);
                let known = levels.get_index_of(&*level);
                Some(known.unwrap_or_else(|| levels.insert_full(level.into_owned()).0) as f64)
            }
        };
        if let Some(value) = value {
            return Ok(value);
        }
        let expected = match kind {
            Kind::Binary([zero, one]) => &format!("{zero:?} or {one:?}"),
            Kind::Date => A_DATE,
            _ => A_NUMBER,
        };
        let at = self.sheet.at(row.line, place);
        bail!("{at}: {cell:?} is not {expected}, as in the fitted rows; mend the cell or empty it")
    }
}
