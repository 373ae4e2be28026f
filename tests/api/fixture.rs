//! Files of each format, which every later release must open whole and predict the same from. Release
//! 0.1.0 wrote those of format 1, and 0.2.0 those of format 2. They never change.

use approx::assert_relative_eq;
use heavytail::{Error, Posterior, Summary};
use serde_json::{Value, json};

use crate::exercise::{exercise, exercise_damaged};
use crate::predictor::numbers;
use crate::support::*;

/// The same fits in two encodings and one of them in a third, with what each must report and predict.
struct Files {
    json: &'static str,
    postcard: &'static [u8],
    toml: (usize, &'static str),
    reports: &'static str,
    answers: &'static str,
}

macro_rules! files {
    ($format:literal, $in_toml:literal) => {
        Files {
            json: include_str!(concat!("fixtures/format-", $format, ".json")),
            postcard: include_bytes!(concat!("fixtures/format-", $format, ".postcard")),
            toml: ($in_toml, include_str!(concat!("fixtures/format-", $format, ".toml"))),
            reports: include_str!(concat!("fixtures/format-", $format, "-reports.json")),
            answers: include_str!(concat!("fixtures/format-", $format, "-answers.json")),
        }
    };
}

const FORMAT_1: Files = files!(1, 5);
const FORMAT_2: Files = files!(2, 0);
const X: [f64; 4] = [0.25, 3.0, 0.75, 400.0];
const Y: [f64; 2] = [1.0, 1.5];

fn answers(posterior: &Posterior) -> Vec<f64> {
    let summaries = posterior.predict(&X).unwrap().summary(0.9, Some(&Y)).unwrap();
    let flatten = |row: Summary| numbers(row).into_iter().chain(row.log_density);
    summaries.into_iter().flat_map(flatten).collect()
}

fn report(posterior: &Posterior) -> Value {
    let (diagnostics, last) =
        (posterior.diagnostics(), posterior.draw(posterior.draws() - 1).unwrap());
    json!({
        "complete": posterior.is_complete(),
        "draws": posterior.draws(),
        "verdict": format!("{:?}", diagnostics.verdict),
        "chains": diagnostics.chains,
        "bounds": posterior.approximations().map(|fit| fit.bound()).collect::<Vec<_>>(),
        "last": {"chain": last.chain(), "widths": last.widths()},
    })
}

fn assert_opens_whole_and_predicts(files: Files) -> anyhow::Result<()> {
    let loaded: Vec<Posterior> = serde_json::from_str(files.json)?;
    assert_eq!(postcard::from_bytes::<Vec<Posterior>>(files.postcard)?, loaded);
    assert_eq!(toml::from_str::<Posterior>(files.toml.1)?, loaded[files.toml.0]);

    let reports: Vec<Value> = serde_json::from_str(files.reports)?;
    assert_eq!(loaded.iter().map(report).collect::<Vec<_>>(), reports);
    let expected: Vec<Vec<f64>> = serde_json::from_str(files.answers)?;
    assert_eq!(loaded.len(), expected.len());
    for (posterior, expected) in loaded.iter().zip(expected) {
        // Backends round differently.
        assert_relative_eq!(
            answers(posterior)[..],
            expected[..],
            epsilon = 1e-4,
            max_relative = 1e-4
        );
        for (row, expected) in X.chunks(2).zip(expected.chunks(6)) {
            let served = numbers(posterior.predictor()?.summary(row, 0.9)?);
            assert_relative_eq!(served[..], expected[..5], epsilon = 1e-4, max_relative = 1e-4);
        }
        exercise(posterior, &X);
    }
    Ok(())
}

#[test]
fn format_1_opens_whole_and_predicts_as_it_did() -> anyhow::Result<()> {
    assert_opens_whole_and_predicts(FORMAT_1)
}

#[test]
fn format_2_opens_whole_and_predicts_as_it_did() -> anyhow::Result<()> {
    assert_opens_whole_and_predicts(FORMAT_2)
}

/// If this fails, the schema has changed and needs a new format number.
#[test]
fn format_2_is_what_is_written() -> anyhow::Result<()> {
    let loaded: Vec<Posterior> = postcard::from_bytes(FORMAT_2.postcard)?;
    assert!(postcard::to_stdvec(&loaded)? == FORMAT_2.postcard);
    assert!(serde_json::to_string(&loaded)? == FORMAT_2.json);
    Ok(())
}

#[test]
fn a_run_in_format_1_names_the_release_that_can_continue_it() {
    let unfinished = &serde_json::from_str::<Vec<Posterior>>(FORMAT_1.json).unwrap()[1];
    let outcome = unfinished.resume(&Rows::skewed(40).data(), &brief_mcmc());
    assert_eq!(outcome, Err(Error::Release("0.1.0".into())));
}

#[test]
fn format_1_damaged_in_any_field_is_refused_or_harmless() {
    let files: Vec<Value> = serde_json::from_str(FORMAT_1.json).unwrap();
    let loaded: Vec<_> = crate::storage::damaged_copies(&files[1]).collect();
    loaded.iter().for_each(|posterior| exercise_damaged(posterior, &X));
    assert!(loaded.len() > 100);
}
