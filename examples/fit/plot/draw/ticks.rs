//! Round numbers and dates in a range, at least a `gap` apart.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::Date;

use crate::read::cell::{self, SECONDS_IN_A_DAY};
use crate::report::rounded;

const DAYS_IN_A_MONTH: f64 = 365.25 / 12.0;
const STEPS_IN_SECONDS: [f64; 13] =
    [1., 5., 15., 30., 60., 300., 900., 1800., 3600., 7200., 10_800., 21_600., 43_200.];

pub type Tick = (f64, String);

pub fn numbers(range: &RangeInclusive<f64>, gap: f64) -> Vec<Tick> {
    let step = round_step(gap);
    let (unit, suffix) = match step {
        4e3..4e5 => (1e3, "k"),
        4e5..1e9 => (1e6, "M"),
        _ => (1.0, ""),
    };
    let label = |value: f64| match rounded(value / unit, 13) {
        _ if value == 0.0 => "0".to_owned(),
        text if step >= 1e9 => format!("{:e}", text.parse().unwrap_or(value)),
        text => text + suffix,
    };
    multiples(range, step).map(|value| (value, label(value).replace('-', "−"))).collect()
}

/// `range` and `gap` are in days.
pub fn dates(range: &RangeInclusive<f64>, gap: f64) -> Vec<Tick> {
    if gap > 20.0 {
        return months(range, gap / DAYS_IN_A_MONTH);
    }
    let (step, format) = match STEPS_IN_SECONDS.into_iter().find(|&s| s >= gap * SECONDS_IN_A_DAY) {
        Some(seconds @ ..60.0) => (seconds / SECONDS_IN_A_DAY, "%H:%M:%S"),
        Some(seconds) => (seconds / SECONDS_IN_A_DAY, "%m-%d %H:%M"),
        None => (round_step(gap.max(1.0)), "%Y-%m-%d"),
    };
    let tick = |days: f64| {
        let time = Timestamp::from_second((days * SECONDS_IN_A_DAY).round() as i64).ok()?;
        Some((days, time.strftime(format).to_string()))
    };
    multiples(range, step).filter_map(tick).collect()
}

/// `gap` is in months, which are counted from the year 0 so that round steps give round years.
fn months(range: &RangeInclusive<f64>, gap: f64) -> Vec<Tick> {
    let (step, format) = match [1.0, 2.0, 3.0, 6.0].into_iter().find(|&step| step >= gap) {
        Some(step) => (step, "%Y-%m"),
        None => (12.0 * round_step((gap / 12.0).max(1.0)), "%Y"),
    };
    let month = |days: f64| 1970.0 * 12.0 + days / DAYS_IN_A_MONTH;
    let tick = |month: f64| {
        let first = Date::new((month / 12.0) as i16, (month % 12.0) as i8 + 1, 1).ok()?;
        let days = cell::date(&first.to_string()).filter(|days| range.contains(days))?;
        Some((days, first.strftime(format).to_string()))
    };
    let about = month(*range.start()) - 1.0..=month(*range.end()) + 1.0;
    multiples(&about, step).filter_map(tick).collect()
}

/// The least of 1, 2 and 5 times a power of ten that is at least `gap`.
fn round_step(gap: f64) -> f64 {
    let power = 10f64.powf(gap.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= gap).unwrap_or(10.0)
}

fn multiples(range: &RangeInclusive<f64>, step: f64) -> impl Iterator<Item = f64> + use<> {
    let (first, last) = ((range.start() / step).ceil(), (range.end() / step).floor());
    (first as i64..=last as i64).map(move |k| k as f64 * step)
}
