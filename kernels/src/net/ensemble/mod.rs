//! Many networks at one row, with a network in each lane.
//!
//! One row uses each weight once, so the time goes into reading them. Here they are one stream, of
//! half the bytes where they allow it, and no width leaves a lane empty.

mod group;
mod matrix;
mod terms;

use bytemuck::{cast_slice, cast_slice_mut};

use self::group::Group;
use self::terms::Terms;
use super::workspace::Workspace;
use crate::backend::{Backend, dispatch};
use crate::error::{Error, check_length, check_range};
use crate::gemm::{Vectors, grown};
use crate::likelihood::Loss;
use crate::shape::{Basis, Lookup, Network};
use crate::simd::{Isa, Lanes};

/// The weights of many networks, such as the draws of a posterior, laid out to answer one row at a time.
///
/// Its *members* may differ in depth and widths. One with fewer dense inputs than the others takes the
/// first of them, and one with fewer outputs gives zeros for the rest. It is padded with zero weights, so
/// both hold only for finite rows.
///
/// A member whose weights are all [rounded](Ensemble::round) is held in 16 bits, and any other in 32. Sums
/// are always in `f32`. Members of one depth and precision go in groups of 4 to 16, one for each lane of
/// the backend, and a group takes the memory and time of a full one.
///
/// ```
/// use heavytail_kernels::{Backend, Ensemble, Network, Workspace};
///
/// let line = Network::new(&[1, 1])?;
/// let ensemble = Ensemble::new(Backend::default(), &[(&line, &[0.5, 1.0]), (&line, &[0.0, 3.0])])?;
/// let mut outputs = [0.0; 2];
/// ensemble.predict(&mut Workspace::default(), &[2.0], &mut outputs)?;
/// assert_eq!(outputs, [2.5, 6.0]);
/// # Ok::<(), heavytail_kernels::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ensemble {
    backend: Backend,
    members: usize,
    inputs: usize,
    outputs: usize,
    bases: Vec<Basis>,
    groups: Vec<Group>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    terms: Terms,
    vectors: Vectors,
}

struct Buffers<'a, S: Isa> {
    terms: &'a Terms,
    rows: usize,
    /// Those of every group.
    activations: &'a mut [S::Raw],
    /// A vector for each term, or for each unit of a layer.
    spare: &'a mut [S::Raw],
    by_column: &'a mut [S::Raw],
}

impl Ensemble {
    /// Copies each network's weights into the layout for `backend`.
    ///
    /// # Errors
    /// If there are no members, weights have the wrong length, or the look-ups differ in their bases.
    pub fn new(backend: Backend, members: &[(&Network, &[f32])]) -> Result<Ensemble, Error> {
        check_range("the number of members", 0.0, !members.is_empty(), "at least 1")?;
        let bases = |member: usize| members[member].0.lookup().map_or(&[][..], Lookup::bases);
        let mut order = Vec::with_capacity(members.len());
        for (member, (network, weights)) in members.iter().enumerate() {
            check_length("weights", weights.len(), network.weights())?;
            let range = "one with the first member's bases";
            check_range("a member", member as f64, bases(member) == bases(0), range)?;
            let is_half = weights.iter().all(|&weight| matrix::is_half(weight));
            order.push(((network.layers().len(), is_half), weights.len(), member));
        }
        // Neighbours of one size need the least padding.
        order.sort_unstable();
        let lanes = backend.0.lanes() as usize;
        let mut groups = Vec::new();
        for group in order.chunk_by(|a, b| a.0 == b.0).flat_map(|kind| kind.chunks(lanes)) {
            let ((_, is_half), ..) = group[0];
            let numbers: Vec<usize> = group.iter().map(|&(.., member)| member).collect();
            let size = if are_alike(numbers.iter().map(|&own| members[own].0)) { lanes } else { 1 };
            groups.extend(
                numbers.chunks(size).map(|own| Group::new(members, own.to_vec(), lanes, is_half)),
            );
        }
        let most =
            |size: fn(&Network) -> usize| members.iter().map(|own| size(own.0)).fold(0, usize::max);
        Ok(Ensemble {
            backend,
            members: members.len(),
            inputs: most(Network::inputs),
            outputs: most(Network::outputs),
            bases: bases(0).to_vec(),
            groups,
        })
    }

    /// The nearest weight that fits in 16 bits, as a bfloat16. It is within a relative 2⁻⁸.
    pub fn round(weight: f32) -> f32 {
        let bits = weight.to_bits();
        let nearest = f32::from_bits(bits.wrapping_add(0x7FFF + (bits >> 16 & 1)) >> 16 << 16);
        if weight.is_finite() && nearest.is_finite() { nearest } else { weight }
    }

    /// The values in a row: the most dense inputs of any member, and then the positions.
    pub fn columns(&self) -> usize {
        self.inputs + self.bases.len()
    }

    /// The most outputs of any member.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Grows `workspace`, so that no call with up to `rows` rows allocates.
    pub fn reserve(&self, workspace: &mut Workspace, rows: usize) {
        let rows = rows.clamp(1, self.members);
        workspace.ensemble.terms.all.reserve(rows * Terms::most(self));
        let vectors: usize = self.room(rows).iter().sum();
        workspace.ensemble.vectors.grown::<f32>(vectors * self.backend.0.lanes() as usize);
        grown(&mut workspace.values, self.members * self.outputs, 0.0);
    }

