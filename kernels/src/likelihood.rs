//! The log likelihood of a network's outputs, and its derivatives.

use crate::backend::dispatch;
use crate::density::{Form, Shape};
use crate::error::{check_length, check_range};
use crate::simd::{Lanes, Simd};
use crate::sweep::sweep;
use crate::{Backend, Density, Error};

/// The largest magnitude of a log noise scale.
const LN_SCALE_LIMIT: f32 = 40.0;
/// Standardised residuals past this go to the density's asymptote.
const FAR: f32 = 1e17;

/// The law of an observation y around a network's first output f.
///
/// y = f + s(w − E w), so f is the mean of y. The scale is s = `floor` + exp(`ln_scale` + g),
/// where g is the network's second output, or 0 if it has none, and the exponent is cut to ±40.
/// w has the density h(w e^(∓`skew`)) / cosh `skew` for ±w > 0, where h is Student's t.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    /// From −40 to 40.
    pub ln_scale: f64,
    /// From 0 to 10¹⁷.
    pub floor: f64,
    /// The degrees of freedom of h: above 1 and at most 10⁶, or infinite for a Gaussian.
    pub dof: f64,
    /// From −4 to 4. Positive values lengthen the upper tail.
    pub skew: f64,
}

impl Noise {
    /// Gaussian noise of standard deviation `scale`.
    pub fn gaussian(scale: f64) -> Noise {
        Noise { ln_scale: scale.ln(), floor: 0.0, dof: f64::INFINITY, skew: 0.0 }
    }

    pub(crate) fn law(self) -> Result<Law, Error> {
        let Noise { ln_scale, floor, dof, skew } = self;
        let gaussian = dof == f64::INFINITY;
        let valid_dof = gaussian || (dof > 1.0 && dof <= 1e6);
        check_range("the log noise scale", ln_scale, ln_scale.abs() <= 40.0, "from -40 to 40")?;
        check_range("the noise floor", floor, (0.0..=1e17).contains(&floor), "from 0 to 1e17")?;
        check_range("the noise's dof", dof, valid_dof, "above 1 and at most 1e6, or infinite")?;
        check_range("the noise's skew", skew, skew.abs() <= 4.0, "from -4 to 4")?;
        let shape = if gaussian { Density::Gaussian } else { Density::StudentT(dof) }.shape()?;
        let mean_magnitude = 2.0 * shape.ln_peak.exp() / (1.0 - dof.recip());
        let stretch = skew.exp();
        let (sinh, cosh) = ((stretch - stretch.recip()) / 2.0, (stretch + stretch.recip()) / 2.0);
        Ok(Law {
            noise: self,
            shape,
            mean: 2.0 * sinh * mean_magnitude,
            mean_slope: 2.0 * cosh * mean_magnitude,
            ln_peak: shape.ln_peak - cosh.ln(),
            tanh: sinh / cosh,
            sides: [stretch as f32, stretch.recip() as f32],
        })
    }
}

/// Checked noise, with the constants that follow from it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Law {
    pub noise: Noise,
    pub shape: Shape,
    /// E w, and its derivative in the skew.
    mean: f64,
    mean_slope: f64,
    /// The log density of w at 0.
    pub ln_peak: f64,
    pub tanh: f64,
    /// What turns w into a draw from h, below and above 0.
    sides: [f32; 2],
}

impl Law {
    /// The part of the scale that is not the floor, for second output `spread`.
    #[inline(always)]
    pub fn above_floor<S: Simd>(&self, spread: Lanes<S>) -> Lanes<S> {
        (spread + self.noise.ln_scale as f32).within(LN_SCALE_LIMIT).exp()
    }

    /// The argument of h for a residual in units of s, and its derivative in that residual.
    #[inline(always)]
    pub fn standardise<S: Simd>(&self, residual: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        let w = residual + self.mean as f32;
        let side = w.lt(0.0).select(self.sides[0], self.sides[1]);
        (w * side, side)
    }

    /// ln h(z) − ln h(0) and its derivative, for any `z`. An infinite one gives −∞.
    #[inline(always)]
    pub fn density<S: Simd>(&self, z: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        let beyond = (z.abs() * FAR.recip()).at_least(1.0);
        let excess = beyond.gt(f32::MAX).select(beyond, beyond.ln());
        let (value, slope) = self.shape.form.at(z.within(FAR), excess);
        (value, slope / beyond)
    }
}

/// The likelihood of independent observations, raised to a power.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likelihood {
    /// The law of each observation.
    pub noise: Noise,
    /// The power: the tempering, times the rows that each row of a minibatch stands for.
    pub weight: f64,
}

/// A weighted log likelihood, and its derivatives in the settings of its [`Noise`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fit {
    /// The log likelihood times its weight.
    pub log_likelihood: f64,
    /// The derivatives in `ln_scale`, `dof` and `skew`.
    pub noise_gradient: [f64; 3],
}

