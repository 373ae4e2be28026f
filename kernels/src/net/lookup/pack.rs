//! From weights to the table of slots, and from a gradient in the slots back to the weights.
//!
//! A sum of hats is linear between knots. Coarser hats are linear across a hat's support, and finer
//! ones are zero at its peak. So, with s the peak's share of the way from lo to hi:
//!
//! ```text
//! coarse to fine:  knot[mid] = line + (1 − s) knot[lo] + s knot[hi]
//! fine to coarse:  ∂line += ∂knot[mid]   ∂knot[lo] += (1 − s) ∂knot[mid]   ∂knot[hi] += s ∂knot[mid]
//! ```

use super::Scratch;
use super::plane::Plane;
use crate::backend::{Backend, dispatch};
use crate::shape::{Lookup, Split};
use crate::simd::{Lanes, Simd};

impl Lookup {
    /// Fills the table. Negligible weights become zero.
    pub(super) fn pack(&self, backend: Backend, scratch: &mut Scratch, weights: &[f32]) {
        dispatch!(backend, |simd| self.pack_planes(simd, scratch, weights));
    }

    /// Starts a gradient in the table.
    pub(super) fn clear_gradient(&self, backend: Backend, scratch: &mut Scratch) {
        dispatch!(backend, |simd| self.clear_planes(simd, scratch));
    }

    /// Ends a gradient in the table, and adds it to that in the weights.
    pub(super) fn unpack_gradient(
        &self,
        backend: Backend,
        scratch: &mut Scratch,
        dweights: &mut [f32],
    ) {
        dispatch!(backend, |simd| self.unpack_planes(simd, scratch, dweights));
    }

    #[inline(always)]
    pub(super) fn table_len<S: Simd>(&self) -> usize {
        Plane::<S>::count(self.outputs()) * self.0.slots
    }

    #[inline(always)]
    fn pack_planes<S: Simd>(&self, simd: S, scratch: &mut Scratch, weights: &[f32]) {
        let (plan, zero) = (&*self.0, simd.broadcast(0.0));
        let tables = scratch.table.grown::<S::Raw>(self.table_len::<S>());
        for (index, table) in tables.chunks_exact_mut(plan.slots).enumerate() {
            let plane = Plane::new(simd, self.outputs(), index);
            (table[0], table[1]) = (zero, zero);
            for entry in &plan.hats {
                (table[entry.first_slot], table[entry.first_slot + entry.lines + 1]) = (zero, zero);
            }
            for &Split { line, lo, mid, hi, share } in &plan.splits {
                let line = plane.load(weights, line as usize).flush();
                let (lo, hi) = (table[lo as usize], table[hi as usize]);
                table[mid as usize] = (blend(simd, lo, hi, share) + line).raw;
            }
            for entry in &plan.packed {
                for (k, slot) in table[entry.first_slot..][..entry.lines].iter_mut().enumerate() {
                    *slot = plane.load(weights, entry.first_line + k).flush().raw;
                }
            }
        }
    }

    #[inline(always)]
    fn clear_planes<S: Simd>(&self, simd: S, scratch: &mut Scratch) {
        for slot in scratch.dtable.grown::<S::Raw>(self.table_len::<S>()) {
            *slot = simd.broadcast(0.0);
        }
    }

    #[inline(always)]
    fn unpack_planes<S: Simd>(&self, simd: S, scratch: &mut Scratch, dweights: &mut [f32]) {
        let plan = &*self.0;
        let dtables = scratch.dtable.grown::<S::Raw>(self.table_len::<S>());
        for (index, dtable) in dtables.chunks_exact_mut(plan.slots).enumerate() {
            let plane = Plane::new(simd, self.outputs(), index);
            for &Split { line, lo, mid, hi, share } in plan.splits.iter().rev() {
                let (lo, hi, delta) = (lo as usize, hi as usize, dtable[mid as usize]);
                plane.add(Lanes::new(simd, delta), dweights, line as usize);
                dtable[lo] = simd.mul_add(delta, simd.broadcast(1.0 - share), dtable[lo]);
                dtable[hi] = simd.mul_add(delta, simd.broadcast(share), dtable[hi]);
            }
            for entry in &plan.packed {
                for (k, &slot) in dtable[entry.first_slot..][..entry.lines].iter().enumerate() {
                    plane.add(Lanes::new(simd, slot), dweights, entry.first_line + k);
                }
            }
        }
    }
}

/// The point `share` of the way from `lo` to `hi`.
#[cfg_attr(not(unoptimised), inline(always))]
pub(super) fn blend<S: Simd>(simd: S, lo: S::Raw, hi: S::Raw, share: f32) -> Lanes<S> {
    Lanes::new(simd, simd.mul_add(simd.sub(hi, lo), simd.broadcast(share), lo))
}