    /// Writes the first output of every member, then the second of every member, and so on. It runs on
    /// the backend that it was laid out for.
    ///
    /// `x` is one row. It may also hold n rows, of which member m then sees the one at m mod n. That
    /// costs more only in the columns where they differ.
    ///
    /// # Errors
    /// If a slice has the wrong length.
    pub fn predict(
        &self,
        workspace: &mut Workspace,
        x: &[f32],
        outputs: &mut [f32],
    ) -> Result<(), Error> {
        self.check(x)?;
        check_length("outputs", outputs.len(), self.members * self.outputs)?;
        dispatch!(self.backend, |simd| {
            self.forward(simd, &mut self.buffers(simd, &mut workspace.ensemble, x), outputs)
        });
        Ok(())
    }

    /// Returns the value of `loss` at what [`predict`](Ensemble::predict) would write, with the members
    /// as its rows. It writes the gradient in each value of `x`, positions too, to `dx`.
    ///
    /// # Errors
    /// If a slice has the wrong length, or `loss` fails.
    pub fn backpropagate(
        &self,
        workspace: &mut Workspace,
        x: &[f32],
        loss: &mut dyn Loss,
        dx: &mut [f32],
    ) -> Result<f64, Error> {
        self.check(x)?;
        check_length("dx", dx.len(), x.len())?;
        let Workspace { ensemble: scratch, values, .. } = workspace;
        let outputs = grown(values, self.members * self.outputs, 0.0);
        dispatch!(self.backend, |simd| {
            let buffers = &mut self.buffers(simd, scratch, x);
            self.forward(simd, buffers, outputs);
            let value = loss.differentiate(0..self.members, outputs)?;
            self.backward(simd, buffers, outputs, dx);
            Ok(value)
        })
    }

    fn check(&self, x: &[f32]) -> Result<(), Error> {
        let rows = (x.len() / self.columns()).max(1);
        check_length("the rows", x.len(), rows * self.columns())
    }

    /// The lengths of the three slices of [`Buffers`].
    fn room(&self, rows: usize) -> [usize; 3] {
        let units = self.groups.iter().map(Group::units);
        [units.clone().sum(), units.fold(rows * Terms::most(self), usize::max), self.columns()]
    }

    #[inline(always)]
    fn buffers<'a, S: Isa>(&self, _: S, scratch: &'a mut Scratch, x: &[f32]) -> Buffers<'a, S> {
        let (Scratch { terms, vectors }, rows) =
            (scratch, self.members.min(x.len() / self.columns()));
        terms.fill(self, &x[..rows * self.columns()]);
        let [kept, spare, columns] = self.room(rows);
        let (activations, rest) = vectors.grown(kept + spare + columns).split_at_mut(kept);
        let (spare, by_column) = rest.split_at_mut(spare);
        Buffers { terms, rows, activations, spare, by_column }
    }

    #[inline(always)]
    fn forward<S: Isa>(&self, simd: S, buffers: &mut Buffers<S>, outputs: &mut [f32]) {
        let Buffers { terms, rows, activations, spare, .. } = buffers;
        let mut rest = &mut **activations;
        outputs.fill(0.0);
        for group in &self.groups {
            let own;
            (own, rest) = rest.split_at_mut(group.units());
            group.forward((terms, group.rows(simd, *rows)), spare, own);
            let lanes = cast_slice(&own[group.top()..]).chunks_exact(S::LANES);
            for (outputs, lanes) in outputs.chunks_exact_mut(self.members).zip(lanes) {
                group.members.iter().zip(lanes).for_each(|(&member, &lane)| outputs[member] = lane);
            }
        }
    }

    #[inline(always)]
    fn backward<S: Isa>(&self, simd: S, buffers: &mut Buffers<S>, deltas: &[f32], dx: &mut [f32]) {
        let Buffers { terms, rows, activations, spare, by_column } = buffers;
        let mut rest = &mut **activations;
        dx.fill(0.0);
        for group in &self.groups {
            let own;
            (own, rest) = rest.split_at_mut(group.units());
            let top = &mut own[group.top()..];
            top.fill(simd.broadcast(0.0));
            for (vector, deltas) in top.iter_mut().zip(deltas.chunks_exact(self.members)) {
                let lanes = cast_slice_mut(std::slice::from_mut(vector));
                group.members.iter().zip(lanes).for_each(|(&member, lane)| *lane = deltas[member]);
                *vector = Lanes::new(simd, *vector).flush().raw;
            }
            by_column.fill(simd.broadcast(0.0));
            group.backward((terms, group.rows(simd, *rows)), own, spare, by_column);
            for (lane, member) in group.members.iter().enumerate() {
                let vectors = cast_slice::<_, f32>(by_column).chunks_exact(S::LANES);
                let row = &mut dx[member % *rows * self.columns()..];
                row.iter_mut().zip(vectors).for_each(|(sum, lanes)| *sum += lanes[lane]);
            }
        }
    }
}

/// Whether padding these networks, of one depth, to common widths leaves them near their largest's size.
fn are_alike<'a>(networks: impl Iterator<Item = &'a Network>) -> bool {
    let (mut widths, mut largest) = (Vec::new(), 0);
    for network in networks {
        widths.resize(network.widths().len(), 0);
        widths.iter_mut().zip(network.widths()).for_each(|(most, &own)| *most = own.max(*most));
        largest = largest.max(network.weights());
    }
    Network::new(&widths).is_ok_and(|padded| padded.weights() <= 4 * largest)
}
