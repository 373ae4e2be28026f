//! Functions that are hard to find, or not there.

use heavytail::Model;

use crate::support::*;

#[test]
fn five_active_inputs_are_found_among_fifty() {
    let truth = |x: &[f64]| (FRIEDMAN.truth)(&[47, 3, 21, 49, 30].map(|column| x[column]));
    let friedman = Task { columns: 50, truth, ..FRIEDMAN };
    friedman.trial(500, &mcmc(1)).require(0.65, 0.85..=0.96);
}

#[test]
fn more_inputs_than_rows_are_fitted() {
    let truth = |x: &[f64]| 3.0 * x[150] - 2.0 * x[7] + x[99];
    let task = Task { columns: 200, truth, observe: |_, f, source| f + 0.2 * source.normal() };
    // A flat fit scores 1.08.
    task.trial(80, &quick()).require(0.4, 0.8..=1.0);
}

#[test]
fn pure_noise_gives_a_flat_fit() {
    let task = Task { columns: 10, truth: |_| 0.0, observe: |_, _, source| source.normal() };
    task.trial(300, &quick()).require(0.25, 0.85..=0.95);
}

#[test]
fn a_sine_is_recovered() {
    SINE.trial(1000, &quick()).require(0.03, 0.86..=0.94);
}

#[test]
fn minibatches_fit_many_rows_better_than_few() {
    let task = Task { observe: |_, f, source| f + 0.3 * source.normal(), ..WAVE };
    let few = task.trial(300, &quick());
    task.trial(10_000, &quick().effort(0.25)).require(few.rmse / 2.0, 0.87..=0.93);
}

#[test]
fn a_handful_of_rows_show_their_trend() {
    let truth = |x: &[f64]| 3.0 * x[0];
    let task = Task { columns: 1, truth, observe: |_, f, source| f + 0.2 * source.normal() };
    // A flat fit scores 0.87.
    Scores::average(&task.trials(6, 10, &Model::default(), &quick())).require(0.3, 0.85..=1.0);
}

#[test]
fn a_column_that_spans_many_orders_of_magnitude_is_used() {
    let skew = |Rows { x, y }| Rows {
        x: x.chunks(2).flat_map(|x| [(10.0 * x[0]).exp(), x[1]]).collect(),
        y,
    };
    let (posterior, new) =
        (skew(WAVE.rows(300, 1)).fit(&Model::default(), &quick()), WAVE.new_rows());
    let (truths, new) = (WAVE.truths(&new.x), skew(new));
    let scores = Scores::of(&predict(&posterior, &new.x), &truths, &new.y);
    assert!(scores.rmse < 0.07, "{scores:?}");
}

#[test]
fn credible_bands_widen_in_a_gap_and_beyond_the_data() {
    let mut source = Source::new(1);
    let x: Vec<f64> = (0..200).map(|row| source.uniform() + f64::from(row % 2) * 2.5).collect();
    let y: Vec<f64> = x.iter().map(|x| (3.0 * x).sin() + 0.05 * source.normal()).collect();
    let posterior = Rows { x, y }.fit(&Model::default(), &quick());
    let bands = predict(&posterior, &[0.5, 1.75, 5.0]).credible_interval(0.9).unwrap();
    let [inside, gap, beyond] = [0, 1, 2].map(|row| bands[row].high - bands[row].low);
    assert!(gap > 3.0 * inside && beyond > 5.0 * inside, "{inside} {gap} {beyond}");
    let far = predict(&posterior, &[300.0]).predictive_interval(0.9).unwrap()[0];
    assert!(far.high - far.low < 1e4, "{far:?}");
}

#[test]
fn one_wild_input_does_not_erase_its_column() {
    let mut rows = WAVE.rows(200, 1);
    rows.x[0] = 999_999.0;
    let scores = WAVE.score(&rows.fit(&Model::default().hidden_layers(&[16]), &quick()));
    // Without the column, the RMSE is 0.52 and the log density −0.8. The truth's is 0.88.
    scores.require(0.12, 0.8..=1.0);
    assert!(scores.log_density > 0.5, "{scores:?}");
}
