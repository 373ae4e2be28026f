//! The algorithms that fit a model. `mcmc` and `vb` share `warmup`, and never import each other.

pub(crate) mod mcmc;
mod noise;
mod run;
pub(crate) mod vb;
pub(crate) mod warmup;

pub(crate) use run::Run;
