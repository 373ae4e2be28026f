//! The look-up layer: sums of lines of weights, with outputs in lanes.
//!
//! Outputs are cut into planes of one vector each. For a plane, a packed line and a row's sums are
//! each one aligned vector, so a one-hot basis costs a row one addition, whatever its size.

mod matrix;
mod pack;
mod panel;
mod plane;
mod positions;
mod rows;
mod single_row;

pub(super) use self::panel::Attached;
pub(super) use self::positions::Positions;
use crate::gemm::Vectors;

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    /// The packed weights, plane after plane.
    table: Vectors,
    /// The gradient in those.
    dtable: Vectors,
    /// One plane of the sums or the deltas of a block, row after row.
    rows: Vectors,
}
