//! The target's support, and the law of a new observation on it.

use std::assert_matches;
use std::sync::LazyLock;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use heavytail::{Error, Model, Noise, Posterior, Support};

use crate::exercise::exercise;
use crate::support::*;

const COUNTS: Support = Support { low: Some(0.0), high: None, step: Some(1.0) };
const BINARY: Support = Support { high: Some(1.0), ..COUNTS };
const SHARES: Support = Support { step: None, ..BINARY };
const POSITIVE: Support = Support { step: None, ..COUNTS };

/// Rows inside the data, and then one outside.
const X: [f64; 8] = [0.05, 0.1, 0.5, 0.9, 0.9, 0.4, -3.0, 5.0];

/// Rows whose targets are `observe` of a value that is mostly from −1.5 to 1.5.
fn observed(observe: impl Fn(f64) -> f64) -> Rows {
    let (rows, mut source) = (Rows::smooth(150), Source::new(5));
    Rows { y: rows.y.iter().map(|y| observe(y - 1.2 + 0.5 * source.normal())).collect(), ..rows }
}

fn run<'a>() -> heavytail::Mcmc<'a> {
    mcmc(1).effort(0.05).chains(2).draws(8).threads(1)
}

/// Unbounded targets, prices, shares with a pile at each end, counts, and 0 and 1.
static FITS: LazyLock<[Posterior; 5]> = LazyLock::new(|| {
    let kinds: [fn(f64) -> f64; 5] =
        [|z| z, f64::exp, |z| z.clamp(0.0, 1.0), |z| (2.0 * z.exp()).floor(), |z| (z > 0.0).into()];
    kinds.map(|kind| observed(kind).fit(&small_model(), &run()))
});

fn assert_inside(posterior: &Posterior) -> Result<(), Error> {
    let Support { low, high, step } = posterior.support();
    let bounds = low.unwrap_or(f64::MIN)..=high.unwrap_or(f64::MAX);
    let prediction = predict(posterior, &X);
    let mut functions = prediction.draws()?.concat();
    let mut observations = prediction.predictive_quantiles(&[1e-9, 0.3, 1.0 - 1e-9])?.concat();
    observations.extend(prediction.observations(seed(1))?);
    for row in prediction.summary(0.999, None)? {
        functions.extend([row.mean, row.credible.low, row.credible.high]);
        observations.extend([row.predictive.low, row.predictive.high]);
    }
    functions.push(posterior.draw(0)?.value(&X[6..])?);
    for value in functions.iter().chain(&observations) {
        assert!(bounds.contains(value), "{value} is not {}", posterior.support());
    }
    let on_grid = |value: &f64| step.is_none_or(|step| (value / step).fract() == 0.0);
    assert!(observations.iter().all(on_grid), "{observations:?}");
    exercise(posterior, &X);
    Ok(())
}

#[test]
fn a_support_is_found_and_holds_every_answer() -> Result<(), Error> {
    let found = FITS.each_ref().map(Posterior::support);
    assert_eq!(found, [Support::default(), POSITIVE, SHARES, COUNTS, BINARY]);
    FITS.iter().try_for_each(assert_inside)
}

#[test]
fn a_stated_support_holds_every_answer() -> Result<(), Error> {
    let rows = observed(|z| (2.0 * z).round().clamp(-4.0, 4.0) / 2.0);
    for stated in [
        Support { low: Some(-2.5), high: Some(3.0), step: None },
        Support { low: None, high: Some(2.5), step: None },
        Support { low: Some(-3.0), high: Some(2.0), step: Some(0.5) },
        Support { low: None, high: None, step: Some(0.25) },
    ] {
        let data = rows.data().support(stated)?;
        for posterior in [
            small_model().sample(&data, &run())?,
            small_model().noise(Noise::Constant).approximate(&data, &brief_vb())?,
        ] {
            assert_eq!(posterior.support(), stated);
            assert_inside(&posterior)?;
        }
    }
    Ok(())
}

#[test]
fn a_support_can_be_switched_off() -> Result<(), Error> {
    let rows = observed(|z| (z > 0.0).into());
    let posterior = small_model().sample(&rows.data().support(Support::default())?, &run())?;
    assert_eq!(posterior.support(), Support::default());
    let ends = predict(&posterior, &X[..2]).predictive_interval(1.0 - 1e-12)?[0];
    assert!(ends.low < 0.0 && ends.high.fract() != 0.0, "{ends:?}");
    Ok(())
}

