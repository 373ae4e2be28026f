//! What the tests share: inputs, comparisons and calculus.

use std::f64::consts::FRAC_PI_2;
use std::fmt::Debug;

use heavytail_kernels::{Density, Stream, reference};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

pub use crate::backend::backends;

/// Widths around every tile, vector and cache block.
pub const UNITS: &[usize] =
    &[1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 33, 65, 111, 112, 113, 129, 224, 225, 226];
/// Row counts around the path for a few rows, and every vector, strip and block.
pub const ROWS: &[usize] =
    &[1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 28, 29, 33, 63, 64, 65, 255, 256, 257, 511, 512, 513];

pub const CAUCHY: Density = Density::StudentT(1.0);
pub const T3: Density = Density::StudentT(3.0);
pub const DENSITIES: [Density; 7] = [
    CAUCHY,
    Density::StudentT(2.1),
    T3,
    Density::StudentT(343.0),
    Density::StudentT(1e15),
    Density::SinhNormal,
    Density::Gaussian,
];

/// A seeded run. `PROPTEST_RNG_SEED` picks another seed.
pub fn cases(cases: u32) -> ProptestConfig {
    let mut config = ProptestConfig { cases, failure_persistence: None, ..Default::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

pub fn densities() -> impl Strategy<Value = Density> {
    select(&DENSITIES)
}

/// Slice lengths around every vector, and every run of an `f32` sum.
pub fn lengths() -> impl Strategy<Value = usize> {
    select(ROWS)
}

pub fn ln_scales() -> impl Strategy<Value = f32> {
    prop_oneof![-5f32..2.0, -200f32..20.0, -10_000f32..20.0]
}

/// Bulk random numbers, too many for proptest to shrink one by one.
#[derive(Clone, Debug)]
pub struct Source(Stream);

pub fn sources() -> impl Strategy<Value = Source> {
    any::<u64>().no_shrink().prop_map(Source::new)
}

impl Source {
    pub fn new(key: u64) -> Source {
        Source(Stream { key, step: 0 })
    }

    pub fn stream(&mut self) -> Stream {
        self.0.step += 1;
        self.0
    }

    /// Values that are uniform within ±`reach`.
    pub fn uniform(&mut self, len: usize, reach: f32) -> Vec<f32> {
        let stream = self.stream();
        let word = |index| reference::words(stream, index)[0].cast_signed();
        (0..len as u32).map(|index| word(index) as f32 / 2f32.powi(31) * reach).collect()
    }
}

pub fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

pub fn magnitudes(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value.abs()).collect()
}

/// Asserts that `found` is within `bound` of `expected`. NaN fails.
#[track_caller]
pub fn assert_near(found: impl Into<f64>, expected: f64, bound: f64, what: impl Debug) {
    let found = found.into();
    let error = (found - expected).abs();
    assert!(error <= bound, "{what:?}: {found:e} is {error:e} from {expected:e}, past {bound:e}");
}

/// Asserts that each value is within `tolerance` times its size of the expected one.
#[track_caller]
pub fn assert_all_near(
    found: &[f32],
    expected: &[f64],
    (tolerance, sizes): (f64, &[f64]),
    what: impl Debug,
) {
    assert_eq!((found.len(), sizes.len()), (expected.len(), expected.len()));
    for (index, &found) in found.iter().enumerate() {
        assert_near(found, expected[index], tolerance * sizes[index], (&what, index));
    }
}

/// The derivative of `f` at `x`, by a central difference.
pub fn slope(f: impl Fn(f64) -> f64, x: f64, step: f64) -> f64 {
    (f(x + step) - f(x - step)) / (2.0 * step)
}

/// The derivative of `f` in one element of its argument.
pub fn partial(f: impl Fn(&[f64]) -> f64, at: &[f64], index: usize) -> f64 {
    slope(|x| f(&[&at[..index], &[x], &at[index + 1..]].concat()), at[index], 1e-6)
}

/// The integral of `f` over the real line, by the midpoint rule after substituting x = tan t.
pub fn integral(f: impl Fn(f64) -> f64) -> f64 {
    const NODES: u32 = 20_000;
    let step = 2.0 * FRAC_PI_2 / f64::from(NODES);
    let points = (0..NODES).map(|node| ((f64::from(node) + 0.5) * step - FRAC_PI_2).tan());
    points.map(|x| f(x) * (1.0 + x * x) * step).sum()
}
