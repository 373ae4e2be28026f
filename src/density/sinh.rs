//! The sampler's coordinates u, with θ = σ sinh u. Only ln σ and ln |θ| are ever formed.

use std::f64::consts::LN_2;

use heavytail_kernels::{Particle, Products};

use super::Parameterisation;
use crate::base::Result;

/// Past this, sinh u is ½eᵘ to `f64` precision.
const FAR: f64 = 20.0;

/// The coordinate of the weight with this sign and ln(|θ|/σ).
pub(crate) fn from_ln_ratio(ln_ratio: f64, sign: f64) -> f64 {
    if ln_ratio > FAR { ln_ratio + LN_2 } else { ln_ratio.exp().asinh() }.copysign(sign)
}

/// ln(|θ|/σ) at a coordinate.
pub(crate) fn ln_ratio(coordinate: f64) -> f64 {
    if coordinate.abs() > FAR { coordinate.abs() - LN_2 } else { coordinate.abs().sinh().ln() }
}

/// The coordinates of some weights.
pub(crate) fn of_weights(weights: &[f32], ln_scales: &[f32]) -> Vec<f64> {
    let coordinate = |(&weight, &ln_scale): (&f32, &f32)| {
        from_ln_ratio(f64::from(weight).abs().ln() - f64::from(ln_scale), weight.into())
    };
    weights.iter().zip(ln_scales).map(coordinate).collect()
}

/// The weight at a coordinate.
pub(crate) fn to_weight(coordinate: f64, ln_scale: f32) -> f32 {
    (ln_ratio(coordinate) + f64::from(ln_scale)).exp().copysign(coordinate) as f32
}

pub(crate) fn to_weights(coordinates: &[f64], ln_scales: &[f32]) -> Vec<f32> {
    coordinates.iter().zip(ln_scales).map(|(&u, &ln_scale)| to_weight(u, ln_scale)).collect()
}

/// A point in these coordinates. After an evaluation, its particle holds the force.
pub(crate) struct Point {
    pub particle: Particle,
    pub products: Products,
    /// The force at which a coordinate's preconditioner is lowered. It may be infinite.
    force_limit: f32,
    /// Each coordinate's squared gradient, summed over evaluations.
    pub squares: Vec<f32>,
    gradient: Vec<f32>,
    log_prior: f64,
    /// Whether the particle has been weighed for the coming evaluation.
    is_new: bool,
}

impl Point {
    pub fn new(mut particle: Particle, force_limit: f32) -> Point {
        let (log_prior, zeros) = (particle.weigh(), vec![0.0; particle.weights().len()]);
        let products = Products::default();
        Point {
            particle,
            products,
            force_limit,
            squares: zeros.clone(),
            gradient: zeros,
            log_prior,
            is_new: true,
        }
    }
}

impl Parameterisation for Point {
    fn push_forward(&mut self) -> Result<(&[f32], &mut [f32])> {
        if !std::mem::take(&mut self.is_new) {
            self.log_prior = self.particle.weigh();
        }
        Ok((self.particle.weights(), &mut self.gradient))
    }

    fn pull_back(&mut self) -> Result<f64> {
        self.products =
            self.particle.pull_back(&mut self.gradient, &mut self.squares, self.force_limit)?;
        Ok(self.log_prior)
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn coordinates_and_ratios_invert_each_other_at_any_distance() {
        for u in [1e-30, -0.3, 19.9, 20.1, -9000.0] {
            assert_relative_eq!(from_ln_ratio(ln_ratio(u), u), u, max_relative = 1e-12);
        }
        assert_relative_eq!(of_weights(&[-2.0], &[-1000.0])[0], -1000.0 - 2.0 * LN_2);
    }
}
