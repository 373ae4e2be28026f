//! The two-piece Student-t law of [`Noise`]: its loss, its tails and its density.
//!
//! ```text
//! r = (y − f)/s      w = r + E w      z = w e^(∓skew) for ±w > 0
//! ln p(y) = ln h(z) − ln cosh skew − ln s
//! ```
//!
//! The tail of h is P(T > z) = (1 + z²/ν)^(−(ν − 1)/2) × q(u)/(z + 2), with u = (z − 2)/(z + 2).
//! What q stands for is smooth on all of [−1, 1], so one short Chebyshev series for each ν keeps
//! its relative accuracy at any distance.

use std::ops::Range;

use super::chebyshev::Chebyshev;
use super::loss::Loss;
use super::mixture::{Tail, add_exp, split_outputs};
use super::observations::Observations;
use crate::backend::{Backend, dispatch, dispatch_twice};
use crate::dist::{Density, Family, PreparedDensity, student};
use crate::error::{Error, check_length, check_range};
use crate::math::sweep;
use crate::simd::{Lanes, Simd};

/// The largest magnitude of a log noise scale.
const LN_SCALE_LIMIT: f32 = 40.0;
/// Standardised residuals past this go to the density's asymptote.
const FAR: f32 = 1e17;
/// The length of the series for q, and the z at which u = 0.
const TAIL_TERMS: usize = 14;
const PIVOT: f32 = 2.0;
/// Stands for a Gaussian, which it equals to `f32` precision until the tail underflows.
const GAUSSIAN_DOF: f64 = 1e9;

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

    /// Like [`Likelihood::differentiate`], for rows with weights.
    ///
    /// # Errors
    /// If a slice has the wrong length, or a setting is out of range.
    pub fn differentiate(
        self,
        backend: Backend,
        outputs: &mut [f32],
        observations: Observations,
    ) -> Result<Fit, Error> {
        let Observations { targets, weights, power } = observations;
        observations.check()?;
        Likelihood { noise: self, weight: power }.fit(backend, outputs, targets, Some(weights))
    }

    /// Var w, the variance of an observation in units of s². It is infinite for `dof` up to 2.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn standard_variance(self) -> Result<f64, Error> {
        // E w² = E z² cosh(3 skew)/cosh(skew), and E z² = ν/(ν − 2).
        let square = (1.0 - 2.0 / self.dof).max(0.0).recip();
        Ok(square * (3.0 * self.skew).cosh() / self.skew.cosh() - self.prepare()?.mean.powi(2))
    }

    pub(crate) fn prepare(self) -> Result<PreparedNoise, Error> {
        let Noise { ln_scale, floor, dof, skew } = self;
        let gaussian = dof == f64::INFINITY;
        let valid_dof = gaussian || (dof > 1.0 && dof <= 1e6);
        check_range("the log noise scale", ln_scale, ln_scale.abs() <= 40.0, "from -40 to 40")?;
        check_range("the noise floor", floor, (0.0..=1e17).contains(&floor), "from 0 to 1e17")?;
        check_range("the noise's dof", dof, valid_dof, "above 1 and at most 1e6, or infinite")?;
        check_range("the noise's skew", skew, skew.abs() <= 4.0, "from -4 to 4")?;
        let density =
            if gaussian { Density::Gaussian } else { Density::StudentT(dof) }.prepare()?;
        // E|z| = 2h(0)ν/(ν − 1), and E w = 2 sinh(skew) E|z|.
        let mean_magnitude = 2.0 * density.ln_peak.exp() / (1.0 - dof.recip());
        let stretch = skew.exp();
        let (sinh, cosh) = ((stretch - stretch.recip()) / 2.0, (stretch + stretch.recip()) / 2.0);
        Ok(PreparedNoise {
            noise: self,
            density,
            mean: 2.0 * sinh * mean_magnitude,
            mean_slope: 2.0 * cosh * mean_magnitude,
            ln_peak: density.ln_peak - cosh.ln(),
            tanh: sinh / cosh,
            sides: [stretch as f32, stretch.recip() as f32],
        })
    }
}

/// Checked noise, with the constants that follow from it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PreparedNoise {
    noise: Noise,
    density: PreparedDensity,
    /// E w, and its derivative in the skew.
    mean: f64,
    mean_slope: f64,
    /// The log density of w at 0.
    ln_peak: f64,
    tanh: f64,
    /// What turns w into a draw from h, below and above 0.
    sides: [f32; 2],
}

