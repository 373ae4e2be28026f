//! What every law needs to be one component of a predictive mixture.

use crate::error::{Error, check_length};
use crate::simd::{Lanes, Simd};

/// Which tail of a law is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// The probability below a point.
    Lower,
    /// The probability above a point.
    Upper,
}

/// Adds exp(`value`) to a sum that is kept as `total × exp(peak)`: a streaming log-sum-exp.
#[inline(always)]
pub(super) fn add_exp<S: Simd>(value: Lanes<S>, peak: &mut Lanes<S>, total: &mut Lanes<S>) {
    let smaller = (-(value - *peak).abs()).exp();
    *total = value.gt(*peak).select(total.mul_add(smaller, 1.0), *total + smaller);
    *peak = peak.at_least(value);
}

/// The points, first outputs and second outputs, and whether the last are real or a placeholder.
/// `sums` are the lengths of the running sums.
pub(super) fn split_outputs<'a>(
    outputs: &'a [f32],
    at: &'a [f32],
    sums: [usize; 2],
) -> Result<([&'a [f32]; 3], bool), Error> {
    sums.into_iter().try_for_each(|len| check_length("a running sum", len, at.len()))?;
    if outputs.len() == at.len() {
        return Ok(([at, outputs, outputs], false));
    }
    check_length("outputs", outputs.len(), 2 * at.len())?;
    let (means, log_noises) = outputs.split_at(at.len());
    Ok(([at, means, log_noises], true))
}
