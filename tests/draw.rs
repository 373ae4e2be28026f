//! A kept draw as a function, its gradient, and the relevance of the inputs.

mod common;

use std::assert_matches;
use std::sync::LazyLock;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use heavytail::{Draw, Error, Model, Noise, Posterior};

use common::*;

const COLUMNS: usize = 5;
/// A typical change in each column, and in the target.
const UNITS: [f64; COLUMNS] = [1e3, 1e-6, 1.0, 1.0, 1.0];
const HEIGHT: f64 = 40.0;

/// The columns are far from zero, tiny, skewed enough to give ranks, idle and constant.
fn table(rows: usize) -> Rows {
    let (mut source, mut x) = (Source::new(1), Vec::new());
    let row = |_| {
        let [a, b, c, d, noise] = [(); 5].map(|()| 2.0 * source.uniform() - 1.0);
        x.extend([1.7e9 + UNITS[0] * a, UNITS[1] * b, (4.0 * c).exp(), d, 0.1]);
        HEIGHT * (2.0 * a - b * b + 0.5 * c + 0.1 * noise)
    };
    let y = (0..rows).map(row).collect();
    Rows { x, y }
}

fn fit(model: Model, rows: &Rows) -> Posterior {
    rows.fit(&model, &mcmc(1).effort(0.3).draws(16).threads(1))
}

static TABLE: LazyLock<Rows> = LazyLock::new(|| table(128));
static PLAIN: LazyLock<Posterior> = LazyLock::new(|| fit(Model::default(), &TABLE));
static CLIPPED: LazyLock<Posterior> = LazyLock::new(|| fit(Model::default().clip(HEIGHT), &TABLE));

fn rows() -> impl Iterator<Item = &'static [f64]> {
    TABLE.x.chunks(COLUMNS)
}

fn some_draws(posterior: &Posterior) -> impl Iterator<Item = (usize, Draw)> {
    (0..posterior.draws()).step_by(7).map(|index| (index, posterior.draw(index).unwrap()))
}

#[test]
fn a_draw_is_the_function_that_predictions_use() {
    for posterior in [&*PLAIN, &*CLIPPED] {
        let all = predict(posterior, &TABLE.x).draws().unwrap();
        for (index, mut draw) in some_draws(posterior) {
            for (row, values) in rows().zip(&all) {
                assert_abs_diff_eq!(
                    draw.value(row).unwrap(),
                    values[index],
                    epsilon = 1e-4 * HEIGHT
                );
            }
        }
    }
}

#[test]
fn a_draw_outlives_its_posterior_on_another_thread() {
    let mut draw = PLAIN.clone().draw(3).unwrap();
    let value = std::thread::spawn(move || draw.value(&TABLE.x[..COLUMNS])).join().unwrap();
    assert_eq!(value.unwrap(), PLAIN.draw(3).unwrap().value(&TABLE.x[..COLUMNS]).unwrap());
}

#[test]
fn the_documented_layout_gives_the_function() {
    // Under this noise, the first output is the mean.
    let posterior = fit(Model::default().noise(Noise::Constant), &TABLE);
    for ((_, mut draw), row) in some_draws(&posterior).zip(rows()) {
        let mut values = draw.features(row).unwrap();
        assert!(values.len() > COLUMNS, "there are no ranks or hats");
        let mut weights = draw.weights();
        for &width in &draw.widths()[1..] {
            let layer = weights.split_off(..(values.len() + 1) * width).unwrap();
            let unit = |unit: usize| {
                let incoming = layer[unit..].iter().step_by(width);
                let sum: f32 = incoming.zip([1.0].iter().chain(&values)).map(|(w, x)| w * x).sum();
                if weights.is_empty() { sum } else { sum.max(0.0) }
            };
            values = (0..width).map(unit).collect();
        }
        let (centre, spread) = draw.target_scaling();
        let by_hand = centre + spread * f64::from(values[0]);
        assert_abs_diff_eq!(draw.value(row).unwrap(), by_hand, epsilon = 1e-4 * HEIGHT);
    }
}

#[test]
fn gradients_match_finite_differences_in_the_users_units() {
    for posterior in [&*PLAIN, &*CLIPPED] {
        let (mut smooth, mut total) = (0, 0);
        // Many training rows are on a knot, where a hat has a kink.
        for (index, row) in table(256).x.chunks(COLUMNS).skip(128).enumerate() {
            let mut draw = posterior.draw(index % posterior.draws()).unwrap();
            for (column, slope) in draw.gradient(row).unwrap().into_iter().enumerate() {
                let step = 1e-3 * if column == 2 { row[2] } else { UNITS[column] };
                let [below, at, above] = [-step, 0.0, step].map(|step| {
                    let mut moved = row.to_vec();
                    moved[column] += step;
                    draw.value(&moved).unwrap() / HEIGHT
                });
                total += 1;
                // A difference across a kink says nothing about the slope.
                if (above - 2.0 * at + below).abs() < 1e-5 {
                    assert_abs_diff_eq!(
                        slope * step / HEIGHT,
                        (above - below) / 2.0,
                        epsilon = 2e-5
                    );
                    smooth += 1;
                }
            }
        }
        assert!(smooth * 10 > total * 8, "only {smooth} of {total} were compared");
    }
}

