//! Targets that no bell-shaped law suits: prices, counts, zeros, rare events and two levels.

use heavytail::{Model, Posterior};

use crate::support::*;

/// The predicted total over the true one, and the least end of any interval.
fn total_and_least(task: Task, posterior: &Posterior) -> (f64, f64) {
    let x = task.new_rows().x;
    let rows = predict(posterior, &x).summary(0.9, None).unwrap();
    let total = mean(rows.iter().map(|row| row.mean)) / mean(task.truths(&x).into_iter());
    (
        total,
        rows.iter().map(|row| row.predictive.low.min(row.credible.low)).fold(f64::MAX, f64::min),
    )
}

#[test]
fn claims_that_are_mostly_zero_add_up() {
    let observe = |_: &[f64], f: f64, source: &mut Source| {
        f64::from(source.uniform() < 0.15) * f / 0.15 * (source.normal() - 0.5).exp()
    };
    let task = Task { columns: 2, truth: |x| 100.0 + 300.0 * x[0], observe };
    let (total, least) = total_and_least(task, &task.fit(1500, &Model::default(), &quick()));
    // The sample's own total has an error of 0.11. The mode scores 0.
    assert!((0.6..1.5).contains(&total) && least >= 0.0, "{total} {least}");
}

#[test]
fn zeros_beside_amounts_that_are_clear_of_zero_add_up() {
    let observe = |_: &[f64], f, source: &mut Source| {
        f64::from(source.uniform() < f) * (0.3 * source.normal() - 0.045).exp()
    };
    for truth in [|_: &[f64]| 0.1, |_: &[f64]| 0.5] {
        let rows = Task { columns: 1, truth, observe }.rows(300, 1);
        let means = predict(&rows.fit(&Model::default(), &mcmc(1)), &rows.x).mean().unwrap();
        let ratio = mean(means.into_iter()) / mean(rows.y.into_iter());
        assert!((0.8..1.25).contains(&ratio), "{ratio}");
    }
}

#[test]
fn prices_stay_positive_and_their_intervals_grow_with_them() {
    let observe =
        |_: &[f64], f: f64, source: &mut Source| f * (0.3 * source.normal() - 0.045).exp();
    let task = Task { columns: 2, truth: |x| 3e4 * (4.0 * x[0]).exp(), observe };
    let posterior = task.fit(400, &Model::default(), &quick());
    let (total, least) = total_and_least(task, &posterior);
    assert!((0.88..1.12).contains(&total) && least > 0.0, "{total} {least}");
    let bands = predict(&posterior, &[0.1, 0.5, 0.9, 0.5]).predictive_interval(0.9).unwrap();
    // The truth is 25 times.
    assert!(bands[1].high - bands[1].low > 8.0 * (bands[0].high - bands[0].low), "{bands:?}");
}

#[test]
fn counts_get_whole_intervals() {
    // Arrivals of a Poisson process.
    let observe = |_: &[f64], rate: f64, source: &mut Source| {
        let times = std::iter::successors(Some(0.0), |time| Some(time + source.exponential()));
        times.skip(1).take_while(|&time| time < rate).count() as f64
    };
    let task = Task { columns: 2, truth: |x| (3.0 * x[0] - 1.5).exp(), observe };
    let posterior = task.fit(500, &Model::default(), &quick());
    // A flat fit scores 1.15.
    task.score(&posterior).require(0.35, 0.9..=1.0);
    let bands = predict(&posterior, &task.new_rows().x).predictive_interval(0.9).unwrap();
    assert!(bands.iter().all(|band| band.low >= 0.0 && band.high.fract() == 0.0));
}

#[test]
fn controls_without_an_event_get_a_small_chance() {
    let x: Vec<f64> = (0..400).map(|row| f64::from(row % 2)).collect();
    let y = (0..400).map(|row| f64::from(row % 4 == 1)).collect();
    let posterior = Rows { x, y }.fit(&Model::default(), &quick());
    let chances = predict(&posterior, &[0.0, 1.0]).mean().unwrap();
    assert!(chances[0] < 0.03 && (chances[1] - 0.5).abs() < 0.06, "{chances:?}");
}

#[test]
fn a_marked_group_far_from_the_rest_is_no_set_of_outliers() {
    let mut source = Source::new(1);
    let x: Vec<f64> =
        (0..200).flat_map(|row| [f64::from(row % 10 == 0), source.uniform()]).collect();
    let y = x.chunks(2).map(|x| 1000.0 * x[0] + (1.0 + 20.0 * x[0]) * source.normal()).collect();
    let posterior = Rows { x, y }.fit(&Model::default(), &quick());
    let means = predict(&posterior, &[0.0, 0.5, 1.0, 0.5]).mean().unwrap();
    assert!(means[0].abs() < 10.0 && (means[1] - 1000.0).abs() < 60.0, "{means:?}");
}

#[test]
fn a_target_on_two_levels_gets_their_mean() {
    let observe = |_: &[f64], f: f64, source: &mut Source| {
        5.0 * f64::from(5.0 * source.uniform() < f) + 0.3 * source.normal()
    };
    let task = Task { columns: 2, truth: |x| 0.5 + 4.0 * x[0], observe };
    // The likelier level scores 1.6.
    task.trial(600, &quick()).require(1.1, 0.85..=0.98);
}
