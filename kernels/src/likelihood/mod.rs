//! Laws of an observation given a network's outputs, with a file for each.
//!
//! A law is a [`Loss`] for fitting, and a component of a mixture for predicting.

mod chebyshev;
mod loss;
mod mixture;
mod two_piece_student;

pub use loss::Loss;
pub use mixture::Tail;
pub(crate) use two_piece_student::StudentLoss;
pub use two_piece_student::{Component, Fit, Likelihood, Noise};
