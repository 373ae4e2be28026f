//! The sampler's elementwise steps.

use approx::assert_abs_diff_eq;
use heavytail_kernels::reference::{self, Coordinate};
use heavytail_kernels::{Backend, Blend, Density, Particle, Products};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::*;

const TOLERANCE: f64 = 1e-5;
const BLEND: Blend = Blend { velocity: 0.75, force: 1e-3 };

/// A log scale, and a position that is dormant, active or anywhere between.
fn pairs() -> impl Strategy<Value = (f32, f64)> {
    (ln_scales(), -3.0..3.0, prop_oneof![Just(0.0), Just(1.0), Just(-1.0), -1.0..1.0f64])
        .prop_map(|(ln_scale, near, share)| (ln_scale, near + share * f64::from(ln_scale.min(0.0))))
}

fn at_rest(density: Density, ln_scale: f64, position: f64) -> Coordinate {
    Coordinate { density, ln_scale, metric: 1.0, position, velocity: 0.0, force: 0.0 }
}

/// The particle's present state, so that each step is compared from the same start.
fn mirror(
    particle: &Particle,
    density: Density,
    ln_scales: &[f32],
    metric: &[f32],
) -> Vec<Coordinate> {
    let coordinate = |(k, position): (usize, f64)| {
        let [ln_scale, metric, velocity, force] =
            [ln_scales, metric, particle.velocity(), particle.force()].map(|all| all[k].into());
        Coordinate { density, ln_scale, metric, position, velocity, force }
    };
    particle.position().enumerate().map(coordinate).collect()
}

#[track_caller]
fn assert_products(found: Products, particle: &Particle) {
    let (v, f) = (widen(particle.velocity()), widen(particle.force()));
    for (found, a, b) in [(found.velocity, &v, &v), (found.cross, &v, &f), (found.force, &f, &f)] {
        let terms = || a.iter().zip(b).map(|(a, b)| a * b);
        assert_near(found, terms().sum(), 2e-6 * terms().map(f64::abs).sum::<f64>(), "a product");
    }
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn each_step_matches_the_reference(
        density in densities(),
        pairs in lengths().prop_flat_map(|len| vec(pairs(), len)),
        most in prop_oneof![Just(f32::INFINITY), 1f32..30.0],
        mut source in sources(),
    ) {
        // Under a light tail the force grows like sinh² u, and its square must fit in an `f32`.
        let light = density == Density::Gaussian || density == Density::StudentT(1e15);
        let (len, limit) = (pairs.len(), if light { 4.0 } else { f64::MAX });
        let (ln_scales, position): (Vec<_>, Vec<_>) =
            pairs.into_iter().map(|(ln_scale, u)| (ln_scale, u.clamp(-limit, limit))).unzip();
        let (velocity, gradient) = (source.uniform(len, 1.0), source.uniform(len, 10.0));
        let metric: Vec<_> = source.uniform(len, 1.0).into_iter().map(f32::exp).collect();
        let stream = source.stream();
        for backend in backends() {
            let mut particle = Particle::new(backend, density, &ln_scales, &position, &velocity, &metric).unwrap();
            let state = |particle: &Particle| mirror(particle, density, &ln_scales, particle.metric());
            for (found, &expected) in particle.position().zip(&position) {
                assert_near(found, expected, 3e-8, backend);
            }

            let (log_prior, mut used, mut squares) = (particle.weigh(), gradient.clone(), vec![1.0; len]);
            assert_products(particle.pull_back(&mut used, &mut squares, most).unwrap(), &particle);
            assert_eq!(used, vec![0.0; len]);
            let (mut total, mut size) = (0.0, 0.0);
            for (k, mut exact) in state(&particle).into_iter().enumerate() {
                let (what, weight, value) = ((backend, exact), exact.weight(), exact.log_prior().unwrap());
                (total, size) = (total + value, size + value.abs() + exact.position.abs());
                assert_near(particle.weights()[k], weight, TOLERANCE * weight.abs() + 1e-18, what);
                exact.metric = metric[k].into();
                let of_prior = exact.pull_back(0.0, f64::INFINITY).unwrap();
                let slope = exact.pull_back(gradient[k].into(), most.into()).unwrap();
                let size = 1.0 + of_prior.abs() + (slope - of_prior).abs();
                assert_near(particle.force()[k], exact.force, TOLERANCE * size * exact.metric, what);
                assert_near(particle.metric()[k], exact.metric, TOLERANCE * size * f64::from(metric[k]), what);
                assert_near(squares[k], 1.0 + slope * slope, 2.0 * TOLERANCE * size * size, what);
            }
            assert_near(log_prior, total, 2e-6 * size, backend);

            let before = state(&particle);
            particle.drift(BLEND, 0.7);
            for (mut exact, found) in before.into_iter().zip(state(&particle)) {
                let bound = 1e-6 * (1.0 + (BLEND.force * exact.force).abs());
                exact.drift(BLEND, 0.7);
                assert_near(found.velocity, exact.velocity, bound, backend);
                assert_near(found.position, exact.position, bound * exact.metric.max(1.0), backend);
            }

            let (before, mut draws) = (state(&particle), vec![0.0; len]);
            stream.fill(backend, Density::Gaussian, &mut draws).unwrap();
            assert_products(particle.refresh(BLEND, 0.25, stream), &particle);
            for (k, mut exact) in before.into_iter().enumerate() {
                let bound = 1e-6 * (1.0 + (BLEND.force * exact.force).abs());
                exact.refresh(BLEND, 0.25 * f64::from(draws[k]));
                assert_near(particle.velocity()[k], exact.velocity, bound, backend);
            }
        }
    }

    #[test]
    fn the_reference_force_matches_finite_differences((ln_scale, u) in pairs(), gradient in -2.0..2.0) {
        for density in [CAUCHY, T3, Density::SinhNormal] {
            let at = |u| at_rest(density, ln_scale.into(), u);
            let objective = |u| at(u).log_prior().unwrap() + gradient * at(u).weight();
            let found = at(u).pull_back(gradient, f64::INFINITY).unwrap();
            let bound = 1e-6 * (1.0 + found.abs() + at(u).weight().abs());
            assert_near(found, slope(objective, u, 1e-4), bound, density);
        }
    }
}

