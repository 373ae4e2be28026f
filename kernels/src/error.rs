//! What a kernel refuses.

use std::fmt;

use crate::simd::Token;

/// An argument that a kernel cannot work with.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// The backend does not exist, or this processor lacks it.
    Backend {
        /// The name that was asked for.
        name: String,
    },
    /// A slice does not have the length that the shape calls for.
    Length {
        /// The argument.
        name: &'static str,
        /// The length that it should have.
        expected: usize,
        /// The length that it has.
        found: usize,
    },
    /// A number is outside its range.
    Range {
        /// The argument.
        name: &'static str,
        /// Its value.
        value: f64,
        /// The values that it may take.
        range: &'static str,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Backend { name } => {
                let available: Vec<_> = Token::available().map(Token::name).collect();
                write!(f, "no backend {name:?} on this processor; it has {}", available.join(", "))
            }
            Error::Length { name, expected, found } => {
                write!(f, "{name} has length {found}, but should have {expected}")
            }
            Error::Range { name, value, range } => {
                write!(f, "{name} is {value:?}, but must be {range}")
            }
        }
    }
}

impl std::error::Error for Error {}

#[inline]
pub(crate) fn check_length(name: &'static str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Length { name, expected, found }) }
}

#[inline]
pub(crate) fn check_range(
    name: &'static str,
    value: f64,
    valid: bool,
    range: &'static str,
) -> Result<(), Error> {
    if valid { Ok(()) } else { Err(Error::Range { name, value, range }) }
}

#[inline]
pub(crate) fn check_finite(name: &'static str, value: f32) -> Result<(), Error> {
    check_range(name, value.into(), value.is_finite(), "finite")
}
