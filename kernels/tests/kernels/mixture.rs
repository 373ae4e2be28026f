//! Components of a predictive mixture.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use heavytail_kernels::{Backend, Component, Noise, Tail, reference};
use proptest::prelude::*;
use proptest::sample::select;

use crate::noise::rows;
use crate::support::*;

/// The log of the sum of the densities at `at`, with a component for each of `draws`.
fn log_sum(backend: Backend, noise: Noise, draws: &[&[f32]], at: &[f32]) -> Vec<f64> {
    let (mut peaks, mut totals) = (vec![f32::MIN; at.len()], vec![0.0; at.len()]);
    let component = Component::new(noise).unwrap();
    for outputs in draws {
        component.add_density(backend, outputs, at, [&mut peaks, &mut totals]).unwrap();
    }
    widen(&peaks).iter().zip(widen(&totals)).map(|(peak, total)| peak + total.ln()).collect()
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn tails_match_the_reference(rows in rows(), tail in select(&[Tail::Lower, Tail::Upper])) {
        let (component, len) = (Component::new(rows.noise).unwrap(), rows.targets.len());
        let found: Vec<_> = backends().into_iter().map(|backend| {
            let (mut mass, mut density) = (vec![0.0; len], vec![0.0; len]);
            for _ in 0..2 {
                let sums = [&mut mass[..], &mut density];
                component.add_tail(backend, &rows.outputs, &rows.targets, tail, sums).unwrap();
            }
            (backend, mass, density)
        }).collect();
        // Each reference tail is a quadrature, so a long slice is sampled, from its last row back.
        for row in (0..len).rev().step_by(1 + len / 18) {
            let [mass, density] = rows.expect(row, |outputs, at| {
                let density = reference::log_densities(rows.noise, outputs, at).unwrap()[0].exp();
                [reference::tails(rows.noise, outputs, at, tail).unwrap()[0], density]
            });
            for (backend, masses, densities) in &found {
                assert_near(masses[row] / 2.0, mass.0, mass.1 + 1e-30, (backend, "mass", row));
                let bound = density.1 + 1e-30 / rows.scale(row).min(1.0);
                assert_near(densities[row] / 2.0, density.0, bound, (backend, "density", row));
            }
        }
    }

    #[test]
    fn log_densities_match_the_reference(rows in rows()) {
        for backend in backends() {
            let found = log_sum(backend, rows.noise, &[&rows.outputs], &rows.targets);
            for (row, found) in found.into_iter().enumerate() {
                let [(expected, bound)] = rows.expect(row, |outputs, at| {
                    [reference::log_densities(rows.noise, outputs, at).unwrap()[0]]
                });
                assert_near(found, expected, bound + 1e-5, (backend, row));
            }
        }
    }

    #[test]
    fn the_reference_tails_add_to_one_and_have_the_density_as_slope(
        (dof, skew, y) in (1.1..30.0, -2.0..2.0, -10.0..10.0),
    ) {
        let (noise, outputs) = (Noise { ln_scale: 0.2, floor: 0.1, dof, skew }, [0.5, -0.3]);
        let tail = |y, tail| reference::tails(noise, &outputs, &[y], tail).unwrap()[0];
        let density = reference::log_densities(noise, &outputs, &[y]).unwrap()[0].exp();
        assert_abs_diff_eq!(tail(y, Tail::Lower) + tail(y, Tail::Upper), 1.0, epsilon = 1e-12);
        assert_abs_diff_eq!(slope(|y| tail(y, Tail::Lower), y, 1e-5), density, epsilon = 1e-8);
    }
}

#[test]
fn two_gaussians_mix_to_known_values_in_any_unit() {
    for backend in backends() {
        for (unit, fall) in [(1.0, 0.0), (1000.0, 6.907_755_279)] {
            let (noise, draws) = (Noise::gaussian(unit.into()), [&[0.0; 2][..], &[4.0 * unit; 2]]);
            let sums = log_sum(backend, noise, &draws, &[0.0, 100.0 * unit]);
            for (sum, expected) in sums.into_iter().zip([-1.611_750_307, -4_609.612_086]) {
                assert_relative_eq!(sum - 2f64.ln(), expected - fall, max_relative = 2e-6);
            }

            let (component, mut mass) = (Component::new(noise).unwrap(), [0.0; 2]);
            for outputs in draws {
                let (at, sums) = ([5.644_853_7 * unit, 2.0 * unit], [&mut mass[..], &mut [0.0; 2]]);
                component.add_tail(backend, outputs, &at, Tail::Upper, sums).unwrap();
            }
            assert_relative_eq!(mass[..], [2.0 * 0.025, 1.0][..], max_relative = 1e-5);
        }
    }
}

#[test]
fn wrong_lengths_are_errors() {
    let (component, backend) = (Component::new(Noise::gaussian(1.0)).unwrap(), Backend::default());
    for lengths in [[3, 2, 2, 2], [2, 2, 1, 2], [4, 2, 2, 3]] {
        let [outputs, at, mut a, mut b] = lengths.map(|len| vec![0.0; len]);
        assert!(component.add_tail(backend, &outputs, &at, Tail::Lower, [&mut a, &mut b]).is_err());
        assert!(component.add_density(backend, &outputs, &at, [&mut a, &mut b]).is_err());
    }
}
