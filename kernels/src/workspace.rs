//! Scratch memory.

use crate::Backend;
use crate::packed::Line;
use crate::panel::Strip;

/// A backend, and the scratch memory that layers and networks run in.
///
/// It grows to the largest shape that it has served, so a repeated call allocates nothing. It
/// carries no result from one call to the next. Use one for each thread.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    pub(crate) backend: Backend,
    pub(crate) lines: Vec<Line>,
    pub(crate) strips: Vec<Strip>,
    pub(crate) values: Vec<f32>,
    pub(crate) few: crate::row::Scratch,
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
