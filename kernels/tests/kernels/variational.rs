//! Adam, and the steps of variational Bayes.

use std::assert_matches;

use approx::assert_abs_diff_eq;
use heavytail_kernels::reference::{self, Factor, Moments};
use heavytail_kernels::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::*;

const TOLERANCE: f64 = 1e-5;
const RATES: Rates = Rates { location: 0.01, ln_spread: 0.03, divergence: 0.7 };

fn factor(density: Density, [location, ln_spread, ln_scale]: [f64; 3]) -> Factor {
    Factor { density, location, ln_spread, ln_scale, moments: Default::default() }
}

/// The mean of `f(ζ)`, by quadrature.
fn mean(density: Density, f: impl Fn(f64) -> f64) -> f64 {
    integral(|noise| reference::log_prior(density, 0.0, noise).unwrap().0.exp() * f(noise))
}

fn kl(factor: Factor) -> f64 {
    mean(factor.density, |noise| factor.divergence(noise).unwrap())
}

/// μ, ln ς and ln σ: an active weight, a dormant one, or three unrelated sizes.
fn triples() -> impl Strategy<Value = [f32; 3]> {
    (-2f32..2.0, -3f32..1.0, ln_scales(), ln_scales(), 0..3usize).prop_map(
        |(a, b, c, ln_scale, kind)| {
            let dormant = [a * ln_scale.exp(), (ln_scale + b).clamp(-1e4, 20.0), ln_scale];
            [[a, 2.0 * b - 2.0, ln_scale], dormant, [a * (10.0 * b).exp(), c, ln_scale]][kind]
        },
    )
}

/// How much cancellation in μ + ςζ magnifies rounding.
fn condition(factor: &Factor, noise: f64) -> f64 {
    let shift = factor.ln_spread.exp() * noise;
    let ratio = (factor.location.abs() + shift.abs()) / (factor.location + shift).abs();
    if factor.location == 0.0 { 1.0 } else { ratio }
}

/// How far rounding its three terms may move each gradient, once Adam has cut it.
fn gradient_errors(factor: &Factor, noise: f64, gradient: f64) -> [f64; 2] {
    let weight = RATES.divergence.into();
    let total = factor.gradient(noise, gradient, weight).unwrap();
    let outside = factor.gradient(noise, gradient, 0.0).unwrap();
    let own = Factor { ln_scale: 1e3, ..*factor }.gradient(noise, 0.0, weight).unwrap();
    [0, 1].map(|k| {
        let prior = (total[k] - outside[k] - own[k]) * condition(factor, noise);
        let error = TOLERANCE * (outside[k].abs() + own[k].abs() + prior.abs());
        let limit = 10.0 * factor.moments[k].rms + 1.0;
        (total[k] + error).clamp(-limit, limit) - (total[k] - error).clamp(-limit, limit)
    })
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn adam_matches_the_reference(len in lengths(), ln_reach in 0f32..80.0, mut source in sources()) {
        for backend in backends() {
            let (mut adam, mut moments) = (Adam::new(backend, &vec![0.0; len]), vec![Moments::default(); len]);
            for _ in 0..20 {
                let sizes = source.uniform(len, ln_reach).into_iter().map(f32::exp);
                let gradient: Vec<_> = sizes.zip(source.uniform(len, 1.0)).map(|(a, b)| a * b).collect();
                let mut parameters = vec![1.0; len];
                adam.ascend(0.5, &gradient, &mut parameters).unwrap();
                for k in 0..len {
                    let expected = 1.0 + 0.5 * moments[k].direction(gradient[k].into());
                    assert_near(parameters[k], expected, 0.5 * TOLERANCE, backend);
                }
            }
        }
    }

    #[test]
    fn each_step_matches_the_reference(
        density in densities(),
        mut triples in lengths().prop_flat_map(|len| vec(triples(), len)),
        are_ordinary: bool,
        mut source in sources(),
    ) {
        // One extreme factor takes all off the short cut.
        if are_ordinary {
            triples.iter_mut().for_each(|[_, ln_spread, ln_scale]| (*ln_spread, *ln_scale) = (*ln_spread % 11.8, *ln_scale % 11.8));
            triples.iter_mut().for_each(|[location, ..]| *location %= 1e5);
        }
        // Further out, the slope of a light tail is so steep that the kernel's floor on ς shows.
        if density == Density::Gaussian || density == Density::StudentT(1e15) {
            triples.retain(|[location, ln_spread, ln_scale]| location.abs().ln().max(*ln_spread) < ln_scale + 6.0);
        }
        let len = triples.len();
        let [locations, ln_spreads, ln_scales] = [0, 1, 2].map(|k| triples.iter().map(|t| t[k]).collect::<Vec<_>>());
        for backend in backends() {
            let mut field = MeanField::new(backend, density, &locations, &ln_spreads, &ln_scales).unwrap();
            let mut factors: Vec<_> = triples.iter().map(|t| factor(density, t.map(f64::from))).collect();
            let mut errors = vec![[0.0; 2]; len];
            let mut noise = vec![0.0; len];
            for step in 0..4 {
                let (stream, gradient) = (source.stream(), source.uniform(len, 3.0));
                let (mut weights, mut used) = (vec![f32::NAN; len], gradient.clone());
                for (k, exact) in factors.iter_mut().enumerate() {
                    (exact.location, exact.ln_spread) = (field.locations()[k].into(), field.ln_spreads()[k].into());
                }
                if step % 2 == 0 {
                    stream.fill(backend, density, &mut noise).unwrap();
                    field.draw(stream, &mut weights).unwrap();
                } else {
                    noise.iter_mut().for_each(|noise| *noise = -*noise);
                    field.mirror(&mut weights).unwrap();
                }
                let divergence = field.ascend(&mut used, RATES).unwrap();
                assert_eq!(used, vec![0.0; len]);

                let (mut total, mut size) = (0.0, 0.0);
                for (k, exact) in factors.iter_mut().enumerate() {
                    let (before, noise, gradient) = (*exact, noise[k].into(), gradient[k].into());
                    let (what, weight, condition) = ((backend, before, noise), exact.weight(noise), condition(exact, noise));
                    assert_near(weights[k], weight, 1e-6 * weight.abs() * condition + 1e-18, what);
                    let value = exact.divergence(noise).unwrap();
                    total += value;
                    size += (1.0 + value.abs() + (exact.ln_scale - exact.ln_spread).abs()) * condition;

                    let fresh = gradient_errors(exact, noise, gradient);
                    exact.ascend(noise, gradient, RATES).unwrap();
                    let [shift, growth] = [0, 1].map(|j| {
                        errors[k][j] += fresh[j];
                        TOLERANCE + errors[k][j] / exact.moments[j].rms
                    });
                    let unit = before.location.hypot(3.0 * before.ln_spread.exp()).min(0.3);
                    let bound = f64::from(RATES.location) * unit * shift + 1e-7 * exact.location.abs() + 1e-18;
                    assert_near(field.locations()[k], exact.location, bound, what);
                    let bound = f64::from(RATES.ln_spread) * growth + 1e-7 * exact.ln_spread.abs();
                    assert_near(field.ln_spreads()[k], exact.ln_spread, bound, what);
                }
                assert_near(divergence, total, TOLERANCE * size, backend);
            }
        }
    }
}

