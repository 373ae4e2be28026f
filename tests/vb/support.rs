//! The run that these tests use, and what it has fitted.

use heavytail::{Approximation, Posterior, Vb};

pub use crate::common::*;

/// A flat fit scores 0.29.
pub const LINE: Task = Task { truth: |x| x[0], ..SINE };

pub fn at_effort<'a>(effort: f64) -> Vb<'a> {
    vb(1).threads(1).effort(effort)
}

/// Fails if there are none, since any claim would then hold of them all.
#[track_caller]
pub fn approximations(posterior: &Posterior) -> impl Iterator<Item = &Approximation> {
    assert!(posterior.approximations().next().is_some(), "no restart is in {posterior:?}");
    posterior.approximations()
}
