//! Files in format 1, which every later release must open whole and predict the same from.
//!
//! `WRITE_FIXTURE=1 cargo test --test api fixture` writes them. Once a release has shipped a
//! format, its files never change.

use std::path::Path;
use std::{env, fs};

use approx::assert_relative_eq;
use heavytail::{Density, Model, Noise, Posterior, Scales};
use serde_json::Value;

use crate::exercise::exercise;
use crate::support::*;

const X: [f64; 4] = [0.25, 3.0, 0.75, 400.0];
const Y: [f64; 2] = [1.0, 1.5];

/// Small fits that between them have every stored field and variant.
pub fn fits() -> Vec<Posterior> {
    let (skewed, few) = (Rows::skewed(40), Rows::smooth(3));
    let (narrow, linear) =
        (Model::default().hidden_layers(&[2]), Model::default().hidden_layers(&[]));
    let as_given = linear.clone().noise(Noise::Known(0.3)).standardise(false).clip(9.0);
    let directed = Scales::Directed { delta: 0.05, floor: -190.0 };
    let unfinished = brief_mcmc().chains(3).draws(1).progress(cancel_at(0.55));
    let fits = [
        Ok(one_bent_draw()),
        narrow.clone().sample(&skewed.data(), &unfinished),
        as_given
            .scales(Scales::Constant(-0.0))
            .density(Density::Cauchy)
            .sample(&few.data(), &brief_mcmc().chains(1).exact()),
        linear
            .clone()
            .noise(Noise::Constant)
            .scales(Scales::FanIn)
            .density(Density::Gaussian)
            .approximate(&few.data(), &brief_vb().batch(2).progress(cancel_on_call(2))),
        narrow.scales(directed).density(Density::SinhNormal).sample_prior(&few.data(), 1, 1),
        linear.scales(Scales::PerWeight(vec![0.1, -190.0, -0.0])).sample_prior(&few.data(), 1, 1),
    ];
    fits.into_iter().map(Result::unwrap).collect()
}

fn answers(posterior: &Posterior) -> Vec<f64> {
    let summaries = posterior.predict(&X).unwrap().summary(0.9, Some(&Y)).unwrap();
    let flatten = |row: heavytail::Summary| {
        let (credible, predictive) = (row.credible, row.predictive);
        [
            row.mean,
            credible.low,
            credible.high,
            predictive.low,
            predictive.high,
            row.log_density.unwrap(),
        ]
    };
    summaries.into_iter().flat_map(flatten).collect()
}

#[test]
fn format_1_opens_whole_and_predicts_as_it_did() -> anyhow::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/api/fixtures");
    let [text, binary, expected] = ["format-1.json", "format-1.postcard", "format-1-answers.json"]
        .map(|name| folder.join(name));
    if env::var_os("WRITE_FIXTURE").is_some() {
        let fits = fits();
        fs::write(&text, serde_json::to_vec(&fits)?)?;
        fs::write(&binary, postcard::to_stdvec(&fits)?)?;
        fs::write(&expected, serde_json::to_vec(&fits.iter().map(answers).collect::<Vec<_>>())?)?;
    }
    let (text, binary) = (fs::read(text)?, fs::read(binary)?);
    let loaded: Vec<Posterior> = serde_json::from_slice(&text)?;
    assert_eq!(postcard::from_bytes::<Vec<Posterior>>(&binary)?, loaded);
    assert!(postcard::to_stdvec(&loaded)? == binary);
    let rewritten: Value = serde_json::from_slice(&serde_json::to_vec(&loaded)?)?;
    assert!(rewritten == serde_json::from_slice::<Value>(&text)?);

    let expected: Vec<Vec<f64>> = serde_json::from_slice(&fs::read(expected)?)?;
    assert_eq!(loaded.len(), expected.len());
    for (posterior, expected) in loaded.iter().zip(expected) {
        // Backends round differently.
        assert_relative_eq!(
            answers(posterior)[..],
            expected[..],
            epsilon = 1e-4,
            max_relative = 1e-4
        );
        exercise(posterior, &X);
    }
    Ok(())
}