impl PreparedNoise {
    /// The part of the scale that is not the floor, exp(`ln_scale` + g), for the second output g.
    #[inline(always)]
    fn above_floor<S: Simd>(&self, log_noise: Lanes<S>) -> Lanes<S> {
        (log_noise + self.noise.ln_scale as f32).within(LN_SCALE_LIMIT).exp()
    }

    /// The argument of h for a residual in units of s, and its derivative in that residual.
    #[inline(always)]
    fn standardise<S: Simd>(&self, residual: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        let w = residual + self.mean as f32;
        let side = w.lt(0.0).select(self.sides[0], self.sides[1]);
        (w * side, side)
    }

    /// ln h(z) − ln h(0) and its derivative, for any `z`. An infinite one gives −∞.
    #[inline(always)]
    fn density<S: Simd>(&self, z: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        let beyond = (z.abs() * FAR.recip()).at_least(1.0);
        let excess = beyond.gt(f32::MAX).select(beyond, beyond.ln());
        let (value, slope) = self.density.family.at(z.within(FAR), excess);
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
        self.fit(backend, outputs, targets, None)
    }

    fn fit(
        &self,
        backend: Backend,
        outputs: &mut [f32],
        targets: &[f32],
        weights: Option<&[f32]>,
    ) -> Result<Fit, Error> {
        if outputs.len() != targets.len() {
            check_length("outputs", outputs.len(), 2 * targets.len())?;
        }
        let prepared = self.prepare()?;
        Ok(prepared.fit(&prepared.differentiate(backend, outputs, targets, weights)))
    }

    pub(crate) fn prepare(&self) -> Result<PreparedLikelihood, Error> {
        let valid = (0.0..=1e15).contains(&self.weight);
        check_range("the likelihood's weight", self.weight, valid, "from 0 to 1e15")?;
        Ok(PreparedLikelihood { law: self.noise.prepare()?, weight: self.weight })
    }
}

/// A checked likelihood.
pub(crate) struct PreparedLikelihood {
    law: PreparedNoise,
    weight: f64,
}

/// The weight of some rows, and the weighted totals of what [`PreparedLikelihood::row`] returns for them.
#[derive(Default)]
struct Sums {
    rows: f64,
    totals: [f64; 6],
}

impl Sums {
    fn add(&mut self, other: &Sums) {
        self.rows += other.rows;
        for (sum, total) in self.totals.iter_mut().zip(other.totals) {
            *sum += total;
        }
    }
}

impl PreparedLikelihood {
    /// Replaces each of one or two outputs for each target by the derivative in it.
    fn differentiate(
        &self,
        backend: Backend,
        outputs: &mut [f32],
        targets: &[f32],
        weights: Option<&[f32]>,
    ) -> Sums {
        let [totals @ .., rows] = dispatch!(backend, |simd| match weights {
            Some(weights) => self.sweep_rows::<_, true>(simd, outputs, [targets, weights]),
            None => self.sweep_rows::<_, false>(simd, outputs, [targets; 2]),
        });
        Sums { rows, totals }
    }

