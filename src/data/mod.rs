//! The user's numbers, checked and borrowed.

mod column;
mod matrix;
mod support;

use crate::base::{Error, Result, check_length, check_range};

pub use column::Column;
#[cfg(feature = "serde")]
pub(crate) use matrix::MAX_COLUMNS;
pub use matrix::Real;
pub(crate) use matrix::{MAX_MAGNITUDE, Matrix, Values, canonical};
pub use support::Support;

/// The range of the largest weight.
const WEIGHTS: std::ops::RangeInclusive<f64> = 1e-30..=1e12;

/// Rows of inputs, and a target for each, in your own units.
#[derive(Clone, Copy, Debug)]
pub struct Data<'a> {
    pub(crate) x: Matrix<'a>,
    pub(crate) y: Values<'a>,
    weights: Option<Values<'a>>,
    pub(crate) support: Option<Support>,
}

impl<'a> Data<'a> {
    /// Checks and borrows a row-major matrix `x` of `columns` columns, and its targets `y`.
    ///
    /// # Errors
    /// If there are no rows or columns, the sizes disagree, or a value is not finite or passes 10²⁵⁰.
    pub fn new(x: &'a [impl Real], columns: usize, y: &'a [impl Real]) -> Result<Self> {
        Data::with_targets(Matrix::new(x, columns, false)?, y)
    }

    /// Checks and borrows columns of numbers and of categories, which may have blanks, and their
    /// targets `y`.
    ///
    /// A fit to these takes new rows as a row-major matrix too, with each category's code and with
    /// NaN for a blank. A code or a blank that it has not met widens the answer.
    ///
    /// ```
    /// use heavytail::{Column, Data};
    ///
    /// let (area, district) = ([54.0, f64::NAN, 81.5], [3u32, 3, 7]);
    /// let columns = [Column::number(&area), Column::category(&district)];
    /// assert_eq!(Data::table(&columns, &[210.0, 185.0, 340.0])?.rows(), 3);
    /// # Ok::<(), heavytail::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`new`](Data::new), but that an input may be NaN.
    pub fn table(columns: &'a [Column<'a>], y: &'a [impl Real]) -> Result<Self> {
        Data::with_targets(Matrix::of_columns(columns, y.len())?, y)
    }

    fn with_targets(x: Matrix<'a>, y: &'a [impl Real]) -> Result<Self> {
        let valid = x.rows > 0 && u32::try_from(x.rows).is_ok();
        check_range("the number of rows", x.rows as f64, valid, "from 1 to 2^32 - 1")?;
        Ok(Data { x, y: Values::targets(y, x.rows)?, weights: None, support: None })
    }

    /// Gives each row a weight, as a count: weight 3 is the row three times, and weight 0 is no row.
    /// Weights need not be whole, and are not normalised: if they sum to 1, they are one row's evidence.
    ///
    /// Exact copies of a continuous target would prove that there is no noise, so they are discounted.
    /// There, weights above 1 set the rows' shares but add no evidence, and no row counts for more than
    /// 1/√n of the total, among n distinct inputs.
    ///
    /// # Errors
    /// If there is not one for each row, one is not from 0 to 10¹², or all are 0.
    pub fn weights(self, weights: &'a [impl Real]) -> Result<Self> {
        check_length("weights, one for each row", weights.len(), self.rows())?;
        let (weights, rows) = (Values::of(weights), 0..self.rows());
        if let Some(row) =
            rows.clone().find(|&row| !(0.0..=*WEIGHTS.end()).contains(&weights.get(row)))
        {
            return Err(Error::Weight { row, value: weights.get(row) });
        }
        let largest = rows.map(|row| weights.get(row)).fold(0.0, f64::max);
        let name = "the largest weight, from row 0 to the last,";
        check_range(name, largest, WEIGHTS.contains(&largest), "from 1e-30 to 1e12")?;
        Ok(Data { weights: Some(weights), ..self })
    }

    /// States the values that the target can take, which a fit otherwise finds from the targets.
    /// `Support::default()` switches bounds and the grid off.
    ///
    /// # Errors
    /// If the bounds are out of order or off the grid, or the step is not above 0. A fit fails if a
    /// target is outside the support, or if the noise is [known](crate::Noise::Known).
    pub fn support(self, support: Support) -> Result<Self> {
        support.check().map(|()| Data { support: Some(support), ..self })
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights.get(row))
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
