//! From a network's outputs to the three parts of each row's law.

use std::ops::Range;

use super::law::{Prepared, SETTINGS};
use crate::simd::{Lanes, Mask, Simd};

/// The largest magnitudes of the log of a scale, of a logit, and of the shoulder's location.
const LN_SCALE_LIMIT: f32 = 40.0;
const LOGIT_LIMIT: f32 = 20.0;
const OFFSET_LIMIT: f32 = 1e15;
/// Rows that are updated at a time. The stand-ins for their missing outputs take 8 KiB of stack.
const BLOCK_ROWS: usize = 512;

/// The law at a vector of rows.
pub(super) struct Rows<S: Simd> {
    /// f, s and 1/s
    pub location: Lanes<S>,
    pub scale: Lanes<S>,
    pub inverse_scale: Lanes<S>,
    /// ∂ ln s/∂g
    pub scale_share: Lanes<S>,
    /// Where a₁, d and a₂ are cut.
    pub are_cut: [Mask<S>; 3],
    /// Each part's location in units of s, logit and probability.
    pub offsets: [Lanes<S>; 3],
    pub logits: [Lanes<S>; 3],
    pub chances: [Lanes<S>; 3],
    /// Each part's scale in units of s, and the inverse of that.
    pub widths: [Lanes<S>; 3],
    pub inverse_widths: [Lanes<S>; 3],
}

impl<S: Simd> Rows<S> {
    /// The derivatives in the five outputs, from those in f, ln s, and what a₁, d and a₂ add to.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn in_outputs(&self, [f, ln_scale, a1, d, a2]: [Lanes<S>; 5]) -> [Lanes<S>; 5] {
        let [a1_is_cut, d_is_cut, a2_is_cut] = self.are_cut;
        let g = ln_scale * self.scale_share;
        [f, g, a1_is_cut.clear(a1), d_is_cut.clear(d), a2_is_cut.clear(a2)]
    }
}

impl Prepared {
    /// A slice for each of the five outputs. The first stands in for those that are missing.
    pub(super) fn split<'a>(&self, outputs: &'a [f32]) -> [&'a [f32]; 5] {
        let rows = outputs.len() / self.outputs;
        [0, 1, 2, 3, 4].map(|k| &outputs[if k < self.outputs { k * rows } else { 0 }..][..rows])
    }

    /// Calls `update` on each block of rows, with a slice for each of the five outputs.
    pub(super) fn for_each_block(
        &self,
        outputs: &mut [f32],
        mut update: impl FnMut(Range<usize>, [&mut [f32]; 5]),
    ) {
        let (rows, mut spare) = (outputs.len() / self.outputs, [[0.0; BLOCK_ROWS]; 4]);
        for start in (0..rows).step_by(BLOCK_ROWS) {
            let block = start..rows.min(start + BLOCK_ROWS);
            let real = outputs.chunks_exact_mut(rows).map(|output| &mut output[block.clone()]);
            let mut all = real.chain(spare.iter_mut().map(|spare| &mut spare[..block.len()]));
            update(block.clone(), [(); 5].map(|()| all.next().unwrap_or_default()));
        }
    }

    /// The law under `outputs`, in which stand-ins count as 0.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(super) fn at<S: Simd>(&self, outputs: [Lanes<S>; 5]) -> Rows<S> {
        let mut settings = [outputs[0]; SETTINGS];
        for (vector, &setting) in settings.iter_mut().zip(&self.settings) {
            *vector = vector.simd.splat(setting);
        }
        self.under(settings, outputs)
    }

    /// The same with settings of each row's own.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(super) fn under<S: Simd>(
        &self,
        settings: [Lanes<S>; SETTINGS],
        [location, g, a1, d, a2]: [Lanes<S>; 5],
    ) -> Rows<S> {
        let [ln_scale, floor, c1, c2, w1, w2, inverse1, inverse2, logit1, logit2] = settings;
        let (zero, one) = (location.simd.splat(0.0), location.simd.splat(1.0));
        let [g, a1, d, a2] = match self.outputs {
            1 => [zero; 4],
            2 => [g, zero, zero, zero],
            _ => [g, a1, d, a2],
        };
        let (exponent, scale_is_cut) = cut(g + ln_scale, LN_SCALE_LIMIT);
        let (a1, a1_is_cut) = cut(a1 + logit1, LOGIT_LIMIT);
        let (d, d_is_cut) = cut(d + c1, OFFSET_LIMIT);
        let (a2, a2_is_cut) = cut(a2 + logit2, LOGIT_LIMIT);
        let (above_floor, odds) = (exponent.exp_in_range(), [a1.exp_in_range(), a2.exp_in_range()]);
        let scale = above_floor + floor;
        let (inverse_scale, bulk) = (scale.recip(), (odds[0] + odds[1] + 1.0).recip());
        Rows {
            location,
            scale,
            inverse_scale,
            scale_share: scale_is_cut.clear(above_floor * inverse_scale),
            are_cut: [a1_is_cut, d_is_cut, a2_is_cut],
            offsets: [zero, d, c2],
            logits: [zero, a1, a2],
            chances: [bulk, odds[0] * bulk, odds[1] * bulk],
            widths: [one, w1, w2],
            inverse_widths: [one, inverse1, inverse2],
        }
    }
}

/// `value` within ±`limit`, and where that changed it.
#[cfg_attr(not(unoptimised), inline(always))]
fn cut<S: Simd>(value: Lanes<S>, limit: f32) -> (Lanes<S>, Mask<S>) {
    (value.within(limit), value.abs().gt(limit))
}
