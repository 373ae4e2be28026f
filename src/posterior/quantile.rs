//! Quantiles at one row: of the drawn functions, and of the predictive mixture.

use heavytail_kernels::{Support, Tail};

use crate::base::{Result, check_range, mean, variance};
use crate::encode::Target;

/// The relative error in the tail's probability at which a Newton step ends the search. The step
/// squares it, to about the accuracy of the tails themselves.
const CLOSE: f64 = 2e-3;
/// Enough to reach any `f32` by quadrupling, and then to bisect down to its last bit.
const MAX_PASSES: usize = 200;
/// The most draws that a search starts from.
const ROUGH_DRAWS: usize = 16;

pub(super) fn check_probability(name: &'static str, value: f64) -> Result<()> {
    check_range(name, value, (1e-30..1.0).contains(&value), "at least 1e-30 and below 1")
}

/// A quantile of `values`, interpolated between order statistics. It reorders them.
pub(super) fn of_draws(values: &mut [f32], probability: f64) -> f64 {
    let rank = probability * (values.len() - 1) as f64;
    let (_, &mut below, above) = values.select_nth_unstable_by(rank as usize, f32::total_cmp);
    let above = above.iter().copied().reduce(f32::min).unwrap_or(below);
    f64::from(below) + rank.fract() * f64::from(above - below)
}

/// About the centre and the standard deviation of the latent value, from a few of the `draws`. `at` gives
/// a draw's location and scale.
pub(super) fn rough_moments(
    target: &Target,
    draws: usize,
    at: impl Fn(usize) -> (f32, f64),
) -> (f64, f64) {
    let Support { low, high, .. } = target.encoded_support();
    let (mut all, mut count) = ([(0.0, 0.0); ROUGH_DRAWS], 0);
    for (location, scale) in (0..draws).step_by(draws.div_ceil(ROUGH_DRAWS)).map(at) {
        (all[count], count) = ((f64::from(location).clamp(low, high), scale * scale), count + 1);
    }
    let (locations, noise) =
        (all[..count].iter().map(|own| own.0), all[..count].iter().map(|own| own.1));
    (mean(locations.clone()), (variance(locations) + mean(noise)).sqrt().max(1e-20))
}

/// Newton's method inside a bracket, for the latent value beyond which a tail has a given probability.
pub(super) struct Search {
    sign: f64,
    goal: f64,
    /// Positions run outwards along the tail, so its mass falls as they grow.
    at: f64,
    inner: f64,
    outer: f64,
    /// The longest step while one side of the bracket is open.
    stride: f64,
    passes: usize,
    done: bool,
}

impl Search {
    pub fn new(tail: Tail, goal: f64, (centre, stride): (f64, f64)) -> Search {
        let sign = if tail == Tail::Upper { 1.0 } else { -1.0 };
        // A logistic's quantile, in standard deviations.
        let reach = 0.55 * ((1.0 - goal) / goal).ln();
        let at = f64::from((sign * centre + reach * stride) as f32);
        let (inner, outer) = (f64::NEG_INFINITY, f64::INFINITY);
        Search { sign, goal, at, inner, outer, stride, passes: 0, done: false }
    }

    /// The next latent value to try, and in the end the answer.
    pub fn at(&self) -> f32 {
        (self.sign * self.at) as f32
    }

    pub fn is_done(&self) -> bool {
        self.done || self.passes == MAX_PASSES
    }

    /// Takes the tail's probability and the density at [`at`](Search::at).
    pub fn update(&mut self, [mass, density]: [f64; 2]) {
        self.passes += 1;
        let excess = (mass / self.goal).ln();
        *(if excess > 0.0 { &mut self.inner } else { &mut self.outer }) = self.at;
        let newton = self.at + excess * mass / density;
        let open = self.inner.is_infinite() || self.outer.is_infinite();
        let next = if (self.inner..=self.outer).contains(&newton)
            && !(open && (newton - self.at).abs() > self.stride)
        {
            self.done = excess.abs() < CLOSE;
            newton
        } else if open {
            self.stride *= 4.0;
            self.at + (self.stride / 4.0).copysign(excess)
        } else {
            (self.inner + self.outer) / 2.0
        };
        self.done |= excess == 0.0 || (!open && next as f32 == self.at as f32);
        if excess != 0.0 {
            self.at = f64::from(next as f32);
        }
    }
}
