//! Progress, cancelling, resuming, merging and thinning.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use heavytail::{Error, Model, Noise, Posterior, Stop};

use crate::exercise::{exercise, exercise_damaged};
use crate::support::*;

fn reloaded(posterior: &Posterior) -> Posterior {
    serde_json::from_str(&serde_json::to_string(posterior).unwrap()).unwrap()
}

#[test]
fn progress_rises_to_one_and_changes_no_bit() -> Result<(), Error> {
    let (rows, model, shares) = (Rows::smooth(40), small_model(), Mutex::new(Vec::new()));
    let record = |share| {
        shares.try_lock().expect("calls come one at a time").push(share);
        ControlFlow::Continue(())
    };
    let [sampled, approximated] = brief_fits(&model, &rows);
    let check = |watched: Posterior, unwatched: Posterior| {
        let shares = std::mem::take(&mut *shares.lock().unwrap());
        assert!(shares.len() > 10 && shares.is_sorted() && shares[0] >= 0.0, "{shares:?}");
        assert_eq!(shares.last(), Some(&1.0));
        assert!(watched.is_complete() && bytes(&watched) == bytes(&unwatched));
    };
    check(model.sample(&rows.data(), &brief_mcmc().threads(3).progress(record))?, sampled?);
    check(model.approximate(&rows.data(), &brief_vb().threads(3).progress(record))?, approximated?);
    Ok(())
}

#[test]
fn cancelling_returns_the_draws_so_far() -> Result<(), Error> {
    let (rows, mcmc) = (Rows::smooth(40), brief_mcmc().chains(1).draws(400));
    let whole = small_model().sample(&rows.data(), &mcmc)?;
    let part = small_model().sample(&rows.data(), &mcmc.progress(cancel_at(0.8)))?;
    assert!(!part.is_complete() && (1..whole.draws()).contains(&part.draws()));
    for index in 0..part.draws() {
        assert_eq!(part.draw(index)?.weights(), whole.draw(index)?.weights());
    }
    assert!(means(&part, &rows.x).iter().all(|mean| mean.is_finite()));
    Ok(())
}

#[test]
fn cancelling_in_the_warm_up_leaves_nothing_to_predict_with() -> Result<(), Error> {
    let rows = Rows::smooth(40);
    let empty = small_model().sample(&rows.data(), &brief_mcmc().progress(cancel_at(0.0)))?;
    assert_eq!((empty.draws(), empty.is_complete()), (0, false));
    assert_eq!(empty.predict(&rows.x).unwrap_err(), Error::NoDraws);
    assert_eq!(empty.relevance(&rows.x), Err(Error::NoDraws));
    assert_refused(empty.draw(0), &["number of draws"]);
    exercise_damaged(&empty, &rows.x);
    Ok(())
}

#[test]
fn cancelled_variational_bayes_says_so() -> Result<(), Error> {
    let rows = Rows::smooth(40);
    let part = small_model().approximate(&rows.data(), &brief_vb().progress(cancel_on_call(3)))?;
    assert!(!part.is_complete() && part.draws() > 0);
    assert!(part.approximations().any(|restart| restart.stop() == Stop::Cancelled));
    exercise(&part, &rows.x);
    Ok(())
}

#[test]
fn a_run_stored_after_every_stage_ends_with_the_same_bits() -> Result<(), Error> {
    let (rows, short) = (Rows::smooth(80), brief_mcmc().chains(2));
    for (model, mcmc) in [
        (small_model(), short.clone()),
        (small_model(), short.clone().batch(32)),
        (small_model(), short.clone().exact()),
        (small_model().noise(Noise::Known(NOISE)), short),
    ] {
        let one_stage = mcmc.clone().progress(cancel_at(0.0));
        let (mut part, mut stops) = (model.sample(&rows.data(), &one_stage)?, 0);
        while !part.is_complete() {
            (part, stops) = (reloaded(&part).resume(&rows.data(), &one_stage)?, stops + 1);
        }
        assert!(stops > 10 && bytes(&part) == bytes(&model.sample(&rows.data(), &mcmc)?));
    }
    Ok(())
}

#[test]
fn the_default_model_resumes_on_other_threads_and_for_more_draws() -> Result<(), Error> {
    let (rows, model) = (Rows::skewed(64), Model::default());
    let cancelled = brief_mcmc().draws(2).threads(3).progress(cancel_at(0.4));
    let part = reloaded(&model.sample(&rows.data(), &cancelled)?);
    let finished = part.resume(&rows.data(), &brief_mcmc().draws(2).threads(2))?;
    assert!(!part.is_complete() && finished.is_complete());
    let extended = finished.resume(&rows.data(), &brief_mcmc())?;
    assert!(bytes(&extended) == bytes(&model.sample(&rows.data(), &brief_mcmc())?));
    assert!(bytes(&extended) == bytes(&extended.resume(&rows.data(), &brief_mcmc())?));
    Ok(())
}

