//! The standard densities, the log prior that scales them, and draws from them.

mod density;
mod prior;
mod random;
pub(crate) mod student;
mod student_fast_path;

pub use density::Density;
pub(crate) use density::{Family, PreparedDensity};
pub use prior::Prior;
pub(crate) use prior::check_ln_scale;
pub use random::Stream;
