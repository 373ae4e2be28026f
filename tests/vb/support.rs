//! Simulated data, and the scores of a fit to them.

use std::f64::consts::TAU;

use heavytail::{Data, Model, Posterior, Vb};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

pub struct Random(Pcg64Dxsm);

impl Random {
    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (TAU * self.uniform()).cos()
    }
}

/// A function of inputs that are uniform on the unit cube, and noise that may depend on them.
#[derive(Clone, Copy)]
pub struct Law {
    pub columns: usize,
    pub function: fn(&[f64]) -> f64,
    pub noise: fn(&[f64], &mut Random) -> f64,
}

/// sin x + N(0, 0.1²) on [0, 10]. A flat fit is 0.67 from it.
pub const SINE: Law =
    Law { columns: 1, function: |x| (10.0 * x[0]).sin(), noise: |_, random| 0.1 * random.normal() };

pub struct Rows {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub truth: Vec<f64>,
}

#[derive(Debug)]
pub struct Scores {
    /// The root mean square distance to the true function.
    pub error: f64,
    /// The share of new observations in their 90% predictive intervals.
    pub coverage: f64,
    pub log_density: f64,
}

impl Law {
    pub fn rows(self, count: usize, seed: u64) -> Rows {
        let mut random = Random(Pcg64Dxsm::seed_from_u64(seed));
        let x: Vec<f64> = (0..count * self.columns).map(|_| random.uniform()).collect();
        let inputs = || x.chunks(self.columns);
        let y = inputs().map(|x| (self.function)(x) + (self.noise)(x, &mut random)).collect();
        let truth = inputs().map(self.function).collect();
        Rows { x, y, truth }
    }

    pub fn fit(self, rows: usize, model: &Model, vb: &Vb) -> Posterior {
        let Rows { x, y, .. } = self.rows(rows, 1);
        model.approximate(&Data::new(&x, self.columns, &y).unwrap(), vb).unwrap()
    }

    pub fn score(self, posterior: &Posterior) -> Scores {
        let Rows { x, y, truth } = self.rows(500, 2);
        let rows = posterior.predict(&x).unwrap().threads(1).summary(0.9, Some(&y)).unwrap();
        let mean = |each: &dyn Fn(usize) -> f64| (0..500).map(each).sum::<f64>() / 500.0;
        Scores {
            error: mean(&|k| (rows[k].mean - truth[k]).powi(2)).sqrt(),
            coverage: mean(&|k| rows[k].predictive.contains(y[k]).into()),
            log_density: mean(&|k| rows[k].log_density.unwrap()),
        }
    }
}

pub fn vb<'a>(effort: f64) -> Vb<'a> {
    Vb::seeded(1).threads(1).effort(effort)
}
