//! Fits whose answer is known in closed form or by quadrature.

use std::f64::consts::{PI, TAU};

use approx::assert_abs_diff_eq;
use heavytail::{Data, Density, Model, Noise, Scales};

use crate::support::*;

/// The data as given, with unit noise and unit prior scales.
fn plain(hidden: &[usize]) -> Model {
    let model = Model::default().hidden_layers(hidden).scales(Scales::Constant(0.0));
    model.noise(Noise::Known(1.0)).standardise(false)
}

/// The family holds the posterior of one constant, so the bound is the log evidence. Batches of 3
/// leave a ragged one.
#[test]
fn the_conjugate_posterior_and_its_evidence_are_found_at_every_batch_size() {
    let data = Data::new(&[0.0; 4], 1, &[1.0, 2.0, 3.0, 4.0]).unwrap();
    for (alpha, mean, sd) in [(1.0, 2.0, 0.447_214f64), (0.5, 1.666_667, 0.577_350)] {
        let model = plain(&[]).density(Density::Gaussian).tempering(alpha);
        let evidence = sd.ln() + 0.5 * (mean / sd).powi(2) - alpha * (15.0 + 2.0 * TAU.ln());
        for batch in 1..=5 {
            // The bound is the best of several estimates, whose error grows as the batch shrinks.
            let vb = at_effort((2.0 / batch as f64).max(0.5)).batch(batch);
            let posterior = model.approximate(&data, &vb).unwrap();
            for fit in approximations(&posterior) {
                let scale = |k: usize| f64::from(fit.ln_scales()[k]).exp();
                assert_abs_diff_eq!(f64::from(fit.locations()[0]), mean, epsilon = 0.04);
                assert_abs_diff_eq!(scale(0), sd, epsilon = 0.04);
                // The slope meets only zeros, and keeps its prior.
                assert_abs_diff_eq!(fit.locations()[1], 0.0, epsilon = 0.01);
                assert_abs_diff_eq!(scale(1), 1.0, epsilon = 0.01);
                assert_abs_diff_eq!(fit.bound(), evidence, epsilon = 0.5);
            }
            let prediction = predict(&posterior, &[0.0]);
            let band = prediction.credible_interval(0.682_689).unwrap()[0];
            assert_abs_diff_eq!(prediction.mean().unwrap()[0], mean, epsilon = 0.15);
            assert_abs_diff_eq!((band.high - band.low) / 2.0, sd, epsilon = 0.15);
        }
    }
}

const X: [f64; 6] = [-1.5, -1.0, -0.2, 0.4, 1.0, 2.0];
const Y: [f64; 6] = [-0.4, 0.3, -0.1, 1.2, 1.7, 4.1];

/// Of the network with one hidden unit.
fn log_likelihood([bias, slope, offset, gain]: [f64; 4]) -> f64 {
    let residual = |(x, y): (&f64, f64)| y - offset - gain * (bias + slope * x).max(0.0);
    X.iter().zip(Y).map(|row| -0.5 * (residual(row).powi(2) + TAU.ln())).sum()
}

/// ln h, for Student's t with 3 degrees of freedom.
fn ln_t3(z: f64) -> f64 {
    (2.0 / (PI * 3f64.sqrt())).ln() - 2.0 * (z * z / 3.0).ln_1p()
}

/// Nodes and weights for a mean under h: the midpoint rule in atan(z/√3).
fn nodes(count: usize) -> Vec<(f64, f64)> {
    let angles = (0..count).map(|k| PI * ((k as f64 + 0.5) / count as f64 - 0.5));
    angles.map(|a| (3f64.sqrt() * a.tan(), 2.0 * a.cos().powi(2) / count as f64)).collect()
}

/// The mean of `integrand` over four independent draws from h.
fn expectation(count: usize, integrand: impl Fn([f64; 4]) -> f64) -> f64 {
    let nodes = nodes(count);
    let term = |index: usize| {
        let point = [0, 1, 2, 3].map(|axis| nodes[index / count.pow(axis) % count]);
        point.iter().map(|node| node.1).product::<f64>() * integrand(point.map(|node| node.0))
    };
    (0..count.pow(4)).map(term).sum()
}

#[test]
fn the_bound_matches_quadrature_and_is_below_the_log_evidence() {
    let data = Data::new(&X, 1, &Y).unwrap();
    for alpha in [0.5, 1.0] {
        let evidence = expectation(28, |weights| (alpha * log_likelihood(weights)).exp()).ln();
        let model = plain(&[1]).density(Density::StudentT(3.0)).tempering(alpha);
        let posterior = model.approximate(&data, &at_effort(1.0)).unwrap();
        let mut best = f64::MIN;
        for fit in approximations(&posterior) {
            let ln_scale = |k: usize| f64::from(fit.ln_scales()[k]);
            let scales = [0, 1, 2, 3].map(|k| ln_scale(k).exp());
            let weight = |k: usize, z: f64| f64::from(fit.locations()[k]) + scales[k] * z;
            let divergence = |k| -> f64 {
                let term = |(z, mass)| mass * (ln_t3(z) - ln_scale(k) - ln_t3(weight(k, z)));
                nodes(400).into_iter().map(term).sum()
            };
            let expected =
                expectation(20, |z| log_likelihood([0, 1, 2, 3].map(|k| weight(k, z[k]))));
            let bound = alpha * expected - (0..4).map(divergence).sum::<f64>();
            assert_abs_diff_eq!(fit.bound(), bound, epsilon = 1.0);
            assert!(bound.max(fit.bound()) < evidence, "{bound} or {} > {evidence}", fit.bound());
            best = best.max(bound);
        }
        assert!(best > evidence - 3.5, "{best} is far below {evidence}");
    }
}

#[test]
fn the_bound_is_for_the_target_in_its_own_units() {
    let model = Model::default().hidden_layers(&[]).tempering(0.5);
    let [small, large] = [1.0, 1024.0].map(|unit| {
        let y = Y.map(|y| unit * y);
        let posterior = model.approximate(&Data::new(&X, 1, &y).unwrap(), &at_effort(0.1)).unwrap();
        approximations(&posterior).next().unwrap().bound()
    });
    assert_abs_diff_eq!(small - large, 0.5 * 6.0 * 1024f64.ln(), epsilon = 1e-6);
}
