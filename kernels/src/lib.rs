//! Cache-blocked `f32` SIMD kernels for ReLU networks with heavy-tailed weights.
//!
//! Each kernel is written once, and runs on AVX-512, on AVX2 with FMA, or portably. The
//! [`Backend`] is chosen at run time, so no compiler flags are needed.
//!
//! | Job | Start at |
//! |---|---|
//! | One fully connected layer, forward and backward | [`Layer`] |
//! | A whole network: predictions, or the log likelihood and its gradient | [`Network`] |
//! | Any other loss, and gradients in the inputs | [`Network::backpropagate`] |
//! | The heavy-tailed log prior and its gradient | [`Prior`] |
//! | Heavy-tailed random numbers | [`Stream`] |
//! | The elementwise steps of a sampler, of variational Bayes and of Adam | [`Particle`], [`MeanField`], [`Adam`] |
//! | Tails and densities of a predictive mixture | [`Component`] |
//! | Dropping units that cannot move the output | [`Pruned`] |
//! | Each of these in plain `f64`, to check against | [`reference`](mod@reference) |
//!
//! Arguments are checked, and no kernel changes the processor's floating-point mode.

#![deny(unsafe_code)]

mod adam;
mod backend;
mod blocked;
mod combine;
mod density;
mod dormant;
mod dots;
mod error;
mod layer;
mod likelihood;
mod loss;
mod math;
mod mixture;
mod network;
mod packed;
mod panel;
mod particle;
mod pass;
mod prior;
mod product;
mod random;
pub mod reference;
mod row;
mod simd;
mod single;
mod student;
mod sweep;
mod table;
mod tame;
mod variational;
mod workspace;

pub use adam::Adam;
pub use backend::Backend;
pub use density::Density;
pub use dormant::Pruned;
pub use error::Error;
pub use layer::{Activation, Layer};
pub use likelihood::{Fit, Likelihood, Noise};
pub use loss::{Gradients, Loss};
pub use mixture::{Component, Tail};
pub use network::Network;
pub use particle::{Blend, Particle, Products};
pub use pass::Batch;
pub use prior::Prior;
pub use random::Stream;
pub use table::Table;
pub use variational::{MeanField, Rates};
pub use workspace::Workspace;

/// Weights, inputs, activations and deltas of a smaller magnitude than this, 2⁻⁶⁰, count as zero.
///
/// A product of two others is a normal number, so inner loops never meet the subnormals that slow
/// many processors down tenfold.
pub const NEGLIGIBLE: f32 = 1.0 / (1u64 << 60) as f32;

/// The smallest ln σ that the kernels accept.
pub const MIN_LN_SCALE: f64 = -10_000.0;

/// The largest ln σ that the kernels accept.
pub const MAX_LN_SCALE: f64 = 20.0;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
