//! The law of an observation around a network's outputs. See [`Noise`] for its formulas.

use super::density::Standard;
use crate::dist::Density;
use crate::error::{Error, check_length};
use crate::likelihood::{Fit, Likelihood, Noise, Tail};

/// One observation y = f + s(w − E w), where z = `side` × w has the density h on its side of 0.
struct Observation {
    h: Standard,
    skew: f64,
    /// E|z|
    magnitude: f64,
    scale: f64,
    /// (y − f)/s
    residual: f64,
    side: f64,
    z: f64,
}

impl Observation {
    fn log_density(&self) -> f64 {
        self.h.at(self.z, 0.0).0 - self.skew.cosh().ln() - self.scale.ln()
    }
}

fn observe(noise: Noise, outputs: &[f64], targets: &[f64]) -> Result<Vec<Observation>, Error> {
    if outputs.len() != targets.len() {
        check_length("outputs", outputs.len(), 2 * targets.len())?;
    }
    noise.prepare()?;
    let Noise { ln_scale, floor, dof, skew } = noise;
    let h =
        Standard::new(if dof.is_finite() { Density::StudentT(dof) } else { Density::Gaussian })?;
    let magnitude = 2.0 * h.ln_peak.exp() * (1.0 + 1.0 / (dof - 1.0));
    let observation = |(row, y): (usize, &f64)| {
        let log_noise = outputs.get(targets.len() + row).unwrap_or(&0.0);
        let scale = floor + (ln_scale + log_noise).clamp(-40.0, 40.0).exp();
        let residual = (y - outputs[row]) / scale;
        let w = residual + 2.0 * skew.sinh() * magnitude;
        let side = (-skew * w.signum()).exp();
        Observation { h, skew, magnitude, scale, residual, side, z: side * w }
    };
    Ok(targets.iter().enumerate().map(observation).collect())
}

/// The log likelihood, and its derivative in each output, as in [`Likelihood::differentiate`].
///
/// # Errors
/// If there are not one or two outputs for each target, or a setting is out of range.
pub fn log_likelihood(
    likelihood: &Likelihood,
    outputs: &[f64],
    targets: &[f64],
) -> Result<(Fit, Vec<f64>), Error> {
    likelihood.prepare()?;
    let Likelihood { noise: Noise { floor, dof, skew, .. }, weight } = *likelihood;
    let (mut fit, mut slopes) = (Fit::default(), vec![0.0; outputs.len()]);
    for (row, observation) in observe(likelihood.noise, outputs, targets)?.iter().enumerate() {
        let Observation { h, magnitude, scale, residual, side, z, .. } = *observation;
        let (_, by_z) = h.at(z, 0.0);
        let by_w = by_z * side;
        let by_ln_scale = -(by_w * residual + 1.0) * (1.0 - floor / scale);
        let by_skew = by_w * 2.0 * skew.cosh() * magnitude - by_z * z.abs() - skew.tanh();
        let mut by_dof = 0.0;
        if dof.is_finite() {
            let at_fixed_z = h.ln_peak_slope - ((z * z / dof).ln_1p() + by_z * z / dof) / 2.0;
            let magnitude_slope = magnitude * (h.ln_peak_slope + 1.0 / dof - 1.0 / (dof - 1.0));
            by_dof = at_fixed_z + by_w * 2.0 * skew.sinh() * magnitude_slope;
        }

        fit.log_likelihood += weight * observation.log_density();
        for (sum, slope) in fit.noise_gradient.iter_mut().zip([by_ln_scale, by_dof, by_skew]) {
            *sum += weight * slope;
        }
        slopes[row] = -weight * by_w / scale;
        if let Some(by_log_noise) = slopes.get_mut(targets.len() + row) {
            *by_log_noise = weight * by_ln_scale;
        }
    }
    Ok((fit, slopes))
}

/// The log density at each point, for one [`Component`](crate::Component) of a mixture.
///
/// # Errors
/// If there are not one or two outputs for each point, or a setting is out of range.
pub fn log_densities(noise: Noise, outputs: &[f64], at: &[f64]) -> Result<Vec<f64>, Error> {
    Ok(observe(noise, outputs, at)?.iter().map(Observation::log_density).collect())
}

/// The probability beyond each point, for one [`Component`](crate::Component) of a mixture.
///
/// # Errors
/// If there are not one or two outputs for each point, or a setting is out of range.
pub fn tails(noise: Noise, outputs: &[f64], at: &[f64], tail: Tail) -> Result<Vec<f64>, Error> {
    let probability = |&Observation { h, skew, side, z, .. }: &Observation| {
        let outward = h.tail(z) / (side * skew.cosh());
        if z.is_sign_positive() == (tail == Tail::Upper) { outward } else { 1.0 - outward }
    };
    Ok(observe(noise, outputs, at)?.iter().map(probability).collect())
}
