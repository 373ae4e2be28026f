//! The public log posterior against equation (6), and its gradient against finite differences.

use std::f64::consts::TAU;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use heavytail::{Data, Density, LogPosterior, Model, Noise, Scales, paper};

use crate::support::*;

const DENSITIES: [Density; 4] =
    [Density::Cauchy, Density::StudentT(3.0), Density::SinhNormal, Density::Gaussian];

const PRODUCT: Task = Task {
    columns: 2,
    truth: |x| 3.0 + 4.0 * x[0] * x[1],
    observe: |_, f, source| f + source.normal(),
};

fn evaluate(target: &mut LogPosterior, position: &[f64]) -> (f64, Vec<f64>) {
    let mut gradient = vec![f64::NAN; position.len()];
    (target.evaluate(position, &mut gradient).unwrap(), gradient)
}

fn slope(mut f: impl FnMut(&[f64]) -> f64, position: &[f64], k: usize, step: f64) -> f64 {
    let [low, high] = [-step, step].map(|step| {
        let mut moved = position.to_vec();
        moved[k] += step;
        f(&moved)
    });
    (high - low) / (2.0 * step)
}

/// The posterior of equation (6) at α = 0.7 and unit noise, in `f64`.
struct Formula<'a> {
    widths: Vec<usize>,
    density: Density,
    ln_scale: &'a dyn Fn(usize, usize) -> f64,
    rows: &'a Rows,
}

impl Formula<'_> {
    fn at(&self, position: &[f64]) -> f64 {
        let weight = |(u, (_, i, j)): (&f64, _)| (self.ln_scale)(i, j).exp() * u.sinh();
        let weights: Vec<_> = position.iter().zip(places(&self.widths)).map(weight).collect();
        let prior = position.iter().map(|u| ln_density(self.density, u.sinh()) + u.cosh().ln());
        let residual = |(x, y)| y - network(&self.widths, &weights, x);
        let residuals = self.rows.x.chunks(2).zip(&self.rows.y).map(residual);
        prior.sum::<f64>() - 0.7 * residuals.map(|r: f64| (r * r + TAU.ln()) / 2.0).sum::<f64>()
    }

    /// Compares the value, and the gradient in every `stride`th coordinate.
    fn check(&self, model: &Model, position: &[f64], stride: usize) {
        let data = self.rows.data();
        let model = model.clone().density(self.density).tempering(0.7);
        let mut target = model.log_posterior(&data).unwrap();
        assert_eq!(target.widths(), self.widths);
        let (value, gradient) = evaluate(&mut target, position);
        assert_relative_eq!(value, self.at(position), max_relative = 1e-5);
        for (k, &found) in gradient.iter().enumerate().step_by(stride) {
            let expected = slope(|position| self.at(position), position, k, 1e-6);
            assert_relative_eq!(found, expected, epsilon = 2e-3, max_relative = 1e-3);
        }
    }
}

#[test]
fn under_directed_scales_it_is_equation_6() {
    let mut source = Source::new(1);
    let (rows, widths) = (PRODUCT.rows(16, 4), vec![2, 4, 4, 4, 1]);
    let model = paper::compositional(16, 0.05).unwrap();
    let model = model.scales(paper::directed_scales(16, 0.05).unwrap());
    for density in DENSITIES {
        let position: Vec<_> = places(&widths).map(|_| source.normal()).collect();
        let formula = Formula { widths: widths.clone(), density, ln_scale: &directed, rows: &rows };
        formula.check(&model, &position, 1);
    }
}

/// At n = 10,000, σ is below every `f32`, and a weight of 1 has a coordinate of 106.
#[test]
fn under_constant_scales_it_is_equation_6() {
    let mut source = Source::new(2);
    let (rows, widths) = (PRODUCT.rows(16, 4), vec![2, 4, 3, 1]);
    let model = paper::compositional(10_000, 0.05).unwrap().hidden_layers(&[4, 3]);
    let ln_scale = -(10_000f64.ln().powf(2.1));
    for density in &DENSITIES[..3] {
        let mut coordinate = |_| match source.uniform() {
            ..0.25 => source.normal(),
            ..0.5 => ln_scale + source.uniform(),
            _ => source.uniform() - ln_scale,
        };
        let position: Vec<_> = places(&widths).map(&mut coordinate).collect();
        let (widths, ln_scale) = (widths.clone(), &|_, _| ln_scale);
        Formula { widths, density: *density, ln_scale, rows: &rows }.check(&model, &position, 1);
    }
}

