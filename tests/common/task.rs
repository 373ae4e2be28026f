//! Regression problems whose answer is known.

use std::f64::consts::PI;

use heavytail::{Model, Posterior};

use super::{Method, Rows, Scores, Source, predict};

/// Inputs that are uniform on the unit cube, a function of them, and how it is observed.
#[derive(Clone, Copy)]
pub struct Task {
    pub columns: usize,
    pub truth: fn(&[f64]) -> f64,
    /// Takes a row of inputs and the truth there.
    pub observe: fn(&[f64], f64, &mut Source) -> f64,
}

/// A flat fit scores 0.67.
pub const SINE: Task = Task {
    columns: 1,
    truth: |x| (10.0 * x[0]).sin(),
    observe: |_, f, source| f + 0.1 * source.normal(),
};

/// A flat fit scores 4.9.
pub const FRIEDMAN: Task = Task {
    columns: 10,
    truth: |x| {
        10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4]
    },
    observe: |_, f, source| f + source.normal(),
};

impl Task {
    /// The seed 2 is kept for [`new_rows`](Task::new_rows).
    pub fn rows(self, count: usize, seed: u64) -> Rows {
        let mut source = Source::new(seed);
        let x = source.uniforms(count * self.columns);
        let observed = |x| (self.observe)(x, (self.truth)(x), &mut source);
        Rows { y: x.chunks(self.columns).map(observed).collect(), x }
    }

    /// The rows that fits are scored on.
    pub fn new_rows(self) -> Rows {
        self.rows(1000, 2)
    }

    pub fn truths(self, x: &[f64]) -> Vec<f64> {
        x.chunks(self.columns).map(self.truth).collect()
    }

    #[track_caller]
    pub fn fit(self, rows: usize, model: &Model, method: &dyn Method) -> Posterior {
        self.rows(rows, 1).fit(model, method)
    }

    pub fn score(self, posterior: &Posterior) -> Scores {
        let Rows { x, y } = self.new_rows();
        Scores::of(&predict(posterior, &x), &self.truths(&x), &y)
    }

    /// The scores of the default model on one data set.
    #[track_caller]
    pub fn trial(self, rows: usize, method: &dyn Method) -> Scores {
        self.score(&self.fit(rows, &Model::default(), method))
    }

    /// The scores of `model` on each of `count` data sets, for where one depends too much on luck.
    pub fn trials(
        self,
        count: u64,
        rows: usize,
        model: &Model,
        method: &dyn Method,
    ) -> Vec<Scores> {
        (11..11 + count).map(|seed| self.score(&self.rows(rows, seed).fit(model, method))).collect()
    }
}
