//! A layer's three matrix products: x × W forward, δ × Wᵀ backward, and xᵀ × δ for the weights.
//!
//! Many rows go in [`Panel`]s, with rows in lanes, against [`Packed`] weights. [`few_rows`] puts
//! units in lanes, and reads the weights in place.

mod blocked;
pub(crate) mod few_rows;
mod gemm_tile;
mod packed;
mod panel;
mod tiling;
mod weight_gradient_tile;

pub(crate) use packed::{Line, Packed};
pub(crate) use panel::{Panel, STRIP, Strip, grown, strips_for, transpose};
pub(crate) use tiling::pieces;
pub(crate) use weight_gradient_tile::add_weight_gradient;
