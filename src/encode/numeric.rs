//! A column of numbers: itself, which carries the trend, and hat functions on its quantiles, which
//! carry the detail and vanish beyond the data.

use heavytail_kernels::Basis;

use super::{Affine, Feature, Rows, Transform};
use crate::base::{Sorted, coincide, mean};
use crate::data::Matrix;

/// The number of values that stand in for a blank which no training row had.
pub(crate) const IMPUTATIONS: usize = 16;
/// Below this, a column's ranks add nothing to it that the coarsest hats would not.
const LEAST_SKEW: f64 = 0.1;
/// How far beyond the data every draw follows a column, in lengths of its range.
const TRUSTED: f64 = 1.5;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Knots {
    /// In ascending order, from the least value to the greatest. Under three give no hats.
    pub knots: Vec<f64>,
    /// Evenly spaced quantiles, or none if blanks have an input of their own.
    pub imputations: Vec<f64>,
}

impl Knots {
    /// At most `hats` hats, and the column's dense inputs.
    pub fn new(x: Matrix, column: usize, rows: Rows, hats: usize) -> (Knots, Vec<Feature>) {
        let value = move |&row: &u32| x.get(row as usize, column);
        let all = rows.all.iter().map(value).filter(|x| !x.is_nan());
        let feature = |transform, standard| Feature { column, transform, standard };
        let blank = feature(Transform::Blank, Affine { centre: 0.0, scale: 0.5 });
        let (count, low, high) =
            all.clone().fold((0, f64::MAX, f64::MIN), |(count, low, high), x| {
                (count + 1, low.min(x), high.max(x))
            });
        if count == 0 {
            return (Knots::default(), Vec::new());
        }
        let mut sample = Sorted::new(rows.sample.iter().map(value).filter(|x| !x.is_nan()));
        // The sample can miss all that sets a rare row apart.
        if sample.values().first() == sample.values().last() {
            sample = Sorted::new(all.clone());
        }

        let imputations =
            (0..IMPUTATIONS).map(|k| sample.quantile((k as f64 + 0.5) / IMPUTATIONS as f64));
        let has_blanks = count < rows.all.len();
        let imputations = imputations.filter(|_| !has_blanks).collect();
        let knots = Knots { knots: knots(&sample, (low, high), hats), imputations };
        let plain = feature(Transform::Identity, standardise(all, &sample));
        let rank =
            knots.rank(&sample, plain.standard).map(|standard| feature(Transform::Rank, standard));
        (knots, [Some(plain), rank, has_blanks.then_some(blank)].into_iter().flatten().collect())
    }

    pub fn basis(&self) -> Option<Basis> {
        (self.knots.len() > 2).then(|| Basis::Hats(self.knots.len() - 2))
    }

    /// What the draws of one `imputation` take for `x`, and its slope. Far from the data, a value is more
    /// likely a slip than a sign that the trend goes on, and nothing there supports a mean. So past an
    /// edge one draw in eight follows the value, one mirrors it, and the others stay at the edge: the
    /// bands go on widening, and the mean levels off.
    #[inline]
    pub fn confine(&self, x: f64, imputation: usize) -> (f64, f64) {
        let [low, .., high] = self.knots[..] else { return (x, 1.0) };
        let (low, high) = (low - TRUSTED * (high - low), high + TRUSTED * (high - low));
        let edge = if x < low {
            low
        } else if x > high {
            high
        } else {
            return (x, 1.0);
        };
        match imputation % 8 {
            0 => (x, 1.0),
            1 => (edge - (x - edge), -1.0),
            _ => (edge, 0.0),
        }
    }

    /// Where `x` is among the knots, counted from 0 and cut to their range, and its slope. A blank
    /// stays NaN.
    #[inline]
    pub fn position(&self, x: f64) -> (f64, f64) {
        let above = self.knots.partition_point(|&knot| knot <= x);
        match self.knots.get(above.wrapping_sub(1)..=above) {
            Some(&[low, high]) => {
                ((above - 1) as f64 + (x - low) / (high - low), (high - low).recip())
            }
            _ if x.is_nan() => (x, 0.0),
            _ => (above.saturating_sub(1) as f64, 0.0),
        }
    }

    /// The map of an input that rises evenly with the rank, as hats cannot. Its size is how far the
    /// ranks are from a line in the column, √(1 − corr²), so an even column keeps its trend to itself.
    fn rank(&self, sample: &Sorted, plain: Affine) -> Option<Affine> {
        self.basis()?;
        let values = sample.values().iter().map(|&x| plain.apply(x));
        let ranks = sample.values().iter().map(|&x| self.position(x).0);
        let (of_values, of_ranks) =
            (Affine::standardising(values.clone()), Affine::standardising(ranks.clone()));
        let correlation =
            mean(values.zip(ranks).map(|(x, rank)| of_values.apply(x) * of_ranks.apply(rank)));
        let skew = 1.0 - correlation * correlation;
        (skew > LEAST_SKEW)
            .then(|| Affine { scale: of_ranks.scale / (skew - LEAST_SKEW).sqrt(), ..of_ranks })
    }
}

