//! The elementwise steps of mean-field variational Bayes, with weights θ = μ + ςζ.
//!
//! μ, ς and the prior's σ may be hundreds of nats apart. So each weight works in its own unit 2ᵏ,
//! near the larger of |μ| and ς, and only logarithms carry the distance from there to σ.

use std::f32::consts::LOG2_E;

use super::adam::direction;
use crate::backend::{Backend, dispatch_twice};
use crate::dist::{Density, Family, Stream, check_ln_scale};
use crate::error::{Error, check_finite, check_length};
use crate::limits::{MAX_LN_SCALE, MIN_LN_SCALE, flush};
use crate::math::sweep;

/// Units further than this above σ put θ/σ on the density's asymptote.
const LARGEST_GAP: f32 = 25.0;
/// The largest unit that a location moves in.
const LARGEST_STEP_UNIT: f32 = 0.3;

/// The settings of one step of [`MeanField::ascend`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    /// Adam's rate for each μ, in units of min(0.3, √(μ² + 9ς²)).
    pub location: f32,
    /// Adam's rate for each ln ς.
    pub ln_spread: f32,
    /// The weight of the divergence from the prior in the objective.
    pub divergence: f32,
}

impl Rates {
    pub(crate) fn check(self) -> Result<(), Error> {
        check_finite("the rate of the locations", self.location)?;
        check_finite("the rate of the log spreads", self.ln_spread)?;
        check_finite("the weight of the divergence", self.divergence)
    }
}

/// A product of densities h((θ − μ)/ς)/ς, fitted against the prior h(θ/σ)/σ.
///
/// A step is [`draw`](MeanField::draw) or [`mirror`](MeanField::mirror), the caller's gradient in the
/// weights, and [`ascend`](MeanField::ascend). None allocates.
#[derive(Clone, Debug)]
pub struct MeanField {
    backend: Backend,
    family: Family,
    locations: Vec<f32>,
    ln_spreads: Vec<f32>,
    ln_scales: Vec<f32>,
    /// ζ, and Σ ln h(ζ) − ln h(0).
    noise: Vec<f32>,
    ln_density: f64,
    /// Adam's mean and root mean square for μ, and then for ln ς.
    moments: [Vec<f32>; 4],
}

impl MeanField {
    /// The family at locations μ and log spreads ln ς, under a prior with log scales ln σ.
    ///
    /// # Errors
    /// As for [`set`](MeanField::set), or if the density is invalid.
    pub fn new(
        backend: Backend,
        density: Density,
        locations: &[f32],
        ln_spreads: &[f32],
        ln_scales: &[f32],
    ) -> Result<MeanField, Error> {
        let zeros = || vec![0.0; locations.len()];
        let mut field = MeanField {
            backend,
            family: density.prepare()?.family,
            locations: zeros(),
            ln_spreads: zeros(),
            ln_scales: zeros(),
            noise: zeros(),
            ln_density: 0.0,
            moments: [zeros(), zeros(), zeros(), zeros()],
        };
        field.set(locations, ln_spreads, ln_scales)?;
        Ok(field)
    }

    /// Replaces μ, ln ς and ln σ, and keeps the optimiser's state. A negligible μ becomes 0.
    ///
    /// # Errors
    /// If a slice has another length, or a logarithm is outside [`MIN_LN_SCALE`] to [`MAX_LN_SCALE`].
    pub fn set(
        &mut self,
        locations: &[f32],
        ln_spreads: &[f32],
        ln_scales: &[f32],
    ) -> Result<(), Error> {
        check_length("locations", locations.len(), self.noise.len())?;
        check_length("ln_spreads", ln_spreads.len(), self.noise.len())?;
        check_length("ln_scales", ln_scales.len(), self.noise.len())?;
        ln_spreads.iter().chain(ln_scales).try_for_each(|&value| check_ln_scale(value.into()))?;
        for (own, &location) in self.locations.iter_mut().zip(locations) {
            *own = flush(location);
        }
        self.ln_spreads.copy_from_slice(ln_spreads);
        self.ln_scales.copy_from_slice(ln_scales);
        Ok(())
    }

    /// The locations μ.
    pub fn locations(&self) -> &[f32] {
        &self.locations
    }

    /// The log spreads ln ς.
    pub fn ln_spreads(&self) -> &[f32] {
        &self.ln_spreads
    }

    /// Writes θ = μ + ςζ, where ζ is what [`Stream::fill`] gives. Negligible weights are zero.
    ///
    /// # Errors
    /// If `weights` has another length.
    pub fn draw(&mut self, stream: Stream, weights: &mut [f32]) -> Result<(), Error> {
        check_length("weights", weights.len(), self.noise.len())?;
        let family = self.family;
        [self.ln_density] = dispatch_twice!(self.backend, |simd| {
            sweep(
                simd,
                [],
                [&mut self.noise],
                #[inline(always)]
                |index, [], [noise]| {
                    *noise = stream.draw(simd, family, index);
                    [family.at(*noise, simd.splat(0.0)).0]
                },
            )
        });
        self.place(1.0, weights);
        Ok(())
    }

