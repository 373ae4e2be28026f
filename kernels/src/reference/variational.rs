//! Adam and the steps of variational Bayes, for one weight.

use super::density::Standard;
use super::flush;
use crate::dist::Density;
use crate::error::Error;
use crate::limits::{MAX_LN_SCALE, MIN_LN_SCALE};
use crate::step::Rates;

/// The state of [`Adam`](crate::Adam) for one parameter. It starts at the default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// The running mean m.
    pub mean: f64,
    /// The running root mean square r.
    pub rms: f64,
}

impl Moments {
    /// Takes in a gradient, and returns the parameter's move for a rate of 1.
    pub fn direction(&mut self, gradient: f64) -> f64 {
        let limit = (10.0 * self.rms + 1.0).min(1e18);
        let cut = if gradient.is_nan() { 0.0 } else { gradient.min(limit).max(-limit) };
        self.mean = flush(0.9 * self.mean + 0.1 * cut);
        self.rms = (0.99 * self.rms * self.rms + 0.01 * cut * cut + 1e-20).sqrt();
        self.mean / self.rms
    }
}

/// One factor of a [`MeanField`](crate::MeanField). Each method takes the draw ζ as `noise`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Factor {
    /// The density h of the factor and of the prior.
    pub density: Density,
    /// μ
    pub location: f64,
    /// ln ς
    pub ln_spread: f64,
    /// The prior's ln σ.
    pub ln_scale: f64,
    /// Adam's state for μ, and for ln ς.
    pub moments: [Moments; 2],
}

impl Factor {
    /// θ = μ + ςζ, or zero if it is negligible.
    pub fn weight(&self, noise: f64) -> f64 {
        flush(self.location + self.ln_spread.exp() * noise)
    }

    /// D = ln q(θ) − ln prior(θ).
    ///
    /// # Errors
    /// If the density is invalid.
    pub fn divergence(&self, noise: f64) -> Result<f64, Error> {
        let [(own, _), (prior, _)] = self.densities(noise)?;
        Ok((own - self.ln_spread) - (prior - self.ln_scale))
    }

    /// What Adam sees: the derivatives of F − `divergence` × D through θ, in μ (times μ's unit) and
    /// in ln ς. `gradient` is the derivative of F in θ.
    ///
    /// # Errors
    /// If the density is invalid.
    pub fn gradient(&self, noise: f64, gradient: f64, divergence: f64) -> Result<[f64; 2], Error> {
        let [(_, own), (_, prior)] = self.densities(noise)?;
        // The derivative in θ, times a length. The cut at e⁷⁰⁰ keeps 0 × ∞ out.
        let times = |ln_length: f64| {
            let of_own = own * (ln_length - self.ln_spread).min(700.0).exp();
            let of_prior = prior * (ln_length - self.ln_size()).exp();
            gradient * ln_length.exp() - divergence * (of_own - of_prior)
        };
        Ok([times(self.ln_unit()), times(self.ln_spread) * noise])
    }

    /// Takes an Adam step up [`gradient`](Factor::gradient).
    ///
    /// # Errors
    /// If the density is invalid, or one of `rates` is not finite.
    pub fn ascend(&mut self, noise: f64, gradient: f64, rates: Rates) -> Result<(), Error> {
        rates.check()?;
        let slopes = self.gradient(noise, gradient, rates.divergence.into())?;
        let [shift, growth] = [0, 1].map(|k| self.moments[k].direction(slopes[k]));
        let shift = f64::from(rates.location) * shift * self.ln_unit().exp();
        let growth = f64::from(rates.ln_spread) * growth;
        self.location = flush(self.location + shift);
        self.ln_spread = (self.ln_spread + growth).clamp(MIN_LN_SCALE, MAX_LN_SCALE);
        Ok(())
    }

    /// ln h(ζ) with its derivative in ζ, and ln h(θ/σ) with its derivative in θ/size.
    fn densities(&self, noise: f64) -> Result<[(f64, f64); 2], Error> {
        let (h, (location, spread)) = (Standard::new(self.density)?, self.over_size());
        Ok([h.at(noise, 0.0), h.at(location + spread * noise, self.ln_scale - self.ln_size())])
    }

    /// The log of the size, which is the larger of |μ| and ς.
    fn ln_size(&self) -> f64 {
        self.location.abs().ln().max(self.ln_spread)
    }

    /// μ and ς, divided by the size.
    fn over_size(&self) -> (f64, f64) {
        let location = (self.location.abs().ln() - self.ln_size()).exp().copysign(self.location);
        (location, (self.ln_spread - self.ln_size()).exp())
    }

    /// ln min(0.3, √(μ² + 9ς²))
    fn ln_unit(&self) -> f64 {
        let (location, spread) = self.over_size();
        (self.ln_size() + location.hypot(3.0 * spread).ln()).min(0.3f64.ln())
    }
}