#[test]
fn adam_keeps_moving_after_a_gradient_that_is_huge_or_not_a_number() {
    for backend in backends() {
        let mut parameters = [0.0; 4];
        let mut adam = Adam::new(backend, &parameters);
        adam.ascend(0.1, &[1e20, f32::INFINITY, f32::NAN, 1.0], &mut parameters).unwrap();
        for _ in 0..100 {
            let before = parameters;
            adam.ascend(0.1, &[1.0; 4], &mut parameters).unwrap();
            for (after, before) in parameters.into_iter().zip(before) {
                assert!(
                    (0.09..0.3).contains(&(after - before)),
                    "{backend:?}: {before} to {after}"
                );
            }
        }
        (0..500).for_each(|_| adam.ascend(0.1, &[f32::MAX; 4], &mut parameters).unwrap());
        let before = parameters[0];
        adam.ascend(0.1, &[f32::MAX; 4], &mut parameters).unwrap();
        assert_near(parameters[0] - before, 0.1, 0.01, backend);
    }
}

#[test]
fn the_divergence_averages_to_the_kl_at_any_scale() {
    const LEN: usize = 200_000;
    for (density, expected) in
        [(CAUCHY, 0.223_143_551), (T3, 0.313_931_569), (Density::Gaussian, 0.5)]
    {
        for ln_scale in [0.0, -30.0f32] {
            let triple = [ln_scale.exp(), ln_scale, ln_scale];
            let exact =
                factor(density, [f64::from(ln_scale).exp(), ln_scale.into(), ln_scale.into()]);
            assert_abs_diff_eq!(kl(exact), expected, epsilon = 1e-8);
            let variance =
                mean(density, |noise| (exact.divergence(noise).unwrap() - expected).powi(2));
            for backend in backends() {
                let [locations, ln_spreads, ln_scales] = triple.map(|value| vec![value; LEN]);
                let mut field =
                    MeanField::new(backend, density, &locations, &ln_spreads, &ln_scales).unwrap();
                field.draw(Source::new(4).stream(), &mut vec![0.0; LEN]).unwrap();
                let sum = field.ascend(&mut vec![0.0; LEN], RATES).unwrap();
                assert_near(
                    sum / LEN as f64,
                    expected,
                    5.0 * (variance / LEN as f64).sqrt(),
                    (backend, density),
                );
            }
        }
    }
}

