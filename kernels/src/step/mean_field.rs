//! The elementwise steps of mean-field variational Bayes, with weights θ = μ + ςζ.

use super::adam::direction;
use super::unit::{ORDINARY, Scaled};
use crate::backend::{Backend, dispatch_twice};
use crate::dist::{Density, Family, Stream, check_ln_scale};
use crate::error::{Error, check_finite, check_length};
use crate::limits::{MAX_LN_SCALE, MIN_LN_SCALE, flush};
use crate::math::sweep;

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
    /// Each 1/σ and Σ ln σ, if all are [`ORDINARY`], and whether the last draw found μ and ς so too.
    inverse_scales: Vec<f32>,
    ln_scale_sum: Option<f64>,
    is_ordinary: bool,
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
            inverse_scales: zeros(),
            ln_scale_sum: None,
            is_ordinary: false,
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
        let invert = |(inverse, &ln_scale): (&mut f32, &f32)| {
            *inverse = (-ln_scale).exp();
            (ln_scale.abs() <= ORDINARY).then_some(f64::from(ln_scale))
        };
        self.ln_scale_sum = self.inverse_scales.iter_mut().zip(ln_scales).map(invert).sum();
        self.is_ordinary = false;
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
        stream.fill_as(self.backend, self.family, &mut self.noise);
        let family = self.family;
        [self.ln_density] = dispatch_twice!(self.backend, |simd| {
            sweep(
                simd,
                [&self.noise],
                [],
                #[inline(always)]
                |_, [noise], []| [family.at(noise, simd.splat(0.0)).0],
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
        let [extremes] = dispatch_twice!(self.backend, |simd| {
            sweep(
                simd,
                reads,
                updates,
                #[inline(always)]
                |_, [location, ln_spread], [noise, weight]| {
                    *noise = *noise * sign;
                    *weight = ln_spread.exp().mul_add(*noise, location).flush();
                    // Below ORDINARY if both |ln ς| and ln |μ| are.
                    let size =
                        ln_spread.abs().at_least(location.abs() * (ORDINARY / ORDINARY.exp()));
                    [size.lt(ORDINARY).clear(1.0)]
                },
            )
        });
        self.is_ordinary = extremes == 0.0;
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
        let rest = match self.ln_scale_sum.filter(|_| std::mem::take(&mut self.is_ordinary)) {
            Some(ln_scales) => self.update::<true>(gradient, rates) + ln_scales,
            None => self.update::<false>(gradient, rates),
        };
        Ok(self.ln_density + rest)
    }

    /// Returns Σ ln σ − ln ς − ln h(θ/σ), but without ln σ if the factors are ordinary.
    fn update<const IS_ORDINARY: bool>(&mut self, gradient: &mut [f32], rates: Rates) -> f64 {
        let scales = if IS_ORDINARY { &self.inverse_scales } else { &self.ln_scales };
        let (family, reads) = (self.family, [&*self.noise, scales]);
        let [a, b, c, d] = &mut self.moments;
        let updates = [gradient, &mut self.locations, &mut self.ln_spreads, a, b, c, d];
        let [sum] = dispatch_twice!(self.backend, |simd| {
            sweep(
                simd,
                reads,
                updates,
                #[inline(always)]
                |_, [noise, scale], [gradient, location, ln_spread, a, b, c, d]| {
                    let (own, ln_ratio) = if IS_ORDINARY {
                        (Scaled::ordinary(*location, *ln_spread, scale), -*ln_spread)
                    } else {
                        (Scaled::new(*location, *ln_spread, scale), scale - *ln_spread)
                    };
                    let size = own.location.mul_add(own.location, own.spread * own.spread * 9.0);
                    let step_unit = size.sqrt().at_most(own.inverse_unit * LARGEST_STEP_UNIT);
                    let z = (own.spread.mul_add(noise, own.location) * own.ratio).within(1e17);
                    let (prior, prior_slope) = family.at(z, own.excess);
                    let (_, ln_q_slope) = family.at(noise, simd.splat(0.0));

                    // −∂D/∂θ = (ln h)′(z)/σ − (ln h)′(ζ)/ς, times the unit.
                    let by_kl = prior_slope.mul_add(own.ratio, -ln_q_slope / own.spread);
                    let by_weight = by_kl.mul_add(rates.divergence, *gradient * own.unit);
                    let step = direction(by_weight * step_unit, a, b) * (step_unit * own.unit);
                    *location = step.mul_add(rates.location, *location).flush();
                    let step = direction(by_weight * own.spread * noise, c, d);
                    let moved = step.mul_add(rates.ln_spread, *ln_spread);
                    *ln_spread = moved.at_least(MIN_LN_SCALE as f32).at_most(MAX_LN_SCALE as f32);
                    *gradient = simd.splat(0.0);
                    [ln_ratio - prior]
                },
            )
        });
        sum
    }
}
