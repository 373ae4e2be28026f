//! The default model and sampler on data that are awkward in some way.

mod noise;
mod signal;
mod support;
