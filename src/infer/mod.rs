//! The algorithms that fit a model. `mcmc` and `vb` share `warmup`. Under learned scales, `vb` starts
//! from a short chain.

pub(crate) mod mcmc;
mod noise;
mod run;
pub(crate) mod vb;
pub(crate) mod warmup;

pub(crate) use run::Run;
