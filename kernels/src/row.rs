//! One layer for a few rows, with units in lanes.
//!
//! Here reading the weights is the whole cost, so they are used in place, and those of an input
//! that is zero are not read at all.

use crate::product::with_constant;
use crate::simd::{Lanes, Simd};
use crate::sweep::sweep;
use crate::{Activation, Layer, NEGLIGIBLE};

/// Up to this many rows, this module is faster than packing the weights for a panel.
pub(crate) const FEW_ROWS: usize = 4;
/// Vectors of outputs summed at a time: enough independent sums to hide the FMA latency.
const VECTORS: usize = 8;

/// `y = activation(bias + x × W)` for one row. `live` is scratch, at least as long as `x`.
#[inline(always)]
pub(crate) fn forward<S: Simd>(
    simd: S,
    weights: &[f32],
    x: &[f32],
    activation: Activation,
    y: &mut [f32],
    live: &mut [u32],
) {
    if let [y] = y {
        let mut sum = simd.splat(0.0);
        for (x, weights) in x.chunks(S::LANES).zip(weights[1..].chunks(S::LANES)) {
            sum = simd.load_some(x).flush().mul_add(simd.load_some(weights).flush(), sum);
        }
        let sum = simd.splat(sum.sum()) + simd.splat(weights[0]).flush();
        return activate(sum, activation).store_some(std::slice::from_mut(y));
    }
    // No branch on the value, which would be mispredicted every other time.
    let mut count = 0;
    for (input, value) in x.iter().enumerate() {
        live[count] = input as u32;
        count += usize::from(value.abs().to_bits() >= NEGLIGIBLE.to_bits());
    }
    let stride = y.len();
    for (chunk, y) in y.chunks_mut(VECTORS * S::LANES).enumerate() {
        let weights = &weights[chunk * VECTORS * S::LANES..];
        with_constant!(V = y.len().div_ceil(S::LANES), VECTORS, [1 2 3 4 5 6 7 8], {
            columns::<S, V>(simd, (weights, stride), (x, &live[..count]), activation, y)
        });
    }
}

#[inline(always)]
fn activate<S: Simd>(sum: Lanes<S>, activation: Activation) -> Lanes<S> {
    if activation == Activation::Relu { sum.relu() } else { sum }
}

/// The outputs that fill `V` vectors, the last perhaps in part.
#[inline(always)]
fn columns<S: Simd, const V: usize>(
    simd: S,
    (weights, stride): (&[f32], usize),
    (x, live): (&[f32], &[u32]),
    activation: Activation,
    y: &mut [f32],
) {
    let last = (V - 1) * S::LANES;
    assert!(y.len() > last);
    let mut sums = [simd.splat(0.0); V];
    let mut add = {
        #[inline(always)]
        |line: usize, value: f32| {
            let line = &weights[line * stride..][..y.len()];
            for (v, sum) in sums.iter_mut().enumerate() {
                let line = &line[v * S::LANES..];
                let weights = if v + 1 < V { simd.load(line) } else { simd.load_some(line) };
                *sum = weights.flush().mul_add(value, *sum);
            }
        }
    };
    add(0, 1.0);
    for &input in live {
        add(1 + input as usize, x[input as usize]);
    }
    for (v, &sum) in sums.iter().enumerate() {
        let (value, y) = (activate(sum, activation), &mut y[v * S::LANES..]);
        if y.len() >= S::LANES { value.store(y) } else { value.store_some(y) }
    }
}

/// [`Layer::backward`] for a few rows. Each line of weights is visited once, for all the rows.
#[inline(always)]
pub(crate) fn backward<S: Simd>(
    simd: S,
    layer: Layer,
    weights: &[f32],
    x: &[f32],
    dy: &[f32],
    dweights: &mut [f32],
    mut dx: Option<(&mut [f32], Activation)>,
) {
    let lines = weights.chunks_exact(layer.outputs).zip(dweights.chunks_exact_mut(layer.outputs));
    for (line, (weights, dweights)) in lines.enumerate() {
        for (row, dy) in dy.chunks_exact(layer.outputs).enumerate() {
            let at = line.checked_sub(1).map(|input| row * layer.inputs + input);
            let value = at.map_or(1.0, |at| x[at]);
            let idle = value.abs() < NEGLIGIBLE;
            if !idle {
                sweep(
                    simd,
                    [dy],
                    [&mut *dweights],
                    #[inline(always)]
                    |_, [dy], [sum]| {
                        *sum = dy.flush().mul_add(value, *sum);
                        []
                    },
                );
            }
            if let (Some(at), Some((dx, activation))) = (at, &mut dx) {
                dx[at] = 0.0;
                if !(*activation == Activation::Relu && value < NEGLIGIBLE) {
                    let [sum] = sweep(
                        simd,
                        [dy, weights],
                        [],
                        #[inline(always)]
                        |_, [dy, weight], []| [dy.flush() * weight.flush()],
                    );
                    dx[at] = sum as f32;
                }
            }
        }
    }
}
