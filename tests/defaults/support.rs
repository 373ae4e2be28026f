//! Generated data, and scores against their truth.

use heavytail::{Data, Mcmc, Model, Posterior, Summary};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

pub struct Source(Pcg64Dxsm);

impl Source {
    pub fn new(seed: u64) -> Source {
        Source(Pcg64Dxsm::seed_from_u64(seed))
    }

    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }
}

/// Inputs that are uniform on [0, 1], a function of them, and how it is observed.
pub struct Task {
    pub columns: usize,
    pub truth: fn(&[f64]) -> f64,
    pub observe: fn(&[f64], f64, &mut Source) -> f64,
}

pub struct Scores {
    /// Against the truth.
    pub rmse: f64,
    /// Of new observations, by 90% intervals.
    pub coverage: f64,
    pub log_density: f64,
}

impl Task {
    pub fn rows(&self, rows: usize, seed: u64) -> (Vec<f64>, Vec<f64>) {
        let mut source = Source::new(seed);
        let x: Vec<f64> = (0..rows * self.columns).map(|_| source.uniform()).collect();
        let observed = |x| (self.observe)(x, (self.truth)(x), &mut source);
        let y = x.chunks(self.columns).map(observed).collect();
        (x, y)
    }

    pub fn fit(&self, rows: usize, mcmc: &Mcmc) -> Scores {
        let (x, y) = self.rows(rows, 1);
        self.score(&sample(&x, &y, mcmc))
    }

    pub fn score(&self, posterior: &Posterior) -> Scores {
        let (x, y) = self.rows(1000, 2);
        let summaries = posterior.predict(&x).unwrap().summary(0.9, Some(&y)).unwrap();
        let mean = |term: &dyn Fn(&Summary, &[f64], f64) -> f64| {
            let rows = summaries.iter().zip(x.chunks(self.columns)).zip(&y);
            rows.map(|((summary, x), &y)| term(summary, x, y)).sum::<f64>() / y.len() as f64
        };
        Scores {
            rmse: mean(&|row, x, _| (row.mean - (self.truth)(x)).powi(2)).sqrt(),
            coverage: mean(&|row, _, y| row.predictive.contains(y).into()),
            log_density: mean(&|row, _, _| row.log_density.unwrap()),
        }
    }
}

impl Scores {
    #[track_caller]
    pub fn require(&self, rmse: f64, coverage: std::ops::RangeInclusive<f64>) {
        assert!(self.rmse < rmse, "the RMSE is {}", self.rmse);
        assert!(coverage.contains(&self.coverage), "the coverage is {}", self.coverage);
    }
}

pub fn sample(x: &[f64], y: &[f64], mcmc: &Mcmc) -> Posterior {
    Model::default().sample(&Data::new(x, x.len() / y.len(), y).unwrap(), mcmc).unwrap()
}

/// A quarter of the default's work, where that is enough to show the behaviour.
pub fn quick() -> Mcmc<'static> {
    Mcmc::seeded(1).chains(4).effort(0.5)
}

pub fn wave(x: &[f64]) -> f64 {
    (4.0 * x[0]).sin() + x[1]
}
