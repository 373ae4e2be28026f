//! One layer for a few rows, with units in lanes.
//!
//! Here reading the weights is much of the cost. So they are used in place, in the order that they
//! are stored, and those of an input that is zero in every row are not read at all.

mod gemv_tile;

use self::gemv_tile::Gemv;
use crate::gemm::panel::grown;
use crate::gemm::tiling::with_constant;
use crate::limits::NEGLIGIBLE;
use crate::math::sweep;
use crate::shape::{Activation, Layer};
use crate::simd::{Isa, Simd};

/// Lines of these lengths come from memory faster in one stream than with every other one skipped.
const STREAMED: std::ops::RangeInclusive<usize> = 65..=128;

/// Whether this module beats packing the weights for a panel, for `rows` rows of layers that have
/// about `outputs` outputs. Narrow layers leave its lanes empty, and many rows repay the packing.
#[inline]
pub(crate) fn are_few(rows: usize, outputs: usize) -> bool {
    rows <= (outputs / 8).clamp(4, 40)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch {
    values: Vec<f32>,
    lines: Vec<u32>,
}

#[cfg_attr(not(unoptimised), inline(always))]
fn is_live(value: f32) -> bool {
    value.abs().to_bits() >= NEGLIGIBLE.to_bits()
}

#[cfg_attr(not(unoptimised), inline(always))]
fn flush(value: f32) -> f32 {
    if is_live(value) { value } else { 0.0 }
}

impl Layer {
    /// `y = activation(bias + x × W)`, with the same bits as a panel gives.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(crate) fn forward_in_order<S: Isa>(
        self,
        simd: S,
        scratch: &mut Scratch,
        weights: &[f32],
        (x, rows): (&[f32], usize),
        activation: Activation,
        y: &mut [f32],
    ) {
        let factors = grown(&mut scratch.values, (self.inputs + 1) * rows, 0.0);
        let lines = grown(&mut scratch.lines, self.inputs + 1, 0);
        factors[..rows].fill(1.0);
        lines[0] = 0;
        // No branch on a value, which would be mispredicted every other time.
        let mut count = 1;
        if rows == 1 && STREAMED.contains(&self.outputs) {
            (0..).zip(&mut *lines).for_each(|(number, line)| *line = number);
            factors[1..].iter_mut().zip(x).for_each(|(factor, &value)| *factor = flush(value));
            count = lines.len();
        } else if rows == 1 {
            for (line, &value) in (1..).zip(x) {
                (lines[count], factors[count]) = (line, value);
                count += usize::from(is_live(value));
            }
        } else {
            for input in 0..self.inputs {
                let mut bits = 0;
                for (row, factor) in factors[count * rows..][..rows].iter_mut().enumerate() {
                    *factor = flush(x[row * self.inputs + input]);
                    bits |= factor.to_bits();
                }
                lines[count] = 1 + input as u32;
                count += usize::from(bits != 0);
            }
        }
        let (width, lines) = (self.outputs, &lines[..count]);
        Gemv { matrix: weights, width, lines, factors, rows }.write(simd, activation, y);
    }

    /// The same, but a single output is one dot product in lanes, which rounds differently.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(crate) fn forward_few<S: Isa>(
        self,
        simd: S,
        scratch: &mut Scratch,
        weights: &[f32],
        (x, rows): (&[f32], usize),
        activation: Activation,
        y: &mut [f32],
    ) {
        if self.outputs > 1 {
            return self.forward_in_order(simd, scratch, weights, (x, rows), activation, y);
        }
        for (row, y) in y[..rows].iter_mut().enumerate() {
            let x = &x[row * self.inputs..][..self.inputs];
            let [[sum, ..]] = dots(simd, [x], [&weights[1..]]);
            *y = sum + flush(weights[0]);
            if activation == Activation::Relu && *y < NEGLIGIBLE {
                *y = 0.0;
            }
        }
    }

    /// Adds the gradient in the biases and weights to `dweights`.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(crate) fn add_gradient_of_few<S: Isa>(
        self,
        simd: S,
        scratch: &mut Scratch,
        (x, rows): (&[f32], usize),
        dy: &[f32],
        dweights: &mut [f32],
    ) {
        let lines = grown(&mut scratch.lines, rows, 0);
        (0..).zip(&mut *lines).for_each(|(row, line)| *line = row);
        let factors = grown(&mut scratch.values, (self.inputs + 1) * rows, 0.0);
        if self.outputs == 1 {
            factors.iter_mut().zip(dy).for_each(|(factor, &dy)| *factor = flush(dy));
            dweights[0] += factors[..rows].iter().sum::<f32>();
            let gemv = Gemv { matrix: x, width: self.inputs, lines, factors, rows: 1 };
            return gemv.add(simd, &mut dweights[1..]);
        }
        for row in 0..rows {
            let factors = &mut factors[row * (self.inputs + 1)..][..self.inputs + 1];
            factors[0] = 1.0;
            let pairs = factors[1..].iter_mut().zip(&x[row * self.inputs..]);
            pairs.for_each(|(factor, &x)| *factor = flush(x));
        }
        Gemv { matrix: dy, width: self.outputs, lines, factors, rows: self.inputs + 1 }
            .add(simd, dweights);
    }

    /// `dx = dy × Wᵀ`, and for ReLU zero wherever `x` is.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(crate) fn backward_few<S: Isa>(
        self,
        simd: S,
        scratch: &mut Scratch,
        weights: &[f32],
        (x, rows): (&[f32], usize),
        dy: &[f32],
        (dx, activation): (&mut [f32], Activation),
    ) {
        let Layer { inputs, outputs } = self;
        let least = if activation == Activation::Relu { NEGLIGIBLE } else { f32::NEG_INFINITY };
        if outputs == 1 {
            for (row, &dy) in dy[..rows].iter().enumerate() {
                let reads = [&x[row * inputs..][..inputs], &weights[1..]];
                sweep(
                    simd,
                    reads,
                    [&mut dx[row * inputs..]],
                    #[inline(always)]
                    |_, [x, weight], [dx]| {
                        *dx = x.lt(least).select(0.0, weight.flush() * flush(dy));
                        []
                    },
                );
            }
            return;
        }
        let (open, mut count) = (grown(&mut scratch.lines, inputs, 0), 0);
        for input in 0..inputs {
            open[count] = input as u32;
            count += usize::from(
                !(0..rows).fold(true, |all, row| all & (x[row * inputs + input] < least)),
            );
        }
        dx[..rows * inputs].fill(0.0);
        for open in open[..count].chunks(4) {
            let line = |k: usize| &weights[(1 + open[k.min(open.len() - 1)] as usize) * outputs..];
            let lines = [line(0), line(1), line(2), line(3)];
            for first in (0..rows).step_by(S::DOT_UNITS.min(4)) {
                with_constant!(R = (rows - first).min(S::DOT_UNITS).min(4), S::DOT_UNITS, [1 2 3 4], {
                    let mut deltas = [dy; R];
                    for (row, delta) in (first..).zip(&mut deltas) {
                        *delta = &dy[row * outputs..][..outputs];
                    }
                    for (row, sums) in (first..).zip(dots(simd, deltas, lines)) {
                        for (&input, sum) in open.iter().zip(sums) {
                            let at = row * inputs + input as usize;
                            dx[at] = if x[at] < least { 0.0 } else { sum };
                        }
                    }
                });
            }
        }
    }
}