    /// `reads` are the targets, and their weights or else a placeholder.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn sweep_rows<S: Simd, const WEIGHTED: bool>(
        &self,
        simd: S,
        outputs: &mut [f32],
        reads: [&[f32]; 2],
    ) -> [f64; 7] {
        let (means, log_noises) = outputs.split_at_mut(reads[0].len());
        if log_noises.is_empty() {
            let scale = self.scale(simd.splat(0.0));
            sweep(
                simd,
                reads,
                [means],
                #[inline(always)]
                |_, [y, weight], [mean]| {
                    self.row(observed::<S, WEIGHTED>(y, weight, *mean), mean, scale).0
                },
            )
        } else {
            sweep(
                simd,
                reads,
                [means, log_noises],
                #[inline(always)]
                |_, [y, weight], [mean, log_noise]| {
                    let observed = observed::<S, WEIGHTED>(y, weight, *mean);
                    let terms;
                    (terms, *log_noise) = self.row(observed, mean, self.scale(*log_noise));
                    terms
                },
            )
        }
    }

    /// 1/s, ln s, and the derivative of ln s in `ln_scale`.
    #[inline(always)]
    fn scale<S: Simd>(&self, log_noise: Lanes<S>) -> [Lanes<S>; 3] {
        let above_floor = self.law.above_floor(log_noise);
        let scale = above_floor + self.law.noise.floor as f32;
        let inverse = scale.recip();
        [inverse, scale.ln(), above_floor * inverse]
    }

    /// Replaces `mean` by the derivative in it, −(∂ln h/∂w)/s. Returns the terms of [`Self::fit`],
    /// and the derivative in the second output, −(r ∂ln h/∂w + 1) × ∂ln s/∂g.
    ///
    /// The terms are ln h(z) − ln h(0), ln s, that last derivative, ∂ln h/∂w, zψ and |z|ψ, where
    /// ψ = (ln h)′. Last comes 1. Each is times the row's `weight`, but unlike the two derivatives
    /// not times the likelihood's.
    #[inline(always)]
    fn row<S: Simd>(
        &self,
        (y, weight): (Lanes<S>, Lanes<S>),
        mean: &mut Lanes<S>,
        [inverse, ln_scale, share]: [Lanes<S>; 3],
    ) -> ([Lanes<S>; 7], Lanes<S>) {
        let residual = (y - *mean) * inverse;
        let (z, side) = self.law.standardise(residual);
        let (value, slope) = self.law.density(z);
        let slope = slope * weight;
        let by_w = slope * side;
        let by_scale = -(by_w.mul_add(residual, weight) * share);
        *mean = (by_w * inverse * -self.weight as f32).flush();
        let terms =
            [value * weight, ln_scale * weight, by_scale, by_w, slope * z, slope * z.abs(), weight];
        (terms, (by_scale * self.weight as f32).flush())
    }

    fn log_likelihood(&self, sums: &Sums) -> f64 {
        let Sums { rows, totals: [value, ln_scale, ..] } = *sums;
        self.weight * (value - ln_scale + rows * self.law.ln_peak)
    }

    /// With ψ = (ln h)′ and c = ln h(0), a row's derivatives are
    ///
    /// ```text
    /// ∂/∂ν    = (ln h(z) − c)/(ν + 1) − zψ/(2ν) + ∂c/∂ν + ∂ln h/∂w × ∂E w/∂ν
    /// ∂/∂skew = ∂ln h/∂w × ∂E w/∂skew − |z|ψ − tanh skew
    /// ```
    fn fit(&self, sums: &Sums) -> Fit {
        let (rows, [value, _, by_scale, by_w, z_psi, abs_z_psi]) = (sums.rows, sums.totals);
        let PreparedNoise { noise: Noise { dof, .. }, density, mean, mean_slope, tanh, .. } =
            self.law;
        let by_dof = match density.family {
            Family::Student { .. } => {
                let mean_slope = mean * (density.ln_peak_slope - 1.0 / (dof * (dof - 1.0)));
                let explicit = value / (dof + 1.0) - z_psi / (2.0 * dof);
                explicit + rows * density.ln_peak_slope + by_w * mean_slope
            }
            _ => 0.0,
        };
        let by_skew = by_w * mean_slope - abs_z_psi - rows * tanh;
        Fit {
            log_likelihood: self.log_likelihood(sums),
            noise_gradient: [by_scale, by_dof, by_skew].map(|slope| self.weight * slope),
        }
    }
}

/// A row's target and weight. A row of weight 0 is put on its mean, so that its terms are finite.
#[inline(always)]
fn observed<S: Simd, const WEIGHTED: bool>(
    y: Lanes<S>,
    weight: Lanes<S>,
    mean: Lanes<S>,
) -> (Lanes<S>, Lanes<S>) {
    if WEIGHTED { (weight.abs().gt(0.0).select(y, mean), weight) } else { (y, y.simd.splat(1.0)) }
}

/// A [`Likelihood`] of one target for each row of a table, as a [`Loss`].
pub(crate) struct StudentLoss<'a> {
    backend: Backend,
    likelihood: PreparedLikelihood,
    targets: &'a [f32],
    sums: Sums,
}

impl<'a> StudentLoss<'a> {
    pub fn new(
        backend: Backend,
        likelihood: &Likelihood,
        targets: &'a [f32],
    ) -> Result<Self, Error> {
        Ok(StudentLoss {
            backend,
            likelihood: likelihood.prepare()?,
            targets,
            sums: Sums::default(),
        })
    }

    /// The fit of all the blocks so far.
    pub fn fit(&self) -> Fit {
        self.likelihood.fit(&self.sums)
    }
}

impl Loss for StudentLoss<'_> {
    fn differentiate(&mut self, rows: Range<usize>, outputs: &mut [f32]) -> Result<f64, Error> {
        let block = self.likelihood.differentiate(self.backend, outputs, &self.targets[rows], None);
        self.sums.add(&block);
        Ok(self.likelihood.log_likelihood(&block))
    }
}

