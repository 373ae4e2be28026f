//! Short runs of vectors, to and from rows of any length.

use crate::simd::{Isa, Lanes, Mask};

/// Fills `to`, which ends in the last vector.
#[inline(always)]
pub(super) fn store<S: Isa, const V: usize>(vectors: [Lanes<S>; V], to: &mut [f32]) {
    let (whole, rest) = to.split_at_mut((V - 1) * S::LANES);
    for (vector, to) in vectors.into_iter().zip(whole.chunks_exact_mut(S::LANES)) {
        vector.store(to);
    }
    if rest.len() >= S::LANES {
        vectors[V - 1].store(rest)
    } else {
        vectors[V - 1].store_some(rest)
    }
}

/// The first vectors of `values`, of which only the last may pass their end.
#[inline(always)]
pub(super) fn load<S: Isa, const V: usize>(simd: S, values: &[f32]) -> [Lanes<S>; V] {
    let mut vectors = [simd.splat(0.0); V];
    if let Some(values) = values.get(..V * S::LANES) {
        for (vector, from) in vectors.iter_mut().zip(values.chunks_exact(S::LANES)) {
            *vector = simd.load(from);
        }
    } else {
        std::hint::cold_path();
        let (whole, rest) = values.split_at((V - 1) * S::LANES);
        for (vector, from) in vectors.iter_mut().zip(whole.chunks_exact(S::LANES)) {
            *vector = simd.load(from);
        }
        vectors[V - 1] = simd.load_some(rest);
    }
    vectors
}

#[inline(always)]
pub(super) fn flushed<S: Isa, const V: usize>(mut vectors: [Lanes<S>; V]) -> [Lanes<S>; V] {
    for vector in &mut vectors {
        *vector = vector.flush();
    }
    vectors
}

/// A bit for each of the first `len` of `values`, from 1 to 64, that fails `test`.
#[inline(always)]
pub(super) fn bits_unless<S: Isa>(
    simd: S,
    values: &[f32],
    len: usize,
    test: impl Fn(Lanes<S>) -> Mask<S>,
) -> u64 {
    let (mut passed, mut at) = (0, 0);
    while at < len {
        let [vector] = load(simd, &values[at..]);
        passed |= u64::from(test(vector).bits()) << at;
        at += S::LANES;
    }
    !passed & u64::MAX >> (64 - len)
}
