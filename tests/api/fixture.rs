//! Files that release 0.1.0 wrote, which every later one must open whole and predict the same from.
//! They never change.

use approx::assert_relative_eq;
use heavytail::{Error, Posterior, Summary};
use serde_json::{Value, json};

use crate::exercise::{exercise, exercise_damaged};
use crate::predictor::numbers;
use crate::support::*;

const JSON: &str = include_str!("fixtures/format-1.json");
const POSTCARD: &[u8] = include_bytes!("fixtures/format-1.postcard");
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

#[test]
fn format_1_opens_whole_and_predicts_as_it_did() -> anyhow::Result<()> {
    let loaded: Vec<Posterior> = serde_json::from_str(JSON)?;
    assert_eq!(postcard::from_bytes::<Vec<Posterior>>(POSTCARD)?, loaded);
    assert_eq!(toml::from_str::<Posterior>(include_str!("fixtures/format-1.toml"))?, loaded[5]);

    let reports: Vec<Value> = serde_json::from_str(include_str!("fixtures/format-1-reports.json"))?;
    assert_eq!(loaded.iter().map(report).collect::<Vec<_>>(), reports);
    let expected: Vec<Vec<f64>> =
        serde_json::from_str(include_str!("fixtures/format-1-answers.json"))?;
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
fn a_run_in_format_1_names_the_release_that_can_continue_it() {
    let unfinished = &serde_json::from_str::<Vec<Posterior>>(JSON).unwrap()[1];
    let outcome = unfinished.resume(&Rows::skewed(40).data(), &brief_mcmc());
    assert_eq!(outcome, Err(Error::Release("0.1.0".into())));
}

#[test]
fn format_1_damaged_in_any_field_is_refused_or_harmless() {
    let files: Vec<Value> = serde_json::from_str(JSON).unwrap();
    let loaded: Vec<_> = crate::storage::damaged_copies(&files[1]).collect();
    loaded.iter().for_each(|posterior| exercise_damaged(posterior, &X));
    assert!(loaded.len() > 100);
}
