//! What users call to fit: settings in, a posterior out.

mod checkpoint;
mod log_posterior;
mod mcmc;
mod prior;
mod settings;
mod vb;

pub use log_posterior::LogPosterior;
pub use mcmc::Mcmc;
pub use vb::Vb;
