//! Scalar constants of Student's t distribution, in `f64`.

use std::f64::consts::TAU;

/// The log density at 0, and its derivative in the degrees of freedom, which may be infinite.
///
/// A difference of log-gammas would cancel for large `dof`, so this is the asymptotic series of
/// ln Γ(x + ½) − ln Γ(x) − ½ ln x, after a recurrence has raised x to 16. Its error is below 1e-13.
pub(crate) fn ln_peak(dof: f64) -> (f64, f64) {
    let (mut x, mut product, mut slope) = (dof / 2.0, 1.0, 0.0);
    while x < 16.0 {
        product *= x * (x + 1.0) / (x + 0.5).powi(2);
        slope += 0.125 / (x * (x + 0.5) * (x + 1.0)) * 2.0;
        x += 1.0;
    }
    let (mut value, mut power) = (0.5 * (product / TAU).ln(), x.recip());
    for (order, term) in
        [(1.0, -1.0 / 8.0), (3.0, 1.0 / 192.0), (5.0, -1.0 / 640.0), (7.0, 17.0 / 14336.0)]
    {
        value += term * power;
        slope -= order * term * power / x;
        power /= x * x;
    }
    (value, slope / 2.0)
}

/// P(T > z) × (1 + z²/ν)^((ν − 1)/2) for z > 0: the tail, without the factor that underflows.
pub(crate) fn scaled_tail(dof: f64, z: f64) -> f64 {
    let (ratio, half) = (z * z / dof, dof / 2.0);
    let front = ln_peak(dof).0.exp() * z / (1.0 + ratio);
    // Each form of the incomplete beta function converges quickly on its side of this line.
    if z * z * (dof + 2.0) > 3.0 * dof {
        front / dof * beta_fraction(half, 0.5, 1.0 / (1.0 + ratio))
    } else {
        let whole = 0.5 * ((half - 0.5) * ratio.ln_1p()).exp();
        whole - front * beta_fraction(0.5, half, ratio / (1.0 + ratio))
    }
}

/// The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method.
fn beta_fraction(a: f64, b: f64, x: f64) -> f64 {
    let (mut value, mut upper, mut lower) = (1.0, 1.0, 0.0);
    for step in 1..400 {
        let (m, n) = (f64::from(step / 2), f64::from(step));
        let numerator = if step % 2 == 0 { m * (b - m) } else { -(a + m) * (a + b + m) };
        let term = numerator * x / ((a + n - 1.0) * (a + n));
        (upper, lower) = (1.0 + term / upper, 1.0 / (1.0 + term * lower));
        value *= upper * lower;
        if step % 2 == 1 && (upper * lower - 1.0).abs() < 1e-10 {
            break;
        }
    }
    value.recip()
}
