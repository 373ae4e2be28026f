//! Data that are malformed, degenerate, or in awkward units.

use std::assert_matches;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use heavytail::{Data, Error, Model, Noise, Posterior};

use crate::exercise::exercise;
use crate::support::*;

#[test]
fn a_value_that_is_not_finite_is_refused_with_its_place() {
    let posterior = small_model().sample(&Rows::smooth(9).data(), &brief_mcmc()).unwrap();
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX] {
        let (x, y) = ([1.0, 2.0, bad, 4.0, 5.0, 6.0], [1.0, 2.0, bad]);
        let refusal = Data::new(&x, 2, &[1.0, 2.0, 3.0]);
        assert_matches!(refusal, Err(Error::Value { row: 1, column: Some(0), .. }));
        assert_refused(refusal, &["row 1, column 0", &format!("{bad:?}")]);
        assert_refused(Data::new(&x.map(|x| x as f32), 3, &[1.0, 2.0]), &["row 0, column 2"]);
        assert_refused(Data::new(&[0.0; 6], 2, &y), &["target in row 2"]);
        assert_refused(posterior.predict(&x), &["row 1, column 0"]);
        assert_refused(posterior.relevance(&x), &["row 1, column 0"]);
        assert_refused(posterior.draw(0).unwrap().value(&y[1..]), &["column 1"]);
        assert_refused(posterior.predict(&[0.0; 6]).unwrap().log_density(&y), &["target in row 2"]);
    }
}

#[test]
fn sizes_that_disagree_are_refused_with_both() {
    assert_refused(Data::new(&[0.0; 0], 2, &[0.0; 0]), &["number of rows", "0"]);
    assert_refused(Data::new(&[0.0; 6], 2, &[0.0; 2]), &["expected 3", "found 2"]);
    assert_refused(Data::new(&[0.0; 7], 2, &[0.0; 3]), &["7 input values", "2 columns"]);
    for columns in [0, (1 << 18) + 1, usize::MAX] {
        assert_refused(Data::new(&[0.0; 6], columns, &[0.0; 3]), &["number of columns"]);
    }
    let posterior = small_model().sample(&Rows::smooth(9).data(), &brief_mcmc()).unwrap();
    assert_refused(posterior.predict(&[0.0; 3]), &["3 input values", "2 columns"]);
    assert_refused(posterior.draw(0).unwrap().value(&[0.0; 4]), &["expected 2", "found 4"]);
    let prediction = posterior.predict(&[0.0; 6]).unwrap();
    assert_refused(prediction.log_density(&[0.0; 2]), &["expected 3", "found 2"]);
}

#[test]
fn single_precision_data_fit_as_their_doubles_do() -> Result<(), Error> {
    let Rows { x, y } = Rows::smooth(40);
    let [x, y] = [x, y].map(|values| values.iter().map(|&value| value as f32).collect::<Vec<_>>());
    let [wide_x, wide_y] = [&x, &y].map(|values| values.iter().copied().map(f64::from).collect());
    let single = small_model().sample(&Data::new(&x, 2, &y)?, &brief_mcmc())?;
    let double = small_model().sample(&Rows { x: wide_x, y: wide_y }.data(), &brief_mcmc())?;
    assert!(bytes(&single) == bytes(&double));
    Ok(())
}

#[test]
fn a_constant_column_is_ignored() {
    let mut rows = Rows::smooth(1000);
    rows.x.chunks_mut(2).for_each(|row| row[1] = 0.1);
    for posterior in brief_fits(&small_model(), &rows).map(Result::unwrap) {
        let means = means(&posterior, &[0.5, 0.1, 0.5, 0.2, 0.5, -1e100]);
        assert!(means == [means[0]; 3] && (0.0..3.0).contains(&means[0]), "{means:?}");
        assert_eq!(posterior.relevance(&rows.x).unwrap()[1], 0.0);
    }
}

#[test]
fn a_constant_column_takes_no_hats_from_the_others() {
    let rows = Task { columns: 26, ..SMOOTH }.rows(100, 1);
    let x = rows.x.chunks(26).flat_map(|row| row.iter().copied().chain([0.1])).collect();
    let inputs = |rows: &Rows| {
        rows.fit(&Model::default(), &brief_mcmc().chains(1)).draw(0).unwrap().widths()[0]
    };
    assert!(inputs(&rows) > 200);
    assert_eq!(inputs(&Rows { x, y: rows.y.clone() }), inputs(&rows) + 1);
}

#[test]
fn a_column_that_differs_only_by_rounding_is_ignored() -> Result<(), Error> {
    let mut rows = Rows::smooth(40);
    rows.x.chunks_mut(2).for_each(|row| row[1] = if row[1] < 0.5 { 0.3 } else { 0.1 + 0.2 });
    let posterior = Model::default().sample(&rows.data(), &brief_mcmc())?;
    assert_eq!(means(&posterior, &[0.5, 0.3]), means(&posterior, &[0.5, 0.4]));
    Ok(())
}

#[test]
fn a_column_of_any_magnitude_is_standardised() -> Result<(), Error> {
    for unit in [1e-20, 1e-300, 1e20, 1e249] {
        let x = [unit, 2.0 * unit, 3.0 * unit];
        let draw = small_model().sample(&Data::new(&x, 1, &x)?, &brief_mcmc())?.draw(0)?;
        for (x, expected) in x.into_iter().zip([-1.224745, 0.0, 1.224745]) {
            assert_abs_diff_eq!(draw.features(&[x])?[0], expected, epsilon = 1e-6);
        }
    }
    Ok(())
}

