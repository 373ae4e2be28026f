//! A layer's three matrix products: x × W forward, δ × Wᵀ backward, and xᵀ × δ for the weights.
//!
//! There are two layouts. [`Panel`]s have rows in lanes, and meet [`Packed`] weights. [`row_major`]
//! has units in lanes.

mod blocked;
mod gemm_tile;
mod packed;
mod panel;
pub(crate) mod row_major;
mod scratch;
mod tiling;
mod weight_gradient_tile;

pub(crate) use packed::{Line, Packed};
pub(crate) use panel::{Panel, STRIP, Strip, strips_for, transpose};
pub(crate) use scratch::{Vectors, grown};
pub(crate) use tiling::{balanced, pieces, with_constant};
pub(crate) use weight_gradient_tile::add_weight_gradient;
