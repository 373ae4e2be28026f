//! What the test binaries share: two switches, generated data, and scores against their truth.
//!
//! `TEST_BACKEND` names the backend of fits and predictions, and `TEST_SEED` shifts every seed.
//! A test obeys both if it takes its runs from [`mcmc`] and [`vb`], and its data from [`Source`].

#![allow(dead_code, unused_imports, reason = "each binary uses a part")]

mod rows;
mod scores;
mod source;
mod switches;
mod task;

pub use rows::{Method, Rows};
pub use scores::{Scores, distance, mean, mean_and_error};
pub use source::Source;
pub use switches::{backend, mcmc, predict, seed, vb};
pub use task::{FRIEDMAN, SINE, Task};
