//! Positions with rows in lanes, and the slots that they point at.

use crate::gemm::{STRIP, Strip};
use crate::limits::NEGLIGIBLE;
use crate::shape::Entry;
use crate::simd::{Lanes, Simd};

/// Adding 2²³ rounds a smaller positive number to a whole one, and leaves that in the low bits.
const ROUNDER: f32 = (1 << 23) as f32;

/// A view of `rows` rows. Each group of 64 has a strip for each column, as it was given.
#[derive(Clone, Copy)]
pub(in crate::net) struct Positions<'a> {
    pub strips: &'a [Strip],
    pub columns: usize,
    pub rows: usize,
}

impl Positions<'_> {
    #[cfg_attr(not(unoptimised), inline(always))]
    fn load<S: Simd>(self, simd: S, column: usize, vector: usize) -> Lanes<S> {
        let row = vector * S::LANES;
        simd.load(&self.strips[row / STRIP * self.columns + column].0[row % STRIP..])
    }

    /// For one vector of rows, the bits of the slot that a one-hot basis picks, or 0 for none.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(super) fn pick<S: Simd>(self, simd: S, entry: &Entry, vector: usize) -> Lanes<S> {
        let position = self.load(simd, entry.column, vector);
        let rounded = position.abs() + ROUNDER;
        let slot = (rounded - ROUNDER - position).abs().gt(0.0).clear(slot(entry, rounded));
        position.abs().lt(entry.lines as f32).select(slot, 0.0)
    }

    /// For one vector of rows, the bits of the slot of the knot below, or 0 outside the hats, and
    /// the share of the way to the next knot.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(super) fn bracket<S: Simd>(self, simd: S, entry: &Entry, vector: usize) -> [Lanes<S>; 2] {
        let position = self.load(simd, entry.column, vector);
        let position = position.lt((entry.lines + 1) as f32).select(position, 0.0);
        let nearest = position + ROUNDER;
        let below = (nearest - ROUNDER).gt(position).select(nearest - 1.0, nearest);
        let outside = position.lt(NEGLIGIBLE);
        [outside.clear(slot(entry, below)), outside.clear(position - (below - ROUNDER))]
    }
}

/// The bits of the slot of line or knot k, from k + [`ROUNDER`].
#[cfg_attr(not(unoptimised), inline(always))]
fn slot<S: Simd>(entry: &Entry, rounded: Lanes<S>) -> Lanes<S> {
    let offset = (entry.first_slot as u32).wrapping_sub(ROUNDER.to_bits());
    (rounded.bits() + rounded.simd.word(offset)).floats()
}