#[test]
fn the_reference_prior_of_u_is_that_of_the_weight_with_its_jacobian() {
    for density in DENSITIES {
        for u in [-2.5, 0.0, 1e-9, 0.7] {
            let coordinate = at_rest(density, -3.0, u);
            let (value, _) = reference::log_prior(density, -3.0, coordinate.weight()).unwrap();
            let expected = value - 3.0 + f64::cosh(u).ln();
            assert_abs_diff_eq!(coordinate.log_prior().unwrap(), expected, epsilon = 1e-12);
        }
    }
}

#[test]
fn small_steps_add_up_far_from_the_origin() {
    for backend in backends() {
        let mut particle =
            Particle::new(backend, T3, &[-9000.0], &[9000.0], &[1.0], &[1.0]).unwrap();
        (0..10_000).for_each(|_| particle.drift(Blend { velocity: 1.0, force: 0.0 }, 1e-4));
        particle.weigh();
        assert_near(particle.weights()[0], 1f64.exp() / 2.0, 5e-4, backend);
    }
}

#[test]
fn nan_reaches_the_energy_and_a_copy_undoes_it() {
    for backend in backends() {
        for density in DENSITIES {
            let start = Particle::new(backend, density, &[-3.0], &[1.0], &[1.0], &[1.0]).unwrap();
            let mut particle = start.clone();
            let energy = particle.weigh();
            let products = particle.pull_back(&mut [f32::NAN], &mut [0.0], 1.0).unwrap();
            particle.drift(BLEND, 0.1);
            assert!(
                products.force.is_nan() && particle.weigh().is_nan(),
                "{backend:?} {density:?}"
            );
            particle.clone_from(&start);
            assert_eq!(particle.weigh(), energy);
        }
    }
}

#[test]
fn bad_arguments_are_errors() {
    let new = |ln_scales: &[f32], [position, velocity, metric]: [usize; 3]| {
        let (position, ones) = (vec![0.0; position], [1.0; 2]);
        Particle::new(
            Backend::default(),
            T3,
            ln_scales,
            &position,
            &ones[..velocity],
            &ones[..metric],
        )
    };
    assert!(new(&[], [0; 3]).is_err() && new(&[f32::NAN], [1; 3]).is_err());
    for lengths in [[2, 1, 1], [1, 2, 1], [1, 1, 2]] {
        assert!(new(&[0.0], lengths).is_err());
    }
    let mut particle = new(&[0.0], [1; 3]).unwrap();
    assert!(particle.pull_back(&mut [], &mut [0.0], 1.0).is_err());
    assert!(particle.pull_back(&mut [0.0], &mut [], 1.0).is_err());
}
