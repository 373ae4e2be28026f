//! The sampler's steps, for one weight θ = σ sinh u.

use std::f64::consts::LN_2;

use super::density::Standard;
use super::{flush, softplus};
use crate::dist::Density;
use crate::error::Error;
use crate::step::Blend;

/// One coordinate of a [`Particle`](crate::Particle).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coordinate {
    /// The prior's density h.
    pub density: Density,
    /// ln σ
    pub ln_scale: f64,
    /// The preconditioner P.
    pub metric: f64,
    /// u
    pub position: f64,
    /// v
    pub velocity: f64,
    /// f
    pub force: f64,
}

impl Coordinate {
    /// Sets v to `blend`, and then adds `step × P v` to u.
    pub fn drift(&mut self, blend: Blend, step: f64) {
        self.refresh(blend, 0.0);
        self.position += step * self.metric * self.velocity;
    }

    /// Sets v to `blend` plus `noise`, a Gaussian draw that the caller has scaled.
    pub fn refresh(&mut self, blend: Blend, noise: f64) {
        self.velocity = blend.velocity * self.velocity + blend.force * self.force + noise;
    }

    /// θ, or zero if it is negligible.
    pub fn weight(&self) -> f64 {
        flush((self.ln_scale + self.ln_sinh()).exp().copysign(self.position))
    }

    /// ln h(sinh u) + ln cosh u.
    ///
    /// # Errors
    /// If the density is invalid.
    pub fn log_prior(&self) -> Result<f64, Error> {
        Ok(Standard::new(self.density)?.at_ln(self.ln_sinh()).0 + self.ln_cosh())
    }

    /// Returns g, the derivative in u of the log prior plus a function whose derivative in θ is
    /// `gradient`, and sets f to P g. P is first lowered so that |f| is at most `limit`.
    ///
    /// # Errors
    /// If the density is invalid.
    pub fn pull_back(&mut self, gradient: f64, limit: f64) -> Result<f64, Error> {
        let (_, elasticity) = Standard::new(self.density)?.at_ln(self.ln_sinh());
        let tanh = self.position.tanh();
        let of_prior = if tanh == 0.0 { 0.0 } else { elasticity / tanh + tanh };
        let total = of_prior + gradient * flush((self.ln_scale + self.ln_cosh()).exp());
        self.metric = self.metric.min(limit / total.abs());
        self.force = self.metric * total;
        Ok(total)
    }

    /// ln |sinh u|
    fn ln_sinh(&self) -> f64 {
        let angle = self.position.abs();
        angle + (-(-2.0 * angle).exp_m1()).ln() - LN_2
    }

    fn ln_cosh(&self) -> f64 {
        softplus(2.0 * self.position) - self.position - LN_2
    }
}