/// Both ends, and between them quantiles; or, if there are few, the distinct values with each gap cut
/// into up to four.
fn knots(sample: &Sorted, (low, high): (f64, f64), hats: usize) -> Vec<f64> {
    let distinct = |inner: &mut dyn Iterator<Item = f64>| {
        let mut knots: Vec<f64> = [low].into_iter().chain(inner).chain([high]).collect();
        knots.dedup_by(|high, low| coincide(*low, *high));
        knots
    };
    let mut knots = distinct(&mut sample.values().iter().copied());
    if knots.len() > hats + 2 {
        knots = distinct(&mut (1..=hats).map(|k| sample.quantile(k as f64 / (hats + 1) as f64)));
    } else if knots.len() > 2 {
        // A new value falls between these as often as one of them is seen only once (Good, 1953).
        let values = sample.values();
        let once = values.chunk_by(|a, b| a == b).filter(|run| run.len() == 1).count();
        let parts = (1 + 3 * once / values.len()).min((hats + 1) / (knots.len() - 1));
        let cut = |&[low, high]: &[f64; 2]| {
            let step = (high - low) / parts as f64;
            (0..parts).map(move |part| low + step * part as f64)
        };
        knots = distinct(&mut knots.array_windows().flat_map(cut));
    }
    if knots.len() > 2 { knots } else { Vec::new() }
}

/// The mean and standard deviation, with two exceptions. Gross outliers do not squeeze the rest into
/// a point; and where most values are equal, the others are not far out for being rare.
fn standardise(values: impl Iterator<Item = f64> + Clone, sample: &Sorted) -> Affine {
    let (low, high) = sample.fences();
    let plain = Affine::standardising(values.clone());
    let fenced = Affine::standardising(values.map(|x| x.clamp(low, high)));
    // The outliers must stay below `MAX_SCALED`.
    let robust = Affine { scale: fenced.scale.max(1e-7 * plain.scale), ..fenced };
    let map = if plain.scale <= 10.0 * fenced.scale { plain } else { robust };

    let median = sample.quantile(0.5);
    let others = sample.values().iter().filter(|&&x| !coincide(x.min(median), x.max(median)));
    let distances = Sorted::new(others.map(|x| (x - median).abs()));
    let typical = if distances.values().is_empty() { 0.0 } else { distances.quantile(0.5) };
    Affine { scale: map.scale.max(typical / 2.0), ..map }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(x: &[f64], hats: usize) -> (Knots, Vec<Feature>) {
        let all: Vec<u32> = (0..x.len() as u32).collect();
        let x = Matrix::new(x, 1, true).unwrap();
        Knots::new(x, 0, Rows { all: &all, sample: &all[..all.len().min(100)] }, hats)
    }

    fn transforms(x: &[f64]) -> Vec<Transform> {
        encoded(x, 15).1.iter().map(|feature| feature.transform).collect()
    }

    #[test]
    fn a_position_counts_knots_and_stops_at_the_ends() {
        let (knots, _) = encoded(&[1.0, 2.0, 6.0, 2.0, 1.0, 6.0], 15);
        let positions = [0.0, 1.0, 3.0, 6.0, 9.0].map(|x| knots.position(x));
        assert_eq!(positions, [(0.0, 0.0), (0.0, 1.0), (1.25, 0.25), (2.0, 0.0), (2.0, 0.0)]);
        assert!(knots.position(f64::NAN).0.is_nan());
    }

    #[test]
    fn only_a_skewed_column_gives_its_ranks_and_only_blanks_their_input() {
        let even: Vec<f64> = (0..50).map(f64::from).collect();
        assert_eq!(transforms(&even), [Transform::Identity]);
        let skewed: Vec<f64> = even.iter().map(|x| (x / 5.0).exp()).chain([f64::NAN]).collect();
        assert_eq!(transforms(&skewed), [Transform::Identity, Transform::Rank, Transform::Blank]);
        assert_eq!(transforms(&[f64::NAN; 3]), []);
    }

    #[test]
    fn a_rare_one_is_no_wild_input() {
        let mut x = [0.0; 10_000];
        x[9000] = 1.0;
        assert_eq!(encoded(&x, 15).1[0].standard.scale, 0.5);
    }
}