/// Under a bound or a grid, the shape outputs move the mean. Training rows would sit on the hats' kinks.
#[test]
fn gradients_pass_through_hats_and_shape_outputs() {
    let kinds: [fn(f64) -> f64; 3] = [f64::exp, |y| y.max(0.0), |y| (y > 0.0).into()];
    for kind in kinds {
        let noisy = |x: &[f64], f, source: &mut Source| f + (0.1 + x[0]) * source.normal();
        let Rows { x, y } = Task { observe: noisy, ..SINE }.rows(60, 1);
        let rows = Rows { x, y: y.into_iter().map(kind).collect() };
        let posterior = rows.fit(&Model::default(), &mcmc(1).effort(0.05).chains(2).draws(4));
        let mut smooth = 0;
        for (x, index) in
            Source::new(3).uniforms(200).into_iter().zip((0..posterior.draws()).cycle())
        {
            let (mut draw, step) = (posterior.draw(index).unwrap(), 5e-4);
            assert!(draw.widths()[0] > 10 && draw.widths().ends_with(&[5]));
            let around = [x - step, x, x + step];
            let [below, _, above] = around.map(|x| draw.value(&[x]).unwrap());
            let [left, slope, right] = around.map(|x| draw.gradient(&[x]).unwrap()[0]);
            let tolerance = 0.02 * (1.0 + slope.abs() + above.abs());
            if (left - slope).abs().max((right - slope).abs()) < tolerance / 2.0 {
                assert_abs_diff_eq!(slope, (above - below) / (2.0 * step), epsilon = tolerance);
                smooth += 1;
            }
        }
        assert!(smooth > 60, "only {smooth} were compared");
    }
}

#[test]
fn a_clipped_draw_is_flat_at_its_bound() {
    let mut draw = CLIPPED.draw(0).unwrap();
    let outside: Vec<_> = rows().zip(&TABLE.y).filter(|(_, y)| y.abs() > 1.7 * HEIGHT).collect();
    assert!(outside.len() > 5);
    for (row, y) in outside {
        assert_abs_diff_eq!(draw.value(row).unwrap(), HEIGHT.copysign(*y), epsilon = 1e-4);
        assert_eq!(draw.gradient(row).unwrap(), [0.0; COLUMNS]);
    }
}

#[test]
fn relevance_ranks_the_inputs() {
    let relevance = PLAIN.relevance(&TABLE.x).unwrap();
    let [linear, square, skewed, idle, constant] = relevance[..] else { panic!("{relevance:?}") };
    // The standard deviation of each term of the target over these rows, which is the true relevance.
    let spread = |term: fn(&[f64]) -> f64| {
        let terms: Vec<f64> = rows().map(term).collect();
        distance(&terms, &vec![mean(terms.iter().copied()); terms.len()])
    };
    assert_abs_diff_eq!(
        linear / HEIGHT,
        spread(|x| 2.0 * (x[0] - 1.7e9) / UNITS[0]),
        epsilon = 0.15
    );
    assert_abs_diff_eq!(square / HEIGHT, spread(|x| (x[1] / UNITS[1]).powi(2)), epsilon = 0.07);
    assert_abs_diff_eq!(skewed / HEIGHT, spread(|x| x[2].ln() / 8.0), epsilon = 0.07);
    assert!(idle < 0.1 * HEIGHT && constant == 0.0, "{relevance:?}");
}

#[test]
fn relevance_is_the_standardised_coefficient_of_a_linear_model() {
    let x: Vec<f64> = (0..200).flat_map(|k| [f64::from(k % 2), f64::from(k / 100) * 1e3]).collect();
    let target = |(row, k): (&[f64], i32)| 6.0 * row[0] - 2e-3 * row[1] + 0.01 * f64::from(k).sin();
    let y: Vec<f64> = x.chunks(2).zip(0..).map(target).collect();
    let rows = Rows { x, y };
    let relevance = fit(Model::default().hidden_layers(&[]), &rows).relevance(&rows.x).unwrap();
    assert_relative_eq!(relevance[..], [3.0, 1.0][..], max_relative = 0.06);
}

#[test]
fn a_column_with_five_ones_in_ten_thousand_has_its_share_of_relevance() {
    let row = |k: i32| [f64::from(k).sin(), f64::from(k % 2000 == 7)];
    let x: Vec<f64> = (0..10_000).flat_map(row).collect();
    let target = |(row, k): (&[f64], i32)| row[0] + 10.0 * row[1] + 0.1 * f64::from(k * k).sin();
    let (y, model) =
        (x.chunks(2).zip(0..).map(target).collect(), Model::default().hidden_layers(&[]));
    let rows = Rows { x, y };
    let posterior = fit(model, &rows);
    let means = posterior.predict(&[0.0, 0.0, 0.0, 1.0]).unwrap().mean().unwrap();
    assert_abs_diff_eq!(means[1] - means[0], 10.0, epsilon = 1.0);
    let relevance = posterior.relevance(&rows.x).unwrap()[1];
    assert_relative_eq!(relevance, 10.0 * 0.0005f64.sqrt(), max_relative = 0.2);
}

#[test]
fn bad_rows_and_indices_are_refused() {
    assert_matches!(PLAIN.draw(PLAIN.draws()), Err(Error::Range { .. }));
    let mut draw = PLAIN.draw(0).unwrap();
    assert_matches!(draw.value(&[1.0; 4]), Err(Error::Length { expected: 5, found: 4, .. }));
    assert_matches!(draw.gradient(&[1.0; 10]), Err(Error::Length { .. }));
    for bad in [f64::NAN, 1e200] {
        let row = [1.7e9, bad, 1.0, 0.0, 0.1];
        assert_matches!(draw.value(&row), Err(Error::Value { column: Some(1), .. }));
        assert_matches!(draw.gradient(&row), Err(Error::Value { column: Some(1), .. }));
    }
    assert_matches!(PLAIN.relevance(&TABLE.x[..COLUMNS]), Err(Error::Range { .. }));
    assert_matches!(PLAIN.relevance(&TABLE.x[..12]), Err(Error::Width { .. }));
}
