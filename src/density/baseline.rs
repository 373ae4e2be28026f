//! What a network has to beat: a line, by ridge regression, and a constant.

use std::ops::Range;

use heavytail_kernels::Basis;

use super::TrainingSet;
use crate::base::{Result, Tally};
use crate::data::Data;
use crate::encode::View;
use crate::posterior::QUANTILES;

/// The ridge's penalties, for each column. Each starts from the solution of the one before.
const PENALTIES: [f64; 6] = [1e3, 10.0, 1.0, 0.1, 1e-2, 1e-4];
/// The steps of conjugate gradients at each.
const STEPS: usize = 12;
/// Wide tables give the line fewer rows, so that it costs little beside the network.
const MOST_CELLS: usize = 1 << 21;

/// In the network's units.
pub(super) struct Baseline {
    /// At the fold's rows, and then at those that it was fitted to.
    pub predictions: Vec<f64>,
    /// The [`QUANTILES`] of its errors.
    pub residuals: [f64; QUANTILES.len()],
}

/// The line and the constant, from the sample's rows outside `fold`. Every fourth of those chooses the
/// line's penalty and gives its errors, and the rest fit it.
pub(super) fn fit(set: &TrainingSet, data: &Data, fold: Range<usize>) -> Result<[Baseline; 2]> {
    let others = (0..set.sample.len()).filter(|row| !fold.contains(row));
    let used: Vec<usize> =
        fold.clone().chain(others.take((MOST_CELLS / data.columns()).max(16))).collect();
    // From here on, a row is an index into `used`.
    let rows: Vec<usize> = (fold.len()..used.len()).collect();
    let target = |row: usize| f64::from(set.targets[used[row]]);
    let weight = |row: usize| f64::from(set.weights[used[row]]);
    let total: f64 = rows.iter().map(|&row| weight(row)).sum();
    let centre = rows.iter().map(|&row| weight(row) * target(row)).sum::<f64>() / total;
    let baseline = |predictions: Vec<f64>, rows: &[usize]| {
        let error = |&row: &usize| (target(row) - predictions[row], weight(row) as f32);
        let errors = Tally::new(rows.iter().map(error));
        Baseline { residuals: QUANTILES.map(|level| errors.quantile(level)), predictions }
    };

    let design = Design::new(set, data, &used)?;
    let (tested, fitted): (Vec<usize>, Vec<usize>) =
        rows.iter().partition(|&&row| (row - rows[0]).is_multiple_of(4));
    let (mut slopes, constant) = (vec![0.0; design.width], vec![centre; used.len()]);
    let observations: Vec<_> = fitted
        .iter()
        .map(|&row| (row, weight(row) * rows.len() as f64 / total, target(row) - centre))
        .collect();
    let lines = PENALTIES.map(|penalty| {
        design.solve(&observations, penalty * data.columns() as f64, &mut slopes);
        (0..used.len()).map(|row| centre + design.dot(row, &slopes)).collect::<Vec<_>>()
    });
    let loss = |line: &Vec<f64>| -> f64 {
        tested.iter().map(|&row| weight(row) * (target(row) - line[row]).powi(2)).sum()
    };
    let line = lines
        .into_iter()
        .fold(constant.clone(), |best, own| if loss(&own) < loss(&best) { own } else { best });
    Ok([baseline(line, &tested), baseline(constant, &rows)])
}

/// Some rows' features and levels, with an intercept, as rows of a sparse matrix.
struct Design {
    /// Each row's indices and values in turn.
    entries: Vec<(u32, f32)>,
    per_row: usize,
    width: usize,
}

impl Design {
    fn new(set: &TrainingSet, data: &Data, rows: &[usize]) -> Result<Design> {
        let (inputs, mut entries, mut values) =
            (set.encoder.features.len(), Vec::new(), Vec::new());
        let mut width = 0;
        for row in rows.iter().map(|&row| set.sample[row] as usize) {
            values.clear();
            set.encoder.push_row(data.x, row, View { inputs, imputation: 0 }, &mut values)?;
            entries.extend((0..).zip([1.0].iter().chain(&values[..inputs]).copied()));
            width = 1 + inputs;
            for ((_, basis), &position) in set.encoder.bases().zip(&values[inputs..]) {
                if let Basis::OneHot(levels) = basis {
                    entries.push((width as u32 + position as u32, 1.0));
                    width += levels;
                }
            }
        }
        Ok(Design { per_row: entries.len() / rows.len(), entries, width })
    }

    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        self.entries[row * self.per_row..][..self.per_row]
            .iter()
            .map(|&(k, x)| (k as usize, x.into()))
    }

    fn dot(&self, row: usize, slopes: &[f64]) -> f64 {
        self.row(row).map(|(k, x)| x * slopes[k]).sum()
    }

    /// Moves β towards the solution of (XᵀWX + λI)β = XᵀWy. An observation is a row, its w and its y.
    fn solve(&self, observations: &[(usize, f64, f64)], penalty: f64, slopes: &mut [f64]) {
        // XᵀW(Xv − cy) + λv
        let apply = |v: &[f64], c: f64| {
            let mut sums: Vec<f64> = v.iter().map(|own| penalty * own).collect();
            for &(row, weight, y) in observations {
                let error = weight * (self.dot(row, v) - c * y);
                self.row(row).for_each(|(k, x)| sums[k] += error * x);
            }
            sums
        };
        let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let mut gradient = apply(slopes, 1.0);
        let mut direction = gradient.clone();
        for _ in 0..STEPS {
            let (curved, before) = (apply(&direction, 0.0), inner(&gradient, &gradient));
            let length = before / inner(&direction, &curved);
            if !length.is_finite() {
                break;
            }
            slopes.iter_mut().zip(&direction).for_each(|(slope, own)| *slope -= length * own);
            gradient.iter_mut().zip(curved).for_each(|(slope, own)| *slope -= length * own);
            let kept = inner(&gradient, &gradient) / before;
            direction.iter_mut().zip(&gradient).for_each(|(own, slope)| *own = slope + kept * *own);
        }
    }
}
