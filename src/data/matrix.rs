//! Slices of any [`Real`] behind one type, and the matrix of inputs.

use super::Column;
use crate::base::{Error, Result, check_length, check_range};

pub(crate) const MAX_COLUMNS: usize = 1 << 18;
/// This times any `f32` is finite, so no prediction overflows on its way to the user's units.
pub(crate) const MAX_MAGNITUDE: f64 = 1e250;

/// `f64`, `f32`, or `u32` as for codes and counts.
pub trait Real: Copy + sealed::Sealed {}

impl Real for f64 {}
impl Real for f32 {}
impl Real for u32 {}

mod sealed {
    #[derive(Clone, Copy, Debug)]
    pub enum Values<'a> {
        Double(&'a [f64]),
        Single(&'a [f32]),
        Whole(&'a [u32]),
    }

    pub trait Sealed: Sized {
        fn values(slice: &[Self]) -> Values<'_>;
    }

    impl Sealed for f64 {
        fn values(slice: &[f64]) -> Values<'_> {
            Values::Double(slice)
        }
    }

    impl Sealed for f32 {
        fn values(slice: &[f32]) -> Values<'_> {
            Values::Single(slice)
        }
    }

    impl Sealed for u32 {
        fn values(slice: &[u32]) -> Values<'_> {
            Values::Whole(slice)
        }
    }
}
pub(crate) use sealed::Values;

impl<'a> Values<'a> {
    pub(crate) fn len(self) -> usize {
        match self {
            Values::Double(values) => values.len(),
            Values::Single(values) => values.len(),
            Values::Whole(values) => values.len(),
        }
    }

    #[inline]
    pub(crate) fn get(self, index: usize) -> f64 {
        match self {
            Values::Double(values) => values[index],
            Values::Single(values) => values[index].into(),
            Values::Whole(values) => values[index].into(),
        }
    }

    pub(crate) fn of(values: &'a [impl Real]) -> Self {
        sealed::Sealed::values(values)
    }

    /// Checks one target for each of `rows` rows.
    pub(crate) fn targets(targets: &'a [impl Real], rows: usize) -> Result<Self> {
        check_length("targets, one for each row", targets.len(), rows)?;
        let values = Values::of(targets);
        match (0..rows).find(|&row| !is_valid(values.get(row), false)) {
            Some(row) => Err(Error::Value { row, column: None, value: values.get(row) }),
            None => Ok(values),
        }
    }
}

/// The inputs: finite values, and NaN for blanks where those are allowed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix<'a> {
    cells: Cells<'a>,
    pub columns: usize,
    pub rows: usize,
}

#[derive(Clone, Copy, Debug)]
enum Cells<'a> {
    RowMajor(Values<'a>),
    Columns(&'a [Column<'a>]),
}

impl<'a> Matrix<'a> {
    pub fn new(x: &'a [impl Real], columns: usize, takes_blanks: bool) -> Result<Self> {
        check_columns(columns)?;
        if !x.len().is_multiple_of(columns) {
            return Err(Error::Width { values: x.len(), columns });
        }
        let values = Values::of(x);
        let matrix = Matrix { cells: Cells::RowMajor(values), columns, rows: x.len() / columns };
        match (0..x.len()).find(|&index| !is_valid(values.get(index), takes_blanks)) {
            Some(index) => Err(matrix.refuse(index / columns, index % columns)),
            None => Ok(matrix),
        }
    }

    pub fn of_columns(columns: &'a [Column<'a>], rows: usize) -> Result<Self> {
        check_columns(columns.len())?;
        let matrix = Matrix { cells: Cells::Columns(columns), columns: columns.len(), rows };
        for (index, column) in columns.iter().enumerate() {
            if column.len() != rows {
                return Err(Error::Column { column: index, expected: rows, found: column.len() });
            }
            if let Some(row) = (0..rows).find(|&row| !is_valid(column.get(row), true)) {
                return Err(matrix.refuse(row, index));
            }
        }
        Ok(matrix)
    }

    #[inline]
    pub fn get(self, row: usize, column: usize) -> f64 {
        match self.cells {
            Cells::RowMajor(values) => values.get(row * self.columns + column),
            Cells::Columns(columns) => columns[column].get(row),
        }
    }

    pub fn is_category(self, column: usize) -> bool {
        matches!(self.cells, Cells::Columns(columns) if columns[column].is_category)
    }

    /// Whether its kinds were stated, so that a fit to it takes blanks in new rows too.
    pub fn takes_blanks(self) -> bool {
        matches!(self.cells, Cells::Columns(_))
    }

    pub fn refuse(self, row: usize, column: usize) -> Error {
        Error::Value { row, column: Some(column), value: self.get(row, column) }
    }
}

fn check_columns(columns: usize) -> Result<()> {
    let valid = (1..=MAX_COLUMNS).contains(&columns);
    check_range("the number of columns", columns as f64, valid, "from 1 to 2^18")
}

fn is_valid(value: f64, takes_blanks: bool) -> bool {
    value.abs() <= MAX_MAGNITUDE || (takes_blanks && value.is_nan())
}

/// One bit pattern for both zeros, and one for every NaN.
pub(crate) fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(0x7FF8 << 48) } else { value + 0.0 }
}
