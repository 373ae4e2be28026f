//! Layers and whole networks: the entry points that check their arguments and run the products.

mod backward;
mod batch;
mod cost;
mod ensemble;
mod forward;
mod layer;
mod lookup;
mod prune;
mod row_major;
mod table;
mod workspace;

pub use backward::Gradients;
pub use batch::Batch;
pub use ensemble::Ensemble;
pub use prune::Pruned;
pub use table::Table;
pub use workspace::Workspace;
