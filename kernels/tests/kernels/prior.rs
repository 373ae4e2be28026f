//! The log prior.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use heavytail_kernels::{Backend, Density, Prior, reference};
use proptest::collection::vec;
use proptest::num::f32::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
use proptest::prelude::*;

use crate::support::*;

const TOLERANCE: f64 = 2e-6;

fn evaluate(
    backend: Backend,
    density: Density,
    ln_scales: &[f64],
    weights: &[f32],
) -> (f64, Vec<f32>) {
    let (prior, mut gradient) =
        (Prior::new(density, ln_scales).unwrap(), vec![f32::NAN; weights.len()]);
    (prior.log_density(backend, weights, &mut gradient).unwrap(), gradient)
}

/// A log scale, and a weight that is near that scale, near 1, or any finite number.
fn pairs() -> impl Strategy<Value = (f64, f32)> {
    let any = POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO;
    (ln_scales(), -5f32..5.0, any, 0..3usize).prop_map(|(ln_scale, near, any, kind)| {
        (ln_scale.into(), [near * ln_scale.exp(), near, any][kind])
    })
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn backends_match_the_reference(
        density in densities(),
        mut pairs in lengths().prop_flat_map(|len| vec(pairs(), len)),
    ) {
        // Past this, a Gaussian gives −∞ by design.
        let finite = |ln_scale: f64, weight: f32| f64::from(weight.abs().max(1e-38)).ln() - ln_scale < 38.0;
        pairs.retain(|&(ln_scale, weight)| density != Density::Gaussian || finite(ln_scale, weight));
        let (ln_scales, weights): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        for backend in backends() {
            let (found, gradient) = evaluate(backend, density, &ln_scales, &weights);
            let (mut total, mut size) = (0.0, 0.0);
            for (&pair @ (ln_scale, weight), &found) in pairs.iter().zip(&gradient) {
                let (value, slope) = reference::log_prior(density, ln_scale, weight.into()).unwrap();
                (total, size) = (total + value, size + (value + ln_scale).abs());
                if slope.abs() < 1e38 {
                    let bound = TOLERANCE * slope.abs() + 1e-28 / ln_scale.exp().clamp(1e-38, 1.0);
                    assert_near(found, slope, bound, (backend, pair));
                }
            }
            assert_near(found, total, TOLERANCE * size, backend);
        }
    }

    #[test]
    fn the_reference_matches_finite_differences(
        (density, ln_scale, weight) in (densities(), ln_scales(), 0.01..5.0),
    ) {
        let ln_scale = f64::from(if density == Density::Gaussian { ln_scale.max(-5.0) } else { ln_scale });
        let at = |weight| reference::log_prior(density, ln_scale, weight).unwrap();
        let ((value, found), step) = (at(weight), 1e-4 * weight);
        let bound = 1e-7 * found.abs() + 1e-14 * (1.0 + value.abs() + ln_scale.abs()) / step;
        assert_near(found, slope(|weight| at(weight).0, weight, step), bound, density);
        assert_eq!(at(-weight), (value, -found));
    }
}

#[test]
fn every_reference_density_has_unit_mass() {
    for density in DENSITIES {
        let mass = integral(|x| reference::log_prior(density, 0.3, x).unwrap().0.exp());
        assert_abs_diff_eq!(mass, 1.0, epsilon = 1e-7);
    }
}

#[test]
fn known_values_hold_at_extreme_scales() {
    let rows = [
        (CAUCHY, 0.0, 1e30, -139.299_835_465_5, -2e-30),
        (CAUCHY, -47.717_083, 1.0, -48.861_812_9, -2.0),
        (T3, -47.717_083, 1.0, -141.954_913_3, -4.0),
        (CAUCHY, -132.547_453, 1.0, -133.692_182_6, -2.0),
        (T3, -132.547_453, 1.0, -396.446_022_6, -4.0),
        (Density::StudentT(343.0), 0.0, 1.0, -1.420_395_550_829, -1.0),
        (Density::StudentT(1e15), 0.0, 1.0, -1.418_938_533_205, -1.0),
    ];
    for (density, ln_scale, weight, value, slope) in rows {
        let exact = reference::log_prior(density, ln_scale, weight).unwrap();
        // The log scales are given to six places.
        assert_abs_diff_eq!(exact.0, value, epsilon = if ln_scale == 0.0 { 1e-10 } else { 2e-6 });
        assert_relative_eq!(exact.1, slope, epsilon = 0.0, max_relative = 1e-12);
        for backend in backends() {
            let (found, gradient) = evaluate(backend, density, &[ln_scale], &[weight as f32]);
            assert_near(found, value, TOLERANCE * value.abs(), (backend, density));
            assert_near(gradient[0], slope, TOLERANCE * slope.abs(), (backend, density));
        }
    }
}

#[test]
fn a_zero_weight_beside_a_huge_one_is_right() {
    for backend in backends() {
        let (value, gradient) = evaluate(backend, CAUCHY, &[-132.547_453; 2], &[0.0, 1.0]);
        assert_near(value, -2.289_459_772, 5e-5, backend);
        assert_relative_eq!(gradient[..], [0.0, -2.0][..], max_relative = 1e-6);
    }
}

#[test]
fn a_gaussian_ends_at_minus_infinity_and_a_bad_weight_gives_nan() {
    for backend in backends() {
        assert_eq!(evaluate(backend, Density::Gaussian, &[-50.0], &[1.0]).0, f64::NEG_INFINITY);
        for density in DENSITIES {
            for weight in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
                let (value, _) = evaluate(backend, density, &[-3.0], &[weight]);
                assert!(value.is_nan(), "{backend:?}, {density:?}: {weight} gave {value}");
            }
        }
    }
}

#[test]
fn bad_settings_are_errors_that_name_them_and_their_range() {
    for dof in [0.0, -1.0, f64::NAN, 0.5, f64::INFINITY] {
        let density = Density::StudentT(dof);
        let message = format!("the degrees of freedom is {dof:?}, but must be from 1 to 1e15");
        assert_eq!(Prior::new(density, &[0.0]).unwrap_err().to_string(), message);
        assert_eq!(reference::log_prior(density, 0.0, 0.0).unwrap_err().to_string(), message);
    }
    for ln_scale in [-10_001.0, 21.0, f64::NAN] {
        assert!(Prior::new(T3, &[ln_scale]).unwrap_err().to_string().contains("from -10000 to 20"));
    }
    let prior = Prior::new(T3, &[0.0; 2]).unwrap();
    assert!(prior.log_density(Backend::default(), &[0.0; 3], &mut [0.0; 2]).is_err());
    assert!(prior.log_density(Backend::default(), &[0.0; 2], &mut [0.0; 1]).is_err());
}
