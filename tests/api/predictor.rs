//! Serving one row at a time, and the 16-bit draws that make it and a stored fit small.

use std::thread;

use approx::assert_abs_diff_eq;
use heavytail::{Error, Model, Noise, Posterior, Predictor, Summary};

use crate::memory::usage;
use crate::support::*;
use crate::table;

pub fn numbers(Summary { mean, credible, predictive, .. }: Summary) -> [f64; 5] {
    [mean, credible.low, credible.high, predictive.low, predictive.high]
}

/// Each kind of law and of input, with rows inside and far outside the data.
fn fits() -> Vec<(Posterior, Vec<f64>)> {
    let (rows, x) = (Rows::skewed(60), vec![0.3, 20.0, 0.9, 1.5, -7.0, 300.0, 0.5, 1e6]);
    let counts = Rows {
        y: rows.y.iter().map(|y| (4.0 * y - 3.0).round().max(0.0)).collect(),
        x: rows.x.clone(),
    };
    let mcmc = brief_mcmc().draws(9);
    let models =
        [Model::default(), Model::default().clip(1.2), small_model().noise(Noise::Known(0.1))];
    let mut all: Vec<_> = models.iter().map(|model| (rows.fit(model, &mcmc), x.clone())).collect();
    all.push((counts.fit(&Model::default(), &brief_vb()), x));
    let blanks = [[0.2, 7.0, 0.5, 1.0], [f64::NAN, 99.0, f64::NAN, f64::NAN], [9.0, 0.5, 0.1, 0.0]];
    all.push((table::FIT.clone(), blanks.concat()));
    all
}

#[test]
fn a_predictor_answers_as_a_prediction_does() -> Result<(), Error> {
    for (posterior, x) in fits() {
        let mut predictor = Predictor::new(&posterior, backend())?;
        let summaries = predict(&posterior, &x).summary(0.8, None)?;
        for (row, expected) in x.chunks(posterior.columns()).zip(summaries) {
            let (found, size) =
                (predictor.summary(row, 0.8)?, expected.predictive.high - expected.predictive.low);
            let epsilon = 1e-4 * (size + expected.mean.abs());
            assert_abs_diff_eq!(numbers(found)[..], numbers(expected)[..], epsilon = epsilon);
            assert_eq!(predictor.mean(row)?, found.mean);
        }
    }
    Ok(())
}

#[test]
fn the_gradient_is_the_mean_of_the_draws_gradients() -> Result<(), Error> {
    for (posterior, x) in fits() {
        let mut predictor = Predictor::new(&posterior, backend())?;
        for row in x.chunks(posterior.columns()) {
            let mut found = vec![f64::NAN; row.len()];
            assert_eq!(predictor.gradient(row, &mut found)?, predictor.mean(row)?);
            let each = (0..posterior.draws()).map(|index| posterior.draw(index)?.gradient(row));
            let each: Vec<_> = each.collect::<Result<_, _>>()?;
            for (column, found) in found.into_iter().enumerate() {
                let slopes = each.iter().map(|own| own[column] / each.len() as f64);
                let size: f64 = slopes.clone().map(f64::abs).sum();
                assert_abs_diff_eq!(found, slopes.sum(), epsilon = 1e-3 * size);
            }
        }
    }
    Ok(())
}

#[test]
fn no_answer_allocates_not_even_a_clones_first() -> Result<(), Error> {
    for (posterior, x) in fits() {
        let (first, mut gradient) = (posterior.predictor()?, vec![0.0; posterior.columns()]);
        for mut predictor in [first.clone(), first] {
            let answer = |row| {
                predictor.summary(row, 0.9).unwrap();
                predictor.gradient(row, &mut gradient).unwrap();
            };
            assert_eq!(usage(|| x.chunks(posterior.columns()).for_each(answer)).allocations, 0);
        }
    }
    Ok(())
}

#[test]
fn a_predictor_outlives_its_posterior_and_moves_between_threads() -> Result<(), Error> {
    let mut predictor = Rows::smooth(9).fit(&small_model(), &brief_mcmc()).predictor()?;
    let mut clone = predictor.clone();
    let there = thread::spawn(move || clone.mean(&[0.5f32, 0.25])).join().unwrap();
    assert_eq!(there, predictor.mean(&[0.5, 0.25]));
    Ok(())
}

#[test]
fn bad_rows_are_refused_and_leave_no_trace() -> Result<(), Error> {
    let rows = Rows::smooth(9);
    let mut predictor = rows.fit(&small_model(), &brief_mcmc()).predictor()?;
    let before = predictor.summary(&[0.5, 0.5], 0.9)?;
    assert_refused(predictor.mean(&[0.5]), &["values in the row"]);
    assert_refused(predictor.mean(&[0.5, f64::NAN]), &["column 1"]);
    assert_refused(predictor.mean(&[1e200, 0.5]), &["column 0"]);
    assert_refused(predictor.summary(&[0.5, 0.5], 1.0), &["level"]);
    assert_refused(predictor.gradient(&[0.5, 0.5], &mut [0.0]), &["values in the gradient"]);
    assert_eq!(predictor.summary(&[0.5, 0.5], 0.9)?, before);
    let cancelled = rows.fit(&small_model(), &brief_mcmc().progress(cancel_at(0.0)));
    assert_eq!(cancelled.predictor().unwrap_err(), Error::NoDraws);
    Ok(())
}

/// The share of the draws whose weights all fit in 16 bits.
fn share_in_16_bits(posterior: &Posterior) -> f64 {
    let is_half = |index: &usize| {
        posterior.draw(*index).unwrap().weights().iter().all(|weight| weight.to_bits() as u16 == 0)
    };
    (0..posterior.draws()).filter(is_half).count() as f64 / posterior.draws() as f64
}

#[test]
fn draws_are_rounded_only_where_they_differ_by_far_more() {
    let noisy = Task { observe: |_, f, source| f + 0.5 * source.normal(), ..SMOOTH };
    for posterior in short_fits(&noisy.rows(100, 1)) {
        let share = share_in_16_bits(&posterior);
        assert!(share > 0.8, "{share}");
    }
    let reference = noisy.rows(100, 1).fit(&small_model(), &brief_mcmc().exact());
    assert_eq!(share_in_16_bits(&reference), 0.0);
    // A line through exact points is known to far better than 16 bits.
    let exact = Task { truth: |x| x[0] / 3.0 + 0.7 * x[1], observe: |_, f, _| f, ..SMOOTH };
    let line = exact.rows(100, 1).fit(&Model::default().hidden_layers(&[]), &short_mcmc(1));
    assert!(share_in_16_bits(&line) < 0.1);
}

#[test]
fn a_stored_draw_takes_under_two_bytes_a_weight() {
    let noisy = Task { observe: |_, f, source| f + 0.5 * source.normal(), ..SMOOTH };
    let model = Model::default().hidden_layers(&[40, 40]);
    let posterior =
        noisy.rows(50, 1).fit(&model, &brief_mcmc().effort(0.05).draws(16)).thin(64).unwrap();
    let weights: usize =
        (0..posterior.draws()).map(|index| posterior.draw(index).unwrap().weights().len()).sum();
    assert!(
        bytes(&posterior).len() < 2 * weights,
        "{} bytes for {weights}",
        bytes(&posterior).len()
    );
}
