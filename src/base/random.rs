//! Seeded randomness. Each use has a generator of its own, named by what it is for, so no result
//! depends on which thread ran first, and a stored run needs no generator state.

use heavytail_kernels::Stream;
use rand::{Rng, RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

/// The finaliser of SplitMix64: a bijection in which every bit moves every other.
#[inline]
pub(crate) fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ (value >> 31)
}

pub(crate) struct Random(Pcg64Dxsm);

impl Random {
    /// The generator of one stage of one chain.
    pub fn new(seed: u64, chain: usize, stage: usize) -> Random {
        let parent =
            |seed: u64, child: usize| Pcg64Dxsm::seed_from_u64(seed).next_u64() ^ mix(child as u64);
        Random(Pcg64Dxsm::seed_from_u64(parent(parent(seed, chain), stage)))
    }

    /// Uniform on [0, 1).
    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    /// The logarithm of a uniform on (0, 1].
    pub fn ln_uniform(&mut self) -> f64 {
        (1.0 - self.uniform()).ln()
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    /// A fresh sequence for a kernel to draw from.
    pub fn stream(&mut self) -> Stream {
        Stream { key: self.0.next_u64(), step: 0 }
    }
}
