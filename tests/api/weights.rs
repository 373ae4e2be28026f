//! Row weights, which are counts.

use std::assert_matches;

use heavytail::{Data, Error, Model};

use crate::support::*;

/// Rows with a continuous target, and the same with one of 0 and 1.
fn tables() -> [Rows; 2] {
    let rows = Rows::smooth(30);
    [Rows { y: rows.y.iter().map(|&y| f64::from(y > 1.2)).collect(), ..rows.clone() }, rows]
}

/// Asserts that `weights` give the bits of a table with that many copies of each row.
fn assert_counts(rows: &Rows, weights: &[u32]) -> Result<(), Error> {
    let kept = |round| (0..weights.len()).filter(move |&row| weights[row] > round);
    let order: Vec<usize> = (0..3).flat_map(kept).collect();
    let copies = Rows {
        x: order.iter().flat_map(|&row| [rows.x[2 * row], rows.x[2 * row + 1]]).collect(),
        y: order.iter().map(|&row| rows.y[row]).collect(),
    };
    let (weighted, model) = (rows.data().weights(weights)?, Model::default());
    for method in [&brief_mcmc().chains(1) as &dyn Method, &brief_vb()] {
        assert!(bytes(&method.fit(&model, &weighted)?) == bytes(&copies.fit(&model, method)));
    }
    Ok(())
}

#[test]
fn weight_three_is_the_row_three_times() -> Result<(), Error> {
    tables().iter().try_for_each(|rows| assert_counts(rows, &[1, 3, 1].repeat(10)))
}

#[test]
fn weight_zero_is_no_row_however_wild() -> Result<(), Error> {
    for mut rows in tables() {
        (rows.x[2], rows.y[4]) = (1e200, -1e200);
        assert_counts(&rows, &[1, 0, 1].repeat(10))?;
    }
    Ok(())
}

#[test]
fn weights_give_the_rate_of_aggregated_trials() -> Result<(), Error> {
    let (x, y) = ([0.0, 0.0, 1.0, 1.0], [0.0, 1.0, 0.0, 1.0]);
    let data = Data::new(&x, 1, &y)?.weights(&[180u32, 20, 50, 150])?;
    let rates = means(&small_model().sample(&data, &short_mcmc(1))?, &[0.0, 1.0]);
    approx::assert_abs_diff_eq!(rates[..], [0.1, 0.75], epsilon = 0.07);
    Ok(())
}

#[test]
fn rows_that_are_repeated_to_weight_them_give_the_weighted_mean() {
    let mut source = Source::new(1);
    let once: Vec<f64> = (0..200).map(|row| f64::from(row % 2) + 0.5 * source.normal()).collect();
    let odd = once.iter().skip(1).step_by(2).copied();
    let y: Vec<f64> = once.iter().copied().chain(odd.cycle().take(300)).collect();
    let (expected, rows) = (mean(y.iter().copied()), Rows { x: vec![0.0; 500], y });
    // The mean of the rows taken once is 0.3 less.
    let found = means(&rows.fit(&Model::default(), &short_mcmc(1)), &[0.0])[0];
    approx::assert_abs_diff_eq!(found, expected, epsilon = 0.08);
}

#[test]
fn a_fit_to_the_most_uneven_weights_loads() -> anyhow::Result<()> {
    let (rows, weights) = (Rows::smooth(40), [1e12, 1e-40].repeat(20));
    let posterior = small_model().sample(&rows.data().weights(&weights)?, &brief_mcmc())?;
    assert_eq!(postcard::from_bytes::<heavytail::Posterior>(&bytes(&posterior))?, posterior);
    Ok(())
}

#[test]
fn a_bad_weight_is_refused_with_its_row() {
    let rows = Rows::smooth(3);
    for bad in [-1.0, f64::NAN, f64::INFINITY, 1e13] {
        let weights = [1.0, 0.0, bad];
        assert_matches!(rows.data().weights(&weights), Err(Error::Weight { row: 2, .. }));
        assert_refused(rows.data().weights(&weights), &["row 2", &format!("{bad:?}")]);
    }
    assert_refused(rows.data().weights(&[0.0; 3]), &["weight", "row 0 to the last"]);
    assert_refused(rows.data().weights(&[1.0; 2]), &["expected 3", "found 2"]);
}

#[test]
fn other_weights_do_not_resume() -> Result<(), Error> {
    let (rows, weights) = (Rows::smooth(9), [1.0, 2.5, 1.0].repeat(3));
    let posterior = small_model().sample(&rows.data().weights(&weights)?, &brief_mcmc())?;
    assert_refused(posterior.resume(&rows.data(), &brief_mcmc()), &["not the data"]);
    Ok(())
}
