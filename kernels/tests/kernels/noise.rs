//! The likelihood.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use heavytail_kernels::*;
use proptest::prelude::*;

use crate::support::*;

const TOLERANCE: f64 = 1e-5;

pub fn parts(Fit { log_likelihood, noise_gradient: [ln_scale, dof, skew] }: Fit) -> [f64; 4] {
    [log_likelihood, ln_scale, dof, skew]
}

pub fn noises() -> impl Strategy<Value = Noise> {
    let ln_scale = prop_oneof![-2.0..2.0, -40.0..40.0];
    let floor = prop_oneof![Just(0.0), 0.0..2.0];
    let dof = prop_oneof![1.05..8.0, (0.1..13.8).prop_map(f64::exp), Just(f64::INFINITY)];
    let skew = prop_oneof![Just(0.0), -1.0..1.0, -4.0..4.0];
    (ln_scale, floor, dof, skew).prop_map(|(ln_scale, floor, dof, skew): (f64, f64, _, _)| Noise {
        ln_scale,
        floor: floor * ln_scale.exp().min(1e16),
        dof,
        skew,
    })
}

/// Outputs and targets, from the mode of some noise to far out in its tails.
#[derive(Clone, Debug)]
pub struct Rows {
    pub noise: Noise,
    pub outputs: Vec<f32>,
    pub targets: Vec<f32>,
}

pub fn rows() -> impl Strategy<Value = Rows> {
    (noises(), lengths(), any::<bool>(), 0f32..25.0, sources()).prop_map(
        |(noise, len, has_spread, ln_reach, mut source)| {
            let scale = (noise.floor + noise.ln_scale.exp()) as f32;
            let mut outputs = source.uniform(len, scale);
            let stretched = |(y, ln): (f32, f32)| y * ln.max(0.0).exp();
            let near = source.uniform(len, 4.0 * scale).into_iter();
            let targets = near.zip(source.uniform(len, ln_reach)).map(stretched).collect();
            outputs.extend(source.uniform(if has_spread { len } else { 0 }, 2.0));
            Rows { noise, outputs, targets }
        },
    )
}

impl Rows {
    pub fn outputs_of(&self, row: usize) -> Vec<f64> {
        self.outputs[row..].iter().step_by(self.targets.len()).map(|&value| value.into()).collect()
    }

    pub fn scale(&self, row: usize) -> f64 {
        let spread = self.outputs_of(row).get(1).copied().unwrap_or(0.0);
        self.noise.floor + (self.noise.ln_scale + spread).clamp(-40.0, 40.0).exp()
    }

    /// The values of `f(outputs, y)` at one row, each with a bound: the tolerance times its
    /// magnitude, plus its change when y − f and the skew's shift of the mode move by as much.
    pub fn expect<const N: usize>(
        &self,
        row: usize,
        f: impl Fn(&[f64], &[f64]) -> [f64; N],
    ) -> [(f64, f64); N] {
        let (outputs, y) = (self.outputs_of(row), f64::from(self.targets[row]));
        let shift = 2.0 * self.noise.skew.sinh().abs() / (1.0 - self.noise.dof.recip());
        let slack = TOLERANCE * ((y - outputs[0]).abs() + shift * self.scale(row));
        let [low, middle, high] = [y - slack, y, y + slack].map(|y| f(&outputs, &[y]));
        std::array::from_fn(|k| {
            let change = (low[k] - middle[k]).abs().max((high[k] - middle[k]).abs());
            (middle[k], change + TOLERANCE * middle[k].abs())
        })
    }
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn backends_match_the_reference(rows in rows(), weight in 0.1..100.0) {
        let (likelihood, len) = (Likelihood { noise: rows.noise, weight }, rows.targets.len());
        let (mut slopes, mut totals) = (vec![(0.0, 0.0); 2 * len], [(0.0, 0.0); 4]);
        for row in 0..len {
            let [by_mean, sums @ ..] = rows.expect(row, |outputs, y| {
                let (fit, slopes) = reference::log_likelihood(&likelihood, outputs, y).unwrap();
                let [value, ln_scale, dof, skew] = parts(fit);
                [slopes[0], value, ln_scale, dof, skew]
            });
            slopes[row] = (by_mean.0, by_mean.1 + 1e-18);
            slopes[len + row] = (sums[1].0, sums[1].1 + TOLERANCE * weight);
            for (total, (value, bound)) in totals.iter_mut().zip(sums) {
                *total = (total.0 + value, total.1 + bound + TOLERANCE * weight);
            }
        }
        for backend in backends() {
            let mut outputs = rows.outputs.clone();
            let fit = likelihood.differentiate(backend, &mut outputs, &rows.targets).unwrap();
            for (k, (found, &(expected, bound))) in outputs.into_iter().zip(&slopes).enumerate() {
                assert_near(found, expected, bound, (backend, "output", k));
            }
            for (k, (found, (expected, bound))) in parts(fit).into_iter().zip(totals).enumerate() {
                assert_near(found, expected, bound, (backend, "part", k));
            }
        }
    }

