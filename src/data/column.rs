//! One column of a table, with its kind.

use super::{Real, Values};

/// One input column for [`Data::table`](crate::Data::table), borrowed. NaN is a blank.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    values: Values<'a>,
    stride: usize,
    pub(crate) is_category: bool,
}

impl<'a> Column<'a> {
    /// Numbers, in your own units.
    pub fn number(values: &'a [impl Real]) -> Self {
        Column { values: Values::of(values), stride: 1, is_category: false }
    }

    /// Levels, each coded by any number of its own. Their order means nothing.
    pub fn category(codes: &'a [impl Real]) -> Self {
        Column { is_category: true, ..Column::number(codes) }
    }

    /// Takes every `stride`th value, from the first. So column j of a row-major matrix `x` is
    /// `Column::number(&x[j..]).step_by(columns)`. A stride of 0 leaves no values.
    #[must_use]
    pub fn step_by(self, stride: usize) -> Self {
        Column { stride: self.stride.saturating_mul(stride), ..self }
    }

    pub(crate) fn len(&self) -> usize {
        if self.stride == 0 { 0 } else { self.values.len().div_ceil(self.stride) }
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> f64 {
        self.values.get(row * self.stride)
    }
}
