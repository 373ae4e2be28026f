//! Random numbers that share no code with the library's.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

use super::seed;

pub struct Source(Pcg64Dxsm);

impl Source {
    /// The stream of the seed `base`, as `TEST_SEED` shifts it.
    pub fn new(base: u64) -> Source {
        Source(Pcg64Dxsm::seed_from_u64(seed(base)))
    }

    /// On [0, 1).
    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn uniforms(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.uniform()).collect()
    }

    /// With mean 1.
    pub fn exponential(&mut self) -> f64 {
        -(1.0 - self.uniform()).ln()
    }

    /// Standard, by the Box–Muller transform.
    pub fn normal(&mut self) -> f64 {
        (2.0 * self.exponential()).sqrt() * (TAU * self.uniform()).cos()
    }
}