#[test]
fn a_run_that_resumes_on_another_backend_is_as_good() -> Result<(), Error> {
    let (rows, portable) = (Rows::smooth(200), heavytail::Backend::named("portable")?);
    let half = Model::default().sample(&rows.data(), &short_mcmc(1).progress(cancel_at(0.5)))?;
    let whole = half.resume(&rows.data(), &short_mcmc(1).backend(portable))?;
    assert!(!half.is_complete() && whole.is_complete());
    SMOOTH.score(&whole).require(0.07, 0.8..=0.98);
    Ok(())
}

#[test]
fn only_the_same_run_resumes() -> Result<(), Error> {
    let (rows, mut other) = (Rows::smooth(40), Rows::smooth(40));
    let [sampled, approximated] = brief_fits(&small_model(), &rows);
    let (sampled, data) = (sampled?, rows.data());
    other.x[17] = other.x[17].next_up();
    assert_refused(sampled.resume(&other.data(), &brief_mcmc()), &["not the data"]);
    let reseeded = mcmc(43).effort(0.01).draws(4);
    for mcmc in [reseeded, brief_mcmc().exact(), brief_mcmc().effort(0.02), brief_mcmc().batch(8)] {
        assert_refused(sampled.resume(&data, &mcmc), &["differs"]);
    }
    assert_refused(sampled.resume(&data, &brief_mcmc().draws(3)), &["number of draws"]);
    assert_refused(sampled.thin(2)?.resume(&data, &brief_mcmc()), &["thinned"]);
    assert_refused(approximated?.resume(&data, &brief_mcmc()), &["method"]);
    Ok(())
}

#[test]
fn chains_from_elsewhere_merge_into_the_run_of_one_process() -> Result<(), Error> {
    let (rows, model) = (Rows::smooth(40), Model::default());
    let run =
        |first, count| model.sample(&rows.data(), &brief_mcmc().first_chain(first).chains(count));
    let (whole, last) = (run(0, 4)?, reloaded(&run(3, 1)?));
    let merged = last.merge(&reloaded(&run(0, 1)?))?.merge(&reloaded(&run(1, 2)?))?;
    assert!(bytes(&merged) == bytes(&whole));

    let unfinished =
        model.sample(&rows.data(), &brief_mcmc().chains(3).progress(cancel_at(0.5)))?;
    assert!(bytes(&unfinished.merge(&last)?.resume(&rows.data(), &brief_mcmc())?) == bytes(&whole));
    Ok(())
}

#[test]
fn only_parts_of_the_same_run_merge() -> Result<(), Error> {
    let (rows, mut other, model) = (Rows::smooth(40), Rows::smooth(40), small_model());
    other.y[39] = other.y[39].next_up();
    let [first, approximated] = brief_fits(&model, &rows);
    let (first, data, rest) = (first?, rows.data(), brief_mcmc().first_chain(4));
    let reseeded = mcmc(43).effort(0.01).draws(4).first_chain(4).chains(1);
    for (second, reason) in [
        (model.sample(&other.data(), &rest), "different data"),
        (model.clone().tempering(0.5).sample(&data, &rest), "different models"),
        (model.sample(&data, &reseeded), "seed"),
        (model.sample(&data, &rest.clone().exact()), "method"),
        (model.sample(&data, &rest.clone().draws(5)), "draws"),
        (model.sample(&data, &rest.clone().first_chain(3)), "share a chain"),
        (model.sample(&data, &rest)?.thin(2), "thinned"),
        (approximated, "method"),
    ] {
        let second = second?;
        assert_refused(first.merge(&second), &[reason]);
        assert_refused(second.merge(&first), &[reason]);
    }
    Ok(())
}

#[test]
fn thinning_keeps_evenly_spaced_draws() -> Result<(), Error> {
    let rows = Rows::smooth(40);
    let whole = small_model().sample(&rows.data(), &brief_mcmc().chains(1).draws(12))?;
    let thinned = whole.thin(3)?;
    assert_eq!(thinned.draws(), 3);
    for (index, from) in [3, 7, 11].into_iter().enumerate() {
        assert_eq!(thinned.draw(index)?.weights(), whole.draw(from)?.weights());
    }
    assert_eq!(means(&whole.thin(usize::MAX)?, &rows.x), means(&whole, &rows.x));
    assert_refused(whole.thin(0), &["number of draws", "at least 1"]);
    Ok(())
}

#[test]
fn a_panic_in_the_callback_stops_every_thread_and_reaches_the_caller() {
    let (rows, model) = (Rows::smooth(40), small_model());
    for (threads, variational) in [(1, false), (3, false), (1, true), (3, true)] {
        let calls = AtomicUsize::new(0);
        let fail = |_| match calls.fetch_add(1, Ordering::Relaxed) {
            5 => resume_unwind(Box::new("the caller's own")),
            _ => ControlFlow::Continue(()),
        };
        // A thread that carried on would not finish so many draws.
        let mcmc = brief_mcmc().draws(1 << 20).threads(threads).progress(fail);
        let vb = brief_vb().threads(threads).progress(fail);
        let outcome = catch_unwind(AssertUnwindSafe(|| match variational {
            false => model.sample(&rows.data(), &mcmc),
            true => model.approximate(&rows.data(), &vb),
        }));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"the caller's own"));
        assert_eq!(calls.load(Ordering::Relaxed), 6);
    }
}
