//! Moments and quantiles.

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

/// Σ (x − x̄)²/n, without Bessel's correction.
pub(crate) fn variance(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let centre = mean(values.clone());
    mean(values.map(|value| (value - centre).powi(2)))
}

/// Whether two values differ by no more than a few roundings, as 0.3 and 0.1 + 0.2 do.
pub(crate) fn coincide(low: f64, high: f64) -> bool {
    high - low < (4.0 * f64::EPSILON * high.abs()).max(f64::MIN_POSITIVE)
}

/// The order statistics of a sample.
pub(crate) struct Sorted(Vec<f64>);

impl Sorted {
    pub fn new(values: impl Iterator<Item = f64>) -> Sorted {
        let mut values: Vec<f64> = values.collect();
        values.sort_unstable_by(f64::total_cmp);
        Sorted(values)
    }

    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// The nearest order statistic.
    pub fn quantile(&self, probability: f64) -> f64 {
        self.0[((self.0.len() - 1) as f64 * probability).round() as usize]
    }

    /// Bounds that only gross outliers pass: 4 (q₈₅ − q₁₅) beyond those two quantiles.
    pub fn fences(&self) -> (f64, f64) {
        let (low, high) = (self.quantile(0.15), self.quantile(0.85));
        let reach = if coincide(low, high) { f64::INFINITY } else { 4.0 * (high - low) };
        (low - reach, high + reach)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_divide_by_the_count() {
        let values = [1.0, 2.0, 6.0].into_iter();
        assert_eq!((mean(values.clone()), variance(values)), (3.0, 14.0 / 3.0));
    }

    #[test]
    fn fences_keep_out_only_gross_outliers() {
        let sorted = Sorted::new((0..20).map(f64::from).chain([1e9]));
        assert_eq!(sorted.fences(), (3.0 - 56.0, 17.0 + 56.0));
        let mostly_tied = Sorted::new([0.0; 20].into_iter().chain([5.0]));
        assert_eq!(mostly_tied.fences(), (f64::NEG_INFINITY, f64::INFINITY));
    }
}