/// The dot product of each of `rows` with the start of each of up to four `lines`.
#[cfg_attr(not(unoptimised), inline(always))]
fn dots<'a, S: Simd, const R: usize, const L: usize>(
    simd: S,
    mut rows: [&'a [f32]; R],
    mut lines: [&'a [f32]; L],
) -> [[f32; 4]; R] {
    let len = rows[0].len();
    rows.iter_mut().chain(&mut lines).for_each(|slice| *slice = &slice[..len]);
    let mut sums = [[simd.broadcast(0.0); 4]; R];
    macro_rules! add {
        ($load:ident, $span:expr) => {
            for (sums, row) in sums.iter_mut().zip(rows) {
                let value = simd.$load(&row[$span]).flush().raw;
                for (sum, line) in sums.iter_mut().zip(lines) {
                    *sum = simd.mul_add(value, simd.$load(&line[$span]).flush().raw, *sum);
                }
            }
        };
    }
    let mut at = 0;
    while at + S::LANES <= len {
        add!(load, at..at + S::LANES);
        at += S::LANES;
    }
    if at < len {
        add!(load_some, at..);
    }
    let mut totals = [[0.0; 4]; R];
    for (total, sums) in totals.iter_mut().zip(sums) {
        *total = simd.sum4(sums);
    }
    totals
}
