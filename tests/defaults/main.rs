//! The default model and sampler on data that are awkward in some way.

#[path = "../common/mod.rs"]
mod common;

mod noise;
mod signal;
mod support;
mod tables;
mod targets;
