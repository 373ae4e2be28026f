//! The values that a target can take.

use crate::base::{Result, check_range};

/// A value is on a grid if it is within this share of a step from a point of it.
const OFF_GRID: f64 = 1e-3;

/// The values that a target can take. The default is every real number.
///
/// A fit finds it from the targets, unless [`Data::support`](crate::Data::support) states it, and
/// [`Posterior::support`](crate::Posterior::support) reports it. Means, bands and quantiles stay
/// inside it.
///
/// ```
/// use heavytail::Support;
///
/// let share = Support { low: Some(0.0), high: Some(1.0), step: None };
/// let count = Support { low: Some(0.0), high: None, step: Some(1.0) };
/// assert_eq!([share, count].map(|own| own.to_string()), ["from 0 to 1", "from 0 up, in steps of 1"]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Support {
    /// The least value.
    pub low: Option<f64>,
    /// The greatest value.
    pub high: Option<f64>,
    /// The spacing of the grid that the targets and both bounds lie on.
    pub step: Option<f64>,
}

impl Support {
    pub(crate) fn check(&self) -> Result<()> {
        for bound in [self.low, self.high].into_iter().flatten() {
            check_range(
                "a bound",
                bound,
                bound.abs() <= super::MAX_MAGNITUDE,
                "from -1e250 to 1e250",
            )?;
        }
        let (low, high) = self.bounds();
        check_range("the lower bound", low, low < high, "below the upper one")?;
        let step = self.step.unwrap_or(1.0);
        let valid = (f64::MIN_POSITIVE..=super::MAX_MAGNITUDE).contains(&step);
        check_range("the grid's step", step, valid, "above 0 and at most 1e250")?;
        let fits = |(low, high)| self.contains(high, low) && high - low > step / 2.0;
        let valid = self.step.is_none() || self.low.zip(self.high).is_none_or(fits);
        check_range("the upper bound", high, valid, "a whole number of steps from the lower one")
    }

    /// The bounds, infinite where there is none.
    pub(crate) fn bounds(&self) -> (f64, f64) {
        (self.low.unwrap_or(f64::NEG_INFINITY), self.high.unwrap_or(f64::INFINITY))
    }

    /// Whether it holds `value`, if its grid passes through `origin`.
    pub(crate) fn contains(&self, value: f64, origin: f64) -> bool {
        let ((low, high), step) = (self.bounds(), self.step.unwrap_or(0.0));
        let steps = (value - origin) / step;
        (low - OFF_GRID * step..=high + OFF_GRID * step).contains(&value)
            && (step == 0.0 || (steps - steps.round()).abs() <= OFF_GRID)
    }
}

impl std::fmt::Display for Support {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.low, self.high) {
            (Some(low), Some(high)) => write!(f, "from {low} to {high}"),
            (Some(low), None) => write!(f, "from {low} up"),
            (None, Some(high)) => write!(f, "up to {high}"),
            (None, None) => write!(f, "unbounded"),
        }?;
        self.step.map_or(Ok(()), |step| write!(f, ", in steps of {step}"))
    }
}
