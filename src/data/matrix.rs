//! Slices of `f64` or `f32`, behind one type.

use crate::base::{Error, Result, check_length, check_range};

pub(crate) const MAX_COLUMNS: usize = 1 << 18;
/// This times any `f32` is finite, so no prediction overflows on its way to the user's units.
pub(crate) const MAX_MAGNITUDE: f64 = 1e250;

/// `f64` or `f32`.
pub trait Real: Copy + sealed::Sealed {}

impl Real for f64 {}
impl Real for f32 {}

mod sealed {
    #[derive(Clone, Copy, Debug)]
    pub enum Values<'a> {
        Double(&'a [f64]),
        Single(&'a [f32]),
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
}
pub(crate) use sealed::Values;

impl<'a> Values<'a> {
    pub(crate) fn len(self) -> usize {
        match self {
            Values::Double(values) => values.len(),
            Values::Single(values) => values.len(),
        }
    }

    #[inline]
    pub(crate) fn get(self, index: usize) -> f64 {
        match self {
            Values::Double(values) => values[index],
            Values::Single(values) => values[index].into(),
        }
    }

    /// Checks one target for each of `rows` rows.
    pub(crate) fn targets(targets: &'a [impl Real], rows: usize) -> Result<Self> {
        check_length("targets, one for each row", targets.len(), rows)?;
        let values = sealed::Sealed::values(targets);
        match values.first_bad() {
            Some(row) => Err(Error::Value { row, column: None, value: values.get(row) }),
            None => Ok(values),
        }
    }

    fn first_bad(self) -> Option<usize> {
        (0..self.len()).find(|&index| !(-MAX_MAGNITUDE..=MAX_MAGNITUDE).contains(&self.get(index)))
    }
}

/// A row-major matrix of finite values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix<'a> {
    values: Values<'a>,
    pub columns: usize,
    pub rows: usize,
}

impl<'a> Matrix<'a> {
    pub fn new(x: &'a [impl Real], columns: usize) -> Result<Self> {
        let valid = (1..=MAX_COLUMNS).contains(&columns);
        check_range("the number of columns", columns as f64, valid, "from 1 to 2^18")?;
        if !x.len().is_multiple_of(columns) {
            return Err(Error::Width { values: x.len(), columns });
        }
        let matrix = Matrix { values: sealed::Sealed::values(x), columns, rows: x.len() / columns };
        match matrix.values.first_bad() {
            Some(index) => Err(matrix.refuse(index / columns, index % columns)),
            None => Ok(matrix),
        }
    }

    #[inline]
    pub fn get(self, row: usize, column: usize) -> f64 {
        self.values.get(row * self.columns + column)
    }

    pub fn refuse(self, row: usize, column: usize) -> Error {
        Error::Value { row, column: Some(column), value: self.get(row, column) }
    }
}
