//! The standard densities h, as functions of ln |z|, so that z need not fit in a float.

use std::f64::consts::{FRAC_PI_2, LN_2, TAU};

use super::{sigmoid, softplus};
use crate::dist::Density;
use crate::error::{Error, check_range};

/// Stirling's series: ln Γ(x) − (x − ½) ln x + x − ½ ln 2π is the sum of `factor / x^power`.
const STIRLING: [(f64, i32); 4] =
    [(1.0 / 12.0, 1), (-1.0 / 360.0, 3), (1.0 / 1260.0, 5), (-1.0 / 1680.0, 7)];

/// A checked density.
#[derive(Clone, Copy)]
pub(super) struct Standard {
    density: Density,
    /// ln h(0), and its derivative in the degrees of freedom.
    pub ln_peak: f64,
    pub ln_peak_slope: f64,
}

impl Standard {
    pub fn new(density: Density) -> Result<Standard, Error> {
        density.prepare()?;
        let (ratio, slope) = match density {
            Density::StudentT(dof) => ln_gamma_ratio(dof / 2.0),
            Density::SinhNormal | Density::Gaussian => (0.0, 0.0),
        };
        Ok(Standard { density, ln_peak: ratio - TAU.ln() / 2.0, ln_peak_slope: slope / 2.0 })
    }

    /// ln h(z), and its derivative in ln |z|.
    pub fn at_ln(self, ln_z: f64) -> (f64, f64) {
        let (fall, elasticity) = match self.density {
            Density::StudentT(dof) => {
                let ln_ratio = 2.0 * ln_z - dof.ln();
                ((dof + 1.0) / 2.0 * softplus(ln_ratio), (dof + 1.0) * sigmoid(ln_ratio))
            }
            Density::SinhNormal => {
                let angle = if ln_z < 20.0 { ln_z.exp().asinh() } else { ln_z + LN_2 };
                let (ln_cosh, tanh) = (softplus(2.0 * ln_z) / 2.0, sigmoid(2.0 * ln_z).sqrt());
                (angle * angle / 2.0 + ln_cosh, (angle + tanh) * tanh)
            }
            Density::Gaussian => ((2.0 * ln_z).exp() / 2.0, (2.0 * ln_z).exp()),
        };
        (self.ln_peak - fall, -elasticity)
    }

    /// ln h(x/σ), and its derivative in x.
    pub fn at(self, x: f64, ln_scale: f64) -> (f64, f64) {
        let (value, elasticity) = self.at_ln(x.abs().ln() - ln_scale);
        (value, if x == 0.0 { 0.0 } else { elasticity / x })
    }

    /// The mass above |z|, by the trapezoid rule after substituting |z| + (1 + |z|) exp(½π sinh t).
    pub fn tail(self, z: f64) -> f64 {
        const STEP: f64 = 1.0 / 64.0;
        if z.is_infinite() {
            return 0.0;
        }
        let (ln_width, start) = (z.abs().ln_1p(), z.abs() / (1.0 + z.abs()));
        let term = |node: i32| {
            let t = f64::from(node) * STEP;
            let ln_offset = FRAC_PI_2 * t.sinh();
            let (value, _) = self.at_ln(ln_width + (start + ln_offset.exp()).ln());
            (value + ln_width + ln_offset).exp() * FRAC_PI_2 * t.cosh() * STEP
        };
        (-256..=256).map(term).sum()
    }
}

/// ln Γ(x + ½) − ln Γ(x) − ½ ln x, and its derivative, with the large terms cancelled by hand.
fn ln_gamma_ratio(x: f64) -> (f64, f64) {
    if x < 30.0 {
        let (value, slope) = ln_gamma_ratio(x + 1.0);
        let step = x.recip().ln_1p() / 2.0 - (0.5 / x).ln_1p();
        return (value + step, slope + 0.5 / x + 0.5 / (x + 1.0) - 1.0 / (x + 0.5));
    }
    let rise = (0.5 / x).ln_1p();
    let (mut value, mut slope) = (x * rise - 0.5, rise - 0.5 / (x + 0.5));
    for (factor, power) in STIRLING {
        let change = |power: i32| (x + 0.5).powi(-power) - x.powi(-power);
        value += factor * change(power);
        slope -= factor * f64::from(power) * change(power + 1);
    }
    (value, slope)
}

/// ln h(θ/σ) − ln σ for one weight θ, and its derivative in θ.
///
/// # Errors
/// If the density is invalid.
pub fn log_prior(density: Density, ln_scale: f64, weight: f64) -> Result<(f64, f64), Error> {
    let (value, slope) = Standard::new(density)?.at(weight, ln_scale);
    Ok((value - ln_scale, slope))
}

/// The probability below `z`. Its relative error is about 10⁻¹² however far out the lower tail.
///
/// # Errors
/// If the density is invalid.
pub fn cdf(density: Density, z: f64) -> Result<f64, Error> {
    let tail = Standard::new(density)?.tail(z);
    Ok(if z < 0.0 { tail } else { 1.0 - tail })
}

/// The point with this probability below it.
///
/// # Errors
/// If the density is invalid, or `probability` is not strictly between 0 and 1.
pub fn quantile(density: Density, probability: f64) -> Result<f64, Error> {
    let valid = probability > 0.0 && probability < 1.0;
    check_range("the probability", probability, valid, "above 0 and below 1")?;
    let (standard, tail) = (Standard::new(density)?, probability.min(1.0 - probability));
    // Positive floats are ordered as their bits are, so this bisects the exponent too.
    let (mut low, mut high) = (0, f64::MAX.to_bits());
    while high - low > 1 {
        let middle = u64::midpoint(low, high);
        if standard.tail(f64::from_bits(middle)) > tail { low = middle } else { high = middle }
    }
    Ok(f64::from_bits(low).copysign(probability - 0.5))
}
