//! One plane of a block of rows: gathering lines into sums, and scattering deltas into lines.
//!
//! ```text
//! one-hot:  sum += slot[k]                            ∂slot[k] += δ
//! hats:     sum += (1 − t) slot[k] + t slot[k + 1]    ∂slot[k] += (1 − t) δ   ∂slot[k + 1] += t δ
//! ```
//!
//! A tile is a few bases by one vector of rows. It finds k and t with rows in lanes, and then
//! visits each row with outputs in lanes.

use super::Scratch;
use super::pack::blend;
use super::plane::Plane;
use super::positions::Positions;
use crate::shape::{Entry, Lookup};
use crate::simd::{Isa, Lanes, MAX_LANES, Simd};

/// Bases in a tile. Their slots stay in the L1 cache for a block: 33 KiB at 64 knots. And a scatter
/// returns to a slot only after this many others, when its last store there has landed.
const TILE_BASES: usize = 8;

/// Where each row of a tile is, in each basis.
struct Places {
    slots: [[u32; MAX_LANES]; TILE_BASES],
    shares: [[f32; MAX_LANES]; TILE_BASES],
}

impl Places {
    const NONE: Places =
        Places { slots: [[0; MAX_LANES]; TILE_BASES], shares: [[0.0; MAX_LANES]; TILE_BASES] };

    #[inline(always)]
    fn find<S: Simd, const HATS: bool>(
        &mut self,
        simd: S,
        entries: &[Entry],
        positions: Positions,
        vector: usize,
    ) {
        for (entry, (slots, shares)) in
            entries.iter().zip(self.slots.iter_mut().zip(&mut self.shares))
        {
            let slots = bytemuck::cast_slice_mut(slots);
            if HATS {
                let [slot, share] = positions.bracket(simd, entry, vector);
                slot.store(slots);
                share.store(shares);
            } else {
                positions.pick(simd, entry, vector).store(slots);
            }
        }
    }
}

impl Lookup {
    /// Returns each row's sums, for whole vectors of rows. The table must be packed.
    #[inline(always)]
    pub(super) fn gather<'a, S: Isa>(
        &self,
        plane: Plane<S>,
        scratch: &'a mut Scratch,
        weights: &[f32],
        positions: Positions,
    ) -> &'a [S::Raw] {
        let (plan, simd) = (&*self.0, plane.simd);
        let table =
            &scratch.table.grown::<S::Raw>(self.table_len::<S>())[plane.index * plan.slots..];
        let sums = scratch.rows.grown::<S::Raw>(positions.rows.next_multiple_of(S::LANES));
        for sum in &mut *sums {
            *sum = simd.broadcast(0.0);
        }
        for entries in plan.hats.chunks(TILE_BASES) {
            gather_tiles::<S, true>(simd, entries, positions, table, sums);
        }
        for entries in plan.packed.chunks(TILE_BASES) {
            gather_tiles::<S, false>(simd, entries, positions, table, sums);
        }
        for entry in &plan.in_place {
            for_each_pick(
                simd,
                entry,
                positions,
                #[inline(always)]
                |row, line| sums[row] = simd.add(sums[row], plane.load(weights, line).flush().raw),
            );
        }
        sums
    }

    /// Takes the deltas in `scratch.rows`, which are zero in spare rows, to the gradient in the
    /// table, or straight to `dweights` for a basis that is read in place.
    #[inline(always)]
    pub(super) fn scatter<S: Isa>(
        &self,
        plane: Plane<S>,
        scratch: &mut Scratch,
        positions: Positions,
        dweights: &mut [f32],
    ) {
        let (plan, simd) = (&*self.0, plane.simd);
        let dtable =
            &mut scratch.dtable.grown::<S::Raw>(self.table_len::<S>())[plane.index * plan.slots..];
        let deltas = &*scratch.rows.grown::<S::Raw>(positions.rows.next_multiple_of(S::LANES));
        for entries in plan.hats.chunks(TILE_BASES) {
            scatter_tiles::<S, true>(simd, entries, positions, deltas, dtable);
        }
        for entries in plan.packed.chunks(TILE_BASES) {
            scatter_tiles::<S, false>(simd, entries, positions, deltas, dtable);
        }
        for entry in &plan.in_place {
            for_each_pick(
                simd,
                entry,
                positions,
                #[inline(always)]
                |row, line| plane.add(Lanes::new(simd, deltas[row]), dweights, line),
            );
        }
    }
}

/// Each row's sum has a register.
#[inline(always)]
fn gather_tiles<S: Isa, const HATS: bool>(
    simd: S,
    entries: &[Entry],
    positions: Positions,
    table: &[S::Raw],
    sums: &mut [S::Raw],
) {
    simd.enable(
        #[inline(always)]
        move || {
            let (mut places, next) = (Places::NONE, &table[1..]);
            for (vector, sums) in sums.chunks_exact_mut(S::LANES).enumerate() {
                places.find::<S, HATS>(simd, entries, positions, vector);
                let mut tile = [simd.broadcast(0.0); MAX_LANES];
                tile[..S::LANES].copy_from_slice(sums);
                for (slots, shares) in places.slots.iter().zip(&places.shares).take(entries.len()) {
                    for (row, sum) in tile[..S::LANES].iter_mut().enumerate() {
                        let slot = slots[row] as usize;
                        let line = if HATS {
                            let hi = next[slot];
                            blend(simd, table[slot], hi, shares[row]).raw
                        } else {
                            table[slot]
                        };
                        *sum = simd.add(*sum, line);
                    }
                }
                sums.copy_from_slice(&tile[..S::LANES]);
            }
        },
    );
}

#[inline(always)]
fn scatter_tiles<S: Isa, const HATS: bool>(
    simd: S,
    entries: &[Entry],
    positions: Positions,
    deltas: &[S::Raw],
    dtable: &mut [S::Raw],
) {
    simd.enable(
        #[inline(always)]
        move || {
            let mut places = Places::NONE;
            for (vector, deltas) in deltas.chunks_exact(S::LANES).enumerate() {
                places.find::<S, HATS>(simd, entries, positions, vector);
                for (row, &delta) in deltas.iter().enumerate() {
                    for basis in 0..entries.len().min(TILE_BASES) {
                        let slot = places.slots[basis][row] as usize;
                        if HATS {
                            let upper = simd.mul(delta, simd.broadcast(places.shares[basis][row]));
                            dtable[slot + 1] = simd.add(dtable[slot + 1], upper);
                            dtable[slot] = simd.add(dtable[slot], simd.sub(delta, upper));
                        } else {
                            dtable[slot] = simd.add(dtable[slot], delta);
                        }
                    }
                }
            }
        },
    );
}

/// Calls `visit` with each row that picks a line of a one-hot basis, and that line among all.
#[inline(always)]
fn for_each_pick<S: Simd>(
    simd: S,
    entry: &Entry,
    positions: Positions,
    mut visit: impl FnMut(usize, usize),
) {
    // Counting lines from 1 leaves 0 for none.
    let entry = Entry { first_slot: entry.first_line + 1, ..*entry };
    let mut picks = [0u32; MAX_LANES];
    for vector in 0..positions.rows.div_ceil(S::LANES) {
        positions.pick(simd, &entry, vector).store(bytemuck::cast_slice_mut(&mut picks));
        for (row, &pick) in (vector * S::LANES..positions.rows).zip(&picks[..S::LANES]) {
            if pick != 0 {
                visit(row, pick as usize - 1);
            }
        }
    }
}
