//! A mixture of three logistic laws, censored at two bounds and rounded to a grid.
//!
//! [`LogisticMixture`] has the formulas. Here a *part* is one of the three laws, since a
//! *component* is one draw of a predictive mixture. σ is the logistic function.

mod law;
mod laws;
mod loss;
mod moments;
mod probability;
mod rows;
mod side;
mod support;
mod tails;
mod truncation;

pub use law::LogisticMixture;
pub use laws::LogisticMixtures;
pub use loss::MixtureFit;
pub use support::Support;

/// Below e to this power, a term beside 1 counts as 0. A product of two that are kept is normal.
const LN_TINY: f32 = -30.0;
