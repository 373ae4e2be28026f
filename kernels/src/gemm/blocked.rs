//! One layer on panels, cut into cache blocks.

use super::gemm_tile::{Epilogue, GemmBlock, Prologue};
use super::packed::{BLOCK, Packed};
use super::panel::{Panel, Strip};
use super::tiling::pieces;
use crate::shape::Activation;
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
                let prologue =
                    if inputs.start == 1 { Prologue::Bias(&lines[0]) } else { Prologue::Resume };
                let relu = inputs.end > input.units && activation == Activation::Relu;
                for group in 0..input.groups() {
                    let block = GemmBlock::<false> {
                        lines: &lines[inputs.clone()],
                        input: &input.group(group)[inputs.clone()],
                        prologue,
                        epilogue: if relu { Epilogue::Relu } else { Epilogue::Store },
                    };
                    let out = &mut out[group * (units + 1) + 1..][outputs.clone()];
                    block.run(simd, input.vectors::<S>(group), out);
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
                    let block = GemmBlock::<true> {
                        lines: &lines[inputs.clone()],
                        input: &delta.group(group)[1..][outputs.clone()],
                        prologue: if outputs.start == 0 {
                            Prologue::Zero
                        } else {
                            Prologue::Resume
                        },
                        epilogue: match gates {
                            Some(gates) if outputs.end == delta.units => {
                                Epilogue::Gate(&gates.group(group)[inputs.clone()])
                            }
                            _ => Epilogue::Store,
                        },
                    };
                    let out = &mut out[group * (units + 1)..][inputs.clone()];
                    block.run(simd, delta.vectors::<S>(group), out);
                }
            }
        }
        Panel { strips: out, units, rows: delta.rows }
    }
}
