//! What the values of one column say about how to scale it.

/// x ↦ (x − centre) / spread
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Affine {
    #[cfg_attr(feature = "serde", serde(with = "crate::decimal"))]
    pub centre: f64,
    /// 0 for a constant column, which maps to 0 everywhere.
    #[cfg_attr(feature = "serde", serde(with = "crate::decimal"))]
    pub spread: f64,
}

impl Affine {
    pub const IDENTITY: Affine = Affine { centre: 0.0, spread: 1.0 };

    /// The mean and standard deviation. No square is taken in the column's own units, where it
    /// could overflow or vanish.
    pub fn of(values: impl Iterator<Item = f64> + Clone) -> Affine {
        let (low, high) = values.clone().fold((f64::MAX, f64::MIN), |(low, high), value| {
            (if value < low { value } else { low }, if value > high { value } else { high })
        });
        let range = high - low;
        if coincide(low, high) {
            return Affine { centre: low, spread: 0.0 };
        }
        let (mut count, mut sum, mut squares, inverse) = (0.0, 0.0, 0.0, range.recip());
        for value in values {
            let share = (value - low) * inverse;
            (count, sum, squares) = (count + 1.0, sum + share, squares + share * share);
        }
        let mean = sum / count;
        Affine {
            centre: low + mean * range,
            spread: (squares / count - mean * mean).sqrt() * range,
        }
    }

    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        if self.spread == 0.0 { 0.0 } else { (value - self.centre) / self.spread }
    }

    #[inline]
    pub fn invert(self, value: f64) -> f64 {
        self.centre + value * self.spread
    }
}

/// Up to a few thousand values of a column, in order.
pub(crate) struct Sorted(Vec<f64>);

impl Sorted {
    pub fn new(values: impl Iterator<Item = f64>) -> Sorted {
        let mut values: Vec<f64> = values.collect();
        values.sort_unstable_by(f64::total_cmp);
        Sorted(values)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The count of the commonest value.
    pub fn most_copies(&self) -> usize {
        self.0.chunk_by(|a, b| a == b).map(<[_]>::len).fold(0, usize::max)
    }

    pub fn quantile(&self, probability: f64) -> f64 {
        self.0[((self.0.len() - 1) as f64 * probability).round() as usize]
    }

    /// Bounds that only gross outliers pass.
    pub fn fences(&self) -> (f64, f64) {
        let (low, high) = (self.quantile(0.15), self.quantile(0.85));
        let reach = if coincide(low, high) { f64::INFINITY } else { 4.0 * (high - low) };
        (low - reach, high + reach)
    }

    /// The grid that the values were rounded to, or 0 if too few are tied to tell.
    pub fn rounding_step(&self) -> f64 {
        let gaps = || self.0.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0);
        let tied = 2 * gaps().count() < self.0.len();
        if tied { gaps().reduce(f64::min).unwrap_or(0.0) } else { 0.0 }
    }

    /// Maps that take the stretches between `count + 1` quantiles to [0, 1]. A column with hardly
    /// more distinct values than that gets one for each gap.
    pub fn ramps(&self, count: usize) -> Vec<Affine> {
        if count == 0 {
            return Vec::new();
        }
        let mut knots = self.0.clone();
        knots.dedup_by(|high, low| coincide(*low, *high));
        if knots.len() > count * 3 / 2 + 1 {
            knots = (0..=count).map(|k| self.quantile(k as f64 / count as f64)).collect();
        }
        let ramp = |pair: &[f64]| Affine { centre: pair[0], spread: pair[1] - pair[0] };
        let ramps: Vec<_> =
            knots.windows(2).filter(|pair| !coincide(pair[0], pair[1])).map(ramp).collect();
        // One ramp would only repeat the column.
        if ramps.len() > 1 { ramps } else { Vec::new() }
    }

    /// A map w such that asinh w(x) spreads the values much more evenly than x does, if one does.
    ///
    /// Its centre and spread come from the column, so it does not depend on units or offset.
    pub fn warp(&self) -> Option<Affine> {
        const POINTS: usize = 64;
        let count = POINTS.min(self.0.len());
        let points: Vec<f64> =
            (0..count).map(|k| self.quantile(k as f64 / (count - 1).max(1) as f64)).collect();
        let (low, middle, high) = (points[0], self.quantile(0.5), points[count - 1]);
        let (lower, upper) = (self.quantile(0.15), self.quantile(0.85));
        let bulk = upper - lower;
        let plain = unevenness(&points);
        if count < 16 || coincide(lower, upper) || plain < 0.2 {
            return None;
        }
        let warps = [low, middle, high].into_iter().flat_map(|centre| {
            [1.0, 0.3, 0.1, 0.03].map(|share| Affine { centre, spread: share * bulk })
        });
        let scored = warps.map(|warp| {
            let warped: Vec<f64> = points.iter().map(|&x| warp.apply(x).asinh()).collect();
            (unevenness(&warped), warp)
        });
        let (score, warp) = scored.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (score < plain / 2.0).then_some(warp)
    }
}

/// Whether two values differ by no more than a few roundings, as 0.3 and 0.1 + 0.2 do.
fn coincide(low: f64, high: f64) -> bool {
    high - low < (4.0 * f64::EPSILON * high.abs()).max(f64::MIN_POSITIVE)
}

/// One minus the squared correlation of sorted values with their ranks.
fn unevenness(sorted: &[f64]) -> f64 {
    let ranks = (0..sorted.len()).map(|rank| rank as f64);
    let (of_ranks, of_values) = (Affine::of(ranks.clone()), Affine::of(sorted.iter().copied()));
    let products =
        ranks.zip(sorted).map(|(rank, &value)| of_ranks.apply(rank) * of_values.apply(value));
    1.0 - (products.sum::<f64>() / sorted.len() as f64).powi(2)
}
