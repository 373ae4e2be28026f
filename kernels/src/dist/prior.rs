//! The log prior of weights θₖ = σₖζₖ, and its gradient.
//!
//! The scales may be far below anything that a float holds, so 1/σ is kept as a mantissa and an
//! exponent. θ/σ is formed only up to 2⁵⁶; the rest of its exponent goes straight into the log.

use std::f64::consts::{LN_2, LOG2_E};

use super::density::{Density, PreparedDensity};
use super::student_fast_path::StudentFastPath;
use crate::backend::{Backend, dispatch};
use crate::error::{Error, check_length, check_range};
use crate::limits::{MAX_LN_SCALE, MIN_LN_SCALE};
use crate::math::sweep;

/// The exponent at which θ/σ is cut, so that its square stays finite.
const LARGEST_EXPONENT: f32 = 56.0;

pub(crate) fn check_ln_scale(ln_scale: f64) -> Result<(), Error> {
    let valid = (MIN_LN_SCALE..=MAX_LN_SCALE).contains(&ln_scale);
    check_range("a log scale", ln_scale, valid, "from -10000 to 20")
}

/// Independent weights, each a draw from one density times a scale of its own.
///
/// ```
/// use heavytail_kernels::{Backend, Density, Prior};
///
/// let prior = Prior::new(Density::StudentT(3.0), &[-1000.0])?;
/// let mut gradient = [0.0];
/// let value = prior.log_density(Backend::default(), &[1.0], &mut gradient)?;
/// assert!((value + 2998.8037).abs() < 1e-3 && (gradient[0] + 4.0).abs() < 1e-5);
/// # Ok::<(), heavytail_kernels::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Prior {
    prepared: PreparedDensity,
    mantissas: Vec<f32>,
    exponents: Vec<f32>,
    constant: f64,
    fast_path: Option<StudentFastPath>,
}

impl Prior {
    /// The prior with one ln σ for each weight.
    ///
    /// # Errors
    /// If the density is invalid, or a log scale is outside [`MIN_LN_SCALE`] to [`MAX_LN_SCALE`].
    pub fn new(density: Density, ln_scales: &[f64]) -> Result<Prior, Error> {
        let prepared = density.prepare()?;
        ln_scales.iter().try_for_each(|&ln_scale| check_ln_scale(ln_scale))?;
        let split = |ln_scale: &f64| {
            let exponent = (-ln_scale * LOG2_E).round();
            ((-ln_scale - exponent * LN_2).exp() as f32, exponent as f32)
        };
        let (mantissas, exponents) = ln_scales.iter().map(split).unzip();
        let constant = ln_scales.iter().map(|ln_scale| prepared.ln_peak - ln_scale).sum();
        Ok(Prior {
            prepared,
            mantissas,
            exponents,
            constant,
            fast_path: StudentFastPath::new(density, ln_scales),
        })
    }

    /// Returns Σ ln h(θ/σ) − ln σ, and writes its gradient in θ.
    ///
    /// A Gaussian gives −∞ once |θ|/σ passes about 2⁵⁶. A weight that is not finite gives NaN.
    ///
    /// # Errors
    /// If a slice does not have one value for each scale.
    pub fn log_density(
        &self,
        backend: Backend,
        weights: &[f32],
        gradient: &mut [f32],
    ) -> Result<f64, Error> {
        check_length("weights", weights.len(), self.exponents.len())?;
        check_length("gradient", gradient.len(), self.exponents.len())?;
        if let Some(fast_path) = &self.fast_path
            && let Some(sum) =
                dispatch!(backend, |simd| fast_path.log_density(simd, weights, gradient))
        {
            return Ok(sum + self.constant);
        }
        let (family, reads) = (self.prepared.family, [weights, &self.mantissas, &self.exponents]);
        let [sum] = dispatch!(backend, |simd| {
            sweep(
                simd,
                reads,
                [gradient],
                #[inline(always)]
                |_, [weight, mantissa, exponent], [gradient]| {
                    let applied = exponent.at_most(-weight.exponent() + LARGEST_EXPONENT);
                    let excess = weight.abs().gt(0.0).select(exponent - applied, 0.0);
                    // Two factors, since one power of two does not reach from the smallest weights.
                    let first = applied.at_most(100.0);
                    let (first, second) =
                        (first.power_of_two(), (applied - first).power_of_two() * mantissa);
                    let (value, slope) = family.at(weight * first * second, excess * LN_2 as f32);
                    *gradient = slope * second * first;
                    [weight.abs().gt(f32::MAX).select(f32::NAN, value)]
                },
            )
        });
        Ok(sum + self.constant)
    }
}
