//! Which fits the study makes.

use crate::fit::Fit;
use crate::fit::Method::{self, *};
use crate::truth::Truth::{self, Besov, Fractal, Rough10, Rough50, Smooth10, Smooth50, Surface};

/// The setting that an experiment varies.
#[derive(Clone, Copy, PartialEq)]
pub enum Factor {
    Rows,
    Tempering,
    Width,
    Batch,
    Effort,
}

/// Fits of one function by one method, at several values of a factor.
pub struct Curve {
    /// What the fits have in common.
    pub base: Fit,
    pub values: Vec<f64>,
}

pub struct Experiment {
    pub factor: Factor,
    pub curves: Vec<Curve>,
}

impl Factor {
    pub fn name(self) -> &'static str {
        match self {
            Factor::Rows => "rows",
            Factor::Tempering => "tempering",
            Factor::Width => "width",
            Factor::Batch => "batch",
            Factor::Effort => "effort",
        }
    }

    pub fn set(self, fit: Fit, value: f64) -> Fit {
        match self {
            Factor::Rows => Fit { rows: value as usize, ..fit },
            Factor::Tempering => Fit { tempering: Some(value), ..fit },
            Factor::Width => Fit { width: Some(value as usize), ..fit },
            Factor::Batch => Fit { batch: Some(value as usize), ..fit },
            Factor::Effort => Fit { effort: fit.effort * value, ..fit },
        }
    }
}

impl Experiment {
    pub fn fits(&self) -> impl Iterator<Item = Fit> {
        let fits = |Curve { base, values }: &Curve| -> Vec<Fit> {
            values.iter().map(|&value| self.factor.set(*base, value)).collect()
        };
        self.curves.iter().flat_map(fits)
    }

    /// Every value of the factor, in ascending order.
    pub fn values(&self) -> Vec<f64> {
        let mut values: Vec<f64> = self.curves.iter().flat_map(|c| c.values.clone()).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    }

    pub fn truths(&self) -> Vec<Truth> {
        Truth::ALL.into_iter().filter(|&truth| self.curves_of(truth).next().is_some()).collect()
    }

    pub fn curves_of(&self, truth: Truth) -> impl Iterator<Item = &Curve> {
        self.curves.iter().filter(move |curve| curve.base.truth == truth)
    }
}

/// A curve for each function and method. `rows` holds unless it is the factor.
fn curves(truths: &[Truth], methods: &[Method], rows: usize, values: &[f64]) -> Vec<Curve> {
    let curve = |truth, method| Curve {
        base: Fit {
            truth,
            method,
            rows,
            tempering: None,
            width: None,
            batch: None,
            effort: 1.0,
            repeat: 0,
        },
        values: values.to_vec(),
    };
    truths.iter().flat_map(|&truth| methods.iter().map(move |&m| curve(truth, m))).collect()
}

fn experiment<const N: usize>(factor: Factor, parts: [Vec<Curve>; N]) -> Experiment {
    Experiment { factor, curves: parts.into_iter().flatten().collect() }
}

pub fn full() -> Vec<Experiment> {
    let rows = [250.0, 800.0, 2500.0, 8000.0];
    let by_rows = [
        curves(&Truth::ALL, &[Default], 0, &rows),
        curves(&[Rough50, Smooth50, Surface], &[Gaussian], 0, &rows),
        curves(&[Rough10, Smooth10, Smooth50, Surface], &[Directed], 0, &rows),
        curves(&[Smooth10, Truth::Curve, Fractal, Surface, Besov], &[Constant], 0, &rows),
        curves(&[Smooth10, Smooth50], &[DefaultVb], 0, &rows),
        curves(&[Smooth10], &[ConstantVb], 0, &rows[..2]),
    ];
    let by_tempering = curves(&[Smooth10], &[Default, Constant], 800, &[0.5, 0.7, 0.9, 1.0]);
    let by_width = [
        curves(&[Smooth10], &[Constant], 250, &[2.0, 4.0, 8.0, 16.0, 32.0, 250.0, 4000.0]),
        curves(&[Smooth10], &[ConstantAwake], 250, &[32.0, 64.0, 128.0]),
    ];
    // Where a result falls short, these two tell the sampler's share from the prior's.
    let by_effort = [
        curves(&[Smooth50], &[Default, Gaussian], 250, &[1.0, 4.0]),
        curves(&[Smooth50], &[Directed], 2500, &[1.0, 4.0]),
        curves(&[Rough50], &[Default], 8000, &[1.0, 4.0]),
    ];
    let mut by_batch = curves(&[Rough50], &[Default], 8000, &[8000.0]);
    by_batch.iter_mut().for_each(|curve| curve.base.effort = 0.5);
    vec![
        experiment(Factor::Rows, by_rows),
        experiment(Factor::Tempering, [by_tempering]),
        experiment(Factor::Width, by_width),
        experiment(Factor::Effort, by_effort),
        experiment(Factor::Batch, [by_batch]),
    ]
}

/// Every kind of fit and plot, too briefly for the results to mean much.
pub fn quick() -> Vec<Experiment> {
    let rows = [50.0, 100.0];
    let by_rows = [
        curves(&[Smooth10, Fractal, Besov], &[Constant], 0, &rows),
        curves(&[Smooth10], &[Default, Gaussian, Directed, DefaultVb, ConstantVb], 0, &rows),
    ];
    let mut plan = vec![
        experiment(Factor::Rows, by_rows),
        experiment(Factor::Tempering, [curves(&[Smooth10], &[Directed], 100, &[0.5, 1.0])]),
        experiment(Factor::Width, [curves(&[Smooth10], &[ConstantAwake], 100, &[4.0, 16.0])]),
        experiment(Factor::Effort, [curves(&[Smooth10], &[Directed], 100, &[1.0, 4.0])]),
    ];
    plan.iter_mut().flat_map(|each| &mut each.curves).for_each(|curve| curve.base.effort = 0.02);
    plan
}
