//! Variational Bayes, through the public API.

#[path = "../common/mod.rs"]
mod common;

mod defaults;
mod exact;
mod named;
mod running;
mod support;
