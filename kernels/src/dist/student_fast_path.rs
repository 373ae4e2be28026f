//! A short cut to the Student-t log prior, for weights and scales that are not both extreme.
//!
//! With c = νσ² and d = c + θ², the gradient is −(ν + 1)θ/d and the log density needs only Σ ln d.
//! That is the sum of the exponents plus the logarithm of the product of the mantissas, so one
//! logarithm serves many weights.

use std::f64::consts::LN_2;

use super::density::Density;
use crate::simd::{MAX_LANES, Simd};

/// Each weight's rounding counts (ν + 1)/2 times, so lighter tails would pass the error bound.
const MAX_DOF: f64 = 10.0;
/// The range of d. At its low end, a c that has been rounded to zero is still negligible.
const LEAST: f32 = 1e-29;
const MOST: f32 = 1e37;
/// Vectors whose mantissas, each below 2, are multiplied together.
const RUN: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct StudentFastPath {
    /// ν + 1
    power: f64,
    /// Each c, padded with ones to whole vectors, and Σ ln c.
    offsets: Vec<f32>,
    ln_offsets: f64,
}

impl StudentFastPath {
    pub fn new(density: Density, ln_scales: &[f64]) -> Option<StudentFastPath> {
        let Density::StudentT(dof @ ..=MAX_DOF) = density else { return None };
        let ln_offsets = ln_scales.iter().map(|ln_scale| dof.ln() + 2.0 * ln_scale);
        let offset = |ln: f64| if ln < -86.0 { 0.0 } else { ln.exp() as f32 };
        let mut offsets: Vec<f32> = ln_offsets.clone().map(offset).collect();
        offsets.resize(ln_scales.len().next_multiple_of(MAX_LANES), 1.0);
        Some(StudentFastPath { power: dof + 1.0, offsets, ln_offsets: ln_offsets.sum() })
    }

    /// Returns Σ ln h(θ/σ) − ln h(0) and writes its gradient, or gives up if a d is out of range.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn log_density<S: Simd>(
        &self,
        simd: S,
        weights: &[f32],
        gradient: &mut [f32],
    ) -> Option<f64> {
        let (size, factor, mut total) = (RUN * S::LANES, -self.power as f32, 0.0);
        let runs = weights.chunks(size).zip(gradient.chunks_mut(size));
        for ((weights, gradient), offsets) in runs.zip(self.offsets.chunks(size)) {
            let (mut product, mut exponents) = (simd.splat(1.0), simd.splat(0.0));
            let mut offsets = offsets.chunks_exact(S::LANES);
            macro_rules! slope {
                ($weight:expr, $offset:expr) => {{
                    let (weight, offset) = ($weight, simd.load($offset));
                    let d = weight.mul_add(weight, offset);
                    let in_range =
                        d.gt(LEAST).select(d.lt(MOST).select(d.exponent(), f32::NAN), f32::NAN);
                    (product, exponents) = (product * d.mantissa(), exponents + in_range);
                    weight / d * factor
                }};
            }
            let whole = weights.len() / S::LANES * S::LANES;
            let vectors = weights.chunks_exact(S::LANES).zip(gradient.chunks_exact_mut(S::LANES));
            for ((weights, gradient), offsets) in vectors.zip(&mut offsets) {
                slope!(simd.load(weights), offsets).store(gradient);
            }
            if whole < weights.len() {
                slope!(simd.load_some(&weights[whole..]), offsets.next()?)
                    .store_some(&mut gradient[whole..]);
            }
            total += f64::from((exponents + product.exponent()).sum()) * LN_2
                + f64::from(product.mantissa().ln().sum());
            if total.is_nan() {
                return None;
            }
        }
        Some(-0.5 * self.power * (total - self.ln_offsets))
    }
}