#[test]
fn a_bad_support_is_refused() -> Result<(), Error> {
    let mut rows = observed(|z| (z > 0.0).into());
    for (support, words) in [
        (Support { low: Some(f64::NAN), ..SHARES }, "a bound"),
        (Support { high: Some(f64::INFINITY), ..SHARES }, "a bound"),
        (Support { low: Some(1.0), ..SHARES }, "below the upper"),
        (Support { step: Some(0.0), ..SHARES }, "step"),
        (Support { step: Some(0.3), ..SHARES }, "whole number of steps"),
        (Support { step: Some(1e6), ..SHARES }, "whole number of steps"),
    ] {
        assert_refused(rows.data().support(support), &[words]);
    }
    let known = small_model().noise(Noise::Known(NOISE));
    assert_refused(known.sample(&rows.data().support(BINARY)?, &run()), &["known noise"]);
    for outside in [-1.0, 0.5, 2.0] {
        rows.y[7] = outside;
        let refusal = small_model().sample(&rows.data().support(BINARY)?, &run());
        assert_matches!(refusal, Err(Error::Outside { row: 7, .. }));
    }
    Ok(())
}

#[test]
fn a_quantile_is_where_the_cdf_reaches_its_probability() -> Result<(), Error> {
    let probabilities = [0.01, 0.3, 0.5, 0.95];
    for posterior in &*FITS {
        let prediction = predict(posterior, &X[..6]);
        let all = prediction.predictive_quantiles(&probabilities)?;
        for (k, probability) in probabilities.into_iter().enumerate() {
            let quantiles = prediction.predictive_quantile(probability)?;
            assert!(all.iter().map(|row| &row[k]).eq(&quantiles));
            let nudge = posterior.support().step.map_or(1e-5, |step| step / 2.0);
            let cdf = |shift: f64| {
                prediction.cdf(&quantiles.iter().map(|own| own + shift).collect::<Vec<_>>())
            };
            for (below, at) in cdf(-nudge)?.into_iter().zip(cdf(0.0)?) {
                let reached = below - 1e-3 < probability && probability < at + 1e-3;
                assert!(reached, "{probability}: {below}, {at}, {}", posterior.support());
            }
        }
    }
    let prediction = predict(&FITS[0], &X);
    assert_refused(prediction.predictive_quantiles(&[0.5, 1.0]), &["probability"]);
    assert_refused(prediction.cdf(&[0.0]), &["expected 4", "found 1"]);
    assert_refused(prediction.cdf(&[0.0, f64::NAN, 0.0, 0.0]), &["row 1"]);
    Ok(())
}

#[test]
fn observations_follow_the_cdf_and_their_seed() -> Result<(), Error> {
    const COUNT: usize = 4000;
    for posterior in &*FITS {
        let (one, many) =
            (predict(posterior, &X[4..6]), predict(posterior, &X[4..6].repeat(COUNT)));
        let observations = many.observations(seed(1))?;
        assert_eq!(observations, many.clone().threads(3).observations(seed(1))?);
        assert_ne!(observations, many.observations(seed(2))?);
        for limit in one.predictive_quantiles(&[0.1, 0.5, 0.8])?.concat() {
            let share = mean(observations.iter().map(|&y| f64::from(y <= limit)));
            // Five standard errors.
            assert_abs_diff_eq!(share, one.cdf(&[limit])?[0], epsilon = 0.04);
        }
    }
    Ok(())
}

/// Under a long tail, no sample of this size shows the standard deviation.
#[test]
fn the_mean_and_the_sd_are_those_of_the_observations() -> Result<(), Error> {
    let known = observed(|z| z).fit(&small_model().noise(Noise::Known(0.5)), &run());
    for posterior in [&known, &FITS[2], &FITS[4]] {
        let one = predict(posterior, &X[4..6]);
        let observations = predict(posterior, &X[4..6].repeat(8000)).observations(seed(1))?;
        let (centre, sd) = (mean(observations.iter().copied()), one.sd()?[0]);
        assert_abs_diff_eq!(centre, one.mean()?[0], epsilon = 0.06 * sd);
        let spread = mean(observations.iter().map(|y| (y - centre).powi(2))).sqrt();
        assert_relative_eq!(spread, sd, max_relative = 0.08);
    }
    Ok(())
}

#[test]
fn the_draws_densities_average_to_the_density() -> Result<(), Error> {
    for posterior in &*FITS {
        let (prediction, y) = (predict(posterior, &X[..6]), [0.0, 1.0, 0.6]);
        for (draws, whole) in
            prediction.draw_log_densities(&y)?.iter().zip(prediction.log_density(&y)?)
        {
            assert_eq!(draws.len(), posterior.draws());
            let ratio = mean(draws.iter().map(|own| (own - whole).exp()));
            assert_abs_diff_eq!(ratio, 1.0, epsilon = 1e-4);
        }
    }
    Ok(())
}

