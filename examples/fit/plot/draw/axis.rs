//! The range of an axis, and how it is labelled.

use super::mark::Mark;
use super::ticks::{self, Tick};
use crate::report::percent;
use crate::schema::Kind;

const PADDING: f64 = 0.04;

pub struct Axis {
    /// The values at the left and the right, or at the bottom and the top.
    pub low: f64,
    pub high: f64,
    pub(super) name: String,
    scale: Scale,
}

enum Scale {
    Number,
    Whole,
    Percent,
    Date,
    Labels(Vec<String>),
}

impl Axis {
    /// Around `values`, and always wide enough for distinct ticks.
    pub fn spanning(values: impl IntoIterator<Item = f64>) -> Axis {
        let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values.into_iter().fold((f64::MAX, f64::MIN), widen);
        let least = if high > low { 1e-10 * high.abs() } else { 0.01 * high.abs().max(1.0) };
        let padding = (PADDING * (high - low)).max(least).max(1e-300);
        Axis { low: low - padding, high: high + padding, name: String::new(), scale: Scale::Number }
    }

    pub fn across(marks: &[Mark]) -> Axis {
        Axis::spanning(marks.iter().flat_map(|mark| &mark.points).map(|point| point.0))
    }

    pub fn up(marks: &[Mark]) -> Axis {
        Axis::spanning(marks.iter().flat_map(|mark| &mark.points).map(|point| point.1))
    }

    /// Label k is at k, and the first is at the top.
    pub fn labelled(labels: impl Iterator<Item = String>) -> Axis {
        let labels: Vec<String> = labels.collect();
        let low = labels.len() as f64 - 0.4;
        Axis { low, high: -0.6, name: String::new(), scale: Scale::Labels(labels) }
    }

    pub fn named(self, name: &str) -> Axis {
        Axis { name: name.to_owned(), ..self }
    }

    pub fn of(self, kind: &Kind) -> Axis {
        if *kind == Kind::Date { Axis { scale: Scale::Date, ..self } } else { self }
    }

    pub fn in_percent(self) -> Axis {
        Axis { scale: Scale::Percent, ..self }
    }

    /// Numbers get no ticks between the whole ones.
    pub fn whole(self) -> Axis {
        if matches!(self.scale, Scale::Number) {
            Axis { scale: Scale::Whole, ..self }
        } else {
            self
        }
    }

    pub(super) fn has_labels(&self) -> bool {
        matches!(self.scale, Scale::Labels(_))
    }

    /// The pixel of `value`, on an axis that runs from `start` to `end`.
    pub(super) fn place(&self, value: f64, [start, end]: [i32; 2]) -> i32 {
        let share = (value - self.low) / (self.high - self.low);
        start + (share * f64::from(end - start)).round() as i32
    }

    /// Every label, or else round values that are at least 1/`parts` of the axis apart.
    pub fn ticks(&self, parts: u32) -> Vec<Tick> {
        let (range, gap) = (self.low..=self.high, (self.high - self.low) / f64::from(parts));
        match &self.scale {
            Scale::Number => ticks::numbers(&range, gap),
            Scale::Whole => ticks::numbers(&range, gap.max(1.0)),
            Scale::Percent => {
                ticks::numbers(&range, gap).into_iter().map(|(at, _)| (at, percent(at))).collect()
            }
            Scale::Date => ticks::dates(&range, gap),
            Scale::Labels(labels) => (0..).map(f64::from).zip(labels.iter().cloned()).collect(),
        }
    }
}
