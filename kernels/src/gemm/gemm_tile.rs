//! Weights times activations, in register tiles.
//!
//! ```text
//! forward:     out[j][row] = epilogue(prologue + Σᵢ lines[i][j] × input[i][row])
//! transposed:  out[i][row] = epilogue(prologue + Σⱼ lines[i][j] × input[j][row])
//! ```
//!
//! A tile holds `U` units by `V` vectors of rows. For each term it loads `V` vectors and
//! broadcasts `U` weights, which feed `U × V` multiply-adds.

use super::packed::{BLOCK, Line};
use super::panel::{STRIP, Strip};
use super::tiling::{balanced, with_constant};
use crate::limits::NEGLIGIBLE;
use crate::simd::Isa;

/// What the sums begin from.
#[derive(Clone, Copy)]
pub(crate) enum Prologue<'a> {
    Zero,
    Bias(&'a Line),
    /// The partial sums that an earlier block left in the output.
    Resume,
}

/// What happens to the sums on their way to memory.
#[derive(Clone, Copy)]
pub(crate) enum Epilogue<'a> {
    Store,
    Relu,
    /// Keeps a sum only where the matching ReLU output is not zero.
    Gate(&'a [Strip]),
}

/// One cache block of a product, for one group of rows.
pub(crate) struct GemmBlock<'a, const TRANSPOSED: bool> {
    pub lines: &'a [Line],
    pub input: &'a [Strip],
    pub prologue: Prologue<'a>,
    pub epilogue: Epilogue<'a>,
}

impl<const TRANSPOSED: bool> GemmBlock<'_, TRANSPOSED> {
    /// Computes the first `vectors` vectors of each strip of `out`.
    #[inline(always)]
    pub fn run<S: Isa>(&self, simd: S, vectors: usize, out: &mut [Strip]) {
        let runs = balanced(out.len(), S::TILE_UNITS);
        let mut vector = 0;
        while vector < vectors {
            let height = S::TILE_VECTORS.min(vectors - vector);
            let mut unit = 0;
            for (size, count) in runs {
                if count > 0 {
                    let out = &mut out[unit..unit + size * count];
                    with_constant!(U = size, S::TILE_UNITS, [1 2 3 4 5 6], {
                        with_constant!(V = height, S::TILE_VECTORS, [1 2 3 4], {
                            self.tiles::<S, U, V>(simd, unit, vector * S::LANES, out)
                        })
                    });
                    unit += size * count;
                }
            }
            vector += height;
        }
    }

    /// A run of tiles of one shape.
    #[inline(always)]
    fn tiles<S: Isa, const U: usize, const V: usize>(
        &self,
        simd: S,
        first_unit: usize,
        row: usize,
        out: &mut [Strip],
    ) {
        simd.enable(
            #[inline(always)]
            move || {
                let row = if S::TILE_VECTORS * S::LANES == STRIP { 0 } else { row };
                assert!(row <= STRIP - V * S::LANES && self.input.len() <= BLOCK);
                for (k, out) in out.as_chunks_mut::<U>().0.iter_mut().enumerate() {
                    self.tile::<S, U, V>(simd, first_unit + k * U, row, out);
                }
            },
        );
    }

    #[inline(always)]
    fn tile<S: Isa, const U: usize, const V: usize>(
        &self,
        simd: S,
        unit: usize,
        row: usize,
        out: &mut [Strip; U],
    ) {
        /// Runs a statement for each sum of the tile, with `$at` the offset of its rows.
        macro_rules! each {
            (|$u:ident, $v:ident, $at:pat_param| $body:expr) => {
                for $u in 0..U {
                    for $v in 0..V {
                        let $at = row + $v * S::LANES;
                        $body;
                    }
                }
            };
        }
        assert!(unit <= BLOCK - U);
        let mut sums = [[simd.splat(0.0); V]; U];
        match self.prologue {
            Prologue::Zero => {}
            Prologue::Bias(bias) => each!(|u, v, _| sums[u][v] = simd.splat(bias.0[unit + u])),
            Prologue::Resume => each!(|u, v, at| sums[u][v] = simd.load(&out[u].0[at..])),
        }

        let lines =
            if TRANSPOSED { &self.lines[unit..][..U] } else { &self.lines[..self.input.len()] };
        for (k, strip) in self.input.iter().enumerate() {
            each!(|u, v, at| {
                let weight = if TRANSPOSED { lines[u].0[k] } else { lines[k].0[unit + u] };
                sums[u][v] = simd.load(&strip.0[at..]).mul_add(weight, sums[u][v])
            });
        }

        match self.epilogue {
            Epilogue::Store => each!(|u, v, at| sums[u][v].store(&mut out[u].0[at..])),
            Epilogue::Relu => each!(|u, v, at| sums[u][v].relu().store(&mut out[u].0[at..])),
            Epilogue::Gate(gates) => {
                let gates = &gates[unit..][..U];
                each!(|u, v, at| {
                    let closed = simd.load(&gates[u].0[at..]).lt(NEGLIGIBLE);
                    closed.clear(sums[u][v].flush()).store(&mut out[u].0[at..])
                });
            }
        }
    }
}
