//! Gradient ascent by Adam (Kingma and Ba, 2015), made safe for heavy-tailed gradients.

use crate::backend::{Backend, dispatch_twice};
use crate::error::{Error, check_finite, check_length};
use crate::math::sweep;
use crate::simd::{Lanes, Simd};

/// Updates the running mean and root mean square with `gradient`, and returns their ratio.
#[inline(always)]
pub(super) fn direction<S: Simd>(
    gradient: Lanes<S>,
    mean: &mut Lanes<S>,
    rms: &mut Lanes<S>,
) -> Lanes<S> {
    let number = gradient.abs().gt(0.0).select(gradient, 0.0);
    let clipped = number.within(rms.mul_add(10.0, 1.0).at_most(1e18));
    *mean = mean.mul_add(0.9, clipped * 0.1).flush();
    *rms = (*rms * 0.99).mul_add(*rms, (clipped * 0.01).mul_add(clipped, 1e-20)).sqrt();
    *mean / *rms
}

/// The state of an Adam optimiser.
///
/// From m = r = 0, a step cuts each gradient g to ±min(10r + 1, 10¹⁸), with 0 for NaN, and sets
/// m ← 0.9m + 0.1g and r ← √(0.99r² + 0.01g² + 10⁻²⁰). The parameter moves by `rate × m / r`.
/// The cut keeps one huge gradient from freezing a parameter. There is no bias correction: with
/// these decay rates the first step is already of size `rate`.
#[derive(Clone, Debug)]
pub struct Adam {
    backend: Backend,
    mean: Vec<f32>,
    rms: Vec<f32>,
}

impl Adam {
    /// An optimiser for these parameters.
    pub fn new(backend: Backend, parameters: &[f32]) -> Adam {
        Adam { backend, mean: vec![0.0; parameters.len()], rms: vec![0.0; parameters.len()] }
    }

    /// Moves `parameters` up `gradient`.
    ///
    /// # Errors
    /// If `rate` is not finite, or a slice does not have the optimiser's length.
    pub fn ascend(
        &mut self,
        rate: f32,
        gradient: &[f32],
        parameters: &mut [f32],
    ) -> Result<(), Error> {
        check_finite("the rate", rate)?;
        check_length("gradient", gradient.len(), self.mean.len())?;
        check_length("parameters", parameters.len(), self.mean.len())?;
        let updates = [parameters, &mut self.mean, &mut self.rms];
        dispatch_twice!(self.backend, |simd| {
            sweep(
                simd,
                [gradient],
                updates,
                #[inline(always)]
                |_, [gradient], [parameter, mean, rms]| {
                    *parameter = direction(gradient, mean, rms).mul_add(rate, *parameter);
                    []
                },
            )
        });
        Ok(())
    }
}
