//! Functions that are hard to find, or not there.

use std::f64::consts::PI;

use heavytail::{Data, Mcmc, Model};

use crate::support::*;

#[test]
fn five_active_inputs_are_found_among_fifty() {
    let truth = |x: &[f64]| {
        10.0 * (PI * x[47] * x[3]).sin() + 20.0 * (x[21] - 0.5).powi(2) + 10.0 * x[49] + 5.0 * x[30]
    };
    let friedman = Task { columns: 50, truth, observe: |_, f, source| f + source.normal() };
    friedman.fit(500, &Mcmc::seeded(1)).require(0.65, 0.85..=0.96);
}

#[test]
fn more_inputs_than_rows_are_fitted() {
    let truth = |x: &[f64]| 3.0 * x[150] - 2.0 * x[7] + x[99];
    let task = Task { columns: 200, truth, observe: |_, f, source| f + 0.2 * source.normal() };
    // A flat fit scores 1.08.
    task.fit(80, &quick()).require(0.4, 0.8..=1.0);
}

#[test]
fn pure_noise_gives_a_flat_fit() {
    let task = Task { columns: 10, truth: |_| 0.0, observe: |_, _, source| source.normal() };
    task.fit(300, &quick()).require(0.25, 0.85..=0.95);
}

#[test]
fn a_sine_is_recovered() {
    let truth = |x: &[f64]| (10.0 * x[0]).sin();
    let task = Task { columns: 1, truth, observe: |_, f, source| f + 0.1 * source.normal() };
    task.fit(1000, &quick()).require(0.03, 0.86..=0.94);
}

#[test]
fn minibatches_fit_many_rows_better_than_few() {
    let task = Task { columns: 2, truth: wave, observe: |_, f, source| f + 0.3 * source.normal() };
    let few = task.fit(300, &quick());
    task.fit(10_000, &quick().effort(0.25)).require(few.rmse / 2.0, 0.87..=0.93);
}

#[test]
fn a_handful_of_rows_show_their_trend() {
    let truth = |x: &[f64]| 3.0 * x[0];
    let task = Task { columns: 1, truth, observe: |_, f, source| f + 0.2 * source.normal() };
    // A flat fit scores 0.87.
    let scores = [1, 2, 3, 4, 5, 6].map(|seed| {
        let (x, y) = task.rows(10, 10 + seed);
        task.score(&sample(&x, &y, &quick()))
    });
    let mean = |score: fn(&Scores) -> f64| scores.iter().map(score).sum::<f64>() / 6.0;
    let (rmse, coverage) = (mean(|own| own.rmse), mean(|own| own.coverage));
    assert!(rmse < 0.3 && coverage > 0.85, "{rmse} {coverage}");
}

#[test]
fn a_column_that_spans_many_orders_of_magnitude_is_used() {
    let task = Task { columns: 2, truth: wave, observe: |_, f, source| f + 0.1 * source.normal() };
    let skew =
        |x: &[f64]| x.chunks(2).flat_map(|x| [(10.0 * x[0]).exp(), x[1]]).collect::<Vec<_>>();
    let ((x, y), (new, _)) = (task.rows(300, 1), task.rows(500, 2));
    let means = sample(&skew(&x), &y, &quick()).predict(&skew(&new)).unwrap().mean().unwrap();
    let squares = means.iter().zip(new.chunks(2)).map(|(mean, x)| (mean - wave(x)).powi(2));
    let rmse = (squares.sum::<f64>() / 500.0).sqrt();
    assert!(rmse < 0.07, "{rmse}");
}

#[test]
fn credible_bands_widen_in_a_gap_and_beyond_the_data() {
    let mut source = Source::new(1);
    let x: Vec<f64> = (0..200).map(|row| source.uniform() + f64::from(row % 2) * 2.5).collect();
    let y: Vec<f64> = x.iter().map(|x| (3.0 * x).sin() + 0.05 * source.normal()).collect();
    let posterior = sample(&x, &y, &quick());
    let bands = posterior.predict(&[0.5, 1.75, 5.0]).unwrap().credible_interval(0.9).unwrap();
    let [inside, gap, beyond] = [0, 1, 2].map(|row| bands[row].high - bands[row].low);
    assert!(gap > 3.0 * inside && beyond > 5.0 * inside, "{inside} {gap} {beyond}");
    let far = posterior.predict(&[300.0]).unwrap().predictive_interval(0.9).unwrap()[0];
    assert!(far.high - far.low < 1e4, "{far:?}");
}

#[test]
fn one_wild_input_does_not_erase_its_column() {
    let task = Task { columns: 2, truth: wave, observe: |_, f, source| f + 0.1 * source.normal() };
    let (mut x, y) = task.rows(200, 1);
    x[0] = 999_999.0;
    let model = Model::default().hidden_layers(&[16]);
    task.score(&model.sample(&Data::new(&x, 2, &y).unwrap(), &quick()).unwrap())
        .require(0.12, 0.8..=0.98);
}
