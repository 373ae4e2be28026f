//! Regression with honest uncertainty: Castillo and Egels' Bayesian deep ReLU network with
//! heavy-tailed weights, fitted by MCMC or variational Bayes.
//!
//! ```no_run
//! use heavytail::{Data, Mcmc, Model};
//!
//! let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [0.1, 0.9, 2.2, 2.9, 4.1]);
//! let data = Data::new(&x, 1, &y)?; // row-major, with one column
//! let posterior = Model::default().sample(&data, &Mcmc::seeded(1))?;
//! println!("{}", posterior.diagnostics());
//!
//! let prediction = posterior.predict(&[2.5])?;
//! println!("{:?} in {:?}", prediction.mean()?, prediction.predictive_interval(0.9)?);
//! # Ok::<(), heavytail::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Fit by sampling, which predicts best | [`Model::sample`], [`Mcmc`] |
//! | Fit quickly, by variational Bayes | [`Model::approximate`], [`Vb`] |
//! | Get means, intervals and densities | [`Posterior::predict`], [`Prediction`] |
//! | Know whether to trust a fit | [`diagnostics`] |
//! | Use one drawn function, with its gradient | [`Posterior::draw`] |
//! | Fit the model of one of the paper's theorems | [`paper`], [`theory`] |
//! | Run a sampler of your own | [`LogPosterior`] |
//!
//! The `serde` feature stores a [`Posterior`]. All arithmetic is in the crate `heavytail-kernels`.
//! A debug build should optimise both crates:
//!
//! ```toml
//! [profile.dev.package.heavytail-kernels]
//! opt-level = 3
//! debug-assertions = false
//! overflow-checks = false
//!
//! [profile.dev.package.heavytail]
//! opt-level = 3
//! ```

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
mod lopsided;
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

/// Compiles the Rust blocks of the README and the manual.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident = $path:literal,)*) => {$(
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        readme = "../README.md",
        diagnostics = "../docs/diagnostics.md",
        dormant = "../docs/dormant.md",
        embedding = "../docs/embedding.md",
        guide = "../docs/guide.md",
        kernels = "../docs/kernels.md",
        model = "../docs/model.md",
        storage = "../docs/storage.md",
        variational = "../docs/variational.md",
    }
}