impl Likelihood {
    /// Returns the log likelihood of `targets`, and replaces each output by the derivative in it.
    ///
    /// `outputs` holds one or two outputs for each target, as [`Network::predict`](crate::Network::predict) writes them.
    ///
    /// # Errors
    /// If `outputs` has another length, or a setting is out of range.
    pub fn differentiate(
        &self,
        backend: Backend,
        outputs: &mut [f32],
        targets: &[f32],
    ) -> Result<Fit, Error> {
        if outputs.len() != targets.len() {
            check_length("outputs", outputs.len(), 2 * targets.len())?;
        }
        let terms = self.terms()?;
        Ok(terms.fit(&terms.differentiate(backend, outputs, targets)))
    }

    pub(crate) fn terms(&self) -> Result<Terms, Error> {
        let valid = (0.0..=1e15).contains(&self.weight);
        check_range("the likelihood's weight", self.weight, valid, "from 0 to 1e15")?;
        Ok(Terms { law: self.noise.law()?, weight: self.weight })
    }
}

/// A checked likelihood.
pub(crate) struct Terms {
    law: Law,
    weight: f64,
}

/// The number of rows so far, and the totals of what [`Terms::row`] returns for them.
#[derive(Default)]
pub(crate) struct Sums(usize, [f64; 6]);

impl Sums {
    pub fn add(&mut self, other: &Sums) {
        self.0 += other.0;
        for (sum, total) in self.1.iter_mut().zip(other.1) {
            *sum += total;
        }
    }
}

impl Terms {
    /// Replaces each of one or two outputs for each target by the derivative in it.
    pub fn differentiate(&self, backend: Backend, outputs: &mut [f32], targets: &[f32]) -> Sums {
        Sums(targets.len(), dispatch!(backend, |simd| self.sweep_rows(simd, outputs, targets)))
    }

    #[inline(always)]
    fn sweep_rows<S: Simd>(&self, simd: S, outputs: &mut [f32], targets: &[f32]) -> [f64; 6] {
        let (means, spreads) = outputs.split_at_mut(targets.len());
        if spreads.is_empty() {
            let scale = self.scale(simd.splat(0.0));
            sweep(
                simd,
                [targets],
                [means],
                #[inline(always)]
                |_, [y], [mean]| self.row(y, mean, scale).0,
            )
        } else {
            sweep(
                simd,
                [targets],
                [means, spreads],
                #[inline(always)]
                |_, [y], [mean, spread]| {
                    let terms;
                    (terms, *spread) = self.row(y, mean, self.scale(*spread));
                    terms
                },
            )
        }
    }

    /// 1/s, ln s, and the derivative of ln s in `ln_scale`.
    #[inline(always)]
    fn scale<S: Simd>(&self, spread: Lanes<S>) -> [Lanes<S>; 3] {
        let above_floor = self.law.above_floor(spread);
        let scale = above_floor + self.law.noise.floor as f32;
        let inverse = scale.recip();
        [inverse, scale.ln(), above_floor * inverse]
    }

    /// Replaces `mean` by the derivative in it. Returns the terms of [`Terms::fit`], and the
    /// derivative in the second output.
    #[inline(always)]
    fn row<S: Simd>(
        &self,
        y: Lanes<S>,
        mean: &mut Lanes<S>,
        [inverse, ln_scale, share]: [Lanes<S>; 3],
    ) -> ([Lanes<S>; 6], Lanes<S>) {
        let residual = (y - *mean) * inverse;
        let (z, side) = self.law.standardise(residual);
        let (value, slope) = self.law.density(z);
        let by_shift = slope * side;
        let by_scale = -(by_shift.mul_add(residual, 1.0) * share);
        *mean = (by_shift * inverse * -self.weight as f32).flush();
        let terms = [value, ln_scale, by_scale, by_shift, slope * z, slope * z.abs()];
        (terms, (by_scale * self.weight as f32).flush())
    }

    pub fn log_likelihood(&self, &Sums(rows, [value, ln_scale, ..]): &Sums) -> f64 {
        self.weight * (value - ln_scale + rows as f64 * self.law.ln_peak)
    }

    pub fn fit(&self, sums: &Sums) -> Fit {
        let (rows, [value, _, by_scale, by_shift, by_stretch, by_side]) = (sums.0 as f64, sums.1);
        let Law { noise: Noise { dof, .. }, shape, mean, mean_slope, tanh, .. } = self.law;
        let by_dof = match shape.form {
            Form::Student { .. } => {
                let mean_slope = mean * (shape.ln_peak_slope - 1.0 / (dof * (dof - 1.0)));
                let explicit = value / (dof + 1.0) - by_stretch / (2.0 * dof);
                explicit + rows * shape.ln_peak_slope + by_shift * mean_slope
            }
            _ => 0.0,
        };
        let by_skew = by_shift * mean_slope - by_side - rows * tanh;
        Fit {
            log_likelihood: self.log_likelihood(sums),
            noise_gradient: [by_scale, by_dof, by_skew].map(|slope| self.weight * slope),
        }
    }
}
