//! A plot's axis, with ticks of our choosing.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

pub struct Axis {
    range: Range<f64>,
    ticks: Vec<f64>,
    warp: fn(f64) -> f64,
}

impl Axis {
    /// A linear axis from 0 to 1.
    pub fn shares() -> Axis {
        Axis { range: 0.0..1.0, ticks: vec![0.0, 0.25, 0.5, 0.75, 1.0], warp: |share| share }
    }

    /// A logarithmic axis with a tick at each of the ascending `values` that has room for a label.
    pub fn ticked(mut values: Vec<f64>) -> Axis {
        let range = padded(&values);
        values.dedup_by(|next, last| *next / *last < (range.end / range.start).powf(0.1));
        Axis { range, ticks: values, warp: f64::ln }
    }

    /// A logarithmic axis that holds `values`, with ticks at round numbers.
    pub fn around(values: &[f64]) -> Axis {
        let range = padded(values);
        let steps: &[f64] = if range.end > 8.0 * range.start {
            &[10.0, 20.0, 50.0]
        } else {
            &[10.0, 15.0, 20.0, 30.0, 40.0, 50.0, 70.0]
        };
        let round =
            (0..6).flat_map(|places| steps.iter().map(move |step| step / 10f64.powi(places)));
        Axis { ticks: round.filter(|tick| range.contains(tick)).collect(), range, warp: f64::ln }
    }
}

fn padded(values: &[f64]) -> Range<f64> {
    let low = values.iter().copied().fold(f64::INFINITY, f64::min);
    let high = values.iter().copied().fold(0.0, f64::max);
    let margin = (high / low).max(2.0).powf(0.06);
    low / margin..high * margin
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        let [start, end, value] = [self.range.start, self.range.end, *value].map(self.warp);
        first + (f64::from(last - first) * (value - start) / (end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}
