//! Telling a column's kind from its cells.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::{Result, bail};
use indexmap::IndexSet;

use super::cell::{self, A_DATE, A_NUMBER, Decimal, Shape};
use crate::message::some_of;
use crate::schema::Kind;

const SHAPES: [Shape; 6] =
    [Shape::Number, Shape::Date, Shape::OtherDate, Shape::Formatted, Shape::WithUnit, Shape::Word];
/// Up to so many texts such as "36 months" are levels. More are measurements.
const FEW_LEVELS: usize = 12;
/// In fewer rows than this, even a category's levels need not repeat.
const FEW_ROWS: usize = 5;
/// Distinct numbers matter only beside a few words, so they are counted no further.
const MANY_VALUES: usize = 100;

/// What the cells of a column look like. It keeps hashes and a few examples, not the cells.
#[derive(Default)]
pub struct Survey {
    counts: [usize; SHAPES.len()],
    /// The line and text of the first cell of each shape.
    firsts: [Option<(usize, String)>; SHAPES.len()],
    values: HashSet<u64>,
    texts: HashSet<u64>,
    /// One more than a target may have.
    first_texts: Vec<String>,
}

pub enum Finding {
    Input(Kind),
    LeftOut(&'static str),
}

impl Survey {
    pub fn add(&mut self, line: usize, cell: &str, decimal: Decimal) {
        if cell::is_missing(cell) {
            return;
        }
        let cell = &*cell::word(cell);
        let shape = cell::shape(cell, decimal);
        self.counts[shape as usize] += 1;
        self.firsts[shape as usize].get_or_insert_with(|| (line, cell.to_owned()));
        let hash = || BuildHasherDefault::<DefaultHasher>::default().hash_one(cell);
        if matches!(shape, Shape::Number | Shape::Date) {
            if self.values.len() < MANY_VALUES {
                self.values.insert(hash());
            }
        } else if self.texts.insert(hash()) && self.first_texts.len() < 3 {
            self.first_texts.push(cell.to_owned());
        }
    }

    pub fn filled(&self) -> usize {
        self.counts.iter().sum()
    }

    pub fn input(&self, name: &str) -> Result<Finding> {
        if self.filled() == 0 {
            return Ok(Finding::LeftOut("it has no values"));
        } else if let Some(kind) = self.pure() {
            return Ok(Finding::Input(kind));
        } else if let Some(doubt) = self.doubt(name) {
            bail!("{doubt}, or give --categorical {name:?} or --ignore {name:?}");
        }
        // A few namesakes do not make names a category.
        let distinct = self.texts.len() + self.values.len();
        Ok(if self.filled() >= FEW_ROWS && 20 * distinct >= 19 * self.filled() {
            Finding::LeftOut("its labels are unique, or nearly (--categorical would use it)")
        } else {
            Finding::Input(Kind::Category(IndexSet::new()))
        })
    }

    pub fn target(&self, name: &str) -> Result<Kind> {
        if let Some(kind) = self.pure() {
            return Ok(kind);
        } else if let Some(doubt) = self.doubt(name) {
            bail!("{doubt}, or choose another --target");
        }
        let mut words = self.first_texts.clone();
        words.extend(self.firsts[Shape::Number as usize].iter().map(|(_, number)| number.clone()));
        // The later word is 1, which suits no and yes, false and true, negative and positive.
        words.sort_by_key(|word| (word.to_lowercase(), word.clone()));
        match <[String; 2]>::try_from(words.clone()) {
            Ok(words) if self.values.is_empty() => Ok(Kind::Binary(words)),
            _ => bail!(
                "the target, column {name:?}, has {}, but must be numbers or exactly two words; \
                 mend it, or choose another --target",
                some_of(&words, 4)
            ),
        }
    }

    fn count(&self, shape: Shape) -> usize {
        self.counts[shape as usize]
    }

    fn pure(&self) -> Option<Kind> {
        let kinds = [(Shape::Number, Kind::Number), (Shape::Date, Kind::Date)];
        kinds.into_iter().find(|&(shape, _)| self.count(shape) == self.filled()).map(|pair| pair.1)
    }

    /// Why a column that is not all numbers or dates was probably meant to be, and how to mend it.
    fn doubt(&self, name: &str) -> Option<String> {
        let values = self.count(Shape::Number) + self.count(Shape::Date);
        let are_measures = self.texts.len() > FEW_LEVELS.min(self.filled() / 2).max(2);
        let with_units = if are_measures { self.count(Shape::WithUnit) } else { 0 };
        let alike = self.count(Shape::OtherDate) + self.count(Shape::Formatted) + with_units;
        // One word, such as "unknown", may fill most of a column of numbers.
        if 2 * (values + alike) < self.filled() && self.values.len() <= self.texts.len() {
            return None;
        }
        let dates = self.count(Shape::Date) + self.count(Shape::OtherDate);
        let meant = if 2 * dates > values + alike { Shape::Date } else { Shape::Number };
        let strays = SHAPES.into_iter().filter(|&shape| shape != meant);
        let (line, cell) = strays.filter_map(|shape| self.firsts[shape as usize].as_ref()).min()?;
        let expected = if meant == Shape::Date { A_DATE } else { A_NUMBER };
        Some(format!(
            "line {line}, column {name:?}: {cell:?} is not {expected}, as the column seems meant \
             to be; mend or empty such cells, remove the line if it is not data"
        ))
    }
}
