//! The seam between a network and what is put on top of it.

use std::ops::Range;

use crate::error::Error;

/// A function of a network's outputs that is a sum over rows, such as a log likelihood.
///
/// [`Network::backpropagate`](crate::Network::backpropagate) calls it once for each block of rows,
/// in the order of its ranges. A block is never empty, and lies inside one range. The sign is the
/// caller's choice: the pass only differentiates.
///
/// A closure `|rows: Range<usize>, outputs: &mut [f32]| -> f64` is a loss that cannot fail.
pub trait Loss {
    /// Replaces each output by the derivative in it, and returns the block's value.
    ///
    /// `outputs` holds output 0 of each of `rows`, which are rows of the table, then output 1, and
    /// so on. A derivative below [`NEGLIGIBLE`](crate::NEGLIGIBLE) in magnitude counts as zero.
    ///
    /// # Errors
    /// Any error ends the pass, which returns it.
    fn differentiate(&mut self, rows: Range<usize>, outputs: &mut [f32]) -> Result<f64, Error>;
}

impl<F: FnMut(Range<usize>, &mut [f32]) -> f64> Loss for F {
    fn differentiate(&mut self, rows: Range<usize>, outputs: &mut [f32]) -> Result<f64, Error> {
        Ok(self(rows, outputs))
    }
}