    #[test]
    fn a_weight_is_a_count_of_copies(rows in rows(), power in 0.1..100.0) {
        let (likelihood, len) = (Likelihood { noise: rows.noise, weight: power }, rows.targets.len());
        let weights: Vec<f32> = (0..len).map(|row| [3.0, 0.0, 1.0, 0.5, 2.0][row % 5]).collect();
        let mut targets = rows.targets.clone();
        targets.iter_mut().skip(1).step_by(5).for_each(|unseen| *unseen = f32::NAN);
        let (mut slopes, mut totals) = (vec![(0.0, 0.0); 2 * len], [(0.0, 0.0); 4]);
        for (row, weight) in widen(&weights).into_iter().enumerate() {
            let [by_mean, sums @ ..] = rows.expect(row, |outputs, y| {
                let (fit, slopes) = reference::log_likelihood(&likelihood, outputs, y).unwrap();
                let [value, ln_scale, dof, skew] = parts(fit);
                [slopes[0], value, ln_scale, dof, skew].map(|term| weight * term)
            });
            slopes[row] = (by_mean.0, by_mean.1 + 1e-18);
            slopes[len + row] = (sums[1].0, sums[1].1 + TOLERANCE * power * weight);
            for (total, (value, bound)) in totals.iter_mut().zip(sums) {
                *total = (total.0 + value, total.1 + bound + TOLERANCE * power * weight);
            }
        }
        for backend in backends() {
            let mut outputs = rows.outputs.clone();
            let observations = Observations { targets: &targets, weights: &weights, power };
            let fit = rows.noise.differentiate(backend, &mut outputs, observations).unwrap();
            for (k, (found, &(expected, bound))) in outputs.into_iter().zip(&slopes).enumerate() {
                assert_near(found, expected, bound, (backend, "output", k));
            }
            for (k, (found, (expected, bound))) in parts(fit).into_iter().zip(totals).enumerate() {
                assert_near(found, expected, bound, (backend, "part", k));
            }
        }
    }

    #[test]
    fn the_reference_matches_finite_differences(
        at in [-2.0..2.0, -1.0..1.0, -1.0..1.0, 1.5..50.0, -1.0..1.0],
        (floor, y, gaussian) in (0.0..1.0, -5.0..5.0, any::<bool>()),
    ) {
        let evaluate = |at: &[f64]| {
            let dof = if gaussian { f64::INFINITY } else { at[3] };
            let noise = Noise { ln_scale: at[2], floor, dof, skew: at[4] };
            reference::log_likelihood(&Likelihood { noise, weight: 0.7 }, &at[..2], &[y]).unwrap()
        };
        let (fit, slopes) = evaluate(&at);
        for (k, &found) in slopes.iter().chain(&fit.noise_gradient).enumerate() {
            let expected = partial(|at| evaluate(at).0.log_likelihood, &at, k);
            assert_relative_eq!(found, expected, epsilon = 1e-5, max_relative = 1e-6);
        }
    }
}

#[test]
fn the_reference_law_has_unit_mass_and_the_output_as_its_mean() {
    for (dof, skew) in [(3.0, 0.0), (3.0, 0.7), (8.0, -1.2), (f64::INFINITY, 0.5)] {
        let noise = Noise { ln_scale: -0.3, floor: 0.2, dof, skew };
        let density = |y| reference::log_densities(noise, &[1.5, 0.4], &[y]).unwrap()[0].exp();
        assert_abs_diff_eq!(integral(density), 1.0, epsilon = 1e-6);
        assert_abs_diff_eq!(integral(|y| y * density(y)), 1.5, epsilon = 1e-6);
    }
}

