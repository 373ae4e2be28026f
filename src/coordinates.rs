//! The sampler's coordinates u, with θ = σ sinh u. Only ln σ and ln |θ| are ever formed.

use std::f64::consts::LN_2;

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
