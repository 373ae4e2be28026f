//! The look-up beside a network's first layer, whose sums and deltas have rows in lanes.

use std::ops::Range;

use super::Scratch;
use super::plane::Plane;
use super::positions::Positions;
use crate::backend::{Backend, dispatch};
use crate::gemm::{Panel, STRIP, Strip, strips_for, transpose};
use crate::net::table::Table;
use crate::shape::{Activation, Lookup, Network};
use crate::simd::{Isa, MAX_LANES};

/// A network's look-up, packed for one call.
pub(in crate::net) struct Attached<'a> {
    lookup: &'a Lookup,
    backend: Backend,
    scratch: &'a mut Scratch,
    table: &'a Table,
    weights: &'a [f32],
    /// Where its weights start among the network's.
    start: usize,
}

impl<'a> Attached<'a> {
    #[inline]
    pub fn new(
        network: &'a Network,
        backend: Backend,
        scratch: &'a mut Scratch,
        weights: &'a [f32],
        table: &'a Table,
    ) -> Option<Self> {
        let (lookup, start) = (network.lookup()?, network.dense_weights());
        let weights = &weights[start..];
        lookup.pack(backend, scratch, weights);
        Some(Attached { lookup, backend, scratch, table, weights, start })
    }

    /// Adds the outputs to the first of a block's `units` sums, and applies `activation` to all.
    pub fn forward(
        &mut self,
        block: &Range<usize>,
        strips: &mut [Strip],
        units: usize,
        activation: Activation,
    ) {
        let positions = self.table.positions(block);
        let strips = &mut strips[..strips_for(positions.rows, units)];
        dispatch!(self.backend, |simd| {
            self.lookup.add_planes(simd, self.scratch, self.weights, positions, (strips, units));
            if activation == Activation::Relu {
                rectify(simd, strips, units);
            }
        });
    }

    pub fn start_gradient(&mut self) {
        self.lookup.clear_gradient(self.backend, self.scratch);
    }

    /// Takes a block's deltas of the first layer into the gradient. `dweights` is the network's.
    pub fn backward(&mut self, block: &Range<usize>, delta: Panel, dweights: &mut [f32]) {
        let (positions, dweights) = (self.table.positions(block), &mut dweights[self.start..]);
        dispatch!(self.backend, |simd| {
            self.lookup.scatter_planes(simd, self.scratch, positions, delta, dweights);
        });
    }

    pub fn finish_gradient(&mut self, dweights: &mut [f32]) {
        self.lookup.unpack_gradient(self.backend, self.scratch, &mut dweights[self.start..]);
    }
}

impl Lookup {
    #[inline(always)]
    fn add_planes<S: Isa>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        weights: &[f32],
        positions: Positions,
        (strips, units): (&mut [Strip], usize),
    ) {
        for index in 0..Plane::<S>::count(self.outputs()) {
            let plane = Plane::new(simd, self.outputs(), index);
            let sums = self.gather(plane, scratch, weights, positions);
            for (vector, sums) in sums.chunks_exact(S::LANES).enumerate() {
                let (group, at) = (vector * S::LANES / STRIP, vector * S::LANES % STRIP);
                let strips =
                    &mut strips[group * (units + 1) + 1 + plane.first_column()..][..plane.width];
                let mut square = [simd.broadcast(0.0); MAX_LANES];
                square[..S::LANES].copy_from_slice(sums);
                for (k, &sum) in transpose(simd, square)[..S::LANES].iter().enumerate() {
                    if let Some(strip) = strips.get_mut(k) {
                        simd.write(simd.add(simd.read(&strip.0[at..]), sum), &mut strip.0[at..]);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn scatter_planes<S: Isa>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        positions: Positions,
        delta: Panel,
        dweights: &mut [f32],
    ) {
        for index in 0..Plane::<S>::count(self.outputs()) {
            let plane = Plane::new(simd, self.outputs(), index);
            let deltas = scratch.rows.grown::<S::Raw>(positions.rows.next_multiple_of(S::LANES));
            for (vector, deltas) in deltas.chunks_exact_mut(S::LANES).enumerate() {
                let (group, at) = (vector * S::LANES / STRIP, vector * S::LANES % STRIP);
                let strips = &delta.group(group)[1 + plane.first_column()..][..plane.width];
                let mut square = [simd.broadcast(0.0); MAX_LANES];
                for (k, delta) in square[..S::LANES].iter_mut().enumerate() {
                    if let Some(strip) = strips.get(k) {
                        *delta = simd.read(&strip.0[at..]);
                    }
                }
                deltas.copy_from_slice(&transpose(simd, square)[..S::LANES]);
            }
            self.scatter(plane, scratch, positions, dweights);
        }
    }
}

#[inline(always)]
fn rectify<S: Isa>(simd: S, strips: &mut [Strip], units: usize) {
    for group in strips.chunks_exact_mut(units + 1) {
        for strip in &mut group[1..] {
            for sums in strip.0.chunks_exact_mut(S::LANES) {
                simd.load(sums).relu().store(sums);
            }
        }
    }
}
