//! Settings at and beyond the ends of their ranges.

use heavytail::{Density, Error, Model, Noise, Scales, paper};

use crate::exercise::{exercise, exercise_damaged};
use crate::support::*;

const NOT_POSITIVE: [f64; 4] = [0.0, -1.0, f64::NAN, f64::INFINITY];

/// Asserts that every way to use `model` is refused.
#[track_caller]
pub fn assert_model_refused(model: Model, words: &[&str]) {
    let rows = Rows::smooth(9);
    brief_fits(&model, &rows).into_iter().for_each(|fit| assert_refused(fit, words));
    assert_refused(model.log_posterior(&rows.data()), words);
    assert_refused(model.sample_prior(&rows.data(), 1, 1), words);
}

#[test]
fn a_bad_model_is_refused_with_the_setting_and_its_range() {
    let model = small_model;
    for dof in NOT_POSITIVE.into_iter().chain([0.5]) {
        let words = ["degrees of freedom", "from 1 to"];
        assert_model_refused(model().density(Density::StudentT(dof)), &words);
    }
    for alpha in NOT_POSITIVE.into_iter().chain([1.5]) {
        assert_model_refused(model().tempering(alpha), &["alpha", "above 0 and at most 1"]);
    }
    for bad in NOT_POSITIVE {
        let directed = Scales::Directed { delta: bad, floor: -9.0 };
        assert_model_refused(model().scales(directed), &["delta", "above 0"]);
        assert_refused(paper::compositional(100, bad), &["delta", "above 0"]);
        assert_model_refused(model().noise(Noise::Known(bad)), &["known noise", "above 0"]);
        assert_model_refused(model().clip(bad), &["clipping bound", "above 0"]);
    }
    for bad in [f64::NAN, f64::NEG_INFINITY, -10_001.0, 21.0] {
        let directed = Scales::Directed { delta: 0.1, floor: bad };
        for scales in [Scales::Constant(bad), directed, Scales::PerWeight(vec![bad; 17])] {
            assert_model_refused(model().scales(scales), &["log scale", "from -10000 to 20"]);
        }
    }
    let three = Scales::PerWeight(vec![0.0; 3]);
    assert_model_refused(model().scales(three.clone()), &["expected 17", "found 3"]);
    assert_model_refused(Model::default().scales(three), &["hidden layers"]);
    assert_model_refused(model().hidden_layers(&[4, 0]), &["width", "from 1"]);
}

#[test]
fn a_bad_run_is_refused_with_the_setting_and_its_range() {
    let (rows, model) = (Rows::smooth(9), small_model());
    let (data, mcmc, vb) = (rows.data(), brief_mcmc, brief_vb);
    let efforts = NOT_POSITIVE.map(|bad| (mcmc().effort(bad), vb().effort(bad), "effort"));
    let counts = [
        (mcmc().threads(0), vb().threads(0), "threads"),
        (mcmc().batch(0), vb().batch(0), "batch"),
    ];
    for (mcmc, vb, name) in efforts.into_iter().chain(counts) {
        assert_refused(model.sample(&data, &mcmc), &[name, "must be"]);
        assert_refused(model.approximate(&data, &vb), &[name, "must be"]);
    }
    assert_refused(model.sample(&data, &mcmc().chains(0)), &["chains", "from 1"]);
    assert_refused(model.sample(&data, &mcmc().draws(0)), &["draws", "from 1"]);
    assert_refused(model.sample(&data, &mcmc().first_chain(usize::MAX)), &["first chain"]);
}

#[test]
fn extreme_runs_work() -> Result<(), Error> {
    let (rows, model) = (Rows::smooth(40), small_model());
    let mcmc = brief_mcmc().first_chain(65_535).chains(1).draws(1).threads(usize::MAX);
    for batch in [1, 39, usize::MAX] {
        exercise(&model.sample(&rows.data(), &mcmc.clone().batch(batch))?, &rows.x);
        exercise(&model.approximate(&rows.data(), &brief_vb().batch(batch))?, &rows.x);
    }
    Ok(())
}

#[test]
fn extreme_models_fit_or_say_why_not() {
    let (rows, model) = (Rows::smooth(30), small_model);
    let densities =
        [Density::Cauchy, Density::StudentT(1e15), Density::SinhNormal, Density::Gaussian];
    let priors = densities.into_iter().flat_map(|density| {
        [-10_000.0, -190.0, 20.0].map(|ln| model().density(density).scales(Scales::Constant(ln)))
    });
    let others = [
        model().hidden_layers(&[]),
        model().hidden_layers(&[1; 20]),
        model().tempering(f64::MIN_POSITIVE),
        model().noise(Noise::Known(1e-12)),
        model().noise(Noise::Known(1e200)),
        model().clip(f64::MIN_POSITIVE),
    ];
    for model in priors.chain(others) {
        for fit in brief_fits(&model, &rows) {
            match fit {
                Ok(posterior) => exercise_damaged(&posterior, &rows.x[..8]),
                Err(Error::Overflow(_) | Error::NoVariance) => {}
                Err(error) => panic!("{error} under {model:?}"),
            }
        }
    }
}
