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
use crate::gemm::grown;
use crate::simd::{MAX_LANES, Simd};

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    /// The packed weights, plane after plane.
    table: Vectors,
    /// The gradient in those.
    dtable: Vectors,
    /// One plane of the sums or the deltas of a block, row after row.
    rows: Vectors,
}

/// Scratch memory for any backend's vectors.
#[derive(Clone, Debug, Default)]
struct Vectors(Vec<f32>);

impl Vectors {
    /// The first `len` vectors. They keep their values for as long as `len` does not grow.
    #[inline(always)]
    fn first<S: Simd>(&mut self, len: usize) -> &mut [S::Raw] {
        let values = grown(&mut self.0, len * S::LANES + MAX_LANES, 0.0);
        &mut bytemuck::pod_align_to_mut(values).1[..len]
    }
}
