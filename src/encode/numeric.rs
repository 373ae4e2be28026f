//! The inputs that a column of numbers gives.

use super::{Affine, Feature, Transform};
use crate::base::{Sorted, coincide};
use crate::data::Matrix;

/// What a column gives besides itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Basis {
    /// Whether a column that is far from evenly spread gets a warped copy.
    pub warp: bool,
    pub ramps: usize,
}

pub(super) struct Block {
    pub standard: Affine,
    pub warp: Option<Feature>,
    pub ramps: Vec<Feature>,
}

impl Block {
    pub fn new(x: Matrix, column: usize, sample: &[u32], basis: Basis) -> Block {
        let sampled = sample.iter().map(|&row| x.get(row as usize, column));
        let sorted = Sorted::new(sampled.clone());
        let standardised = |transform: Transform| Feature {
            column,
            transform,
            standard: Affine::standardising(sampled.clone().map(|x| transform.apply(x))),
        };
        // A ramp is a detail, so it counts for less than its column.
        let damped =
            |ramp: Feature| Feature { standard: Affine { scale: 2.0, ..ramp.standard }, ..ramp };
        let ramps = ramps(&sorted, basis.ramps).into_iter().map(Transform::Ramp);
        Block {
            standard: despite_outliers((0..x.rows).map(|row| x.get(row, column)), &sorted),
            warp: basis
                .warp
                .then(|| warp(&sorted))
                .flatten()
                .map(Transform::Warp)
                .map(standardised),
            ramps: ramps.map(standardised).map(damped).collect(),
        }
    }
}

/// The mean and standard deviation, unless a few gross outliers would squeeze the rest into a point.
fn despite_outliers(values: impl Iterator<Item = f64> + Clone, sample: &Sorted) -> Affine {
    let (low, high) = sample.fences();
    let plain = Affine::standardising(values.clone());
    let fenced = Affine::standardising(values.map(|x| x.clamp(low, high)));
    if plain.scale <= 10.0 * fenced.scale {
        return plain;
    }
    // The outliers must stay below `MAX_SCALED`.
    Affine { scale: fenced.scale.max(1e-7 * plain.scale), ..fenced }
}

/// Maps that take the stretches between `count + 1` quantiles to [0, 1]. A column with hardly more
/// distinct values than that gets one for each gap.
fn ramps(sorted: &Sorted, count: usize) -> Vec<Affine> {
    if count == 0 {
        return Vec::new();
    }
    let mut knots = sorted.values().to_vec();
    knots.dedup_by(|high, low| coincide(*low, *high));
    if knots.len() > count * 3 / 2 + 1 {
        knots = (0..=count).map(|k| sorted.quantile(k as f64 / count as f64)).collect();
    }
    let ramp = |pair: &[f64]| Affine { centre: pair[0], scale: pair[1] - pair[0] };
    let ramps: Vec<_> =
        knots.windows(2).filter(|pair| !coincide(pair[0], pair[1])).map(ramp).collect();
    // One ramp would only repeat the column.
    if ramps.len() > 1 { ramps } else { Vec::new() }
}

/// A map w such that asinh w(x) spreads the values much more evenly than x does, if one does.
///
/// Its centre and scale come from the column, so it does not depend on units or offset.
fn warp(sorted: &Sorted) -> Option<Affine> {
    const POINTS: usize = 64;
    let count = POINTS.min(sorted.values().len());
    let points: Vec<f64> =
        (0..count).map(|k| sorted.quantile(k as f64 / (count - 1).max(1) as f64)).collect();
    let (low, middle, high) = (points[0], sorted.quantile(0.5), points[count - 1]);
    let (lower, upper) = (sorted.quantile(0.15), sorted.quantile(0.85));
    let (bulk, plain) = (upper - lower, unevenness(&points));
    if count < 16 || coincide(lower, upper) || plain < 0.2 {
        return None;
    }
    let warps = [low, middle, high].into_iter().flat_map(|centre| {
        [1.0, 0.3, 0.1, 0.03].map(|share| Affine { centre, scale: share * bulk })
    });
    let scored = warps.map(|warp| {
        let warped: Vec<f64> = points.iter().map(|&x| warp.apply(x).asinh()).collect();
        (unevenness(&warped), warp)
    });
    let (score, warp) = scored.min_by(|a, b| a.0.total_cmp(&b.0))?;
    (score < plain / 2.0).then_some(warp)
}

/// 1 − corr(value, rank)²
fn unevenness(sorted: &[f64]) -> f64 {
    let ranks = (0..sorted.len()).map(|rank| rank as f64);
    let of_ranks = Affine::standardising(ranks.clone());
    let of_values = Affine::standardising(sorted.iter().copied());
    let products =
        ranks.zip(sorted).map(|(rank, &value)| of_ranks.apply(rank) * of_values.apply(value));
    1.0 - (products.sum::<f64>() / sorted.len() as f64).powi(2)
}