/// The second position has an output layer of zeros: no unit moves the output, yet most have a slope.
#[test]
fn pruning_changes_neither_the_value_nor_the_gradient() {
    let mut source = Source::new(3);
    let (rows, widths) = (PRODUCT.rows(200, 4), vec![2, 80, 1]);
    let scales = paper::directed_scales(200, 0.05).unwrap();
    let model = plain(&[80], Density::Cauchy, scales, 1.0);
    let mut position: Vec<_> = places(&widths).map(|_| source.normal()).collect();
    let formula = Formula { widths, density: Density::Cauchy, ln_scale: &directed, rows: &rows };
    formula.check(&model, &position, 2);
    position[240..].fill(0.0);
    formula.check(&model, &position, 2);
}

#[test]
fn with_learned_noise_the_gradient_matches_finite_differences() {
    let rows = PRODUCT.rows(30, 4);
    let data = rows.data();
    let model = Model::default().hidden_layers(&[]).noise(Noise::Adaptive).tempering(0.7);
    let posterior = model.sample(&data, &mcmc(1).chains(4).draws(1)).unwrap();
    for chain in 0..4 {
        let mut target = posterior.log_posterior(&data, chain).unwrap();
        let position = target.start().to_vec();
        for (k, found) in evaluate(&mut target, &position).1.into_iter().enumerate() {
            let expected = slope(|position| evaluate(&mut target, position).0, &position, k, 2e-3);
            assert_relative_eq!(found, expected, epsilon = 0.01, max_relative = 0.01);
        }
    }
}

#[test]
fn a_chain_s_last_position_gives_its_last_draw() {
    let rows = PRODUCT.rows(40, 5);
    let data = rows.data();
    let mcmc = mcmc(7).chains(1).draws(1);
    let ours = Model::default().hidden_layers(&[5]).sample(&data, &mcmc).unwrap();
    let mut target = ours.log_posterior(&data, 0).unwrap();
    let positions = target.start().repeat(2);
    let given = target.posterior(&[&positions, &positions]).unwrap();
    assert_eq!(given.draws(), 4);
    let [ours, given] =
        [ours, given].map(|fit| predict(&fit, &rows.x).log_density(&rows.y).unwrap());
    assert_abs_diff_eq!(ours[..], given, epsilon = 1e-3);
}

#[test]
fn overflow_has_no_density_and_bad_positions_are_errors() {
    let data = Data::new(&[1.0, 2.0], 1, &[1.0, 2.0]).unwrap();
    let model = plain(&[], Density::Cauchy, Scales::Constant(0.0), 1.0);
    let mut target = model.log_posterior(&data).unwrap();
    for far in [[500.0, -500.0], [2e6, 0.0], [0.0, f64::NEG_INFINITY]] {
        assert_eq!(evaluate(&mut target, &far), (f64::NEG_INFINITY, vec![0.0; 2]));
        assert!(target.posterior(&[&far]).is_err());
    }
    assert!(target.evaluate(&[0.0; 2], &mut [0.0; 3]).is_err());
    for position in [&[][..], &[0.0], &[0.0; 3], &[0.0, f64::NAN]] {
        assert!(target.evaluate(position, &mut [0.0; 2]).is_err());
        assert!(target.posterior(&[position]).is_err());
    }
    assert!(target.posterior(&[]).is_err());

    let posterior = model.sample(&data, &mcmc(1).chains(1).draws(1)).unwrap();
    assert!(posterior.log_posterior(&data, 1).is_err());
    assert!(posterior.log_posterior(&Data::new(&[1.0], 1, &[1.0]).unwrap(), 0).is_err());
}
