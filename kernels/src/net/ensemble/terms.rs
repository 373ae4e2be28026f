//! A row as the lines of the first layer that it reaches. All members share the list.

use super::Ensemble;
use crate::limits::flush;
use crate::shape::Basis;
use crate::simd::{Isa, Lanes};

/// One line's factor, as a function of one column.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub line: usize,
    pub column: usize,
    pub value: f32,
    pub slope: f32,
    /// The row that it is of, or NaN if the rows agree in its column.
    row: f32,
}

impl Term {
    /// `value` in the lanes that it applies to, given the row of each, and zero in the others.
    #[inline(always)]
    pub fn where_seen<S: Isa>(&self, rows: Lanes<S>, value: f32) -> Lanes<S> {
        (rows - self.row).abs().gt(0.0).clear(value)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Terms {
    /// Those of the dense inputs, whose lines count from 1, and then those of the look-up.
    pub all: Vec<Term>,
    pub dense: usize,
}

impl Terms {
    /// The most that one row can have.
    pub fn most(ensemble: &Ensemble) -> usize {
        let levels = |basis: &Basis| match basis {
            Basis::OneHot(_) => 1,
            Basis::Hats(lines) => lines.bit_width() as usize,
        };
        ensemble.inputs + ensemble.bases.iter().map(levels).sum::<usize>()
    }

    pub fn fill(&mut self, ensemble: &Ensemble, x: &[f32]) {
        let (width, mut first_line) = (ensemble.columns(), 0);
        self.all.clear();
        for column in 0..width {
            let cells = || x[column..].iter().step_by(width);
            let agree = cells().all(|cell| cell.to_bits() == x[column].to_bits());
            let basis = column.checked_sub(ensemble.inputs).map(|index| ensemble.bases[index]);
            for (row, &cell) in cells().take(if agree { 1 } else { usize::MAX }).enumerate() {
                let row = if agree { f32::NAN } else { row as f32 };
                let mut push = |line, (value, slope): (f32, f32)| {
                    self.all.push(Term { line, column, value: flush(value), slope, row });
                };
                match basis {
                    None => push(1 + column, (cell, 1.0)),
                    Some(basis) => basis.for_each_at(cell, |line, at| push(first_line + line, at)),
                }
            }
            match basis {
                None => self.dense = self.all.len(),
                Some(basis) => first_line += basis.lines(),
            }
        }
    }
}
