//! Scratch memory.

use super::{ensemble, lookup};
use crate::backend::Backend;
use crate::gemm::{Line, Strip, row_major};

/// A backend, and the scratch memory that layers and networks run in.
///
/// It grows to the largest shape that it has served, so a repeated call allocates nothing. It
/// carries no result from one call to the next. Use one for each thread.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    pub(super) backend: Backend,
    pub(super) lines: Vec<Line>,
    pub(super) strips: Vec<Strip>,
    pub(super) values: Vec<f32>,
    pub(super) row_major: row_major::Scratch,
    pub(super) lookup: lookup::Scratch,
    pub(super) ensemble: ensemble::Scratch,
}

impl Workspace {
    /// An empty workspace that computes on `backend`.
    pub fn new(backend: Backend) -> Workspace {
        Workspace { backend, ..Workspace::default() }
    }

    /// The backend that it computes on.
    pub fn backend(&self) -> Backend {
        self.backend
    }
}
