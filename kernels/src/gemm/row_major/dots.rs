//! Products whose sums run along the lanes: those of a single output, and δ × Wᵀ for a few rows.

use super::Rows;
use super::vectors::{bits_unless, load};
use crate::limits::{NEGLIGIBLE, flush};
use crate::math::sweep;
use crate::shape::{Activation, Layer};
use crate::simd::Isa;

/// The dot product of `row` with each of `lines`. All run on to the ends of their matrices, and `len`
/// of their values count.
#[inline(always)]
fn dots<S: Isa>(simd: S, row: &[f32], lines: [&[f32]; 4], len: usize) -> [f32; 4] {
    let (mut sums, whole) = ([simd.broadcast(0.0); 4], len / S::LANES * S::LANES);
    macro_rules! add {
        ($row:expr, $lines:expr, |$slice:ident| $vector:expr) => {
            let $slice = $row;
            let factor = $vector.flush().raw;
            for (sum, $slice) in sums.iter_mut().zip($lines) {
                *sum = simd.mul_add($vector.flush().raw, factor, *sum);
            }
        };
    }
    let [own, a, b, c, d] = [row, lines[0], lines[1], lines[2], lines[3]];
    let [own, a, b, c, d] = [&own[..whole], &a[..whole], &b[..whole], &c[..whole], &d[..whole]];
    let ab = a.chunks_exact(S::LANES).zip(b.chunks_exact(S::LANES));
    let cd = c.chunks_exact(S::LANES).zip(d.chunks_exact(S::LANES));
    for (own, ((a, b), (c, d))) in own.chunks_exact(S::LANES).zip(ab.zip(cd)) {
        add!(own, [a, b, c, d], |slice| simd.load(slice));
    }
    if whole < len {
        let outside = simd.count_from(1).convert().gt((len - whole) as f32);
        add!(row, lines, |slice| outside.clear(load::<S, 1>(simd, &slice[whole..])[0]));
    }
    simd.sum4(sums)
}

/// The sum of those of `values` that are not negligible.
#[inline(always)]
pub(super) fn sum<S: Isa>(simd: S, values: &[f32]) -> f32 {
    let [sum] = sweep(
        simd,
        [values],
        [],
        #[inline(always)]
        |_, [value], []| [value.flush()],
    );
    sum as f32
}

impl Layer {
    /// `y = activation(bias + x × W)` for a single output.
    #[inline(always)]
    pub(super) fn forward_by_dots<S: Isa>(
        self,
        simd: S,
        weights: &[f32],
        x: &[f32],
        activation: Activation,
        y: &mut [f32],
    ) {
        let least = if activation == Activation::Relu { NEGLIGIBLE } else { f32::NEG_INFINITY };
        for (group, y) in y.chunks_mut(4).enumerate() {
            let mut rows = [x; 4];
            for (k, row) in rows.iter_mut().enumerate() {
                *row = &x[(4 * group + k.min(y.len() - 1)) * self.inputs..];
            }
            let sums = dots(simd, &weights[1..], rows, self.inputs);
            for (y, sum) in y.iter_mut().zip(sums) {
                let sum = sum + flush(weights[0]);
                *y = if sum < least { 0.0 } else { sum };
            }
        }
    }

    /// `dx = dy × Wᵀ`, and for ReLU zero wherever `x` is. The weights of closed units are not read.
    #[inline(always)]
    pub(super) fn backward_by_dots<S: Isa>(
        self,
        simd: S,
        matrix: &[f32],
        (x, rows): Rows,
        dy: &[f32],
        (dx, activation): (&mut [f32], Activation),
    ) {
        let Layer { inputs, outputs } = self;
        let least = if activation == Activation::Relu { NEGLIGIBLE } else { f32::NEG_INFINITY };
        dx[..rows * inputs].fill(0.0);
        let step = if outputs <= 128 { 64 } else { 32 };
        // A block of the weights stays in cache for all rows.
        for first in (0..inputs).step_by(step) {
            for row in 0..rows {
                let span = row * inputs + first..row * inputs + inputs.min(first + step);
                let mut open = bits_unless(
                    simd,
                    &x[span.start..],
                    span.len(),
                    #[inline(always)]
                    |x| x.lt(least),
                );
                while open != 0 {
                    // The last stands in for any of the four that are missing.
                    let (mut places, mut lines, mut place) = ([0; 4], [matrix; 4], 0);
                    for (slot, line) in places.iter_mut().zip(&mut lines) {
                        place = if open == 0 { place } else { open.trailing_zeros() as usize };
                        (*slot, *line) = (span.start + place, &matrix[(first + place) * outputs..]);
                        open &= open.wrapping_sub(1);
                    }
                    let sums = dots(simd, &dy[row * outputs..], lines, outputs);
                    for (place, sum) in places.into_iter().zip(sums) {
                        dx[place] = sum;
                    }
                }
            }
        }
    }
}
