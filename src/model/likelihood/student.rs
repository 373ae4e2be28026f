//! Two-piece Student-t noise, centred so that the first output is the mean; and its Gaussian limit.
//! [`Noise`] has the formulas.
//!
//! Its three coordinates are the log of the scale above the floor, ln(ν − 2), and a number whose
//! tanh is the share of the largest skew.

use std::sync::Arc;

use heavytail_kernels::{self as kernels, Backend, Noise, Observations, Tail};

use super::parameters::{Coordinates, cut, flatten_beyond, normal};
use super::{Component, Fit, Likelihood};
use crate::base::Result;

/// The largest skew: one side of the noise is then e³ times as wide as the other.
const MAX_SKEW: f64 = 1.5;
/// The most that a second output adds to the floor, in standard deviations of the target.
const WIDEST: f64 = 100.0;
/// The magnitudes at which the coordinates are cut to suit the kernel.
const LIMITS: Coordinates = [40.0, 13.0, f64::INFINITY, 0.0, 0.0, 0.0, 0.0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Student(pub Noise);

impl Student {
    pub fn new(floor: f64, coordinates: Coordinates) -> Student {
        let [ln_scale, tail, skew, ..] = cut(coordinates, LIMITS);
        Student(Noise { ln_scale, floor, dof: 2.0 + tail.exp(), skew: MAX_SKEW * skew.tanh() })
    }

    /// Coordinates with this log scale and ln(ν − 2), and no skew.
    pub(super) fn symmetric(ln_scale: f64, tail: f64) -> Coordinates {
        [ln_scale, tail, 0.0, 0.0, 0.0, 0.0, 0.0]
    }

    /// The gradient in the coordinates, from that in the kernel's settings.
    pub(super) fn pull_back(at: Coordinates, mut gradient: Coordinates) -> Coordinates {
        let Noise { dof, skew, .. } = Student::new(0.0, at).0;
        gradient[1] *= dof - 2.0;
        gradient[2] *= MAX_SKEW - skew * skew / MAX_SKEW;
        flatten_beyond(gradient, at, LIMITS)
    }

    /// The log prior of all coordinates but the first. Adds its gradient to `gradient`.
    pub(super) fn log_prior(at: Coordinates, gradient: &mut Coordinates) -> f64 {
        normal(at[1], (1.5, 1.5), &mut gradient[1]) + normal(at[2], (0.0, 0.15), &mut gradient[2])
    }
}

impl Likelihood for Student {
    fn is_valid(&self, outputs: usize) -> bool {
        outputs <= 2 && self.0.standard_variance().is_ok()
    }

    fn differentiate(
        &self,
        backend: Backend,
        outputs: &mut [f32],
        observations: Observations,
    ) -> std::result::Result<Fit, heavytail_kernels::Error> {
        let own = self.0.differentiate(backend, outputs, observations)?;
        let mut fit = Fit { log_likelihood: own.log_likelihood, ..Fit::default() };
        fit.gradient[..3].copy_from_slice(&own.noise_gradient);
        Ok(fit)
    }

    fn means(&self, _: Backend, outputs: &[f32], means: &mut [f32]) -> Result<()> {
        means.copy_from_slice(&outputs[..means.len()]);
        Ok(())
    }

    fn variances(&self, _: Backend, outputs: &[f32], variances: &mut [f32]) -> Result<()> {
        let (standard, ln_factors) = (self.0.standard_variance()?, &outputs[variances.len()..]);
        let variance = |g: f32| (standard * self.scale(g).powi(2)) as f32;
        variances.fill(variance(0.0));
        variances.iter_mut().zip(ln_factors).for_each(|(slot, &g)| *slot = variance(g));
        Ok(())
    }

    fn differentiate_mean(&self, _: Backend, outputs: &mut [f32]) -> Result<()> {
        outputs.fill(0.0);
        outputs[0] = 1.0;
        Ok(())
    }

    fn scale(&self, g: f32) -> f64 {
        self.0.floor + self.0.ln_scale.exp() * f64::from(g.min(40.0).exp())
    }

    fn shape_range(&self, _: usize, target_sd: f64) -> [f32; 2] {
        [f32::MIN, (WIDEST.ln() + target_sd.ln() - self.0.ln_scale) as f32]
    }

    fn component(&self) -> Result<Arc<dyn Component>> {
        Ok(Arc::new(kernels::Component::new(self.0)?))
    }
}

super::impl_component!(kernels::Component);
