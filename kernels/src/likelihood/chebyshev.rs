//! Chebyshev series Σₖ cₖTₖ(u) on [−1, 1], fitted in `f64` and evaluated in lanes.

use std::f64::consts::PI;

use crate::simd::{Lanes, Simd};

#[derive(Clone, Debug)]
pub(super) struct Chebyshev<const N: usize>([f32; N]);

impl<const N: usize> Chebyshev<N> {
    /// The series that equals `f` at uⱼ = cos(π(j + ½)/N): cₖ = (2/N) Σⱼ f(uⱼ)Tₖ(uⱼ), halved for c₀.
    pub fn interpolate(f: impl Fn(f64) -> f64) -> Self {
        let mut series = [0.0; N];
        for node in 0..N {
            let u = (PI * (node as f64 + 0.5) / N as f64).cos();
            let (value, mut before, mut chebyshev) = (f(u), u, 1.0);
            for term in &mut series {
                *term += value * chebyshev * 2.0 / N as f64;
                (before, chebyshev) = (chebyshev, 2.0 * u * chebyshev - before);
            }
        }
        series[0] /= 2.0;
        Chebyshev(series.map(|term| term as f32))
    }

    /// The series at `u`, by Clenshaw's recurrence bₖ = cₖ + 2u bₖ₊₁ − bₖ₊₂.
    #[inline(always)]
    pub fn at<S: Simd>(&self, u: Lanes<S>) -> Lanes<S> {
        let (mut next, mut after) = (u.simd.splat(0.0), u.simd.splat(0.0));
        for &term in self.0[1..].iter().rev() {
            (next, after) = (next.mul_add(u + u, -after + term), next);
        }
        next.mul_add(u, -after + self.0[0])
    }
}
