//! The weight gradient, as register tiles of dot products over rows.
//!
//! ```text
//! gradient[i][j] += Σ over rows of input[i][row] × delta[j][row]
//! ```
//!
//! `i` counts the strip of ones too, which gives the bias gradient. Spare lanes of `delta` must be
//! zero, and those of `input` finite.

use std::ops::Range;

use super::panel::{Panel, STRIP};
use super::tiling::{balanced, with_constant};
use crate::simd::Isa;

/// Outputs in a tile: what one `sum4` reduces.
const OUTPUTS: usize = 4;
/// The deltas that stay in the L1 cache while the inputs stream past: 24 KiB.
const RESIDENT_VALUES: usize = 6 * 1024;

#[inline(always)]
pub(crate) fn add_weight_gradient<S: Isa>(
    simd: S,
    input: Panel,
    delta: Panel,
    gradient: &mut [f32],
) {
    let resident = (RESIDENT_VALUES / (delta.groups() * STRIP)).next_multiple_of(OUTPUTS);
    let runs = balanced(input.units + 1, S::DOT_UNITS);
    let mut first = 0;
    while first < delta.units {
        // A short last block joins the one before it.
        let end =
            if delta.units - first < resident * 3 / 2 { delta.units } else { first + resident };
        let mut unit = 0;
        for (size, count) in runs {
            if count > 0 {
                let inputs = unit..unit + size * count;
                unit = inputs.end;
                with_constant!(I = size, S::DOT_UNITS, [1 2 3 4 5 6], {
                    tiles::<S, I>(simd, (input, inputs), (delta, first..end), gradient)
                });
            }
        }
        first = end;
    }
}

/// The tiles of `I` inputs each that cover some inputs and outputs.
#[inline(always)]
fn tiles<S: Isa, const I: usize>(
    simd: S,
    (input, inputs): (Panel, Range<usize>),
    (delta, outputs): (Panel, Range<usize>),
    gradient: &mut [f32],
) {
    simd.enable(
        #[inline(always)]
        move || {
            for i in inputs.step_by(I) {
                let gradient = &mut gradient[i * delta.units..][..I * delta.units];
                let mut j = outputs.start;
                while j + OUTPUTS <= outputs.end {
                    tile::<S, I, OUTPUTS>(simd, (input, i), (delta, j), gradient);
                    j += OUTPUTS;
                }
                if j < outputs.end {
                    with_constant!(J = outputs.end - j, OUTPUTS, [1 2 3], {
                        tile::<S, I, J>(simd, (input, i), (delta, j), gradient)
                    });
                }
            }
        },
    );
}

#[inline(always)]
fn tile<S: Isa, const I: usize, const J: usize>(
    simd: S,
    (input, i): (Panel, usize),
    (delta, j): (Panel, usize),
    gradient: &mut [f32],
) {
    let zero = simd.broadcast(0.0);
    let mut sums = [[zero; OUTPUTS]; I];
    for group in 0..delta.groups() {
        let inputs = &input.strips[group * (input.units + 1) + i..][..I];
        let deltas = &delta.strips[group * (delta.units + 1) + 1 + j..][..J];
        for vector in 0..delta.vectors::<S>(group).min(STRIP / S::LANES) {
            let mut values = [zero; I];
            for (value, strip) in values.iter_mut().zip(inputs) {
                *value = simd.read(&strip.0[vector * S::LANES..]);
            }
            for (j, strip) in deltas.iter().enumerate() {
                let delta = simd.read(&strip.0[vector * S::LANES..]);
                for (sums, &value) in sums.iter_mut().zip(&values) {
                    sums[j] = simd.mul_add(value, delta, sums[j]);
                }
            }
        }
    }
    for (i, &sums) in sums.iter().enumerate() {
        let slots = &mut gradient[i * delta.units + j..][..J];
        for (slot, sum) in slots.iter_mut().zip(simd.sum4(sums)) {
            *slot += sum;
        }
    }
}