#[test]
fn timestamps_fit_as_small_numbers_do() {
    let (x, mut source): (Vec<f64>, _) = ((0..100).map(f64::from).collect(), Source::new(1));
    let y = x.iter().map(|x| (x / 25.0).sin() + NOISE * source.normal()).collect();
    let small = Rows { x, y };
    let large = Rows { x: small.x.iter().map(|x| 1.7e9 + x).collect(), y: small.y.clone() };
    for (plain, shifted) in short_fits(&small).iter().zip(short_fits(&large)) {
        let apart = distance(&means(plain, &small.x), &means(&shifted, &large.x));
        assert!(apart < NOISE / 3.0, "{apart}");
        // Two flat fits would be alike too, and 0.5 from the targets.
        assert!(distance(&means(&shifted, &large.x), &large.y) < 2.0 * NOISE);
    }
}

#[test]
fn units_and_offsets_change_no_result() -> Result<(), Error> {
    let (unit, offset) = (1e-30, -4e-27);
    let convert = |plain: &Rows| Rows {
        x: plain.x.chunks(2).flat_map(|x| [x[0] * 1e-12 + 3e-9, x[1] * 1e40 - 1e45]).collect(),
        y: plain.y.iter().map(|y| y * unit + offset).collect(),
    };
    // Compared at new rows, since how closely the training rows are fitted varies with the seed.
    let (training, plain) = (Rows::skewed(100), SMOOTH.rows(100, 2).with_skew());
    let converted = convert(&plain);
    // The means, widths of both intervals and mean log density, in the plain units.
    let results = |posterior: &Posterior, rows: &Rows, unit: f64, offset: f64| {
        let summaries = predict(posterior, &rows.x).summary(0.9, Some(&rows.y)).unwrap();
        let means: Vec<f64> = summaries.iter().map(|row| (row.mean - offset) / unit).collect();
        let average =
            |of: fn(&heavytail::Summary) -> f64| summaries.iter().map(of).sum::<f64>() / 100.0;
        let widths = [
            average(|row| row.credible.high - row.credible.low) / unit,
            average(|row| row.predictive.high - row.predictive.low) / unit,
        ];
        (means, widths, average(|row| row.log_density.unwrap()) + unit.ln())
    };
    for (a, b) in short_fits(&training).iter().zip(&short_fits(&convert(&training))) {
        for (x, same) in plain.x.chunks(2).zip(converted.x.chunks(2)) {
            for (a, b) in a.draw(0)?.features(x)?.into_iter().zip(b.draw(0)?.features(same)?) {
                assert_abs_diff_eq!(a, b, epsilon = 1e-5);
            }
        }
        let (a, b) = (results(a, &plain, 1.0, 0.0), results(b, &converted, unit, offset));
        assert!(distance(&a.0, &b.0) < NOISE, "{}", distance(&a.0, &b.0));
        assert_relative_eq!(a.1[..], b.1[..], max_relative = 0.5);
        assert_abs_diff_eq!(a.2, b.2, epsilon = 0.2);
    }
    Ok(())
}

#[test]
fn a_constant_target_or_one_row_needs_a_known_noise() {
    for rows in [Rows { y: vec![0.1; 40], ..Rows::smooth(40) }, Rows::smooth(1)] {
        for refusal in brief_fits(&Model::default(), &rows) {
            assert_eq!(refusal, Err(Error::ConstantTarget));
        }
        for posterior in brief_fits(&small_model().noise(Noise::Known(NOISE)), &rows) {
            let summary = predict(&posterior.unwrap(), &rows.x).summary(0.9, None).unwrap()[0];
            assert!(summary.credible.contains(rows.y[0]), "{summary:?}");
            assert!(summary.predictive.high - summary.predictive.low > 3.0 * NOISE, "{summary:?}");
        }
    }
}

#[test]
fn more_columns_than_rows_give_honest_intervals() {
    let noise = Task { columns: 50, truth: |_| 0.0, ..SMOOTH };
    // Intervals of half the right width cover 0.59, and of twice that width 0.999. A mean of six has an error
    // of up to 0.05.
    for method in [&mcmc(1) as &dyn Method, &vb(1)] {
        let scores = Scores::average(&noise.trials(6, 20, &Model::default(), method));
        assert!((0.76..0.99).contains(&scores.coverage), "{scores:?}");
    }
}

#[test]
fn a_few_rows_give_finite_answers() {
    for rows in [2, 3, 28].map(Rows::smooth) {
        for posterior in short_fits(&rows) {
            let means = means(&posterior, &rows.x);
            assert!(means.iter().all(|mean| mean.abs() < 10.0), "{means:?} for {:?}", rows.y);
            exercise(&posterior, &rows.x);
        }
    }
}

#[test]
fn data_too_large_to_take_as_given_are_refused() {
    let mut rows = Rows::smooth(9);
    rows.x[7] = 1e30;
    for refusal in brief_fits(&small_model().standardise(false), &rows) {
        assert_refused(refusal, &["row 3, column 1", "too far out"]);
    }
}
