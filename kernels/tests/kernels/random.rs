//! Random draws, and the distributions that they should have.

use std::f64::consts::PI;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use heavytail_kernels::reference::{cdf, draw, quantile, words};
use heavytail_kernels::{Backend, Density, Stream};
use proptest::prelude::*;

use crate::support::*;

const TOLERANCE: f64 = 1e-5;

fn draws(backend: Backend, density: Density, stream: Stream, len: usize) -> Vec<f32> {
    let mut out = vec![f32::NAN; len];
    stream.fill(backend, density, &mut out).unwrap();
    out
}

/// U is rounded to an `f32`, which moves the first word by up to 2⁸, and matters where U is near 1.
#[track_caller]
fn assert_draw(found: f32, density: Density, [a, b]: [u32; 2]) {
    let [expected, moved] = [a, a ^ 1 << 9].map(|a| draw(density, [a, b]).unwrap());
    let rounding = if a >> 31 == 1 { (moved - expected).abs() } else { 0.0 };
    assert_near(found, expected, TOLERANCE * expected.abs() + rounding, (density, a, b));
}

#[test]
fn threefry_gives_its_known_answers() {
    assert_eq!(words(Stream { key: 0, step: 0 }, 0), [0x9d1c_5ec6, 0x8bd5_0731]);
    assert_eq!(words(Stream { key: !0, step: !0 }, !0), [0xfd36_d048, 0x2d17_272c]);
    let digits_of_pi = Stream { key: 0x0370_7344_1319_8a2e, step: 0x85a3_08d3 };
    assert_eq!(words(digits_of_pi, 0x243f_6a88), [0xba3e_4725, 0xf27d_669e]);
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn backends_match_the_reference(density in densities(), len in lengths(), key: u64, step: u32) {
        let stream = Stream { key, step };
        for backend in backends() {
            for (index, found) in (0..).zip(draws(backend, density, stream, len)) {
                assert_draw(found, density, words(stream, index));
            }
        }
    }

    #[test]
    fn the_quantile_inverts_the_cdf(density in densities(), ln_probability in -600.0..-0.01f64) {
        let probability = ln_probability.exp();
        let found = cdf(density, quantile(density, probability).unwrap()).unwrap();
        assert_relative_eq!(found, probability, epsilon = 0.0, max_relative = 1e-11);
    }
}

/// Counts below fixed quantiles, out to one in 10⁵, each within five standard deviations.
#[test]
fn draws_follow_their_distribution_into_both_tails() {
    const LEN: usize = 4_000_000;
    for density in DENSITIES {
        let tails = [1e-5, 1e-4, 1e-3, 0.01, 0.025, 0.1, 0.25, 0.4, 0.5];
        let limits = tails.map(|tail| quantile(density, tail).unwrap() as f32);
        for (step, backend) in (0..).zip(backends()) {
            let draws = draws(backend, density, Stream { key: 0x9E37_79B9_7F4A_7C15, step }, LEN);
            for (tail, limit) in tails.into_iter().zip(limits) {
                for sign in [1.0, -1.0] {
                    let count = draws.iter().filter(|&&draw| sign * draw < limit).count() as f64;
                    let mean = tail * LEN as f64;
                    let bound = 5.0 * (mean * (1.0 - tail)).sqrt();
                    assert_near(count, mean, bound, (backend, density, sign, tail));
                }
            }
        }
    }
}

#[test]
fn neighbouring_indices_steps_and_keys_are_uncorrelated() {
    const LEN: usize = 250_000;
    let gaussian =
        |key, step| draws(Backend::default(), Density::Gaussian, Stream { key, step }, LEN + 1);
    let base = gaussian(42, 0);
    for other in [&base[1..], &gaussian(42, 1), &gaussian(43, 0), &gaussian(42 + (1 << 32), 0)] {
        let sum: f64 = base.iter().zip(other).map(|(a, b)| f64::from(a * b)).sum();
        assert_near(sum, 0.0, 5.0 * (LEN as f64).sqrt(), "a sum of products");
    }
}

#[test]
fn the_cdf_matches_closed_forms_at_any_distance() {
    for z in [1e-9, 0.3, 1.0, 12.7062, 1e4, 1e30, 1e150f64] {
        let root = (2.0 + z * z).sqrt();
        for (dof, tail) in [(1.0, z.recip().atan() / PI), (2.0, 1.0 / (root * (root + z)))] {
            let density = Density::StudentT(dof);
            assert_relative_eq!(
                cdf(density, -z).unwrap(),
                tail,
                epsilon = 0.0,
                max_relative = 1e-12
            );
            assert_abs_diff_eq!(cdf(density, z).unwrap(), 1.0 - tail, epsilon = 1e-13);
        }
    }
    for (z, tail) in [(-1.0, 0.158_655_253_931_457_05), (-30.0, 4.906_713_927_148_187e-198f64)] {
        for found in [cdf(Density::Gaussian, z), cdf(Density::SinhNormal, f64::sinh(z))] {
            assert_relative_eq!(found.unwrap(), tail, epsilon = 0.0, max_relative = 1e-12);
        }
    }
    assert_eq!([cdf(T3, f64::NEG_INFINITY), cdf(T3, f64::INFINITY)], [Ok(0.0), Ok(1.0)]);
}

#[test]
fn quantiles_have_their_known_values() {
    assert_abs_diff_eq!(quantile(T3, 0.975).unwrap(), 3.182_446_305, epsilon = 1e-9);
    assert_abs_diff_eq!(quantile(CAUCHY, 0.975).unwrap(), 12.706_204_736, epsilon = 1e-9);
    assert_abs_diff_eq!(quantile(CAUCHY, 0.25).unwrap(), -1.0, epsilon = 1e-12);
    for probability in [0.0, 1.0, f64::NAN] {
        assert!(quantile(T3, probability).is_err());
    }
}
