//! Settings, stopping, threads and cancelling.

use std::ops::ControlFlow;
use std::sync::Mutex;

use heavytail::{Backend, Data, Error, Model, Stop};

use crate::support::*;

#[test]
fn one_seed_gives_the_same_bits_on_any_number_of_threads() {
    let fit =
        |seed, threads| SINE.fit(257, &Model::default(), &vb(seed).effort(0.03).threads(threads));
    let (alone, other) = (fit(42, 1), fit(43, 1));
    for threads in [2, 3, 8] {
        assert!(fit(42, threads) == alone, "{threads} threads");
    }
    let all: Vec<_> = approximations(&alone).chain(approximations(&other)).collect();
    for (index, one) in all.iter().enumerate() {
        assert!(all[..index].iter().all(|earlier| earlier.locations() != one.locations()));
    }
}

#[test]
fn every_backend_fits() {
    for backend in Backend::available() {
        let scores = LINE.trial(100, &at_effort(0.05).backend(backend));
        assert!(scores.rmse < 0.08, "{backend:?}: {scores:?}");
    }
}

fn linear() -> Model {
    Model::default().hidden_layers(&[]).scales(heavytail::Scales::Constant(-1.0))
}

#[test]
fn an_easy_fit_converges_and_its_trace_ends_at_the_bound() {
    let posterior = LINE.fit(1000, &linear(), &at_effort(0.5));
    assert!(posterior.is_complete());
    for fit in approximations(&posterior) {
        assert_eq!(fit.stop(), Stop::Converged);
        assert!(fit.trace().iter().all(|bound| bound.is_finite()));
        // A median, since one far draw can spoil a stage's estimate.
        let mut end = *fit.trace().last_chunk::<5>().unwrap();
        end.sort_by(f64::total_cmp);
        assert!((end[2] - fit.bound()).abs() < 25.0, "{fit:?}");
    }
}

#[test]
fn a_fit_with_too_few_steps_says_so_and_its_trace_is_still_rising() {
    let exact = Task { observe: |_, f, _| f, ..LINE };
    let posterior = exact.fit(100, &linear(), &at_effort(0.02));
    assert!(posterior.is_complete());
    for fit in approximations(&posterior) {
        assert_eq!(fit.stop(), Stop::StepLimit);
        assert!(fit.bound() > fit.trace()[fit.trace().len() / 2], "{fit:?}");
    }
}

#[test]
fn progress_rises_to_one_and_changes_nothing() {
    let seen = Mutex::new(Vec::new());
    let watched = at_effort(0.02).threads(2).progress(|done| {
        seen.lock().unwrap().push(done);
        ControlFlow::Continue(())
    });
    assert!(
        SINE.fit(50, &Model::default(), &watched)
            == SINE.fit(50, &Model::default(), &at_effort(0.02))
    );
    let seen = seen.lock().unwrap();
    assert!(seen.len() > 50 && seen.is_sorted() && seen[0] == 0.0);
    assert_eq!(seen.last(), Some(&1.0));
}

#[test]
fn a_cancelled_fit_stops_at_once_and_predicts_with_what_it_has() {
    for (share, threads) in [(0.0, 1), (0.0, 4), (0.6, 1)] {
        let late_calls = Mutex::new(0);
        let cancelling = at_effort(0.3).threads(threads).progress(|done| {
            if done < share {
                return ControlFlow::Continue(());
            }
            *late_calls.lock().unwrap() += 1;
            ControlFlow::Break(())
        });
        let posterior = LINE.fit(100, &Model::default(), &cancelling);
        assert_eq!(*late_calls.lock().unwrap(), 1);
        assert!(!posterior.is_complete());
        if share == 0.0 {
            assert!(approximations(&posterior).all(|fit| fit.stop() == Stop::Cancelled));
        }
        // At this effort the first stage finds the line. A flat fit scores 0.29.
        let scores = LINE.score(&posterior);
        assert!(scores.rmse < 0.12, "cancelled at {share}: {scores:?}");
    }
}

#[test]
fn bad_settings_are_errors_that_name_them() {
    let data = Data::new(&[0.0, 1.0], 1, &[0.0, 1.0]).unwrap();
    let cases = [
        (at_effort(0.0), "effort"),
        (at_effort(f64::NAN), "effort"),
        (at_effort(1.0).batch(0), "batch"),
        (at_effort(1.0).threads(0), "threads"),
    ];
    for (vb, name) in cases {
        let error = Model::default().approximate(&data, &vb).unwrap_err();
        assert!(
            matches!(error, Error::Range { .. }) && error.to_string().contains(name),
            "{error}"
        );
    }
}
