//! Evidence that the samplers draw from the paper's posterior.
//!
//! The long forms print the tables of docs/measurements/evidence.md:
//! `cargo test --release --test evidence -- --include-ignored --nocapture --test-threads 1`

#[path = "../common/mod.rs"]
mod common;

mod calibration;
mod constant;
mod dormant;
mod known;
mod log_posterior;
mod mixture;
mod nuts;
mod paper;
mod quadrature;
mod support;
