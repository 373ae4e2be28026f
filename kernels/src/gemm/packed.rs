//! One layer's weights, copied into the form that product tiles read.
//!
//! The copy drops negligible weights, so no subnormal reaches a tile, and has a constant stride,
//! so tiles need no bounds checks and wide layers do not collide in the cache.

use std::ops::Range;

use super::tiling::pieces;
use crate::shape::Layer;
use crate::simd::Simd;

/// The most units in a cache block. 112 strips take 28 KiB of a 32 or 48 KiB L1 cache, and the
/// stride of 7 cache lines is odd, so a column of weights spreads over every cache set.
pub(crate) const BLOCK: usize = 112;

/// The weights from one input to one block of outputs.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Line(pub [f32; BLOCK]);

impl Line {
    pub const ZEROS: Line = Line([0.0; BLOCK]);
}

/// For each block of outputs, a line of biases and then a line for each input.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a> {
    pub layer: Layer,
    pub lines: &'a [Line],
}

impl Layer {
    #[inline(always)]
    pub(crate) fn lines(self) -> usize {
        self.outputs.div_ceil(BLOCK) * (self.inputs + 1)
    }
}

impl<'a> Packed<'a> {
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, layer: Layer, weights: &[f32], lines: &'a mut [Line]) -> Self {
        for (block, outputs) in pieces(0..layer.outputs, BLOCK).enumerate() {
            let lines = &mut lines[block * (layer.inputs + 1)..][..layer.inputs + 1];
            let whole = outputs.len() / S::LANES * S::LANES;
            for (input, line) in lines.iter_mut().enumerate() {
                let from = &weights[input * layer.outputs..][outputs.clone()];
                for (from, to) in from.chunks_exact(S::LANES).zip(line.0.chunks_exact_mut(S::LANES))
                {
                    simd.load(from).flush().store(to);
                }
                if whole < from.len() {
                    simd.load_some(&from[whole..]).flush().store(&mut line.0[whole..]);
                }
            }
        }
        Packed { layer, lines }
    }

    /// Each block of outputs, with its lines.
    #[inline(always)]
    pub fn blocks(self) -> impl Iterator<Item = (Range<usize>, &'a [Line])> {
        let height = self.layer.inputs + 1;
        pieces(0..self.layer.outputs, BLOCK)
            .enumerate()
            .map(move |(block, outputs)| (outputs, &self.lines[block * height..][..height]))
    }
}
