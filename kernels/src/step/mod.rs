//! The elementwise steps of a sampler, of variational Bayes and of Adam.

mod adam;
mod mean_field;
mod particle;
mod unit;

pub use adam::Adam;
pub use mean_field::{MeanField, Rates};
pub use particle::{Blend, Particle, Products};
