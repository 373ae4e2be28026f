//! What every other module builds on, and which knows nothing of regression.

#[cfg(feature = "serde")]
pub(crate) mod decimal;
mod error;
pub(crate) mod pack;
pub(crate) mod parallel;
mod progress;
mod random;
mod stats;
mod tally;

pub use error::Error;
pub(crate) use error::{Result, check_length, check_range};
pub(crate) use progress::{Callback, Monitor};
pub(crate) use random::{Random, mix};
pub(crate) use stats::{Sorted, coincide, mean, variance};
pub(crate) use tally::{Entry, Tally};
