//! Laws of an observation given a network's outputs, with a file for each.
//!
//! A law is a [`Loss`] for fitting, and a component of a mixture for predicting.

mod chebyshev;
mod logistic;
mod loss;
mod mixture;
mod observations;
mod two_piece_student;

pub use logistic::{LogisticMixture, LogisticMixtures, MixtureFit, Support};
pub use loss::Loss;
pub use mixture::Tail;
pub use observations::Observations;
pub(crate) use two_piece_student::StudentLoss;
pub use two_piece_student::{Component, Fit, Likelihood, Noise};
