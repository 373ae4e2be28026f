//! Cache-blocked `f32` SIMD kernels for ReLU networks with heavy-tailed weights.
//!
//! Each kernel is written once, and runs on AVX-512, on AVX2 with FMA, or portably. The
//! [`Backend`] is chosen at run time, so no compiler flags are needed.
//!
//! | Job | Start at |
//! |---|---|
//! | One fully connected layer, forward and backward | [`Layer`] |
//! | Categories and piecewise-linear bases, at a cost that ignores their size | [`Lookup`] |
//! | A whole network: predictions, or the log likelihood and its gradient | [`Network`] |
//! | Many networks at one row, such as the draws of a posterior | [`Ensemble`] |
//! | A likelihood for bounded, rounded or long-tailed targets | [`LogisticMixture`] |
//! | Any other loss, and gradients in the inputs | [`Network::backpropagate`] |
//! | The heavy-tailed log prior and its gradient | [`Prior`] |
//! | Heavy-tailed random numbers | [`Stream`] |
//! | The elementwise steps of a sampler, of variational Bayes and of Adam | [`Particle`], [`MeanField`], [`Adam`] |
//! | Tails and densities of a mixture of many draws' laws | [`Component`] for Student's t, [`LogisticMixtures`] |
//! | Dropping units that cannot move the output | [`Pruned`] |
//! | Each of these in plain `f64`, to check against | [`reference`](mod@reference) |
//!
//! Arguments are checked, and no kernel changes the processor's floating-point mode.

#![deny(unsafe_code)]

// Each module imports only from those before it in this order:
// limits, simd, error, backend, math, shape, gemm, dist, likelihood, net, step, reference.
mod backend;
mod dist;
mod error;
mod gemm;
mod likelihood;
mod limits;
mod math;
mod net;
pub mod reference;
mod shape;
mod simd;
mod step;

pub use backend::Backend;
pub use dist::{Density, Prior, Stream};
pub use error::Error;
pub use likelihood::{
    Component, Fit, Likelihood, LogisticMixture, LogisticMixtures, Loss, MixtureFit, Noise,
    Observations, Support, Tail,
};
pub use limits::{MAX_LN_SCALE, MIN_LN_SCALE, NEGLIGIBLE};
pub use net::{Batch, Ensemble, Gradients, Pruned, Table, Workspace};
pub use shape::{Activation, Basis, Layer, Lookup, Network};
pub use step::{Adam, Blend, MeanField, Particle, Products, Rates};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
