//! The predictive law: a mixture with one component for each posterior draw.
//!
//! A component's tail is P(T > z) = (1 + z²/ν)^(−(ν − 1)/2) × p(u)/(z + 2), with
//! u = (z − 2)/(z + 2). What p stands for is smooth on all of [−1, 1], so one short Chebyshev
//! series for each ν keeps its relative accuracy at any distance.

use std::f64::consts::PI;

use crate::backend::dispatch_twice;
use crate::error::check_length;
use crate::likelihood::Law;
use crate::simd::{Lanes, Simd};
use crate::sweep::sweep;
use crate::{Backend, Error, Noise, student};

const TERMS: usize = 14;
const PIVOT: f32 = 2.0;
/// Stands for a Gaussian, which it equals to `f32` precision until the tail underflows.
const GAUSSIAN_DOF: f64 = 1e9;

/// Which tail of a law is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// The probability below a point.
    Lower,
    /// The probability above a point.
    Upper,
}

/// One [`Noise`] law, prepared for adding to a mixture at many rows.
///
/// Each method takes `outputs` as [`Network::predict`](crate::Network::predict) writes them, one
/// or two for each row, and slices with one value for each row.
#[derive(Clone, Debug)]
pub struct Component {
    law: Law,
    series: [f32; TERMS],
}

impl Component {
    /// Prepares a law.
    ///
    /// # Errors
    /// If a setting of `noise` is out of range.
    pub fn new(noise: Noise) -> Result<Component, Error> {
        let law = noise.law()?;
        let mut series = [0.0; TERMS];
        for node in 0..TERMS {
            let u = (PI * (node as f64 + 0.5) / TERMS as f64).cos();
            let z = f64::from(PIVOT) * (1.0 + u) / (1.0 - u);
            let value =
                student::scaled_tail(noise.dof.min(GAUSSIAN_DOF), z) * (z + f64::from(PIVOT));
            let (mut before, mut chebyshev) = (u, 1.0);
            for term in &mut series {
                *term += value * chebyshev * 2.0 / TERMS as f64;
                (before, chebyshev) = (chebyshev, 2.0 * u * chebyshev - before);
            }
        }
        series[0] /= 2.0;
        Ok(Component { law, series: series.map(|term| term as f32) })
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
        let (reads, has_spread) = split(outputs, at, [mass.len(), density.len()])?;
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
                    let (z, inverse_scale) = self.standardise(values, has_spread);
                    let distance = z.abs().at_most(1e17);
                    let ratio = distance * inverse_dof * distance;
                    let decay = (ratio.ln_1p() * power).exp();
                    let inverse = (distance + PIVOT).recip();
                    let beyond = self.chebyshev((distance - PIVOT) * inverse) * inverse * decay;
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
        let (reads, has_spread) = split(outputs, at, [peak.len(), total.len()])?;
        dispatch_twice!(backend, |simd| {
            sweep(
                simd,
                reads,
                [peak, total],
                #[inline(always)]
                |_, values, [peak, total]| {
                    let (z, inverse_scale) = self.standardise(values, has_spread);
                    let value =
                        self.law.density(z).0 + inverse_scale.ln() + self.law.ln_peak as f32;
                    let smaller = (-(value - *peak).abs()).exp();
                    *total = value.gt(*peak).select(total.mul_add(smaller, 1.0), *total + smaller);
                    *peak = peak.at_least(value);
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
        [at, mean, spread]: [Lanes<S>; 3],
        has_spread: bool,
    ) -> (Lanes<S>, Lanes<S>) {
        let spread = if has_spread { spread } else { at.simd.splat(0.0) };
        let inverse_scale = (self.law.above_floor(spread) + self.law.noise.floor as f32).recip();
        (self.law.standardise((at - mean) * inverse_scale).0, inverse_scale)
    }

    /// The series at `u`, by Clenshaw's recurrence.
    #[inline(always)]
    fn chebyshev<S: Simd>(&self, u: Lanes<S>) -> Lanes<S> {
        let (mut next, mut after) = (u.simd.splat(0.0), u.simd.splat(0.0));
        for &term in self.series[1..].iter().rev() {
            (next, after) = (next.mul_add(u + u, -after + term), next);
        }
        next.mul_add(u, -after + self.series[0])
    }
}

/// The points, means and spreads, and whether the last are real or only a placeholder.
fn split<'a>(
    outputs: &'a [f32],
    at: &'a [f32],
    sums: [usize; 2],
) -> Result<([&'a [f32]; 3], bool), Error> {
    sums.into_iter().try_for_each(|len| check_length("a running sum", len, at.len()))?;
    if outputs.len() == at.len() {
        return Ok(([at, outputs, outputs], false));
    }
    check_length("outputs", outputs.len(), 2 * at.len())?;
    let (means, spreads) = outputs.split_at(at.len());
    Ok(([at, means, spreads], true))
}