#[test]
fn on_a_grid_and_at_a_bound_the_density_is_a_probability() -> Result<(), Error> {
    let [.., shares, counts, binary] = FITS.each_ref().map(|fit| predict(fit, &X[4..6]));
    let chance = |of: &heavytail::Prediction, y: f64| of.log_density(&[y]).unwrap()[0].exp();
    let mut total = 0.0;
    for count in (0..8).map(f64::from) {
        total += chance(&counts, count);
        assert_abs_diff_eq!(total, counts.cdf(&[count])?[0], epsilon = 1e-4);
        assert_eq!(counts.cdf(&[count + 0.9])?, counts.cdf(&[count])?);
    }
    assert_abs_diff_eq!(chance(&binary, 1.0), binary.mean()?[0], epsilon = 1e-4);
    assert_abs_diff_eq!(chance(&binary, 0.0) + chance(&binary, 1.0), 1.0, epsilon = 1e-4);

    let cdf = |y: f64| shares.cdf(&[y]).unwrap()[0];
    assert_eq!([cdf(-1e-9), cdf(1.0)], [0.0, 1.0]);
    assert_abs_diff_eq!(chance(&shares, 0.0), cdf(0.0), epsilon = 1e-4);
    assert_abs_diff_eq!(chance(&shares, 1.0), 1.0 - cdf(1.0 - 1e-9), epsilon = 1e-4);
    assert_relative_eq!(chance(&shares, 0.4), (cdf(0.41) - cdf(0.39)) / 0.02, max_relative = 0.02);
    assert_eq!(chance(&shares, -5.0), chance(&shares, 0.0));
    Ok(())
}

#[test]
fn bounds_that_rounding_puts_off_the_grid_keep_their_probability() -> Result<(), Error> {
    for (low, high) in [(0.1 + 0.2, 0.7), (0.1, 0.1 + 0.2), (0.1f32.into(), 0.7f32.into())] {
        let rows = observed(|z| if z > 0.0 { high } else { low });
        let posterior = rows.fit(&small_model(), &run());
        let prediction = predict(&posterior, &X[4..6]);
        let chance = prediction.log_density(&[low])?[0].exp();
        assert_abs_diff_eq!(prediction.cdf(&[low])?[0], chance, epsilon = 1e-4);
        assert_eq!(prediction.cdf(&[high])?, [1.0]);
        let observations = predict(&posterior, &rows.x).observations(seed(1))?;
        assert!(observations.iter().all(|y| [low, high].contains(y)), "{observations:?}");
    }
    Ok(())
}

#[test]
fn a_distant_bound_changes_nothing() -> Result<(), Error> {
    let posterior = observed(|z| 1.7e9 + z).fit(&small_model(), &run());
    assert_eq!(posterior.support(), POSITIVE);
    let [near, far] = [&FITS[0], &posterior].map(|fit| predict(fit, &X[4..6]));
    assert_abs_diff_eq!(far.mean()?[0] - 1.7e9, near.mean()?[0], epsilon = 0.5);
    assert_abs_diff_eq!(far.cdf(&[1.7e9])?[0], near.cdf(&[0.0])?[0], epsilon = 0.3);
    // The noise has a standard deviation of 0.5.
    let ends = far.predictive_interval(0.68)?[0];
    assert!((0.6..2.0).contains(&(ends.high - ends.low)) && far.sd()?[0] > 0.3, "{ends:?}");
    Ok(())
}

/// A ReLU network is linear far out. The shape outputs must add nothing that grows faster.
#[test]
fn a_far_row_gets_no_absurd_mean_or_width() -> Result<(), Error> {
    let prices = observed(|z| (2.0 * z).exp());
    let deep = [prices.fit(&Model::default(), &run()), prices.fit(&Model::default(), &brief_vb())];
    for posterior in FITS.iter().chain(&deep) {
        let (_, unit) = posterior.draw(0)?.target_scaling();
        for far in [3.0, 30.0, 1e3, 1e9] {
            let prediction = predict(posterior, &[far, 0.5, -far, 0.5, far, -far, 0.5, far]);
            let (means, sds) = (prediction.mean()?, prediction.sd()?);
            let are_sane = means.iter().chain(&sds).all(|value| value.abs() < 1e3 * unit * far);
            assert!(are_sane, "at {far}, means {means:?} and sds {sds:?} from {posterior:?}");
        }
    }
    Ok(())
}
