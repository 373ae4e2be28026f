//! The quantities in the theorems of Castillo and Egels. Equation numbers are theirs, as in
//! [`paper`](crate::paper).
//!
//! A rate is that of the L² error, not of its square, and leaves out the constant. The paper's own
//! rates carry a power of ln n, so at small n they are above 1. At δ = 0.05, (18) stays below 1 from
//! n = 145 if κ = 0, and only from n = 770,819 if κ = 1.
//!
//! ```
//! use heavytail::theory;
//!
//! // A 2-smooth function of 3 inputs, inside a ½-smooth function of one.
//! let (smoothness, dimensions) = ([2.0, 0.5], [3.0, 1.0]);
//! assert_eq!(theory::effective_smoothness(&smoothness)?, [1.0, 0.5]);
//! let rate = theory::minimax_rate(100_000, &smoothness, &dimensions)?;
//! assert!((rate - 0.1).abs() < 1e-12);
//! # Ok::<(), heavytail::Error>(())
//! ```
//!
//! # Errors
//! Every function refuses an empty slice, slices of different lengths, fewer than 2 rows, a
//! negative κ, and a smoothness, dimension or δ that is not above 0 and finite.

use crate::base::{Result, check_length, check_range};

/// The Rényi divergence of order `alpha` between the regression models of two functions,
/// equation (28). `f` and `g` are their values at the same draws from the design, in units of the
/// noise's standard deviation.
///
/// At `alpha` = 1 it is the limit, the Kullback–Leibler divergence (29).
///
/// # Errors
/// Also if `alpha` is not above 0 and at most 1, or two values differ by more than 10¹⁰⁰.
pub fn renyi_divergence(f: &[f64], g: &[f64], alpha: f64) -> Result<f64> {
    check_range("the order alpha", alpha, alpha > 0.0 && alpha <= 1.0, "above 0 and at most 1")?;
    check_range("the number of values", 0.0, !f.is_empty(), "at least 1")?;
    check_length("values of g, one for each of f", g.len(), f.len())?;
    let gaps = || f.iter().zip(g).map(|(f, g)| (f - g).abs());
    gaps().try_for_each(|gap| {
        check_range("a difference of f and g", gap, gap <= 1e100, "at most 1e100")
    })?;
    // The divergence at one point. Taking out the least keeps the exponentials from vanishing.
    let pointwise = || gaps().map(|gap| 0.5 * alpha * gap * gap);
    let (count, least) = (f.len() as f64, pointwise().fold(f64::INFINITY, f64::min));
    if alpha == 1.0 {
        return Ok(pointwise().sum::<f64>() / count);
    }
    let shortfall: f64 = pointwise().map(|own| ((alpha - 1.0) * (own - least)).exp_m1()).sum();
    Ok(least + (shortfall / count).ln_1p() / (alpha - 1.0))
}

/// The effective smoothness of each function in a composition, innermost first, equation (2):
/// βᵢ* = βᵢ ∏ min(βₖ, 1), over k > i.
pub fn effective_smoothness(smoothness: &[f64]) -> Result<Vec<f64>> {
    check_positive("a smoothness", smoothness)?;
    let (mut effective, mut outer) = (smoothness.to_vec(), 1.0);
    for beta in effective.iter_mut().rev() {
        (*beta, outer) = (*beta * outer, outer * beta.min(1.0));
    }
    Ok(effective)
}

/// The smoothness of an anisotropic function, from that along each input, equation (20):
/// 1/β̃ = Σ 1/βₖ.
pub fn harmonic_smoothness(smoothness: &[f64]) -> Result<f64> {
    check_positive("a smoothness", smoothness)?;
    Ok(smoothness.iter().map(|beta| beta.recip()).sum::<f64>().recip())
}

/// The minimax rate for a composition whose function i has smoothness βᵢ and depends on tᵢ
/// variables, equation (3): the largest n^(−βᵢ*/(2βᵢ* + tᵢ)).
pub fn minimax_rate(rows: usize, smoothness: &[f64], dimensions: &[f64]) -> Result<f64> {
    rate(rows, 0.0, smoothness, dimensions)
}

/// The rate of Theorems 2 and 5, equation (18): the [`minimax_rate`] with n/(ln n)^γ for n, where
/// γ = 2(1 + δ)(1 + κ) + 1 as in equation (17). Each [`Density`](crate::Density) states its κ.
pub fn compositional_rate(
    rows: usize,
    smoothness: &[f64],
    dimensions: &[f64],
    delta: f64,
    kappa: f64,
) -> Result<f64> {
    check_positive("delta", &[delta])?;
    rate(rows, log_power(delta, kappa)?, smoothness, dimensions)
}

/// The rate of Theorem 7, for a design whose Minkowski dimension is below t, equation (19):
/// (n/(ln n)^(2(1 + κ) + 1))^(−β/(2β + t)).
pub fn low_dimensional_rate(
    rows: usize,
    smoothness: f64,
    dimension: f64,
    kappa: f64,
) -> Result<f64> {
    rate(rows, log_power(0.0, kappa)?, &[smoothness], &[dimension])
}

/// The rate of Theorem 10, equation (21): (n/(ln n)^γ)^(−β̃/(2β̃ + 1)), with the γ of
/// [`compositional_rate`] and the β̃ of [`harmonic_smoothness`].
pub fn anisotropic_besov_rate(
    rows: usize,
    smoothness: &[f64],
    delta: f64,
    kappa: f64,
) -> Result<f64> {
    compositional_rate(rows, &[harmonic_smoothness(smoothness)?], &[1.0], delta, kappa)
}

/// γ of equation (17).
fn log_power(delta: f64, kappa: f64) -> Result<f64> {
    check_range("kappa", kappa, kappa >= 0.0 && kappa.is_finite(), "at least 0 and finite")?;
    let gamma = 2.0 * (1.0 + delta) * (1.0 + kappa) + 1.0;
    check_range("the power of ln n", gamma, gamma.is_finite(), "finite").map(|()| gamma)
}

fn rate(rows: usize, log_power: f64, smoothness: &[f64], dimensions: &[f64]) -> Result<f64> {
    check_range("the number of rows", rows as f64, rows >= 2, "at least 2")?;
    let effective = effective_smoothness(smoothness)?;
    check_length("dimensions, one for each smoothness", dimensions.len(), smoothness.len())?;
    check_positive("a dimension", dimensions)?;
    let ln_rows = (rows as f64).ln();
    let ln_base = log_power * ln_rows.ln() - ln_rows;
    let rates =
        effective.iter().zip(dimensions).map(|(beta, t)| (ln_base / (2.0 + t / beta)).exp());
    Ok(rates.fold(0.0, f64::max))
}

fn check_positive(name: &'static str, values: &[f64]) -> Result<()> {
    check_range("the number of values", 0.0, !values.is_empty(), "at least 1")?;
    values.iter().try_for_each(|&value| {
        check_range(name, value, value > 0.0 && value.is_finite(), "above 0 and finite")
    })
}
