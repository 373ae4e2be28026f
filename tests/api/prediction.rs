//! Predictions against known answers, and at the edges.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use heavytail::{Data, Error, Model, Noise, Posterior, Scales};

use crate::support::*;

/// The posterior whose draws are the constant functions 0 and 4 `unit`, with noise `unit`.
fn two_constants(unit: f64) -> Result<Posterior, Error> {
    let model = Model::default().hidden_layers(&[]).scales(Scales::Constant(0.0));
    let model = model.noise(Noise::Known(unit)).standardise(false);
    let mut target = model.log_posterior(&Data::new(&[0.0], 1, &[0.0])?)?;
    target.posterior(&[&[0.0, 0.0, (4.0 * unit).asinh(), 0.0]])
}

#[test]
fn a_mixture_of_two_draws_has_its_known_density_and_quantile() -> Result<(), Error> {
    for (unit, fall) in [(1.0, 0.0), (1000.0, 6.907755279)] {
        let posterior = two_constants(unit)?;
        let prediction = predict(&posterior, &[0.0, 0.0]);
        let densities = prediction.log_density(&[0.0, 100.0 * unit])?;
        let expected = [-1.611750307 - fall, -4609.612086 - fall];
        assert_relative_eq!(densities[..], expected[..], max_relative = 1e-6);
        let [mean, quantile] = [prediction.mean()?[0], prediction.predictive_quantile(0.975)?[0]];
        assert_relative_eq!(mean, 2.0 * unit, max_relative = 1e-6);
        assert_relative_eq!(quantile, 5.644853707 * unit, max_relative = 1e-5);
        assert_relative_eq!(prediction.credible_quantile(0.25)?[0], unit, max_relative = 1e-6);
    }
    Ok(())
}

#[test]
fn a_summary_is_what_each_method_gives() -> Result<(), Error> {
    let rows = Rows::smooth(600);
    let posterior = small_model().sample(&rows.data(), &brief_mcmc())?;
    let prediction = predict(&posterior, &rows.x);
    let (means, densities) = (prediction.mean()?, prediction.log_density(&rows.y)?);
    let (credible, predictive) =
        (prediction.credible_interval(0.5)?, prediction.predictive_interval(0.5)?);
    let (highs, draws) = (prediction.predictive_quantile(0.75)?, prediction.draws()?);
    for (k, row) in prediction.summary(0.5, Some(&rows.y))?.into_iter().enumerate() {
        assert_eq!((row.mean, row.log_density), (means[k], Some(densities[k])));
        assert_eq!((row.credible, row.predictive), (credible[k], predictive[k]));
        assert_eq!(row.predictive.high, highs[k]);
        let mean = draws[k].iter().sum::<f64>() / posterior.draws() as f64;
        assert_abs_diff_eq!(row.mean, mean, epsilon = 1e-12);
    }
    Ok(())
}

#[test]
fn a_row_predicts_the_same_alone_and_in_any_batch() -> Result<(), Error> {
    let (rows, x) = (Rows::smooth(40), uniform(2 * 1000, 3));
    let posterior = Model::default().sample(&rows.data(), &brief_mcmc())?;
    let (_, spread) = posterior.draw(0)?.target_scaling();
    let last = |rows: usize| -> Result<_, Error> {
        let row = predict(&posterior, &x[x.len() - 2 * rows..]).summary(0.9, None)?[rows - 1];
        Ok([row.mean, row.credible.low, row.predictive.high])
    };
    for rows in [7, 17, 1000] {
        assert_abs_diff_eq!(last(rows)?[..], last(1)?[..], epsilon = 1e-5 * spread);
    }
    assert_eq!(posterior.predict(&x[..0])?.summary(0.9, Some(&[]))?, []);
    Ok(())
}

#[test]
fn a_probability_outside_its_range_is_refused() -> Result<(), Error> {
    let posterior = two_constants(1.0)?;
    let prediction = predict(&posterior, &[0.0]);
    for bad in [0.0, 1.0, -0.5, 90.0, f64::NAN] {
        assert_refused(prediction.credible_quantile(bad), &["probability", "below 1"]);
        assert_refused(prediction.predictive_quantile(bad), &["probability", "below 1"]);
        assert_refused(prediction.credible_interval(bad), &["level", "below 1"]);
        assert_refused(prediction.predictive_interval(bad), &["level", "below 1"]);
        assert_refused(prediction.summary(bad, None), &["level", "below 1"]);
    }
    assert_refused(prediction.threads(0).mean(), &["threads"]);
    assert_refused(posterior.draw(2), &["index", "number of draws"]);
    Ok(())
}

#[test]
fn far_rows_and_far_tails_are_finite_or_refused() -> Result<(), Error> {
    for posterior in brief_fits(&Model::default(), &Rows::smooth(40)) {
        let posterior = posterior?;
        let prediction = predict(&posterior, &[0.5, 0.5, 1e9, -1e9]);
        for row in prediction.summary(1f64.next_down(), Some(&[1e9, 0.0]))? {
            let values = [row.predictive.low, row.predictive.high, row.log_density.unwrap()];
            assert!(values.iter().all(|value| value.is_finite()), "{row:?}");
            assert!(row.predictive.contains(row.mean), "{row:?}");
        }
        assert_refused(posterior.predict(&[0.5, 0.5, 0.5, 1e100]), &["row 1, column 1", "far"]);
    }
    Ok(())
}
