//! Settings, stopping, threads and cancelling.

use std::ops::ControlFlow;
use std::sync::Mutex;

use heavytail::{Backend, Data, Error, Model, Stop, Vb};

use crate::support::{SINE, vb};

#[test]
fn one_seed_gives_the_same_bits_on_any_number_of_threads() {
    let fit = |seed, threads| {
        SINE.fit(257, &Model::default(), &Vb::seeded(seed).effort(0.03).threads(threads))
    };
    let (alone, other) = (fit(42, 1), fit(43, 1));
    for threads in [2, 3, 8] {
        assert!(fit(42, threads) == alone, "{threads} threads");
    }
    let all: Vec<_> = alone.approximations().chain(other.approximations()).collect();
    for (index, one) in all.iter().enumerate() {
        assert!(all[..index].iter().all(|earlier| earlier.locations() != one.locations()));
    }
}

#[test]
fn every_backend_fits() {
    for backend in Backend::available() {
        let line = crate::support::Law { function: |x| x[0], ..SINE };
        let scores = line.score(&line.fit(100, &Model::default(), &vb(0.05).backend(backend)));
        assert!(scores.error < 0.08, "{backend:?}: {scores:?}");
    }
}

#[test]
fn an_easy_fit_converges_and_its_trace_ends_at_the_bound() {
    let posterior = SINE.fit(1000, &Model::default().hidden_layers(&[]), &vb(0.5));
    assert!(posterior.is_complete());
    for fit in posterior.approximations() {
        assert_eq!(fit.stop(), Stop::Converged);
        assert!(fit.trace().iter().all(|bound| bound.is_finite()));
        assert!((fit.trace().last().unwrap() - fit.bound()).abs() < 10.0, "{fit:?}");
    }
}

#[test]
fn a_fit_with_too_few_steps_says_so_and_its_trace_is_still_rising() {
    let exact = crate::support::Law { function: |x| x[0], noise: |_, _| 0.0, ..SINE };
    let posterior = exact.fit(100, &Model::default().hidden_layers(&[]), &vb(0.02));
    assert!(posterior.is_complete());
    for fit in posterior.approximations() {
        assert_eq!(fit.stop(), Stop::StepLimit);
        assert!(fit.bound() > fit.trace()[fit.trace().len() / 2], "{fit:?}");
    }
}

#[test]
fn progress_rises_to_one_and_changes_nothing() {
    let seen = Mutex::new(Vec::new());
    let watched = vb(0.02).threads(2).progress(|done| {
        seen.lock().unwrap().push(done);
        ControlFlow::Continue(())
    });
    assert!(
        SINE.fit(50, &Model::default(), &watched) == SINE.fit(50, &Model::default(), &vb(0.02))
    );
    let seen = seen.lock().unwrap();
    assert!(seen.len() > 50 && seen.is_sorted() && seen[0] > 0.0);
    assert_eq!(seen.last(), Some(&1.0));
}

#[test]
fn a_cancelled_fit_stops_at_once_and_predicts_with_what_it_has() {
    for (share, threads) in [(0.0, 1), (0.0, 4), (0.6, 1)] {
        let late_calls = Mutex::new(0);
        let cancelling = vb(0.05).threads(threads).progress(|done| {
            if done < share {
                return ControlFlow::Continue(());
            }
            *late_calls.lock().unwrap() += 1;
            ControlFlow::Break(())
        });
        let posterior = SINE.fit(100, &Model::default(), &cancelling);
        assert_eq!(*late_calls.lock().unwrap(), 1);
        assert!(!posterior.is_complete());
        if share == 0.0 {
            assert!(posterior.approximations().all(|fit| fit.stop() == Stop::Cancelled));
        }
        assert!(SINE.score(&posterior).error < 1.0);
    }
}

#[test]
fn bad_settings_are_errors_that_name_them() {
    let data = Data::new(&[0.0, 1.0], 1, &[0.0, 1.0]).unwrap();
    let cases = [
        (vb(0.0), "effort"),
        (vb(f64::NAN), "effort"),
        (vb(1.0).batch(0), "batch"),
        (vb(1.0).threads(0), "threads"),
    ];
    for (vb, name) in cases {
        let error = Model::default().approximate(&data, &vb).unwrap_err();
        assert!(
            matches!(error, Error::Range { .. }) && error.to_string().contains(name),
            "{error}"
        );
    }
}
