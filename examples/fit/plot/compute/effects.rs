//! Main effects, as partial dependence: a draw's mean over rows, with one column set to each value.
//!
//! Each draw is centred on its own average over the column's values. So the intervals are those of
//! the effect, without the doubt about the overall level. Each also weights the rows afresh, by the
//! Bayesian bootstrap, so that they hold the error of averaging an interaction over few rows.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use heavytail::{Interval, Posterior};
use rand::{RngExt, SeedableRng, distr::Open01};
use rand_pcg::Pcg64Dxsm;

use super::sample;
use crate::options::Options;
use crate::table::Table;

const DRAWS: usize = 200;
/// The rows predicted for an effect, which its values share.
const PREDICTIONS: usize = 128 * CURVE_POINTS;
const ROWS: usize = 20_000;
const CURVE_POINTS: usize = 36;
const MAX_POINTS: usize = 12;
const MAX_LEVELS: usize = 12;
/// The share of a column that a curve leaves out at each end.
const TAIL: f64 = 0.02;

/// What the values of an effect are.
#[derive(Debug, PartialEq)]
pub enum Grid {
    /// They span the bulk of a column of numbers.
    Curve,
    /// A column's few numbers.
    Points,
    /// The commonest levels, the greatest effect first. NaN is the blank.
    Levels,
}

#[derive(Debug)]
pub struct Point {
    pub value: f64,
    pub mean: f64,
    pub credible: Interval,
}

pub struct Effects<'a> {
    posterior: Posterior,
    rows: Table,
    options: &'a Options,
}

impl<'a> Effects<'a> {
    pub fn new(posterior: &Posterior, table: &Table, options: &'a Options) -> Result<Self> {
        let rows = sample::by_weight(table, ROWS, options.seed);
        Ok(Effects { posterior: posterior.thin(DRAWS)?, rows, options })
    }

    pub fn of(&self, column: usize) -> Result<(Grid, Vec<Point>)> {
        let is_category = self.rows.schema.inputs[column].levels().is_some();
        let (grid, counts) = grid(self.rows.column(column).collect(), is_category);
        ensure!(counts.len() > 1, "it hardly varies");
        let values: Vec<f64> = counts.iter().map(|&(value, _)| value).collect();
        let dependence = self.dependence(column, &values)?;
        let centres = average(&dependence, |place, _| counts[place].1 as f64);
        let point = |(value, draws): (f64, Vec<f64>)| {
            let mut effects: Vec<f64> = draws.iter().zip(&centres).map(|(a, b)| a - b).collect();
            effects.sort_by(f64::total_cmp);
            let tail = (1.0 - self.options.level) / 2.0;
            let [low, high] = [tail, 1.0 - tail].map(|share| quantile(&effects, share));
            let mean = effects.iter().sum::<f64>() / effects.len() as f64;
            Point { value, mean, credible: Interval { low, high } }
        };
        let mut points: Vec<Point> = values.into_iter().zip(dependence).map(point).collect();
        if grid == Grid::Levels {
            points.sort_by(|a, b| b.mean.total_cmp(&a.mean));
        }
        Ok((grid, points))
    }

    /// For each of `values` in `column`, each draw's mean over the same few rows.
    fn dependence(&self, column: usize, values: &[f64]) -> Result<Vec<Vec<f64>>> {
        let (Effects { posterior, rows, options }, seed) = (self, self.options.seed);
        let mut background =
            rows.select(&sample::uniform(0..rows.rows(), PREDICTIONS / values.len(), seed));
        let (mut random, draws) = (Pcg64Dxsm::seed_from_u64(seed), posterior.draws());
        let exponential = |_| -random.sample::<f64, _>(Open01).ln();
        let weights: Vec<f64> = (0..background.rows() * draws).map(exponential).collect();
        let at = |&value: &f64| {
            let cells = background.x[column..].iter_mut().step_by(posterior.columns());
            cells.for_each(|cell| *cell = value);
            let means = posterior.predict(&background.x)?.threads(options.threads()).draws()?;
            Ok(average(&means, |row, draw| weights[row * draws + draw]))
        };
        values.iter().map(at).collect()
    }
}

/// The values to try, each with the number of `cells` that it stands for.
fn grid(mut cells: Vec<f64>, is_category: bool) -> (Grid, Vec<(f64, usize)>) {
    cells.sort_by(f64::total_cmp);
    let runs = cells.chunk_by(|a, b| a == b || a.is_nan() && b.is_nan());
    let mut counts: Vec<(f64, usize)> = runs.map(|run| (run[0], run.len())).collect();
    let numbers = counts.iter().filter(|(value, _)| !value.is_nan()).count();
    // A number of one value can matter only by being given or not.
    if is_category || numbers < 2 {
        counts.sort_by_key(|&(_, count)| Reverse(count));
        counts.truncate(MAX_LEVELS);
        return (Grid::Levels, counts);
    }
    counts.retain(|(value, _)| !value.is_nan());
    if numbers <= MAX_POINTS {
        return (Grid::Points, counts);
    } else if numbers <= CURVE_POINTS {
        return (Grid::Curve, counts);
    }
    cells.retain(|cell| !cell.is_nan());
    let bulk = |sorted: &[f64]| [TAIL, 1.0 - TAIL].map(|share| quantile(sorted, share));
    let [low, high] = match bulk(&cells) {
        [low, high] if low < high => [low, high],
        // Nearly all are one value, so it is the others that have a shape.
        _ => bulk(&counts.iter().map(|&(value, _)| value).collect::<Vec<_>>()),
    };
    let mut counts: Vec<_> =
        sample::grid(low, high, CURVE_POINTS).into_iter().map(|value| (value, 0)).collect();
    for cell in cells {
        let place = ((cell - low) / (high - low)).clamp(0.0, 1.0) * (CURVE_POINTS - 1) as f64;
        counts[place.round() as usize].1 += 1;
    }
    (Grid::Curve, counts)
}

/// Each draw's mean over `rows`, with a `weight` for each row and draw.
fn average(rows: &[Vec<f64>], weight: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let mean = |draw: usize| {
        let weights = || (0..rows.len()).map(|row| weight(row, draw));
        weights().zip(rows).map(|(w, row)| w * row[draw]).sum::<f64>() / weights().sum::<f64>()
    };
    (0..rows[0].len()).map(mean).collect()
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let [below, above] = [place.floor(), place.ceil()].map(|k| sorted[k as usize]);
    below + place.fract() * (above - below)
}
