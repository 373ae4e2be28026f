//! Holds each function to the bound in its doc comment, on every backend: at a sample of its
//! domain, and with `--ignored` at every `f32` in it.

use std::f32::consts::LOG2_E;
use std::f64::consts::{LN_2, PI};
use std::iter::once;
use std::ops::RangeInclusive;

use super::sweep::sweep;
use crate::backend::{Backend, dispatch};
use crate::limits::NEGLIGIBLE;

/// A prime, so that the sample meets every pattern of low bits.
const SAMPLE_STRIDE: u32 = 4099;
const CHUNK: u32 = 1024;

/// The ends of `domain`, and then every `stride`th float of each sign inside it, in chunks.
fn floats(domain: RangeInclusive<f32>, stride: u32) -> impl Iterator<Item = Vec<f32>> {
    let (low, high) = domain.into_inner();
    let chunks = move |[first, last]: [f32; 2]| {
        (first.to_bits()..=last.to_bits()).step_by((stride * CHUNK) as usize).map(move |start| {
            let len = CHUNK.min((last.to_bits() - start) / stride + 1);
            (0..len).map(|k| f32::from_bits(start + k * stride)).collect()
        })
    };
    once(vec![low, high]).chain(chunks([low.max(0.0), high])).chain(chunks([-0.0, low]))
}

fn integers(range: RangeInclusive<i16>) -> impl Iterator<Item = Vec<f32>> {
    once(range.map(f32::from).collect())
}

/// Asserts |`vector` − `exact`| ≤ `bound` × max(|`exact`|, `floor`), and prints the worst case.
fn check(
    chunks: impl Iterator<Item = Vec<f32>>,
    vector: fn(Backend, &mut [f32]),
    exact: impl Fn(f64) -> f64,
    (bound, floor): (f64, f32),
) {
    let mut worst: Vec<_> = Backend::available().map(|backend| (backend, 0.0, 0.0)).collect();
    for chunk in chunks {
        let expected: Vec<f64> = chunk.iter().map(|&x| exact(x.into())).collect();
        let weights: Vec<f64> =
            expected.iter().map(|y| y.abs().max(floor.into()).recip()).collect();
        for (backend, largest, at) in &mut worst {
            let mut found = chunk.clone();
            vector(*backend, &mut found);
            let errors = (found.iter().zip(&expected).zip(&weights))
                .map(|((&found, expected), weight)| (f64::from(found) - expected).abs() * weight);
            // Counting vectorises, and few chunks hold a new worst case.
            if errors.clone().filter(|&error| error <= *largest).count() < chunk.len() {
                let cases = errors.zip(chunk.iter().copied()).chain([(*largest, *at)]);
                (*largest, *at) = cases.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs())).unwrap();
            }
        }
    }
    let report = format!("(backend, largest error, input): {worst:?}");
    assert!(worst.iter().all(|&(_, error, _)| error <= bound), "{report}");
    println!("{report}");
}

/// A function that replaces each value `$x` of a slice by `$body`.
macro_rules! vector {
    (|$x:ident| $body:expr) => {
        |backend: Backend, values: &mut [f32]| {
            dispatch!(backend, |simd| {
                sweep(
                    simd,
                    [],
                    [values],
                    #[inline(always)]
                    |_, [], [$x]| {
                        *$x = $body;
                        []
                    },
                )
            });
        }
    };
}

macro_rules! bounds {
    ($($name:ident: $domain:expr, |$x:ident| $body:expr, $exact:expr, $bound:expr;)*) => {$(
        mod $name {
            use super::*;

            fn run(stride: u32) {
                check(floats($domain, stride), vector!(|$x| $body), $exact, $bound);
            }

            #[test]
            fn sample() {
                run(SAMPLE_STRIDE);
            }

            #[test]
            #[ignore = "tries billions of inputs"]
            fn every_float() {
                run(1);
            }
        }
    )*};
}

const fn relative(bound: f64) -> (f64, f32) {
    (bound, f32::MIN_POSITIVE)
}

const EXACT: (f64, f32) = relative(0.0);
const FINITE: RangeInclusive<f32> = f32::MIN..=f32::MAX;

bounds! {
    flush: FINITE, |x| x.flush(), |x| if x.abs() < NEGLIGIBLE.into() { 0.0 } else { x }, EXACT;
    relu: FINITE, |x| x.relu(), |x| if x < NEGLIGIBLE.into() { 0.0 } else { x }, EXACT;
    round: -4_194_303.5..=4_194_303.5, |x| x.round(), f64::round_ties_even, EXACT;
    exponent: FINITE, |x| x.exponent(), |x| x.abs().log2().floor().max(-127.0), EXACT;
    minus_ln2_times: -22_700.0..=22_700.0, |x| x.minus_ln2_times((*x * LOG2_E).round()),
        |x| x - LN_2 * f64::from((x as f32 * LOG2_E).round_ties_even()), (5e-7, 1.0);
    exp: FINITE, |x| x.exp(), |x| if x < -87.0 { 0.0 } else { x.min(88.0).exp() }, relative(2e-7);
    exp_from: f32::MIN..=87.0, |x| x.exp_from(-87.0), |x| if x < -87.0 { 0.0 } else { x.exp() },
        relative(2e-7);
    ln_over_power_of_two: f32::MIN_POSITIVE..=f32::MAX, |x| x.ln_over_power_of_two(40),
        |x| (x / 2f64.powi(40)).ln(), relative(2e-7);
    exp_m1: -87.0..=87.0, |x| x.exp_m1(), f64::exp_m1, relative(3e-7);
    sinh: -87.0..=87.0, |x| x.sinh_cosh().0, f64::sinh, relative(4e-7);
    cosh: -87.0..=87.0, |x| x.sinh_cosh().1, f64::cosh, relative(4e-7);
    ln: f32::MIN_POSITIVE..=f32::MAX, |x| x.ln(), f64::ln, relative(2e-7);
    ln_1p: 0.0..=1e37, |x| x.ln_1p(), f64::ln_1p, relative(3e-7);
    sin_pi: -0.5..=0.5, |x| x.sin_pi(), |x| (PI * x).sin(), relative(3e-7);
}

#[test]
fn powers_of_two_are_exact() {
    let exact = |n: f64| if n == -127.0 { 0.0 } else { n.exp2() };
    check(integers(-127..=127), vector!(|n| n.power_of_two()), exact, EXACT);
}

#[test]
fn a_polynomial_takes_ascending_powers() {
    let cubic = vector!(|x| x.polynomial(&[3.0, -2.0, 0.0, 1.0]));
    check(integers(-100..=100), cubic, |x| 3.0 - 2.0 * x + x * x * x, EXACT);
}

#[test]
fn nan_stays() {
    let functions: [fn(Backend, &mut [f32]); 5] = [
        vector!(|x| x.flush()),
        vector!(|x| x.relu()),
        vector!(|x| x.exp()),
        vector!(|x| x.sinh_cosh().0),
        vector!(|x| x.ln_1p()),
    ];
    for backend in Backend::available() {
        for function in functions {
            let mut values = [f32::NAN, -f32::NAN];
            function(backend, &mut values);
            assert!(values.iter().all(|value| value.is_nan()), "{backend:?}: {values:?}");
        }
    }
}
