//! Saving and loading, of sound files and of damaged ones.

use std::assert_matches;

use heavytail::{Density, Error, Mcmc, Model, Noise, Posterior, Scales};
use serde_json::{Value, json};

use crate::exercise::exercise_damaged;
use crate::memory::usage;
use crate::support::*;
use crate::table::one_draw_of_a_table;

/// Two chains, one finished and one in its warm-up, small enough to damage in every place.
fn tiny(rows: &Rows) -> Posterior {
    let mcmc = brief_mcmc().chains(2).draws(2).progress(cancel_at(0.85));
    Model::default().hidden_layers(&[1]).sample(&rows.data(), &mcmc).unwrap()
}

/// Small fits that between them have every stored field and variant.
fn fits() -> Vec<Posterior> {
    let (skewed, few) = (Rows::skewed(40), Rows::smooth(3));
    let (narrow, linear) =
        (Model::default().hidden_layers(&[2]), Model::default().hidden_layers(&[]));
    let as_given = linear.clone().noise(Noise::Known(0.3)).standardise(false).clip(9.0);
    let directed = Scales::Directed { delta: 0.05, floor: -190.0 };
    let unfinished = brief_mcmc().chains(3).draws(1).progress(cancel_at(0.55));
    let fits = [
        Ok(one_draw_with_hats()),
        Ok(one_draw_of_a_table().0),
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

/// The JSON pointer of every value in `tree`, but for the later elements of long arrays.
fn pointers(tree: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match tree {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => (0..4).map(|index| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let below = children.iter().flat_map(|(key, child)| {
        pointers(child).into_iter().map(move |rest| format!("/{key}{rest}"))
    });
    below.chain([String::new()]).collect()
}

#[test]
fn a_loaded_posterior_has_the_same_bits() -> Result<(), Error> {
    let rows = Rows::smooth(40);
    let awkward = small_model().scales(Scales::PerWeight([&[-190.0; 8][..], &[-0.0; 9]].concat()));
    let fits = [Model::default(), awkward].into_iter().flat_map(|model| brief_fits(&model, &rows));
    for posterior in fits {
        let posterior = posterior?;
        let text = serde_json::to_string(&posterior).unwrap();
        let summary = |of: &Posterior| of.predict(&rows.x)?.summary(0.9, Some(&rows.y));
        for loaded in [
            serde_json::from_str(&text).unwrap(),
            postcard::from_bytes(&bytes(&posterior)).unwrap(),
            from_bincode(&to_bincode(&posterior)).unwrap(),
        ] {
            assert!(bytes(&loaded) == bytes(&posterior));
            // A figure may be undefined, and so unequal to itself.
            let [ours, theirs] = [&loaded, &posterior].map(|of| format!("{:?}", of.diagnostics()));
            assert_eq!(ours, theirs);
            assert_eq!(summary(&loaded)?, summary(&posterior)?);
        }
    }
    Ok(())
}

/// A JSON reader may round a long number wrongly, so no `f64` may be stored as a number.
#[test]
fn json_holds_doubles_as_strings() {
    for posterior in fits() {
        let tree = tree(&posterior);
        for pointer in pointers(&tree) {
            let number =
                tree.pointer(&pointer).filter(|value| value.is_f64()).and_then(Value::as_f64);
            let single = number.is_none_or(|number| f64::from(number as f32) == number);
            assert!(single, "{pointer} is not a Decimal");
        }
    }
}

#[test]
fn a_file_cut_anywhere_is_an_error() {
    let posterior = tiny(&Rows::smooth(3));
    let (binary, text) = (bytes(&posterior), serde_json::to_vec(&posterior).unwrap());
    assert!(
        (0..binary.len()).all(|end| postcard::from_bytes::<Posterior>(&binary[..end]).is_err())
    );
    assert!((0..text.len()).all(|end| serde_json::from_slice::<Posterior>(&text[..end]).is_err()));
}

#[test]
fn another_format_is_an_error_that_says_so() {
    let posterior = tiny(&Rows::smooth(3));
    let later =
        |tree: &mut Value| (tree["format"], tree["predictor"]) = (json!(3), json!("unknown"));
    assert_refused(edited(&posterior, "", later), &["format 3", "reads formats 1 to 2"]);
    let mut binary = bytes(&posterior);
    binary[0] = 3;
    assert!(postcard::from_bytes::<Posterior>(&binary).is_err());
}

#[test]
fn an_inconsistent_file_is_an_error_with_the_place() {
    let posterior = tiny(&Rows::smooth(3));
    for (pointer, value, fault) in [
        (
            "/predictor/chains/0/draws/0/law/Mixture/widths/0",
            json!("NaN"),
            "chain 0, draw 0, the noise",
        ),
        ("/predictor/chains", json!([]), "no chains"),
        ("/predictor/model/tempering", json!("1.5"), "alpha"),
        ("/predictor/encoder/features/1/column", json!(2), "feature 1"),
        ("/predictor/encoder/target/1", json!("0"), "target's scaling"),
        ("/predictor/chains/1/number", json!(0), "out of order"),
        (
            "/predictor/chains/1/history/Sampled/rejections",
            json!(1),
            "chain 1, the sampler's counts",
        ),
        (
            "/predictor/chains/0/draws/1/weights",
            json!({ "Single": [1.0] }),
            "chain 0, draw 1, the number of weights",
        ),
        (
            "/predictor/chains/0/draws/1/weights",
            json!({ "Single": vec![1e39; posterior.draw(1).unwrap().weights().len()] }),
            "chain 0, draw 1, a weight",
        ),
        (
            "/predictor/chains/0/draws/1/weights",
            json!({ "Half": { "fractions": [0], "least": 0, "codes": [15], "others": [] } }),
            "chain 0, draw 1, the weights do not have one exponent each",
        ),
    ] {
        assert_refused(edited(&posterior, pointer, |slot| *slot = value), &["damaged", fault]);
    }
}

#[test]
fn a_file_damaged_in_any_field_is_refused_or_harmless() -> Result<(), Error> {
    let (rows, mut loaded) = (Rows::smooth(28), 0);
    let sampled = tiny(&rows);
    let sibling = brief_mcmc().first_chain(2).chains(2).draws(2);
    let sibling = Model::default().hidden_layers(&[1]).sample(&rows.data(), &sibling)?;
    let one_restart = brief_vb().progress(cancel_on_call(1));
    let approximated = small_model().approximate(&Rows::smooth(2).data(), &one_restart)?;
    for posterior in [sampled, approximated, one_draw_with_hats()] {
        for damaged in damaged_copies(&tree(&posterior)) {
            use_in_every_way(&damaged, &rows, &sibling);
            loaded += 1;
        }
    }
    assert!(loaded > 100);
    Ok(())
}

#[test]
fn a_table_damaged_in_any_field_is_refused_or_harmless() {
    let (posterior, x) = one_draw_of_a_table();
    let loaded = damaged_copies(&tree(&posterior)).map(|own| exercise_damaged(&own, &x)).count();
    assert!(loaded > 100);
    for (pointer, value, fault) in [
        ("encoder/columns/1/Category/0", json!("5"), "column 1"),
        ("encoder/columns/0/Number/imputations", json!(["1"]), "column 0"),
        ("encoder/columns/1/Category", json!(["1"]), "number of weights"),
        ("encoder/support/0", json!("21"), "lower bound"),
        ("encoder/open", json!(true), "chain 0, draw 0, the noise"),
        ("chains/0/draws/0/lookup_width", json!(2), "chain 0, draw 0"),
    ] {
        let damaged = edited(&posterior, &format!("/predictor/{pointer}"), |slot| *slot = value);
        assert_refused(damaged, &["damaged", fault]);
    }
}

#[test]
fn a_checkpoint_damaged_in_any_byte_is_refused_or_harmless() -> Result<(), Error> {
    let (rows, sibling) = (Rows::smooth(28), brief_mcmc().first_chain(2).chains(2).draws(2));
    let sibling = Model::default().hidden_layers(&[1]).sample(&rows.data(), &sibling)?;
    let posterior = tiny(&rows);
    for byte in 0..tree(&posterior)["resume"]["bytes"].as_array().unwrap().len() {
        for wrong in [0, 0x7f, 0xff] {
            let pointer = format!("/resume/bytes/{byte}");
            let damaged = edited(&posterior, &pointer, |slot| *slot = json!(wrong)).unwrap();
            assert_eq!(means(&damaged, &rows.x[..2]), means(&posterior, &rows.x[..2]));
            use_in_every_way(&damaged, &rows, &sibling);
        }
    }
    Ok(())
}

fn use_in_every_way(damaged: &Posterior, rows: &Rows, sibling: &Posterior) {
    let two_stages = brief_mcmc().draws(3).progress(cancel_on_call(2));
    let derived = [damaged.resume(&rows.data(), &two_stages), damaged.merge(sibling)];
    if let Ok(mut target) = damaged.log_posterior(&rows.data(), 0) {
        let mut position = target.start().to_vec();
        assert!(!target.evaluate(&position.clone(), &mut position).is_ok_and(f64::is_nan));
    }
    for posterior in derived.iter().flatten().chain([damaged]) {
        exercise_damaged(posterior, &rows.x[..4]);
    }
}

/// Those copies of a file with one wrong value that still load.
pub fn damaged_copies(file: &Value) -> impl Iterator<Item = Posterior> {
    pointers(file).into_iter().flat_map(move |pointer| {
        wrong_values(file.pointer(&pointer).unwrap()).into_iter().filter_map(move |wrong| {
            let mut copy = file.clone();
            *copy.pointer_mut(&pointer).unwrap() = wrong;
            serde_json::from_value(copy).ok()
        })
    })
}

fn wrong_values(value: &Value) -> Vec<Value> {
    match value {
        Value::Number(number) if number.is_f64() => vec![json!(0.0), json!(-3e38), json!(3e38)],
        Value::Number(_) => [0, 1, 2, 1 << 20, u64::MAX].map(Value::from).to_vec(),
        Value::String(_) => ["0", "-1e300", "1e300", "1e-320", "NaN"].map(Value::from).to_vec(),
        Value::Array(items) if !items.is_empty() => {
            vec![json!([]), json!(items[1..]), json!([&items[..], &items[..]].concat())]
        }
        _ => vec![json!(null)],
    }
}

#[test]
fn a_false_length_causes_no_large_allocation() {
    const HUGE: [u8; 5] = [0xff, 0xff, 0xff, 0xff, 0x0f];
    let binary = bytes(&tiny(&Rows::smooth(3)));
    for place in 0..binary.len() {
        let damaged = [&binary[..place], &HUGE, &binary[place + 1..]].concat();
        let usage = usage(|| postcard::from_bytes::<Posterior>(&damaged));
        assert!(usage.peak < 1 << 22, "{usage:?} at byte {place}");
    }
}

/// A reader of a stream cannot check a length against what is left of it.
#[test]
fn a_false_length_in_a_stream_causes_no_large_allocation() {
    let binary = to_bincode(&tiny(&Rows::smooth(3)));
    for place in 0..binary.len() {
        let mut damaged = binary.clone();
        damaged[place] = 0x7f;
        let usage = usage(|| from_bincode(&damaged));
        assert!(usage.peak < 1 << 23, "{usage:?} at byte {place}");
    }
}

#[test]
fn every_kind_of_fit_loads_from_toml() {
    for posterior in fits() {
        assert_eq!(toml::from_str(&toml::to_string(&posterior).unwrap()), Ok(posterior));
    }
}

/// JavaScript holds every number as a double.
#[test]
fn a_run_resumes_after_its_numbers_have_been_doubles() -> Result<(), Error> {
    let (rows, mcmc) = (Rows::smooth(40), Mcmc::seeded(u64::MAX).effort(0.01).chains(1).draws(2));
    let half = small_model().sample(&rows.data(), &mcmc.clone().progress(cancel_at(0.5)))?;
    let rounded = edited(&half, "", round_integers).unwrap();
    assert_eq!(rounded.resume(&rows.data(), &mcmc), small_model().sample(&rows.data(), &mcmc));
    Ok(())
}

fn round_integers(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(round_integers),
        Value::Array(items) => items.iter_mut().for_each(round_integers),
        _ => {
            // The shortest decimal of that double, as `JSON.stringify` writes it.
            let text = value.as_u64().map(|integer| (integer as f64).to_string());
            text.into_iter().for_each(|text| *value = serde_json::from_str(&text).unwrap());
        }
    }
}

#[test]
fn another_release_or_revision_predicts_but_neither_resumes_nor_merges() -> Result<(), Error> {
    let (rows, model) = (Rows::smooth(9), small_model());
    let ours = model.sample(&rows.data(), &brief_mcmc())?;
    let rest = model.sample(&rows.data(), &brief_mcmc().first_chain(4))?;
    for (pointer, value, name) in [
        ("/resume/release", json!([0, 0, 7]), "0.0.7"),
        ("/resume/revision", json!(99), "revision 99"),
    ] {
        let [theirs, their_rest] =
            [&ours, &rest].map(|fit| edited(fit, pointer, |slot| *slot = value.clone()).unwrap());
        assert_eq!(means(&theirs, &rows.x), means(&ours, &rows.x));
        let resumed = theirs.resume(&rows.data(), &brief_mcmc());
        for outcome in
            [resumed, theirs.merge(&rest), rest.merge(&theirs), theirs.merge(&their_rest)]
        {
            assert_matches!(outcome, Err(Error::Release(own)) if own.contains(name));
        }
        assert_refused(theirs.log_posterior(&rows.data(), 0), &[name]);
    }
    Ok(())
}

#[test]
fn a_chain_of_another_network_does_not_resume() -> Result<(), Error> {
    let rows = Rows::smooth(9);
    let posterior = small_model().noise(Noise::Constant).sample(&rows.data(), &brief_mcmc())?;
    let other = edited(&posterior, "/predictor/model/hidden/0", |slot| *slot = json!(3)).unwrap();
    assert_refused(other.resume(&rows.data(), &brief_mcmc()), &["network and schedule"]);
    Ok(())
}

#[test]
fn bounds_that_overflow_give_an_error_and_not_nan() -> Result<(), Error> {
    let rows = Rows::smooth(9);
    let posterior =
        small_model().noise(Noise::Constant).clip(5.0).sample(&rows.data(), &brief_mcmc())?;
    let pointer = "/predictor/encoder/target/0";
    let far = edited(&posterior, pointer, |slot| *slot = json!("1e200")).unwrap();
    assert_matches!(far.relevance(&rows.x), Err(Error::Overflow(_)));
    Ok(())
}
