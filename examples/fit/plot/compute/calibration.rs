//! How often central intervals hold their targets.
//!
//! A target y with a probability of its own has no single rank F(y). Spreading it evenly from F(y−)
//! to F(y), the non-randomised PIT, makes the ranks uniform under any calibrated law.

use anyhow::Result;
use heavytail::{Interval, Posterior};

use super::sample::effective_size;
use crate::table::Table;

pub struct Calibration {
    /// Each row's F(y−) and F(y).
    ranks: Vec<Interval>,
    weights: Vec<f64>,
}

impl Calibration {
    /// Every row of `table` must have a target.
    pub fn new(posterior: &Posterior, table: &Table, threads: usize) -> Result<Calibration> {
        let (targets, step) = (table.y.as_deref().unwrap_or_default(), posterior.support().step);
        // Off a grid, only a bound has a probability of its own.
        let before = |&y: &f64| step.map_or(y.next_down(), |step| y - step);
        let prediction = posterior.predict(&table.x)?.threads(threads);
        let lows = prediction.cdf(&targets.iter().map(before).collect::<Vec<_>>())?;
        let ranks = lows.into_iter().zip(prediction.cdf(targets)?);
        Ok(Calibration {
            ranks: ranks.map(|(low, high)| Interval { low, high }).collect(),
            weights: (0..table.rows()).map(|row| table.weight(row)).collect(),
        })
    }

    /// The share of the ranks that is within `level` / 2 of ½.
    pub fn coverage(&self, level: f64) -> f64 {
        let central = Interval { low: (1.0 - level) / 2.0, high: (1.0 + level) / 2.0 };
        let inside = |&Interval { low, high }: &Interval| {
            let overlap = high.min(central.high) - low.max(central.low);
            if high > low { overlap.max(0.0) / (high - low) } else { central.contains(high).into() }
        };
        let covered = self.ranks.iter().zip(&self.weights).map(|(rank, w)| w * inside(rank));
        covered.sum::<f64>() / self.weights.iter().sum::<f64>()
    }

    /// Two binomial standard errors about `level`. Spread ranks vary less than this.
    pub fn by_chance(&self, level: f64) -> Interval {
        let rows = effective_size(self.weights.iter().copied());
        let error = 2.0 * (level * (1.0 - level) / rows).sqrt();
        Interval { low: (level - error).max(0.0), high: (level + error).min(1.0) }
    }
}
