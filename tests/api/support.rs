//! Small data, short fits and comparisons.

use std::fmt::Debug;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use heavytail::{Data, Error, Mcmc, Model, Posterior, Vb};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;
use serde_json::Value;

/// The standard deviation of the noise in [`Rows::smooth`].
pub const NOISE: f64 = 0.1;

#[derive(Clone)]
pub struct Rows {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl Rows {
    /// Two columns that are uniform on [0, 1], and [`truth`] plus noise.
    pub fn smooth(rows: usize) -> Rows {
        let x = uniform(2 * rows, 1);
        let y = x.chunks(2).zip(noise(rows)).map(|(x, noise)| truth(x) + noise).collect();
        Rows { x, y }
    }

    /// The same, but with the second column so skewed that the default model warps it.
    pub fn skewed(rows: usize) -> Rows {
        let mut rows = Rows::smooth(rows);
        rows.x.chunks_mut(2).for_each(|row| row[1] = (8.0 * row[1]).exp());
        rows
    }

    pub fn data(&self) -> Data<'_> {
        Data::new(&self.x, self.x.len() / self.y.len(), &self.y).unwrap()
    }
}

pub fn truth(x: &[f64]) -> f64 {
    (3.0 * x[0]).sin() + x[1]
}

pub fn uniform(len: usize, seed: u64) -> Vec<f64> {
    Pcg64Dxsm::seed_from_u64(seed).random_iter().take(len).collect()
}

/// Nearly normal values with standard deviation [`NOISE`].
pub fn noise(len: usize) -> Vec<f64> {
    uniform(12 * len, 2).chunks(12).map(|terms| NOISE * (terms.iter().sum::<f64>() - 6.0)).collect()
}

pub fn small_model() -> Model {
    Model::default().hidden_layers(&[4])
}

/// A run for tests of bookkeeping, far too short to fit well.
pub fn brief_mcmc<'a>() -> Mcmc<'a> {
    Mcmc::seeded(42).effort(0.01).chains(4).draws(4).threads(1)
}

pub fn brief_vb<'a>() -> Vb<'a> {
    Vb::seeded(42).effort(0.01).threads(1)
}

/// A run that is long enough for easy data.
pub fn short_mcmc<'a>(seed: u64) -> Mcmc<'a> {
    Mcmc::seeded(seed).effort(0.2).chains(4).draws(32).threads(1)
}

pub fn short_vb<'a>(seed: u64) -> Vb<'a> {
    Vb::seeded(seed).effort(0.2).threads(1)
}

/// A brief fit by each method.
pub fn brief_fits(model: &Model, rows: &Rows) -> [Result<Posterior, Error>; 2] {
    [model.sample(&rows.data(), &brief_mcmc()), model.approximate(&rows.data(), &brief_vb())]
}

/// A short fit of the default model by each method.
pub fn short_fits(rows: &Rows) -> [Posterior; 2] {
    let (model, data) = (Model::default(), rows.data());
    [model.sample(&data, &short_mcmc(1)), model.approximate(&data, &short_vb(1))]
        .map(Result::unwrap)
}

/// One draw of the default model, from a network that takes warped columns and ramps.
pub fn one_bent_draw() -> Posterior {
    let rows = Rows::skewed(64);
    let chain = |number| {
        let mcmc = brief_mcmc().first_chain(number).chains(1).draws(1);
        Model::default().sample(&rows.data(), &mcmc).unwrap().thin(1).unwrap()
    };
    (0..4).map(chain).max_by_key(|fit| fit.draw(0).unwrap().widths()[0]).unwrap()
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
    posterior.predict(x).unwrap().mean().unwrap()
}

/// The root mean square of the differences.
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.len() as f64).sqrt()
}

/// Asserts that `result` is an error whose message has each of `words`.
#[track_caller]
pub fn assert_refused(result: Result<impl Debug, impl ToString + Debug>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}
