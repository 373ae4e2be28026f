//! How both methods reach the posterior: from a trained network, under a prior that is at first
//! much wider than the true one.
//!
//! From a draw of the true prior nothing would happen, since a weight at a scale of 10⁻⁶ never wakes.
//! So the scales start at a floor that then falls, and the data choose the weights that survive.

mod anneal;
mod start;

pub(crate) use anneal::{Annealer, CLAIMED};
pub(crate) use start::{falling_rates, initial_weights, starting_law, train};
