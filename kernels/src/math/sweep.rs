//! The loop of every elementwise kernel.

use crate::simd::{Lanes, Simd};

/// Vectors summed in `f32` before the total moves to `f64`, which bounds the rounding error of a
/// sum by about 20 ulp of its terms at any length.
const RUN: usize = 16;

/// Calls `body(index, reads, updates)` on each vector of some slices of one length, stores the
/// updates, and returns the totals of what `body` returns.
///
/// The last vector is padded with zeros, which reach neither memory nor the totals.
#[cfg_attr(not(unoptimised), inline(always))]
pub(crate) fn sweep<S: Simd, const R: usize, const U: usize, const T: usize>(
    simd: S,
    mut reads: [&[f32]; R],
    mut updates: [&mut [f32]; U],
    mut body: impl FnMut(usize, [Lanes<S>; R], &mut [Lanes<S>; U]) -> [Lanes<S>; T],
) -> [f64; T] {
    let len = if R > 0 { reads[0].len() } else { updates[0].len() };
    // Equal lengths let the compiler keep one bounds check for all the slices.
    for slice in &mut reads {
        *slice = &slice[..len];
    }
    for slice in &mut updates {
        *slice = &mut std::mem::take(slice)[..len];
    }
    let zero = simd.splat(0.0);
    let (mut read, mut updated, mut totals) = ([zero; R], [zero; U], [0.0; T]);
    let mut at = 0;
    while at < len {
        let mut sums = [zero; T];
        let end = len.min(at + RUN * S::LANES);
        while at + S::LANES <= end {
            let span = at..at + S::LANES;
            for k in 0..R {
                read[k] = simd.load(&reads[k][span.clone()]);
            }
            for k in 0..U {
                updated[k] = simd.load(&updates[k][span.clone()]);
            }
            let terms = body(at, read, &mut updated);
            for k in 0..U {
                updated[k].store(&mut updates[k][span.clone()]);
            }
            for k in 0..T {
                sums[k] = sums[k] + terms[k];
            }
            at += S::LANES;
        }
        if at < end {
            for k in 0..R {
                read[k] = simd.load_some(&reads[k][at..]);
            }
            for k in 0..U {
                updated[k] = simd.load_some(&updates[k][at..]);
            }
            let terms = body(at, read, &mut updated);
            for k in 0..U {
                updated[k].store_some(&mut updates[k][at..]);
            }
            let inside = simd.count_from(0).convert().lt((end - at) as f32);
            for k in 0..T {
                sums[k] = sums[k] + inside.select(terms[k], zero);
            }
            at = end;
        }
        for k in 0..T {
            totals[k] += f64::from(sums[k].sum());
        }
    }
    totals
}
