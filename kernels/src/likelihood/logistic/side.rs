//! The moments of one part, on one side of its centre.
//!
//! The centre is the point of the support nearest to the part's location. D, the observation's
//! distance from it on one side, passes t with probability σ(x), where x = (gap − t)/scale and the
//! gap is the location's own distance from the centre. So, up to the bound,
//!
//! ```text
//! E D  = ∫ σ(x) dt    = −scale [softplus x]
//! E D² = ∫ 2t σ(x) dt = −[2t scale softplus x − 2 scale² Li₂(−eˣ)]
//! ```
//!
//! Both cancel if the bound is much nearer than the scale. There σ is so smooth that three Gauss
//! nodes do instead. On a grid the integrals are sums over the midpoints between its values. The
//! first four are added as they are, and the rest by the integral and one Euler–Maclaurin term.

use super::law::Prepared;
use crate::simd::{Lanes, Mask, Simd};

const CELLS: u8 = 4;
/// Beyond this many scales nothing is left, and what is left nearer stays clear of the subnormals.
const FAR: f32 = 60.0;
/// −Li₂(−u)/L in powers of L = ln(1 + u), from the Bernoulli numbers.
const DILOGARITHM: [f32; 7] = [1.0, 0.25, 1.0 / 36.0, 0.0, -1.0 / 3600.0, 0.0, 1.0 / 211_680.0];
/// The Gauss–Legendre nodes and weights on [0, 1].
const GAUSS: [(f32, f32); 3] =
    [(0.112_701_66, 5.0 / 18.0), (0.5, 8.0 / 18.0), (0.887_298_35, 5.0 / 18.0)];
/// The longest interval, in scales, on which those nodes are better than the closed form.
const SHORT: f32 = 0.75;

/// E D, E D², and the derivatives of E D in the gap and in the log of the scale.
pub(super) type Terms<S> = [Lanes<S>; 4];

#[derive(Clone, Copy)]
pub(super) struct Side<S: Simd> {
    pub gap: Lanes<S>,
    /// The distance from the centre to the bound, if there is one.
    pub room: Option<Lanes<S>>,
    pub scale: Lanes<S>,
    pub inverse_scale: Lanes<S>,
}

impl<S: Simd> Side<S> {
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn terms(self, law: &Prepared) -> Terms<S> {
        let (simd, step, span) = (self.gap.simd, law.step, law.bounds[1] - law.bounds[0]);
        let (room, mut terms) = (self.room.unwrap_or(simd.splat(f32::MAX)), [simd.splat(0.0); 4]);
        let (start, past_cells) = (f32::from(CELLS) * step, (f32::from(CELLS) + 0.5) * step);
        if span > past_cells {
            let rest = self.rest(simd.splat(start), step, span.is_finite());
            terms = select(room.gt(past_cells), rest, terms);
        }
        for cell in 0..CELLS {
            let t = (f32::from(cell) + 0.5) * step;
            if step > 0.0 && t < span {
                terms = add(terms, self.node(simd.splat(t), room.gt(t).select(step, 0.0)));
            }
        }
        terms
    }

    /// The terms from `start` to the bound. With only one bound, the other side dwarfs what cancels.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn rest(self, start: Lanes<S>, step: f32, has_two_bounds: bool) -> Terms<S> {
        let [mut integral, mut correction] = self.beyond(start, step);
        if let Some(room) = self.room {
            let outside = self.beyond(room.at_most(f32::MAX), step);
            (integral, correction) = (sub(integral, outside[0]), sub(correction, outside[1]));
            if has_two_bounds {
                let (length, mut nodes) = (room - start, [start.simd.splat(0.0); 4]);
                for (at, weight) in GAUSS {
                    nodes = add(nodes, self.node(length.mul_add(at, start), length * weight));
                }
                integral = select(length.lt(self.scale * SHORT), nodes, integral);
            }
        }
        if step > 0.0 { add(integral, correction) } else { integral }
    }

    /// x, eˣ and σ(−x) at `t`. The gap is at most `t`, unless there is no room at all.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn at(self, t: Lanes<S>) -> [Lanes<S>; 3] {
        let x = ((self.gap - t) * self.inverse_scale).at_most(0.0);
        let rise = x.exp_from(-FAR);
        [x.at_least(-FAR), rise, (rise + 1.0).recip()]
    }

    /// The integrands at `t`, times `weight`.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn node(self, t: Lanes<S>, weight: Lanes<S>) -> Terms<S> {
        let [x, rise, rest] = self.at(t);
        let passed = rise * rest * weight;
        [passed, passed * (t + t), passed * rest * self.inverse_scale, -(passed * rest * x)]
    }

    /// The integrals from `t` to infinity, and what turns them into sums: step²/24 × the
    /// integrands' slopes at `t`.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn beyond(self, t: Lanes<S>, step: f32) -> [Terms<S>; 2] {
        let ([x, rise, rest], scale) = (self.at(t), self.scale);
        let (softplus, sigma) = (rise.ln_1p(), rise * rest);
        let (first, dilogarithm) = (softplus * scale, softplus.polynomial(&DILOGARITHM) * softplus);
        let second = first.mul_add(t, dilogarithm * scale * scale) * 2.0;

        let weighted = sigma * (step * step / 24.0);
        let slope = weighted * rest * self.inverse_scale;
        let bend = slope * (rest - sigma);
        [
            [first, second, sigma, (softplus - x * sigma) * scale],
            [
                -slope,
                (weighted - slope * t) * 2.0,
                -bend * self.inverse_scale,
                bend.mul_add(x, slope),
            ],
        ]
    }
}

#[cfg_attr(not(unoptimised), inline(always))]
fn add<S: Simd>(a: Terms<S>, b: Terms<S>) -> Terms<S> {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

#[cfg_attr(not(unoptimised), inline(always))]
fn sub<S: Simd>(a: Terms<S>, b: Terms<S>) -> Terms<S> {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]]
}

#[cfg_attr(not(unoptimised), inline(always))]
fn select<S: Simd>(mask: Mask<S>, yes: Terms<S>, mut no: Terms<S>) -> Terms<S> {
    for k in 0..4 {
        no[k] = mask.select(yes[k], no[k]);
    }
    no
}
