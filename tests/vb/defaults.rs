//! The default model on simulated data, plain and awkward.

use heavytail::{Data, Model};

use crate::support::{Law, Rows, SINE, Scores, vb};

/// A flat fit is 0.9 from it.
const HILL: Law = Law { columns: 2, function: |x| 2.0 * (4.0 * x[0]).sin() + x[0] * x[1], ..SINE };

/// At a third of the default effort, which keeps these tests quick and is no easier.
fn scores(law: Law, rows: usize) -> Scores {
    law.score(&law.fit(rows, &Model::default(), &vb(0.3)))
}

#[test]
fn a_sine_is_recovered() {
    let scores = SINE.score(&SINE.fit(1000, &Model::default(), &vb(1.0)));
    assert!(scores.error < 0.1 && scores.log_density > 0.7, "{scores:?}");
    assert!((0.85..0.97).contains(&scores.coverage), "{scores:?}");
}

#[test]
fn idle_inputs_are_ignored_even_when_they_outnumber_the_rows() {
    let scores = scores(Law { columns: 100, function: |x| 2.0 * x[7] - x[90], ..SINE }, 80);
    assert!(scores.error < 0.15 && scores.coverage > 0.85, "{scores:?}");
}

#[test]
fn pure_noise_gives_a_flat_fit() {
    let noise = Law { columns: 5, function: |_| 0.0, noise: |_, random| random.normal() };
    let scores = scores(noise, 200);
    assert!(scores.error < 0.3 && scores.coverage > 0.83, "{scores:?}");
}

#[test]
fn gross_outliers_do_not_move_the_fit() {
    let spoilt = Law {
        noise: |_, random| random.normal() * if random.uniform() < 0.05 { 100.0 } else { 0.1 },
        ..SINE
    };
    let scores = scores(spoilt, 400);
    assert!(scores.error < 0.1, "{scores:?}");
}

/// The noise's median is 0.26 below its mean.
#[test]
fn the_mean_is_found_under_skewed_noise() {
    let skewed = Law { noise: |_, random| 0.4 * (random.normal().exp() - 0.5f64.exp()), ..HILL };
    let scores = scores(skewed, 800);
    assert!(scores.error < 0.17 && scores.coverage > 0.83, "{scores:?}");
}

#[test]
fn rounded_targets_are_not_taken_for_exact_ones() {
    let Rows { x, y, .. } = HILL.rows(300, 1);
    let y: Vec<f64> = y.into_iter().map(f64::round).collect();
    let posterior = Model::default().approximate(&Data::new(&x, 2, &y).unwrap(), &vb(0.3));
    let scores = HILL.score(&posterior.unwrap());
    assert!(scores.error < 0.2 && scores.coverage > 0.9, "{scores:?}");
}

#[test]
fn noise_free_data_are_fitted_closely() {
    let scores = scores(Law { noise: |_, _| 0.0, ..HILL }, 300);
    assert!(scores.error < 0.04 && scores.coverage > 0.9, "{scores:?}");
}

/// A flat fit is 0.58 from the line.
#[test]
fn ten_rows_show_a_line() {
    let scores = scores(Law { function: |x| 2.0 * x[0], ..SINE }, 10);
    assert!(scores.error < 0.15 && scores.coverage > 0.6, "{scores:?}");
}

#[test]
fn intervals_follow_noise_that_depends_on_the_input() {
    let fan = Law { noise: |x, random| (0.03 + x[1] * x[1]) * random.normal(), ..HILL };
    let posterior = fan.fit(500, &Model::default(), &vb(1.0));
    let bands = posterior.predict(&[0.5, 0.2, 0.5, 0.9]).unwrap().predictive_interval(0.9).unwrap();
    let [narrow, wide] = [0, 1].map(|row| bands[row].high - bands[row].low);
    assert!(wide > 4.0 * narrow, "{narrow} and {wide}");
    assert!(fan.score(&posterior).error < 0.15);
}

#[test]
fn more_effort_predicts_better() {
    let [hasty, patient] =
        [0.04, 0.5].map(|effort| SINE.score(&SINE.fit(300, &Model::default(), &vb(effort))));
    assert!(patient.log_density > hasty.log_density, "{hasty:?} and {patient:?}");
}

/// Run with `--release`, and under `time -v` for the time and memory.
#[test]
#[ignore = "takes minutes"]
fn a_million_rows_beat_a_tenth_of_them() {
    let friedman = Law {
        columns: 10,
        function: |x| {
            let wave = (std::f64::consts::PI * x[0] * x[1]).sin();
            10.0 * wave + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4]
        },
        noise: |_, random| random.normal(),
    };
    let [tenth, all] = [100_000, 1_000_000].map(|rows| {
        let scores = friedman.score(&friedman.fit(rows, &Model::default(), &vb(1.0)));
        println!("{rows} rows: {scores:?}");
        scores.error
    });
    assert!(all < tenth);
}

#[test]
fn a_weak_signal_is_not_pooled_with_the_line_that_misses_it() {
    let function = |x: &[f64]| 0.5 * (std::f64::consts::TAU * x[0]).cos();
    let weak = Law { columns: 1, function, noise: |_, random| random.normal() };
    let posterior = weak.fit(2000, &Model::default(), &vb(0.3));
    assert!(posterior.approximations().all(|fit| fit.widths().len() > 2));
    assert!(posterior.diagnostics().passed() && weak.score(&posterior).error < 0.15);
}
