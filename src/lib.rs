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
//! | Give categories, blanks, weights or bounds | [`Data::table`], [`Column`], [`Data::weights`], [`Support`] |
//! | Fit by sampling, which predicts best | [`Model::sample`], [`Mcmc`] |
//! | Fit quickly, by variational Bayes | [`Model::approximate`], [`Vb`] |
//! | Get means, intervals and densities | [`Posterior::predict`], [`Prediction`] |
//! | Serve one row at a time, or optimise the mean | [`Posterior::predictor`], [`Predictor`] |
//! | See which columns matter | [`Posterior::relevance`] |
//! | Cancel a run, or continue one | [`Mcmc::progress`], [`Posterior::resume`], [`Posterior::merge`] |
//! | Know whether to trust a fit | [`diagnostics`] |
//! | Use one drawn function, with its gradient | [`Posterior::draw`] |
//! | Fit the model of one of the paper's theorems | [`paper`], [`theory`] |
//! | Run a sampler of your own | [`LogPosterior`] |
//!
//! The manual is in the package's `docs` folder, and begins at `docs/guide.md`. Numbers such as (14) are
//! equations of [the paper](https://arxiv.org/abs/2406.03369). These words are ours:
//!
//! | Word | Meaning |
//! |---|---|
//! | the function | The target's mean given the inputs. *Credible* intervals are for it, and *predictive* ones for a new observation. |
//! | learned scales | Those of the default prior, which groups of weights share and the data choose. Any other [`Scales`] are *fixed*. |
//! | hats | Piecewise-linear functions of a column, which carry its detail. A *look-up layer* sums their weights, and those of levels. |
//! | the stream | Two tied units in each hidden layer, which carry an additive model of the inputs to the output. |
//! | dormant | Of a unit, too small to move the output. Fits and draws leave it out. |
//!
//! The `serde` feature stores a [`Posterior`]. All arithmetic is in the crate `heavytail-kernels`.
//! A debug build should optimise both crates, in the `Cargo.toml` of its workspace root:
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

mod base;
mod data;
mod density;
pub mod diagnostics;
mod encode;
mod fit;
mod infer;
mod model;
pub mod paper;
mod posterior;
#[cfg(feature = "serde")]
mod store;
pub mod theory;

pub use base::Error;
pub use data::{Column, Data, Real, Support};
pub use fit::{LogPosterior, Mcmc, Vb};
pub use heavytail_kernels::Backend;
pub use model::{Density, Model, Noise, Scales};
pub use posterior::{
    Approximation, Draw, Interval, Posterior, Prediction, Predictor, Stop, Summary,
};

/// Compiles the Rust blocks of the README and the manual.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($(#[$when:meta])? $name:ident = $path:literal,)*) => {$(
            $(#[$when])?
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        readme = "../README.md",
        #[cfg(feature = "serde")]
        guide = "../docs/guide.md",
        model = "../docs/model.md",
        inference = "../docs/inference.md",
        diagnostics = "../docs/diagnostics.md",
        embedding = "../docs/embedding.md",
        storage = "../docs/storage.md",
        kernels = "../docs/kernels.md",
    }
}
