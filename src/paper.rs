//! The models of Castillo and Egels, "Posterior and variational inference for deep neural networks
//! with heavy-tailed weights" (arXiv 2406.03369, version 1). Equation numbers are theirs.
//!
//! Each function takes the number of rows n. The three models take the data as given, with inputs
//! meant to lie in [0, 1] and Gaussian noise of scale 1: nothing is standardised or
//! learned. Their density is Student's t with 3 degrees of freedom, and α is 0.99. Change any of
//! that with the methods of [`Model`].
//!
//! | The paper's | Here |
//! |---|---|
//! | Depth (11), or ⌈ln n⌉; width (12), (13) or nᵃ | [`depth`], [`log_depth`]; [`width`] |
//! | Scales (14), (16), or any others | [`constant_scales`], [`directed_scales`], [`Scales::PerWeight`] |
//! | The density h in (7) | [`Model::density`] |
//! | Draws from the prior (7) | [`Model::sample_prior`] |
//! | The tempered posterior (6) | [`Model::tempering`], and [`Model::sample`] with [`Mcmc::exact`](crate::Mcmc::exact) |
//! | Its variational approximation (8) | [`Model::approximate`] |
//! | Clipping, Corollary 3 | [`Model::clip`] |
//!
//! Under (14), the default sampler keeps the weights that the data claimed in its warm-up. The exact one
//! retires those that do not repay their prior, so on a weak signal it gives a constant, as the posterior
//! does. For that case and for small samples, take [`directed_scales`].
//!
//! ```
//! use heavytail::{Density, paper};
//!
//! let (rows, delta) = (1000, 0.05);
//! let model = paper::compositional(rows, delta)?
//!     .scales(paper::directed_scales(rows, delta)?)
//!     .density(Density::Cauchy)
//!     .tempering(0.5);
//! assert_eq!((paper::depth(rows, delta)?, paper::width(rows, 0.5)?), (8, 32));
//! # Ok::<(), heavytail::Error>(())
//! ```
//!
//! # Errors
//! These functions refuse fewer than 2 rows, a δ that is not above 0, and a δ so large that the
//! depth passes 1,000 or ln σ passes −10,000.

use crate::base::{Result, check_range};
use crate::model::{Density, MAX_DEPTH, Model, Noise, Scales, check_delta, check_ln_scale};

fn ln_rows(rows: usize) -> Result<f64> {
    check_range("the number of rows", rows as f64, rows >= 2, "at least 2")?;
    Ok((rows as f64).ln())
}

/// The number of hidden layers in equation (11): ⌈(ln n)^(1 + δ)⌉.
pub fn depth(rows: usize, delta: f64) -> Result<usize> {
    check_delta(delta)?;
    let depth = ln_rows(rows)?.powf(1.0 + delta).ceil().max(1.0);
    check_range("the depth for this delta", depth, depth <= MAX_DEPTH as f64, "at most 1000")?;
    Ok(depth as usize)
}

/// The number of hidden layers in Theorem 7: ⌈ln n⌉.
pub fn log_depth(rows: usize) -> Result<usize> {
    Ok(ln_rows(rows)?.ceil() as usize)
}

/// The width ⌈nᵃ⌉, for an exponent a above 0: ½ in equation (12), and 1 in equation (13).
pub fn width(rows: usize, exponent: f64) -> Result<usize> {
    ln_rows(rows)?;
    // A power that should be whole must not round up to the next number.
    let width = ((rows as f64).powf(exponent) * (1.0 - 1e-14)).ceil();
    let valid = exponent > 0.0 && width <= f64::from(u32::MAX);
    check_range("the width's exponent", exponent, valid, "above 0, and give a width below 2^32")?;
    Ok(width as usize)
}

fn constant_ln_scale(rows: usize, delta: f64) -> Result<f64> {
    check_delta(delta)?;
    let ln_scale = -ln_rows(rows)?.powf(2.0 * (1.0 + delta));
    check_ln_scale(ln_scale).map(|()| ln_scale)
}

/// The scales of equation (14): ln σ = −(ln n)^(2(1 + δ)) for every weight.
pub fn constant_scales(rows: usize, delta: f64) -> Result<Scales> {
    constant_ln_scale(rows, delta).map(Scales::Constant)
}

/// The largest scales that equation (16) allows. Only Theorem 2 covers them.
pub fn directed_scales(rows: usize, delta: f64) -> Result<Scales> {
    Ok(Scales::Directed { delta, floor: constant_ln_scale(rows, delta)? })
}

/// The model of Theorems 2 and 5, for compositional functions: depth (11), width (12), scales (14).
pub fn compositional(rows: usize, delta: f64) -> Result<Model> {
    model(depth(rows, delta)?, width(rows, 0.5)?, constant_scales(rows, delta)?)
}

/// The model of Theorem 7, for inputs on a set of low dimension: depth ⌈ln n⌉, width (13), scales (14).
pub fn low_dimensional(rows: usize, delta: f64) -> Result<Model> {
    model(log_depth(rows)?, width(rows, 1.0)?, constant_scales(rows, delta)?)
}

/// The model of Theorem 10, for anisotropic Besov functions: depth (11), width (13), scales (14).
pub fn anisotropic_besov(rows: usize, delta: f64) -> Result<Model> {
    model(depth(rows, delta)?, width(rows, 1.0)?, constant_scales(rows, delta)?)
}

fn model(depth: usize, width: usize, scales: Scales) -> Result<Model> {
    let model = Model::default().hidden_layers(&vec![width; depth]).scales(scales);
    let model = model.density(Density::StudentT(3.0)).tempering(0.99);
    Ok(model.noise(Noise::Known(1.0)).standardise(false))
}
