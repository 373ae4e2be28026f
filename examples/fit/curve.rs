//! The data that are fitted when none are given.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

use crate::schema::{Field, Schema};
use crate::table::Table;

const ROWS: usize = 300;

/// A wave with growing noise, and a gap in which the credible band has to widen.
pub fn generate(seed: u64) -> Table {
    let mut random = Pcg64Dxsm::seed_from_u64(seed);
    let row = |_| {
        let [place, radius, angle]: [f64; 3] = random.random();
        let x = 8.0 * place + if place > 0.5 { 2.0 } else { 0.0 };
        let noise = (-2.0 * (1.0 - radius).ln()).sqrt() * (TAU * angle).cos();
        (x, x.sin() + 0.15 * x + (0.08 + 0.025 * x) * noise)
    };
    let (x, y) = (0..ROWS).map(row).unzip();
    let schema = Schema { inputs: vec![Field::number("x")], target: Field::number("y") };
    Table { schema, x, y: Some(y), weights: None, kept: Vec::new(), lines: (1..=ROWS).collect() }
}