#[test]
fn a_residual_of_1e30_has_its_density_and_slope() {
    let likelihood =
        Likelihood { noise: Noise { dof: 3.0, ..Noise::gaussian(1e-15) }, weight: 1.0 };
    let (expected, _) = reference::log_likelihood(&likelihood, &[0.0], &[1e15]).unwrap();
    for backend in backends() {
        let mut output = [0.0];
        let fit = likelihood.differentiate(backend, &mut output, &[1e15]).unwrap();
        assert_relative_eq!(output[0], 4e-15, epsilon = 0.0, max_relative = 1e-5);
        assert_relative_eq!(parts(fit)[..], parts(expected)[..], max_relative = 1e-5);
    }
}

/// A running `f32` sum of these terms is off by 958.
#[test]
fn a_million_terms_of_a_tenth_add_up() {
    let likelihood = Likelihood { noise: Noise::gaussian(1.0), weight: 1.0 };
    let targets = vec![0.2f32.sqrt(); 1_000_000];
    let (network, table) = (Network::new(&[1, 1]).unwrap(), Table::new(&targets, 1).unwrap());
    let batch = Batch { table: &table, targets: &targets, rows: &[0..1, 1..1_000_000] };
    let constant = 1e6 * std::f64::consts::TAU.ln() / 2.0;
    for backend in backends() {
        let alone = likelihood.differentiate(backend, &mut vec![0.0; 1_000_000], &targets);
        let workspace = &mut Workspace::new(backend);
        let fused = network.gradient(workspace, &[0.0; 2], batch, &likelihood, &mut [0.0; 2]);
        for fit in [alone, fused] {
            assert_near(-fit.unwrap().log_likelihood - constant, 100_000.001_5, 0.05, backend);
        }
    }
}

#[test]
fn an_output_that_is_not_finite_gives_no_finite_likelihood() {
    for backend in backends() {
        for dof in [3.0, f64::INFINITY] {
            let likelihood =
                Likelihood { noise: Noise { dof, ..Noise::gaussian(1.0) }, weight: 1.0 };
            for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
                for mut outputs in [[bad, 0.0], [0.0, f32::NAN]] {
                    let value = likelihood
                        .differentiate(backend, &mut outputs, &[0.0])
                        .unwrap()
                        .log_likelihood;
                    assert!(value.is_nan() || value == f64::NEG_INFINITY, "{bad} gave {value}");
                }
            }
        }
    }
}

#[test]
fn bad_settings_are_errors_that_name_them() {
    let good = Noise::gaussian(1.0);
    let dofs = [0.0, -1.0, f64::NAN, 0.5, 1.0, 2e6].map(|dof| (Noise { dof, ..good }, "dof"));
    let others = [
        (Noise::gaussian(0.0), "scale"),
        (Noise::gaussian(-1.0), "scale"),
        (Noise { floor: -1.0, ..good }, "floor"),
        (Noise { skew: f64::NAN, ..good }, "skew"),
    ];
    let refusal = |likelihood: Likelihood| -> Error {
        let error = likelihood.differentiate(Backend::default(), &mut [0.0], &[0.0]).unwrap_err();
        assert!(reference::log_likelihood(&likelihood, &[0.0], &[0.0]).is_err());
        error
    };
    for (noise, name) in dofs.into_iter().chain(others) {
        let message = refusal(Likelihood { noise, weight: 1.0 }).to_string();
        assert!(message.contains(name) && message.contains("must be"), "{message}");
        assert_eq!(Component::new(noise).unwrap_err().to_string(), message);
    }
    for weight in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(refusal(Likelihood { noise: good, weight }).to_string().contains("weight"));
    }
}

#[test]
fn the_standard_variance_is_the_integral_of_the_density() {
    let noise = |dof, skew| Noise { ln_scale: 0.0, floor: 0.0, dof, skew };
    for noise in [noise(4.0, 0.0), noise(5.0, 0.7), noise(30.0, -1.5), noise(f64::INFINITY, 0.4)] {
        let density = |y: f64| reference::log_densities(noise, &[0.0], &[y]).unwrap()[0].exp();
        let expected = integral(|y| y * y * density(y));
        assert_relative_eq!(noise.standard_variance().unwrap(), expected, max_relative = 1e-6);
    }
    assert_eq!(
        [1.5, 2.0].map(|dof| noise(dof, 0.3).standard_variance()),
        [const { Ok(f64::INFINITY) }; 2]
    );
    assert!(noise(1.0, 0.0).standard_variance().is_err());
}
