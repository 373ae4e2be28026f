//! Small data, short fits and comparisons.

use std::fmt::Debug;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use heavytail::{Error, Mcmc, Model, Posterior, Vb};
use serde_json::Value;

pub use crate::common::*;

/// The standard deviation of the noise in [`SMOOTH`].
pub const NOISE: f64 = 0.1;

/// A flat fit scores 0.41.
pub const SMOOTH: Task = Task {
    columns: 2,
    truth: |x| (3.0 * x[0]).sin() + x[1],
    observe: |_, f, source| f + NOISE * source.normal(),
};

impl Rows {
    pub fn smooth(rows: usize) -> Rows {
        SMOOTH.rows(rows, 1)
    }

    pub fn skewed(rows: usize) -> Rows {
        Rows::smooth(rows).with_skew()
    }

    /// Skews the second column so much that the default model also takes its ranks.
    pub fn with_skew(mut self) -> Rows {
        self.x.chunks_mut(2).for_each(|row| row[1] = (8.0 * row[1]).exp());
        self
    }
}

pub fn uniform(len: usize, seed: u64) -> Vec<f64> {
    Source::new(seed).uniforms(len)
}

pub fn small_model() -> Model {
    Model::default().hidden_layers(&[4])
}

/// A run for tests of bookkeeping, far too short to fit well.
pub fn brief_mcmc<'a>() -> Mcmc<'a> {
    mcmc(42).effort(0.01).chains(4).draws(4).threads(1)
}

pub fn brief_vb<'a>() -> Vb<'a> {
    vb(42).effort(0.01).threads(1)
}

/// A run that is long enough for easy data.
pub fn short_mcmc<'a>(seed: u64) -> Mcmc<'a> {
    mcmc(seed).effort(0.2).chains(4).draws(32).threads(1)
}

pub fn short_vb<'a>(seed: u64) -> Vb<'a> {
    vb(seed).effort(0.2).threads(1)
}

/// A brief fit by each method.
pub fn brief_fits(model: &Model, rows: &Rows) -> [Result<Posterior, Error>; 2] {
    [model.sample(&rows.data(), &brief_mcmc()), model.approximate(&rows.data(), &brief_vb())]
}

/// A short fit of the default model by each method.
pub fn short_fits(rows: &Rows) -> [Posterior; 2] {
    [rows.fit(&Model::default(), &short_mcmc(1)), rows.fit(&Model::default(), &short_vb(1))]
}

/// One draw of the default model, from a network that takes ranks and hats.
pub fn one_draw_with_hats() -> Posterior {
    Rows::skewed(20).fit(&Model::default(), &brief_mcmc().chains(1).draws(1)).thin(1).unwrap()
}

/// A progress callback that cancels once this share of the work is done.
pub fn cancel_at(share: f64) -> impl Fn(f64) -> ControlFlow<()> + Send + Sync {
    move |done| if done < share { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

/// A progress callback that cancels on its call with this number, counting from 1.
pub fn cancel_on_call(number: usize) -> impl Fn(f64) -> ControlFlow<()> + Send + Sync {
    let (calls, cancel) = (AtomicUsize::new(1), cancel_at(number as f64));
    move |_| cancel(calls.fetch_add(1, Ordering::Relaxed) as f64)
}

/// Every stored bit. Unlike `==`, this tells −0.0 from 0.0.
pub fn bytes(posterior: &Posterior) -> Vec<u8> {
    postcard::to_stdvec(posterior).unwrap()
}

/// In the layout that bincode 1 wrote too.
pub fn to_bincode(posterior: &Posterior) -> Vec<u8> {
    bincode::serde::encode_to_vec(posterior, bincode::config::legacy()).unwrap()
}

/// Reads the bytes as a stream.
pub fn from_bincode(mut bytes: &[u8]) -> Result<Posterior, bincode::error::DecodeError> {
    bincode::serde::decode_from_std_read(&mut bytes, bincode::config::legacy())
}

pub fn tree(posterior: &Posterior) -> Value {
    serde_json::to_value(posterior).unwrap()
}

/// Loads `posterior` after changing the value at a JSON pointer.
pub fn edited(
    posterior: &Posterior,
    pointer: &str,
    edit: impl FnOnce(&mut Value),
) -> serde_json::Result<Posterior> {
    let mut tree = tree(posterior);
    edit(tree.pointer_mut(pointer).expect(pointer));
    serde_json::from_value(tree)
}

pub fn means(posterior: &Posterior, x: &[f64]) -> Vec<f64> {
    predict(posterior, x).mean().unwrap()
}

/// Asserts that `result` is an error whose message has each of `words`.
#[track_caller]
pub fn assert_refused(result: Result<impl Debug, impl ToString + Debug>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}