/// Leaving out the score term changes each estimate, but not their mean.
#[test]
fn the_reference_gradient_averages_to_that_of_the_bound() {
    let outside = |weight: f64| {
        (-(weight - 1.0).powi(2).ln_1p(), 2.0 * (1.0 - weight) / (1.0 + (weight - 1.0).powi(2)))
    };
    for density in [T3, Density::SinhNormal, Density::Gaussian] {
        for at in [[0.8, -0.5, -1.0], [0.05, -3.0, 0.5]] {
            let bound = |at: &[f64]| {
                let factor = factor(density, [at[0], at[1], at[2]]);
                mean(density, |noise| outside(factor.weight(noise)).0) - 0.7 * kl(factor)
            };
            let exact = factor(density, at);
            for (k, unit) in
                [at[0].hypot(3.0 * f64::exp(at[1])).min(0.3), 1.0].into_iter().enumerate()
            {
                let estimate =
                    |noise| exact.gradient(noise, outside(exact.weight(noise)).1, 0.7).unwrap()[k];
                assert_abs_diff_eq!(
                    mean(density, estimate),
                    unit * partial(bound, &at, k),
                    epsilon = 1e-6
                );
            }
        }
    }
}

/// One constant under a standard normal prior, seen with unit noise as 1, 2, 3 and 4.
#[test]
fn the_steps_find_a_conjugate_posterior() {
    let (network, table) = (Network::new(&[1, 1]).unwrap(), Table::new(&[0.0; 4], 1).unwrap());
    for backend in backends() {
        for (tempering, location, spread) in [(1.0, 2.0, 0.447_214), (0.5, 1.666_667, 0.577_350)] {
            let mut field =
                MeanField::new(backend, Density::Gaussian, &[0.0; 2], &[-3.0; 2], &[0.0; 2])
                    .unwrap();
            let likelihood = Likelihood { noise: Noise::gaussian(1.0), weight: tempering };
            let batch =
                Batch { table: &table, targets: &[1.0, 2.0, 3.0, 4.0], rows: &[0..1, 1..4] };
            let (mut workspace, mut weights, mut gradient) =
                (Workspace::new(backend), [0.0; 2], [0.0; 2]);
            for step in 0..4000 {
                field.draw(Stream { key: 5, step }, &mut weights).unwrap();
                network
                    .gradient(&mut workspace, &weights, batch, &likelihood, &mut gradient)
                    .unwrap();
                let rate = 0.05 * (1.0 - step as f32 / 4000.0).powi(2);
                field
                    .ascend(
                        &mut gradient,
                        Rates { location: rate, ln_spread: rate, divergence: 1.0 },
                    )
                    .unwrap();
            }
            assert_near(field.locations()[0], location, 1e-3, backend);
            assert_near(field.ln_spreads()[0].exp(), spread, 1e-3, backend);
        }
    }
}

#[test]
fn bad_arguments_are_errors() {
    let backend = Backend::default();
    assert!(MeanField::new(backend, T3, &[0.0], &[0.0; 2], &[0.0]).is_err());
    assert!(MeanField::new(backend, T3, &[0.0], &[0.0], &[]).is_err());
    assert!(MeanField::new(backend, T3, &[0.0], &[f32::NAN], &[0.0]).is_err());
    let mut field = MeanField::new(backend, T3, &[0.0], &[0.0], &[0.0]).unwrap();
    assert!(field.draw(Stream { key: 0, step: 0 }, &mut []).is_err());
    assert!(field.ascend(&mut [0.0; 2], RATES).is_err());
    assert!(Adam::new(backend, &[0.0]).ascend(0.1, &[], &mut [0.0]).is_err());
    assert!(Adam::new(backend, &[0.0]).ascend(0.1, &[0.0], &mut []).is_err());
}

#[test]
fn a_rate_that_is_not_finite_is_an_error_and_moves_nothing() {
    let backend = Backend::default();
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let (mut adam, mut parameters) = (Adam::new(backend, &[0.0]), [0.0]);
        assert_matches!(adam.ascend(bad, &[-1.0], &mut parameters), Err(Error::Range { .. }));
        // Only a first step is of size `rate`.
        adam.ascend(0.5, &[1.0], &mut parameters).unwrap();
        assert_near(parameters[0], 0.5, TOLERANCE, bad);

        for rates in [
            Rates { location: bad, ..RATES },
            Rates { ln_spread: bad, ..RATES },
            Rates { divergence: bad, ..RATES },
        ] {
            let mut field = MeanField::new(backend, T3, &[1.0], &[-1.0], &[0.0]).unwrap();
            assert_matches!(field.ascend(&mut [1.0], rates), Err(Error::Range { .. }));
            assert_eq!([field.locations(), field.ln_spreads()], [[1.0], [-1.0]]);
            assert!(factor(T3, [1.0, -1.0, 0.0]).ascend(0.5, 1.0, rates).is_err());
        }
    }
}