/// One [`Noise`] law, prepared for adding to a mixture at many rows.
///
/// Each method takes `outputs` as [`Network::predict`](crate::Network::predict) writes them, one
/// or two for each row, and slices with one value for each row.
#[derive(Clone, Debug)]
pub struct Component {
    law: PreparedNoise,
    series: Chebyshev<TAIL_TERMS>,
}

impl Component {
    /// Prepares a law.
    ///
    /// # Errors
    /// If a setting of `noise` is out of range.
    pub fn new(noise: Noise) -> Result<Component, Error> {
        let law = noise.prepare()?;
        let series = Chebyshev::interpolate(|u| {
            let z = f64::from(PIVOT) * (1.0 + u) / (1.0 - u);
            student::scaled_tail(noise.dof.min(GAUSSIAN_DOF), z) * (z + f64::from(PIVOT))
        });
        Ok(Component { law, series })
    }

    /// Adds the probability of a tail beyond `at` to `mass`, and the density there to `density`.
    ///
    /// # Errors
    /// If a slice has the wrong length.
    pub fn add_tail(
        &self,
        backend: Backend,
        outputs: &[f32],
        at: &[f32],
        tail: Tail,
        [mass, density]: [&mut [f32]; 2],
    ) -> Result<(), Error> {
        let (reads, heteroscedastic) = split_outputs(outputs, at, [mass.len(), density.len()])?;
        let law = &self.law;
        let dof = law.noise.dof.min(GAUSSIAN_DOF);
        let (inverse_dof, power) = (dof.recip() as f32, ((1.0 - dof) / 2.0) as f32);
        let sign = if tail == Tail::Upper { 1.0 } else { -1.0 };
        // Twice the probability of each side of the mode.
        let (near, far) = ((1.0 + sign * law.tanh) as f32, (1.0 - sign * law.tanh) as f32);
        let peak = law.ln_peak.exp() as f32;
        dispatch_twice!(backend, |simd| {
            sweep(
                simd,
                reads,
                [mass, density],
                #[inline(always)]
                |_, values, [mass, density]| {
                    let (z, inverse_scale) = self.standardise(values, heteroscedastic);
                    let distance = z.abs().at_most(1e17);
                    let ratio = distance * inverse_dof * distance;
                    let decay = (ratio.ln_1p() * power).exp();
                    let inverse = (distance + PIVOT).recip();
                    let beyond = self.series.at((distance - PIVOT) * inverse) * inverse * decay;
                    let inside = (z * sign as f32).gt(0.0);
                    *mass = *mass + inside.select(beyond * near, beyond.mul_add(-far, 1.0));
                    *density = (decay / (ratio + 1.0)).mul_add(inverse_scale * peak, *density);
                    []
                },
            )
        });
        Ok(())
    }

    /// Adds the density at `at` to a sum that is kept as `total × exp(peak)`, so cannot underflow.
    /// An empty sum is a `peak` of `f32::MIN` and a `total` of 0.
    ///
    /// # Errors
    /// If a slice has the wrong length.
    pub fn add_density(
        &self,
        backend: Backend,
        outputs: &[f32],
        at: &[f32],
        [peak, total]: [&mut [f32]; 2],
    ) -> Result<(), Error> {
        let (reads, heteroscedastic) = split_outputs(outputs, at, [peak.len(), total.len()])?;
        dispatch_twice!(backend, |simd| {
            sweep(
                simd,
                reads,
                [peak, total],
                #[inline(always)]
                |_, values, [peak, total]| {
                    let (z, inverse_scale) = self.standardise(values, heteroscedastic);
                    let value =
                        self.law.density(z).0 + inverse_scale.ln() + self.law.ln_peak as f32;
                    add_exp(value, peak, total);
                    []
                },
            )
        });
        Ok(())
    }

    /// The argument of the standard density, and 1/s.
    #[inline(always)]
    fn standardise<S: Simd>(
        &self,
        [at, mean, log_noise]: [Lanes<S>; 3],
        heteroscedastic: bool,
    ) -> (Lanes<S>, Lanes<S>) {
        let log_noise = if heteroscedastic { log_noise } else { at.simd.splat(0.0) };
        let inverse_scale = (self.law.above_floor(log_noise) + self.law.noise.floor as f32).recip();
        (self.law.standardise((at - mean) * inverse_scale).0, inverse_scale)
    }
}
