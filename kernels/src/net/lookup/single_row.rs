//! The look-up for one row, which packs nothing.
//!
//! It follows the bisection down to the two knots around a position, so it reads one line a level.

use super::pack::blend;
use super::plane::Plane;
use crate::backend::{Backend, dispatch};
use crate::limits::NEGLIGIBLE;
use crate::shape::{Activation, Entry, Hat, Lookup};
use crate::simd::{Lanes, Simd};

impl Lookup {
    /// Adds the outputs to the first of `sums`, and applies `activation` to all of them.
    pub(in crate::net) fn add_to_row(
        &self,
        backend: Backend,
        weights: &[f32],
        positions: &[f32],
        sums: &mut [f32],
        activation: Activation,
    ) {
        dispatch!(backend, |simd| self.add_planes_to_row(simd, weights, positions, sums));
        if activation == Activation::Relu {
            sums.iter_mut().for_each(|sum| *sum = if *sum < NEGLIGIBLE { 0.0 } else { *sum });
        }
    }

    #[inline(always)]
    fn add_planes_to_row<S: Simd>(
        &self,
        simd: S,
        weights: &[f32],
        positions: &[f32],
        sums: &mut [f32],
    ) {
        for index in 0..Plane::<S>::count(self.outputs()) {
            let (plane, mut sum) = (Plane::new(simd, self.outputs(), index), simd.splat(0.0));
            for entry in &self.0.hats {
                let position = positions[entry.column];
                if (NEGLIGIBLE..(entry.lines + 1) as f32).contains(&position) {
                    sum = sum + sum_of_hats(plane, entry, weights, position);
                }
            }
            for entry in self.0.packed.iter().chain(&self.0.in_place) {
                let position = positions[entry.column];
                let line = position as usize;
                if line < entry.lines && line as f32 == position {
                    sum = sum + plane.load(weights, entry.first_line + line).flush();
                }
            }
            plane.add(sum, sums, 0);
        }
    }
}

#[inline(always)]
fn sum_of_hats<S: Simd>(
    plane: Plane<S>,
    entry: &Entry,
    weights: &[f32],
    position: f32,
) -> Lanes<S> {
    let (simd, below) = (plane.simd, position as usize);
    let (mut hat, mut ends) = (Hat::widest(entry.lines), [simd.broadcast(0.0); 2]);
    while hat.exists() {
        let line = plane.load(weights, entry.first_line + hat.mid() - 1).flush();
        let half = usize::from(below >= hat.mid());
        ends[1 - half] = (blend(simd, ends[0], ends[1], hat.share()) + line).raw;
        hat = hat.halves()[half];
    }
    blend(simd, ends[0], ends[1], position - below as f32)
}
