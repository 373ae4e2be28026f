//! One vector's worth of members, of one depth and one precision, forward and back.

use super::matrix::Matrix;
use super::terms::{Term, Terms};
use crate::limits::NEGLIGIBLE;
use crate::shape::Network;
use crate::simd::{Isa, Lanes, MAX_LANES};

#[derive(Clone, Debug)]
pub(super) struct Group {
    /// The member in each lane.
    pub members: Vec<usize>,
    layers: Vec<Matrix>,
    lookup: Option<Matrix>,
}

impl Group {
    pub fn new(
        all: &[(&Network, &[f32])],
        members: Vec<usize>,
        lanes: usize,
        is_half: bool,
    ) -> Group {
        let mut rests: Vec<_> = members.iter().map(|&member| all[member]).collect();
        let model = rests[0].0;
        // Takes each member's next matrix, of the size and the columns that `shape` gives.
        let mut take = |shape: &dyn Fn(&Network) -> (usize, usize)| {
            let parts = rests.iter_mut().map(|(network, rest)| {
                let ((size, columns), own);
                (size, columns) = shape(network);
                (own, *rest) = rest.split_at(size);
                (own, columns)
            });
            Matrix::new(&parts.collect::<Vec<_>>(), lanes, is_half)
        };
        let layer = |index: usize| {
            take(&|Network { widths, .. }| {
                ((1 + widths[index]) * widths[index + 1], widths[index + 1])
            })
        };
        let layers = (0..model.layers().len()).map(layer).collect();
        let lookup = model.lookup().map(|_| {
            take(&|network| network.lookup().map_or((0, 1), |own| (own.weights(), own.outputs())))
        });
        Group { members, layers, lookup }
    }

    /// The vectors that the activations of all layers take.
    pub fn units(&self) -> usize {
        self.layers.iter().map(Matrix::columns).sum()
    }

    /// Where the outputs are among those.
    pub fn top(&self) -> usize {
        self.units() - self.layers.last().map_or(0, Matrix::columns)
    }

    /// The row that each lane sees, of `rows` rows.
    #[inline(always)]
    pub fn rows<S: Isa>(&self, simd: S, rows: usize) -> Lanes<S> {
        let mut numbers = [0.0; MAX_LANES];
        for (number, member) in numbers.iter_mut().zip(&self.members).filter(|_| rows > 1) {
            *number = (member % rows) as f32;
        }
        simd.load(&numbers)
    }

    /// The first layer and any look-up, each with its terms and whether it has biases.
    #[inline(always)]
    fn first_layer<'a>(
        &'a self,
        terms: &'a Terms,
    ) -> impl Iterator<Item = (&'a Matrix, &'a [Term], bool)> {
        let (layer, (dense, looked_up)) = (&self.layers[0], terms.all.split_at(terms.dense));
        let dense = &dense[..dense.partition_point(|term| term.line < layer.lines)];
        let lookup = self.lookup.as_ref().map(|lookup| (lookup, looked_up, false));
        [Some((layer, dense, true)), lookup].into_iter().flatten()
    }

    /// Writes the activations of each layer in turn. `factors` has room for every term.
    #[inline(always)]
    pub fn forward<S: Isa>(
        &self,
        (terms, rows): (&Terms, Lanes<S>),
        factors: &mut [S::Raw],
        activations: &mut [S::Raw],
    ) {
        let (simd, mut start, mut end) = (rows.simd, 0, 0);
        for (index, layer) in self.layers.iter().enumerate() {
            let (below, sums) = activations.split_at_mut(end);
            let sums = &mut sums[..layer.columns()];
            if index > 0 {
                let inputs = below[start..][..layer.lines - 1].iter().copied();
                layer.add_product(simd, true, (1..layer.lines).zip(inputs), sums);
            } else {
                for (matrix, terms, is_affine) in self.first_layer(terms) {
                    for (factor, term) in factors.iter_mut().zip(terms) {
                        *factor = term.where_seen(rows, term.value).raw;
                    }
                    let lines = terms.iter().map(|term| term.line);
                    matrix.add_product(simd, is_affine, lines.zip(factors.iter().copied()), sums);
                }
            }
            if index + 1 < self.layers.len() {
                for sum in sums {
                    *sum = Lanes::new(simd, *sum).relu().raw;
                }
            }
            (start, end) = (end, end + layer.columns());
        }
    }

    /// From deltas in place of the outputs, adds each lane's gradient to `by_column`. It overwrites the
    /// other activations with their deltas. `sums` has room for every term, and for any layer.
    #[inline(always)]
    pub fn backward<S: Isa>(
        &self,
        (terms, rows): (&Terms, Lanes<S>),
        mut activations: &mut [S::Raw],
        sums: &mut [S::Raw],
        by_column: &mut [S::Raw],
    ) {
        let (simd, zero) = (rows.simd, rows.simd.broadcast(0.0));
        for [lower, layer] in self.layers.array_windows().rev() {
            let deltas;
            (activations, deltas) = activations.split_at_mut(activations.len() - layer.columns());
            let sums = &mut sums[..lower.columns()];
            sums.fill(zero);
            layer.add_transposed(simd, 1..layer.lines, deltas, sums);
            let start = activations.len() - lower.columns();
            for (unit, &sum) in activations[start..].iter_mut().zip(&*sums) {
                *unit =
                    Lanes::new(simd, *unit).lt(NEGLIGIBLE).clear(Lanes::new(simd, sum).flush()).raw;
            }
        }
        for (matrix, terms, _) in self.first_layer(terms) {
            let sums = &mut sums[..terms.len()];
            sums.fill(zero);
            matrix.add_transposed(simd, terms.iter().map(|term| term.line), activations, sums);
            for (term, &sum) in terms.iter().zip(&*sums) {
                let total = &mut by_column[term.column];
                *total = simd.mul_add(term.where_seen(rows, term.slope).raw, sum, *total);
            }
        }
    }
}
