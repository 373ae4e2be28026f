//! `TEST_BACKEND` and `TEST_SEED`, and the runs that obey them.

use std::env;
use std::sync::LazyLock;

use heavytail::{Backend, Mcmc, Posterior, Prediction, Vb};

static BACKEND: LazyLock<Backend> = LazyLock::new(|| match switch("TEST_BACKEND") {
    Some(name) => Backend::named(&name).unwrap_or_else(|error| panic!("TEST_BACKEND: {error}")),
    None => Backend::default(),
});

static SHIFT: LazyLock<u32> = LazyLock::new(|| match switch("TEST_SEED") {
    Some(number) => number.parse().unwrap_or_else(|error| panic!("TEST_SEED={number}: {error}")),
    None => 0,
});

fn switch(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// The backend that `TEST_BACKEND` names, or else the fastest.
pub fn backend() -> Backend {
    *BACKEND
}

/// `base`, shifted so far by `TEST_SEED` that no two of its values share a seed.
pub fn seed(base: u64) -> u64 {
    base + (u64::from(*SHIFT) << 32)
}

/// The sampler's default settings, under both switches.
pub fn mcmc<'a>(base: u64) -> Mcmc<'a> {
    Mcmc::seeded(seed(base)).backend(backend())
}

/// The default settings of variational Bayes, under both switches.
pub fn vb<'a>(base: u64) -> Vb<'a> {
    Vb::seeded(seed(base)).backend(backend())
}

/// A prediction on the chosen backend, which a posterior does not take from its fit.
#[track_caller]
pub fn predict<'a>(posterior: &'a Posterior, x: &[f64]) -> Prediction<'a> {
    posterior.predict(x).unwrap().backend(backend())
}
