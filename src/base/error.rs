//! Everything that can go wrong.

use std::fmt;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a call was refused. Rows and columns count from 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// A value in the data is not finite, or too far out to compute with.
    #[non_exhaustive]
    Value {
        /// Its row.
        row: usize,
        /// Its column among the inputs, or `None` for a target.
        column: Option<usize>,
        /// The value.
        value: f64,
    },
    /// A row's weight is negative, not finite, or above 10¹².
    #[non_exhaustive]
    Weight {
        /// Its row.
        row: usize,
        /// The weight.
        value: f64,
    },
    /// A target is outside the support that was stated.
    #[non_exhaustive]
    Outside {
        /// Its row.
        row: usize,
        /// The target.
        value: f64,
    },
    /// A slice does not have the length that the other arguments call for.
    #[non_exhaustive]
    Length {
        /// What was counted.
        name: &'static str,
        /// The number that there should be.
        expected: usize,
        /// The number that there is.
        found: usize,
    },
    /// A column does not have one value for each target.
    #[non_exhaustive]
    Column {
        /// Its index.
        column: usize,
        /// The number of targets.
        expected: usize,
        /// The number of its values.
        found: usize,
    },
    /// The inputs end in the middle of a row.
    #[non_exhaustive]
    Width {
        /// The number of values.
        values: usize,
        /// The number of columns in a row.
        columns: usize,
    },
    /// A setting or a size is outside its range.
    #[non_exhaustive]
    Range {
        /// The setting.
        name: &'static str,
        /// Its value.
        value: f64,
        /// The values that it may take.
        range: &'static str,
    },
    /// This processor has no backend of that name.
    Backend(String),
    /// Every target is the same, within rounding, so there is nothing to learn the noise from.
    ConstantTarget,
    /// Variational Bayes was asked for under a density with no variance.
    NoVariance,
    /// The arithmetic overflowed, at the stated place.
    Overflow(&'static str),
    /// The fit was cancelled before its first draw.
    NoDraws,
    /// Two fits, or a fit and some data, do not belong together, for the stated reason.
    Mismatch(&'static str),
    /// The fit was made by this other release or revision of the sampler, so it can predict but not be continued or merged.
    Release(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Value { row, column, value } => {
                match column {
                    Some(column) => write!(f, "row {row}, column {column} is {value:?}")?,
                    None => write!(f, "the target in row {row} is {value:?}")?,
                }
                let finite = value.is_finite();
                f.write_str(if finite {
                    ", too far out to compute with"
                } else {
                    ", not a finite number"
                })
            }
            Error::Weight { row, value } => {
                write!(f, "the weight in row {row} is {value:?}, but must be from 0 to 1e12")
            }
            Error::Outside { row, value } => {
                write!(f, "the target in row {row} is {value:?}, outside the stated support")
            }
            Error::Length { name, expected, found } => {
                write!(f, "expected {expected} {name}, but found {found}")
            }
            Error::Column { column, expected, found } => {
                write!(f, "column {column} has {found} values, but there are {expected} targets")
            }
            Error::Width { values, columns } => {
                write!(f, "{values} input values do not make whole rows of {columns} columns")
            }
            Error::Range { name, value, range } => {
                write!(f, "{name} is {value:?}, but must be {range}")
            }
            Error::Backend(name) => heavytail_kernels::Error::Backend { name: name.clone() }.fmt(f),
            Error::ConstantTarget => f.write_str(
                "every target has the same value, within rounding, so the noise cannot be learned; \
                 give more rows, or a known noise",
            ),
            Error::NoVariance => f.write_str(
                "variational Bayes needs a density with a finite variance: \
                 Student-t with more than 2 degrees of freedom, sinh-normal or Gaussian",
            ),
            Error::Overflow(place) => write!(f, "the arithmetic overflowed {place}"),
            Error::NoDraws => f.write_str("the fit was cancelled before its first draw"),
            Error::Mismatch(reason) => f.write_str(reason),
            Error::Release(release) => write!(
                f,
                "the fit was made by heavytail {release}, and only that release can continue or merge it"
            ),
        }
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<heavytail_kernels::Error> for Error {
    fn from(error: heavytail_kernels::Error) -> Error {
        use heavytail_kernels::Error as Kernel;
        match error {
            Kernel::Backend { name } => Error::Backend(name),
            Kernel::Length { name, expected, found } => Error::Length { name, expected, found },
            Kernel::Range { name, value, range } => Error::Range { name, value, range },
            _ => Error::Mismatch("a kernel refused its arguments"),
        }
    }
}

pub(crate) fn check_length(name: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Length { name, expected, found }) }
}

/// Write `valid` so that NaN fails it.
pub(crate) fn check_range(
    name: &'static str,
    value: f64,
    valid: bool,
    range: &'static str,
) -> Result<()> {
    if valid { Ok(()) } else { Err(Error::Range { name, value, range }) }
}
