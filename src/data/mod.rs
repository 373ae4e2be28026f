//! The user's numbers, checked and borrowed.

mod matrix;

use crate::base::{Result, check_range};

#[cfg(feature = "serde")]
pub(crate) use matrix::MAX_COLUMNS;
pub use matrix::Real;
pub(crate) use matrix::{MAX_MAGNITUDE, Matrix, Values};

/// Rows of inputs, and a target for each, in your own units.
#[derive(Clone, Copy, Debug)]
pub struct Data<'a> {
    pub(crate) x: Matrix<'a>,
    pub(crate) y: Values<'a>,
}

impl<'a> Data<'a> {
    /// Checks and borrows a row-major matrix `x` of `columns` columns, and its targets `y`.
    ///
    /// # Errors
    /// If there are no rows or columns, the sizes disagree, or a value is not finite or passes 10²⁵⁰.
    pub fn new(x: &'a [impl Real], columns: usize, y: &'a [impl Real]) -> Result<Self> {
        let x = Matrix::new(x, columns)?;
        let valid = x.rows > 0 && u32::try_from(x.rows).is_ok();
        check_range("the number of rows", x.rows as f64, valid, "from 1 to 2^32 - 1")?;
        Ok(Data { x, y: Values::targets(y, x.rows)? })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.x.rows
    }

    /// The number of input columns.
    pub fn columns(&self) -> usize {
        self.x.columns
    }
}
