//! Layers and whole networks: the entry points that check their arguments and run the products.

mod backward;
mod batch;
mod few_rows;
mod forward;
mod layer;
mod lookup;
mod prune;
mod table;
mod workspace;

pub use backward::Gradients;
pub use batch::Batch;
pub use prune::Pruned;
pub use table::Table;
pub use workspace::Workspace;