    /// Writes θ = μ − ςζ for the last ζ, which so serves a second step at a fraction of the cost. The
    /// antithetic pair also cancels the linear part of the noise in μ's gradient.
    ///
    /// # Errors
    /// If `weights` has another length.
    pub fn mirror(&mut self, weights: &mut [f32]) -> Result<(), Error> {
        check_length("weights", weights.len(), self.noise.len())?;
        self.place(-1.0, weights);
        Ok(())
    }

    /// Multiplies ζ by `sign`, and writes θ = μ + ςζ.
    fn place(&mut self, sign: f32, weights: &mut [f32]) {
        let (reads, updates) = ([&*self.locations, &self.ln_spreads], [&mut *self.noise, weights]);
        dispatch_twice!(self.backend, |simd| {
            sweep(
                simd,
                reads,
                updates,
                #[inline(always)]
                |_, [location, ln_spread], [noise, weight]| {
                    *noise = *noise * sign;
                    *weight = ln_spread.exp().mul_add(*noise, location).flush();
                    []
                },
            )
        });
    }

    /// Takes an [`Adam`](crate::Adam) step in μ and ln ς, and returns D = ln q(θ) − ln prior(θ) at
    /// the last draw, which is an unbiased estimate of the KL divergence before the step.
    ///
    /// The objective is F(θ) − `rates.divergence` × D, where `gradient` is the gradient of F. It is
    /// differentiated through θ alone (Roeder, Wu and Duvenaud, 2017), so a weight that matches its
    /// prior gets no noise. For μ, Adam sees the gradient times μ's unit (see [`Rates`]).
    /// `gradient` is zeroed for the next step.
    ///
    /// # Errors
    /// If one of `rates` is not finite, or `gradient` has another length.
    pub fn ascend(&mut self, gradient: &mut [f32], rates: Rates) -> Result<f64, Error> {
        rates.check()?;
        check_length("gradient", gradient.len(), self.noise.len())?;
        let (family, reads) = (self.family, [&*self.noise, &self.ln_scales]);
        let [a, b, c, d] = &mut self.moments;
        let updates = [gradient, &mut self.locations, &mut self.ln_spreads, a, b, c, d];
        let [kl] = dispatch_twice!(self.backend, |simd| {
            sweep(
                simd,
                reads,
                updates,
                #[inline(always)]
                |_, [noise, ln_scale], [gradient, location, ln_spread, a, b, c, d]| {
                    // The unit 2ᵏ, and μ, ς and min(0.3, √(μ² + 9ς²)) in that unit.
                    let of_location = location.abs().gt(0.0).select(location.exponent(), f32::MIN);
                    let exponent = (*ln_spread * LOG2_E).round().at_least(of_location);
                    let unit = exponent.at_least(-127.0).power_of_two();
                    let centre = *location * (-exponent).at_most(126.0).power_of_two();
                    let variational_scale =
                        ln_spread.minus_ln2_times(exponent).at_least(-27.0).exp();
                    let step_unit =
                        centre.mul_add(centre, variational_scale * variational_scale * 9.0).sqrt();
                    let step_unit = step_unit
                        .at_most((-exponent).within(126.0).power_of_two() * LARGEST_STEP_UNIT);

                    // gap = ln(2ᵏ/σ), and z = θ/σ.
                    let gap = -ln_scale.minus_ln2_times(exponent);
                    let ratio = gap.at_most(LARGEST_GAP).exp();
                    let z = (variational_scale.mul_add(noise, centre) * ratio).within(1e17);
                    let (prior, prior_slope) = family.at(z, (gap - LARGEST_GAP).at_least(0.0));
                    let (_, ln_q_slope) = family.at(noise, simd.splat(0.0));

                    // −∂D/∂θ = (ln h)′(z)/σ − (ln h)′(ζ)/ς, times 2ᵏ.
                    let by_kl = prior_slope.mul_add(ratio, -ln_q_slope / variational_scale);
                    let by_weight = by_kl.mul_add(rates.divergence, *gradient * unit);
                    let kl = (ln_scale - *ln_spread) - prior;
                    let step = direction(by_weight * step_unit, a, b) * (step_unit * unit);
                    *location = step.mul_add(rates.location, *location).flush();
                    let step = direction(by_weight * variational_scale * noise, c, d);
                    let moved = step.mul_add(rates.ln_spread, *ln_spread);
                    *ln_spread = moved.at_least(MIN_LN_SCALE as f32).at_most(MAX_LN_SCALE as f32);
                    *gradient = simd.splat(0.0);
                    [kl]
                },
            )
        });
        Ok(kl + self.ln_density)
    }
}
