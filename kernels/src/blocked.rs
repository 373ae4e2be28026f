//! One layer on panels, cut into cache blocks.

use crate::Activation;
use crate::packed::{BLOCK, Packed};
use crate::panel::{Panel, Strip, pieces};
use crate::product::{Finish, Product, Start};
use crate::simd::Isa;

impl Packed<'_> {
    /// `out = activation(bias + input × weights)`
    #[inline(always)]
    pub fn forward<'a, S: Isa>(
        self,
        simd: S,
        input: Panel,
        activation: Activation,
        out: &'a mut [Strip],
    ) -> Panel<'a> {
        let units = self.layer.outputs;
        for (outputs, lines) in self.blocks() {
            for inputs in pieces(1..input.units + 1, BLOCK) {
                let start = if inputs.start == 1 { Start::Bias(&lines[0]) } else { Start::Resume };
                let relu = inputs.end > input.units && activation == Activation::Relu;
                for group in 0..input.groups() {
                    let product = Product::<false> {
                        lines: &lines[inputs.clone()],
                        input: &input.group(group)[inputs.clone()],
                        start,
                        finish: if relu { Finish::Relu } else { Finish::Store },
                    };
                    let out = &mut out[group * (units + 1) + 1..][outputs.clone()];
                    product.run(simd, input.vectors::<S>(group), out);
                }
            }
        }
        Panel { strips: out, units, rows: input.rows }
    }

    /// `out = delta × weightsᵀ`, and zero wherever `gates`, if given, is.
    #[inline(always)]
    pub fn backward<'a, S: Isa>(
        self,
        simd: S,
        delta: Panel,
        gates: Option<Panel>,
        out: &'a mut [Strip],
    ) -> Panel<'a> {
        let units = self.layer.inputs;
        for inputs in pieces(1..units + 1, BLOCK) {
            for (outputs, lines) in self.blocks() {
                for group in 0..delta.groups() {
                    let product = Product::<true> {
                        lines: &lines[inputs.clone()],
                        input: &delta.group(group)[1..][outputs.clone()],
                        start: if outputs.start == 0 { Start::Zero } else { Start::Resume },
                        finish: match gates {
                            Some(gates) if outputs.end == delta.units => {
                                Finish::Gate(&gates.group(group)[inputs.clone()])
                            }
                            _ => Finish::Store,
                        },
                    };
                    let out = &mut out[group * (units + 1)..][inputs.clone()];
                    product.run(simd, delta.vectors::<S>(group), out);
                }
            }
        }
        Panel { strips: out, units, rows: delta.rows }
    }
}
