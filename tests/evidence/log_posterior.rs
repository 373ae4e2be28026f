//! The public log posterior against equation (6), and its gradient against finite differences.

use std::f64::consts::TAU;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use heavytail::{Column, Data, Density, Model, Noise, Scales, Support, paper};

use crate::support::*;

const DENSITIES: [Density; 4] =
    [Density::Cauchy, Density::StudentT(3.0), Density::SinhNormal, Density::Gaussian];

const PRODUCT: Task = Task {
    columns: 2,
    truth: |x| 3.0 + 4.0 * x[0] * x[1],
    observe: |_, f, source| f + source.normal(),
};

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

/// Hats, a category, blanks, weights, learned scales, five outputs and seven noise coordinates.
#[test]
fn the_default_model_s_gradient_matches_finite_differences() {
    let mut source = Source::new(4);
    let mut numbers = source.uniforms(24);
    let mut levels: Vec<_> = (0..24).map(|row| f64::from(row % 3)).collect();
    let latent = |(x, level): (&f64, &f64)| (6.0 * x).sin() + level + 0.3 * source.normal();
    let latent: Vec<_> = numbers.iter().zip(&levels).map(latent).collect();
    let weights: Vec<_> = source.uniforms(24).iter().map(|share| 0.5 + 2.0 * share).collect();
    (numbers[3], numbers[10], levels[7]) = (f64::NAN, f64::NAN, f64::NAN);
    let columns = [Column::number(&numbers), Column::category(&levels)];

    for step in [None, Some(0.5)] {
        let observe = |y: &f64| step.map_or(*y, |step| (y / step).round() * step).max(0.5);
        let y: Vec<_> = latent.iter().map(observe).collect();
        let data = Data::table(&columns, &y).unwrap().weights(&weights).unwrap();
        let data = data.support(Support { low: Some(0.5), high: None, step }).unwrap();
        let mut target = Model::default().log_posterior(&data).unwrap();
        let widths = target.widths().to_vec();
        let (dense, noise) = (places(&widths).count(), target.start().len() - 7);
        assert_eq!(widths.last(), Some(&5));
        assert!(noise > dense + 50, "there is no look-up layer");

        // Every unit is active at every row, so that no step crosses a kink.
        let mut coordinate = |(layer, _, j): (usize, usize, usize)| match (layer, j) {
            (0, 0) => 3.0,
            _ if layer == 0 || layer == widths.len() - 2 => source.uniform() - 0.5,
            _ => 0.2 + 0.3 * source.uniform(),
        };
        let mut position: Vec<_> = places(&widths).map(&mut coordinate).collect();
        position.extend((dense..noise).map(|_| source.uniform() - 0.5));
        position.extend([-0.5, 0.0, 1.0, 2.0, -3.0, -1.0, -1.0]);

        // The prior's slopes would hide the likelihood's, so they are taken out.
        let mut prior = Model::default().tempering(1e-30).log_posterior(&data).unwrap();
        let [whole, of_prior] = [&mut target, &mut prior].map(|own| evaluate(own, &position).1);
        let mut likelihood = |at: &[f64]| evaluate(&mut target, at).0 - evaluate(&mut prior, at).0;
        let mut felt = 0;
        for k in (0..dense).step_by(7).chain(dense..position.len()) {
            let found = whole[k] - of_prior[k];
            // Curvature spoils long steps, and rounding short ones.
            let agrees = |step| {
                let gap = found - slope(&mut likelihood, &position, k, step);
                gap.abs() < 1e-3 + 0.02 * found.abs()
            };
            assert!([0.03, 0.1, 0.01, 0.003].into_iter().any(agrees), "{k}: {found}");
            felt += usize::from((dense..noise).contains(&k) && found.abs() > 0.003);
        }
        assert!(felt > 10, "the likelihood moves only {felt} lines and scales");
    }
}

/// Beyond its cut, a coordinate of the noise moves only the prior.
#[test]
fn the_gradient_is_right_where_the_noise_is_cut() {
    let rows = PRODUCT.rows(30, 4);
    let cases: [(Noise, &[f64]); 3] = [
        (Noise::Adaptive, &[0.0, 0.0, 0.0, 1.0, 1.0, 21.0, 22.0]),
        (Noise::Adaptive, &[40.0, 28.0, 28.0, 1.0, 1.0, 0.0, 0.0]),
        (Noise::Constant, &[41.0, 14.0, 0.3]),
    ];
    for (noise, coordinates) in cases {
        let model = Model::default().hidden_layers(&[]).scales(Scales::Constant(-1.0));
        let mut target = model.noise(noise).log_posterior(&rows.data()).unwrap();
        let first = target.start().len() - coordinates.len();
        let position = [&vec![0.1; first], coordinates].concat();
        for (k, found) in evaluate(&mut target, &position).1.into_iter().enumerate().skip(first) {
            let expected = slope(|position| evaluate(&mut target, position).0, &position, k, 0.02);
            assert_relative_eq!(found, expected, epsilon = 0.02, max_relative = 0.01);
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
