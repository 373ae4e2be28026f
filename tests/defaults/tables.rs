//! Fine detail in few rows, categories and blanks.

use std::f64::consts::TAU;

use heavytail::{Column, Data, Model};

use crate::support::*;

#[test]
fn three_cycles_are_found_in_sixty_rows() {
    let observe = |_: &[f64], f, source: &mut Source| f + 0.2 * source.normal();
    let task = Task { columns: 1, truth: |x| (3.0 * TAU * x[0]).sin(), observe };
    // A flat fit scores 0.71.
    Scores::average(&task.trials(3, 60, &Model::default(), &mcmc(1))).require(0.3, 0.82..=0.98);
}

#[test]
fn ten_years_of_months_keep_their_season() {
    let mut source = Source::new(1);
    let x: Vec<f64> = (0..120).map(f64::from).collect();
    let truths: Vec<f64> = x.iter().map(|x| x / 60.0 + (TAU * x / 12.0).sin()).collect();
    let y = truths.iter().map(|f| f + 0.2 * source.normal()).collect();
    let posterior = Rows { x: x.clone(), y }.fit(&Model::default(), &mcmc(1));
    // The trend alone scores 0.71.
    let error = distance(&predict(&posterior, &x).mean().unwrap(), &truths);
    assert!(error < 0.25, "{error}");
}

#[test]
fn neither_stated_layers_nor_unscaled_data_cost_a_season() {
    let mut source = Source::new(1);
    let x: Vec<f64> = (-60..60).map(|month| f64::from(month) / 36.0).collect();
    let truths: Vec<f64> = x.iter().map(|x| 1.4 * (3.0 * TAU * x).sin()).collect();
    let rows = Rows { y: truths.iter().map(|f| f + 0.2 * source.normal()).collect(), x };
    for model in [Model::default().hidden_layers(&[16, 16]), Model::default().standardise(false)] {
        // A flat fit scores 0.99.
        let error =
            distance(&predict(&rows.fit(&model, &mcmc(1)), &rows.x).mean().unwrap(), &truths);
        assert!(error < 0.25, "{model:?}: {error}");
    }
}

#[test]
fn many_small_levels_shrink_towards_each_other() {
    let mut source = Source::new(1);
    let effects: Vec<f64> = (0..150).map(|_| 0.4 * source.normal()).collect();
    let codes: Vec<f64> = (0..450).map(|row| f64::from(row % 150)).collect();
    let y: Vec<f64> = effects.iter().cycle().take(450).map(|f| f + source.normal()).collect();
    let columns = [Column::category(&codes)];
    let posterior = Model::default().sample(&Data::table(&columns, &y).unwrap(), &quick()).unwrap();
    // Each level's own mean scores 0.58, and the best shrinkage 0.33.
    let error = distance(&predict(&posterior, &codes[..150]).mean().unwrap(), &effects);
    assert!(error < 0.46, "{error}");
}

#[test]
fn a_blank_can_tell_the_target() {
    let mut source = Source::new(1);
    let x: Vec<f64> =
        (0..200).map(|row| if row % 4 == 0 { f64::NAN } else { source.uniform() }).collect();
    let y: Vec<f64> =
        x.iter().map(|&x| if x.is_nan() { 3.0 } else { x } + 0.2 * source.normal()).collect();
    let columns = [Column::number(&x)];
    let posterior = Model::default().sample(&Data::table(&columns, &y).unwrap(), &quick()).unwrap();
    let means = predict(&posterior, &[f64::NAN, 0.5]).mean().unwrap();
    assert!(distance(&means, &[3.0, 0.5]) < 0.12, "{means:?}");
}

#[test]
fn a_parabola_is_found_from_eight_exact_points() {
    let parabola = |x: &[f64]| x.iter().map(|x| x * x).collect::<Vec<_>>();
    let x: Vec<f64> = (0..8).map(|row| f64::from(2 * row - 5)).collect();
    let between: Vec<f64> = x[1..].iter().map(|x| x - 1.0).collect();
    let posterior = Rows { y: parabola(&x), x }.fit(&Model::default(), &mcmc(1));
    // A flat fit scores 21, and straight lines between the points 1.
    let error = distance(&predict(&posterior, &between).mean().unwrap(), &parabola(&between));
    assert!(error < 5.0, "{error}");
}

#[test]
fn a_trend_goes_on_beyond_the_data_but_not_for_ever() {
    let observe = |_: &[f64], f, source: &mut Source| f + 2.0 * source.normal();
    let task = Task { columns: 1, truth: |x| 50.0 * x[0], observe };
    let posterior = task.fit(100, &Model::default(), &mcmc(1));
    let summaries = predict(&posterior, &[1.4, 100.0]).summary(0.9, None).unwrap();
    // At the edge of the data the truth is 50.
    assert!((summaries[0].mean - 70.0).abs() < 6.0, "{summaries:?}");
    assert!(summaries[1].credible.contains(5000.0 / 2.0), "{summaries:?}");
    assert!(summaries[1].mean < 2000.0, "{summaries:?}");
}
