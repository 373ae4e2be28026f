//! The default model on simulated data, plain and awkward.

use heavytail::Model;

use crate::support::*;

/// A flat fit is 0.9 from it.
const HILL: Task = Task { columns: 2, truth: |x| 2.0 * (4.0 * x[0]).sin() + x[0] * x[1], ..SINE };
const EXACT_HILL: Task = Task { observe: |_, f, _| f, ..HILL };

fn scores(task: Task, rows: usize) -> Scores {
    task.trial(rows, &vb(1))
}

#[test]
fn a_sine_is_recovered() {
    let scores = SINE.trial(1000, &at_effort(1.0));
    assert!(scores.rmse < 0.1 && scores.log_density > 0.7, "{scores:?}");
    assert!((0.85..0.97).contains(&scores.coverage), "{scores:?}");
}

#[test]
fn idle_inputs_are_ignored_even_when_they_outnumber_the_rows() {
    let scores = scores(Task { columns: 100, truth: |x| 2.0 * x[7] - x[90], ..SINE }, 80);
    assert!(scores.rmse < 0.15 && scores.coverage > 0.85, "{scores:?}");
}

#[test]
fn pure_noise_gives_a_flat_fit() {
    let noise = Task { columns: 5, truth: |_| 0.0, observe: |_, f, source| f + source.normal() };
    let scores = scores(noise, 200);
    assert!(scores.rmse < 0.3 && scores.coverage > 0.83, "{scores:?}");
}

#[test]
fn gross_outliers_do_not_move_the_fit() {
    let spoilt = Task {
        observe: |_, f, source| {
            f + source.normal() * if source.uniform() < 0.05 { 100.0 } else { 0.1 }
        },
        ..SINE
    };
    // The outliers' centre has a Cauchy prior, so the error of one fit has a long tail.
    let trials = spoilt.trials(3, 400, &Model::default(), &vb(1));
    assert!(trials.iter().filter(|own| own.rmse < 0.15).count() >= 2, "{trials:?}");
}

/// The noise's median is 0.26 below its mean.
#[test]
fn the_mean_is_found_under_skewed_noise() {
    let skewed =
        Task { observe: |_, f, source| f + 0.4 * (source.normal().exp() - 0.5f64.exp()), ..HILL };
    let scores = scores(skewed, 800);
    assert!(scores.rmse < 0.17 && scores.coverage > 0.83, "{scores:?}");
}

#[test]
fn rounded_targets_are_not_taken_for_exact_ones() {
    let rounded = Task { observe: |x, f, source| (HILL.observe)(x, f, source).round(), ..HILL };
    let scores = scores(rounded, 300);
    assert!(scores.rmse < 0.2 && scores.coverage > 0.9, "{scores:?}");
}

#[test]
fn noise_free_data_are_fitted_closely() {
    let scores = scores(EXACT_HILL, 300);
    assert!(scores.rmse < 0.04 && scores.coverage > 0.9, "{scores:?}");
}

/// A flat fit is 0.58 from the line.
#[test]
fn ten_rows_show_a_line() {
    let line = Task { truth: |x| 2.0 * x[0], ..SINE };
    let scores = Scores::average(&line.trials(4, 10, &Model::default(), &vb(1)));
    assert!(scores.rmse < 0.15 && scores.coverage > 0.75, "{scores:?}");
}

#[test]
fn every_one_of_eight_exact_points_shapes_a_parabola() {
    let parabola = |x: &[f64]| x.iter().map(|x| x * x).collect::<Vec<_>>();
    let x: Vec<f64> = (0..8).map(|row| f64::from(2 * row - 5)).collect();
    let between: Vec<f64> = x[1..].iter().map(|x| x - 1.0).collect();
    let rows = Rows { y: parabola(&x), x };
    let error = |seed| {
        let posterior = rows.fit(&Model::default(), &vb(seed).effort(1.0));
        distance(&predict(&posterior, &between).mean().unwrap(), &parabola(&between))
    };
    // A flat fit scores 21, and straight lines between the points 1.
    let errors = [1, 2, 3].map(error);
    assert!(mean(errors.into_iter()) < 5.0, "{errors:?}");
}

#[test]
fn intervals_follow_noise_that_depends_on_the_input() {
    let fan = Task { observe: |x, f, source| f + (0.03 + x[1] * x[1]) * source.normal(), ..HILL };
    let fits = [11, 12, 13].map(|seed| fan.rows(500, seed).fit(&Model::default(), &at_effort(1.0)));
    let widening = mean(fits.iter().map(|posterior| {
        let bands = predict(posterior, &[0.5, 0.2, 0.5, 0.9]).predictive_interval(0.9).unwrap();
        (bands[1].high - bands[1].low) / (bands[0].high - bands[0].low)
    }));
    // The truth widens 12 times, and constant noise not at all. This mean is 6.4 ± 1.3.
    assert!(widening > 2.5, "{widening}");
    let scores = Scores::average(&fits.each_ref().map(|posterior| fan.score(posterior)));
    // This one is 0.10 ± 0.025.
    assert!(scores.rmse < 0.2, "{scores:?}");
}

/// Without noise, the number of steps is all that limits a fit. One that ignored it would gain 0.
#[test]
fn more_effort_predicts_better() {
    let [hasty, patient] = [0.04, 0.5].map(|effort| EXACT_HILL.trial(300, &at_effort(effort)));
    assert!(patient.log_density > hasty.log_density + 0.2, "{hasty:?} and {patient:?}");
}

/// Run with `--release`, and under `time -v` for the time and memory.
#[test]
#[ignore = "takes minutes"]
fn a_million_rows_beat_a_tenth_of_them() {
    let [tenth, all] = [100_000, 1_000_000].map(|rows| FRIEDMAN.trial(rows, &at_effort(1.0)).rmse);
    assert!(all < tenth);
}

#[test]
fn a_weak_signal_is_found() {
    let truth = |x: &[f64]| 0.5 * (std::f64::consts::TAU * x[0]).cos();
    let weak = Task { columns: 1, truth, observe: |_, f, source| f + source.normal() };
    let posterior = weak.fit(2000, &Model::default(), &vb(1));
    let (diagnostics, scores) = (posterior.diagnostics(), weak.score(&posterior));
    assert!(diagnostics.passed() && scores.rmse < 0.15, "{diagnostics} {scores:?}");
}
