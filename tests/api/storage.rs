//! Saving and loading, of sound files and of damaged ones.

use std::ops::ControlFlow::{Break, Continue};

use heavytail::{Error, Model, Noise, Posterior, Scales};
use serde_json::{Value, json};

use crate::exercise::exercise;
use crate::fixture;
use crate::memory::usage;
use crate::support::*;

/// Two rival chains, one finished and one in its warm-up, small enough to damage in every place.
fn tiny(rows: &Rows) -> Posterior {
    let mcmc = brief_mcmc().chains(2).draws(2).progress(cancel_at(0.85));
    Model::default().hidden_layers(&[1]).sample(&rows.data(), &mcmc).unwrap()
}

/// The JSON pointer of every value in `tree`, but for the later elements of long arrays.
fn pointers(tree: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match tree {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => (0..3).map(|index| index.to_string()).zip(items).collect(),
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
    for posterior in fixture::fits() {
        let tree = tree(&posterior);
        for pointer in pointers(&tree) {
            let number =
                tree.pointer(&pointer).filter(|value| value.is_f64()).and_then(Value::as_f64);
            let single = number.is_none_or(|number| f64::from(number as f32) == number);
            assert!(single, "{pointer} needs serde(with = \"crate::decimal\")");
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
    let later = |tree: &mut Value| (tree["format"], tree["record"]) = (json!(2), json!("unknown"));
    assert_refused(edited(&posterior, "", later), &["format 2", "reads format 1"]);
    let mut binary = bytes(&posterior);
    binary[0] = 2;
    assert!(postcard::from_bytes::<Posterior>(&binary).is_err());
}

#[test]
fn an_inconsistent_file_is_an_error_with_the_place() {
    let posterior = tiny(&Rows::smooth(3));
    for (pointer, value, fault) in [
        ("/pooled/0/1", json!(2), "pooled draw"),
        ("/record/model/tempering", json!("1.5"), "alpha"),
        ("/record/origin/scaling/features/1/column", json!(2), "feature 1"),
        ("/record/origin/scaling/target/spread", json!("0"), "target's scaling"),
        ("/record/chains/1/number", json!(0), "out of order"),
        ("/record/chains/1/state/Sampling/step", json!("NaN"), "chain 1, the sampler's state"),
        (
            "/record/chains/0/samples/1/weights",
            json!([1.0]),
            "chain 0, draw 1, the number of weights",
        ),
        ("/record/chains/0/samples/1/weights/0", json!(1e39), "chain 0, draw 1, a weight"),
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
    for posterior in [sampled, approximated, one_bent_draw()] {
        let tree = tree(&posterior);
        for pointer in pointers(&tree) {
            for wrong in wrong_values(tree.pointer(&pointer).unwrap()) {
                let Ok(damaged) = edited(&posterior, &pointer, |slot| *slot = wrong) else {
                    continue;
                };
                let two_stages = brief_mcmc().draws(3).progress(cancel_on_call(2));
                let derived = [damaged.resume(&rows.data(), &two_stages), damaged.merge(&sibling)];
                let _ = damaged.log_posterior(&rows.data(), 0);
                for posterior in derived.iter().flatten().chain([&damaged]) {
                    exercise(posterior, &rows.x[..4]);
                }
                loaded += 1;
            }
        }
    }
    assert!(loaded > 100);
    Ok(())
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

#[test]
fn another_release_predicts_but_neither_resumes_nor_merges() -> Result<(), Error> {
    let (rows, model) = (Rows::smooth(9), small_model());
    let ours = model.sample(&rows.data(), &brief_mcmc())?;
    let rest = model.sample(&rows.data(), &brief_mcmc().first_chain(4))?;
    let [theirs, their_rest] = [&ours, &rest].map(|posterior| {
        edited(posterior, "/record/settings/release", |slot| *slot = json!("0.0.7")).unwrap()
    });
    assert_eq!(means(&theirs, &rows.x), means(&ours, &rows.x));
    let refusal = Err(Error::Release("0.0.7".into()));
    assert_eq!(theirs.resume(&rows.data(), &brief_mcmc()), refusal);
    assert_eq!([theirs.merge(&rest), rest.merge(&theirs)], [refusal.clone(), refusal.clone()]);
    assert_eq!(theirs.merge(&their_rest), refusal);
    assert_refused(theirs.log_posterior(&rows.data(), 0), &["0.0.7"]);
    Ok(())
}

#[test]
fn a_warm_up_of_the_wrong_sizes_does_not_resume() -> Result<(), Error> {
    let rows = Rows::smooth(70);
    let cancel = |done| if done < 0.05 { Continue(()) } else { Break(()) };
    let posterior = Model::default().sample(&rows.data(), &brief_mcmc().progress(cancel))?;
    for field in ["held_out/smoothed", "state/Sampling/shifts"] {
        let pointer = format!("/record/chains/0/{field}");
        let other = edited(&posterior, &pointer, |slot| *slot = json!([0.5])).unwrap();
        assert_refused(other.resume(&rows.data(), &brief_mcmc()), &["network and schedule"]);
    }
    Ok(())
}

#[test]
fn a_chain_of_another_network_or_schedule_does_not_resume() -> Result<(), Error> {
    let rows = Rows::smooth(9);
    let posterior = small_model().noise(Noise::Constant).sample(&rows.data(), &brief_mcmc())?;
    for pointer in ["/record/model/hidden/0", "/record/chains/0/state/Sampling/stage"] {
        let other = edited(&posterior, pointer, |slot| *slot = json!(3)).unwrap();
        assert_refused(other.resume(&rows.data(), &brief_mcmc()), &["network and schedule"]);
    }
    Ok(())
}

#[test]
fn bounds_that_overflow_give_an_error_and_not_nan() -> Result<(), Error> {
    let rows = Rows::smooth(9);
    let posterior = small_model().clip(5.0).sample(&rows.data(), &brief_mcmc())?;
    let pointer = "/record/origin/scaling/target/centre";
    let far = edited(&posterior, pointer, |slot| *slot = json!("1e200")).unwrap();
    assert!(matches!(far.relevance(&rows.x), Err(Error::Overflow(_))));
    Ok(())
}
