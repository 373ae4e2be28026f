//! Regression with honest uncertainty.

#![forbid(unsafe_code)]

mod batches;
mod candidate;
mod column;
mod coordinates;
mod data;
#[cfg(feature = "serde")]
mod decimal;
pub mod diagnostics;
mod draw;
mod error;
mod feature;
mod log_posterior;
mod mcmc;
mod model;
mod noise;
mod objective;
mod order;
pub mod paper;
mod parallel;
mod posterior;
mod predict;
mod problem;
mod random;
mod relevance;
mod run;
mod scales;
mod scaling;
mod shifts;
mod signal;
mod start;
mod tables;
pub mod theory;
mod vb;

pub use data::{Data, Real};
pub use draw::Draw;
pub use error::Error;
pub use heavytail_kernels::Backend;
pub use log_posterior::LogPosterior;
pub use mcmc::Mcmc;
pub use model::{Density, Model, Noise};
pub use posterior::Posterior;
pub use predict::{Interval, Prediction, Summary};
pub use scales::Scales;
pub use vb::{Approximation, Stop, Vb};

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    static KNOBS: std::sync::OnceLock<Vec<(String, f64)>> = std::sync::OnceLock::new();
    let parse = |(key, value): (String, String)| {
        Some((key.strip_prefix("HT_")?.to_owned(), value.parse().ok()?))
    };
    let knobs = KNOBS.get_or_init(|| std::env::vars().filter_map(parse).collect());
    knobs.iter().find(|knob| knob.0 == name).map_or(default, |knob| knob.1)
}
