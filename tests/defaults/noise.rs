//! Observations that are not the function plus constant Gaussian noise.

use heavytail::Model;

use crate::support::*;

fn observed(observe: fn(&[f64], f64, &mut Source) -> f64) -> Task {
    Task { observe, ..WAVE }
}

#[test]
fn noise_that_depends_on_the_input_is_followed() {
    let task = observed(|x, f, source| f + (0.02 + 0.5 * x[1] * x[1]) * source.normal());
    let scores = task.trial(500, &quick());
    scores.require(0.08, 0.85..=0.96);
    // The truth scores 0.71, and the best constant Gaussian noise 0.02.
    assert!(scores.log_density > 0.4, "{}", scores.log_density);
}

#[test]
fn gross_outliers_do_not_move_the_fit() {
    let task = observed(|_, f, source| {
        f + source.normal() * if source.uniform() < 0.05 { 1000.0 } else { 0.1 }
    });
    // The sample's mean moves by about 11. The outliers' centre has a Cauchy prior, so the error of one
    // fit has a long tail.
    let mut trials = task.trials(3, 400, &Model::default(), &mcmc(1));
    trials.sort_by(|a, b| a.rmse.total_cmp(&b.rmse));
    trials[1].require(0.2, 0.82..=0.96);
}

#[test]
fn the_mean_of_skewed_noise_is_part_of_the_function() {
    // The noise has mean 0, but its median is at −0.15 and its mode at −0.5.
    let task = observed(|_, f, source| f + 0.5 * (source.exponential() - 1.0));
    task.trial(800, &quick()).require(0.09, 0.85..=0.95);
}

#[test]
fn rounded_targets_are_covered() {
    let task = observed(|_, f, source| (2.0 * (f + 0.25 * source.normal())).round() / 2.0);
    // An interval on a grid includes both its ends, so it covers more than its level.
    task.trial(400, &quick()).require(0.1, 0.88..=0.995);
}

#[test]
fn data_without_noise_are_fitted_closely() {
    observed(|_, f, _| f).trial(300, &quick()).require(0.015, 0.85..=1.0);
}

#[test]
fn copies_of_rows_do_not_make_the_fit_confident() {
    let task = observed(|_, f, source| (20.0 * f + 4.0 * source.normal()).round() / 20.0);
    let Rows { x, y } = task.rows(150, 1);
    let copies = Rows { x: x.repeat(3), y: y.repeat(3) };
    task.score(&copies.fit(&Model::default(), &quick())).require(0.15, 0.78..=0.96);
}

#[test]
fn uneven_weights_do_not_make_the_fit_confident() {
    let rows = SINE.rows(300, 1);
    let tenth = |row| if row % 10 == 0 { 30.0 } else { 1.0 };
    let one = |row| if row == 0 { 2e8 } else { 1.0 };
    for weights in [tenth, one].map(|weight| (0..300).map(weight).collect::<Vec<f64>>()) {
        let posterior = Model::default().sample(&rows.data().weights(&weights).unwrap(), &mcmc(1));
        let scores = SINE.score(&posterior.unwrap());
        scores.require(0.1, 0.82..=1.0);
        assert!(scores.band_coverage > 0.8, "{scores:?}");
    }
}

#[test]
fn the_mean_of_a_target_with_a_spike_is_found() {
    let truth = |x: &[f64]| 0.1 + 0.5 * x[0];
    let binary = Task { columns: 2, truth, observe: |_, f, source| (source.uniform() < f).into() };
    // A flat fit scores 0.14, and the mode 0.38. Sampling error alone gives about 0.04.
    binary.trial(600, &quick()).require(0.09, 0.85..=1.0);
    let observe =
        |_: &[f64], f, source: &mut Source| f64::from(source.uniform() < f) * source.exponential();
    // This noise is larger, and one data set may score as a flat fit does.
    let trials = Task { observe, ..binary }.trials(3, 600, &Model::default(), &quick());
    Scores::average(&trials).require(0.13, 0.85..=0.98);
}

#[test]
fn the_mean_of_a_lognormal_target_is_found() {
    let observe = |_: &[f64], f, source: &mut Source| f * (1.5 * source.normal() - 1.125).exp();
    let task = Task { columns: 1, truth: |x| (2.0 * x[0]).exp(), observe };
    // A flat fit scores 1.8, and the median 2.5.
    task.trial(1000, &quick()).require(1.2, 0.85..=0.99);
}
