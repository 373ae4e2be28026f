//! Every kernel again, in plain `f64`: slow, short, and right at every scale.
//!
//! The tests hold each backend to these functions. They share only their argument checks with the
//! kernels. Where a kernel is elementwise, its reference handles one element.
//!
//! | Kernel | Reference |
//! |---|---|
//! | [`Layer`](crate::Layer) | [`forward`], [`backward`] |
//! | [`Lookup`](crate::Lookup) | [`lookup_forward`], [`lookup_backward`] |
//! | [`Network`](crate::Network) | [`predict`], [`gradient`], [`backpropagate`] |
//! | [`Pruned`](crate::Pruned) | [`effects`] |
//! | [`Likelihood`](crate::Likelihood) | [`log_likelihood`] |
//! | [`Component`](crate::Component) | [`log_densities`], [`tails`] |
//! | [`LogisticMixture`](crate::LogisticMixture) | [`MixtureRow`] |
//! | [`Prior`](crate::Prior) | [`log_prior`] |
//! | [`Stream`](crate::Stream) | [`words`], [`draw`], and for their law [`cdf`], [`quantile`] |
//! | [`Particle`](crate::Particle) | [`Coordinate`] |
//! | [`MeanField`](crate::MeanField) | [`Factor`] |
//! | [`Adam`](crate::Adam) | [`Moments`] |
//!
//! ```
//! use heavytail_kernels::{Density, reference};
//!
//! let (value, slope) = reference::log_prior(Density::StudentT(3.0), -1000.0, 1.0)?;
//! assert!((value + 2998.803664).abs() < 1e-6 && slope == -4.0);
//! # Ok::<(), heavytail_kernels::Error>(())
//! ```

mod density;
mod dual;
mod logistic;
mod lookup;
mod network;
mod noise;
mod particle;
mod random;
mod variational;

use crate::limits::NEGLIGIBLE;

pub use density::{cdf, log_prior, quantile};
pub use logistic::MixtureRow;
pub use lookup::{lookup_backward, lookup_forward};
pub use network::{backpropagate, backward, effects, forward, gradient, predict};
pub use noise::{log_densities, log_likelihood, tails};
pub use particle::Coordinate;
pub use random::{draw, words};
pub use variational::{Factor, Moments};

/// Zero in place of a magnitude below [`NEGLIGIBLE`].
fn flush(value: f64) -> f64 {
    if value.abs() < NEGLIGIBLE.into() { 0.0 } else { value }
}

/// ln(1 + eˣ), which overflows for no x.
fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// 1/(1 + e⁻ˣ), the derivative of [`softplus`].
fn sigmoid(x: f64) -> f64 {
    (1.0 + (-x).exp()).recip()
}
