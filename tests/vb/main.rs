//! Variational Bayes, through the public API.

mod defaults;
mod exact;
mod named;
mod running;
mod support;
