//! A picture of the fit: the curve for one number or date, or else targets against predictions.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use heavytail::{Interval, Summary};
use jiff::Timestamp;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::fitted::Fitted;
use crate::options::Options;
use crate::read::cell::SECONDS_IN_A_DAY;
use crate::report::rounded;
use crate::schema::{Field, Kind, Schema};
use crate::table::Table;

/// Coordinates are whole pixels, so a smooth curve needs many.
const SIZE: (u32, u32) = (1800, 960);
const CURVE_POINTS: usize = 240;
const MAX_DOTS: usize = 2000;
const FONT: (&str, u32) = ("sans-serif", 34);
const DIGIT_WIDTH: u32 = 21;

const INK: RGBColor = RGBColor(45, 50, 60);
const MEAN: RGBColor = RGBColor(16, 72, 150);
const CREDIBLE: RGBColor = RGBColor(134, 178, 230);
const PREDICTIVE: RGBColor = RGBColor(214, 230, 247);

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Band = fn(&Summary) -> Interval;
type Point = (f64, f64);

pub fn svg(
    fitted: &Fitted,
    train: Option<&Table>,
    new: Option<&Table>,
    options: &Options,
) -> Result<String> {
    let percent = rounded(100.0 * options.level, 12);
    let Schema { inputs, target } = &fitted.schema;
    let target = match &target.kind {
        Kind::Binary([_, one]) => format!("{} = {one}", target.name),
        _ => target.name.clone(),
    };
    if let [input @ Field { kind: Kind::Number | Kind::Date, .. }] = &inputs[..] {
        let table = train.or(new).context("a stored fit needs --predict for its rows")?;
        let table = some_rows(table, |row| !table.x[row].is_nan())?;
        let span = extent(table.x.iter().copied(), 0.04);
        let step = (span.end - span.start) / (CURVE_POINTS - 1) as f64;
        let grid: Vec<f64> = (0..CURVE_POINTS).map(|k| span.start + step * k as f64).collect();
        let summaries = fitted.posterior.predict(&grid)?.summary(options.level, None)?;
        let dots = table.x.into_iter().zip(table.y.unwrap_or_default());
        let dots: Vec<Point> = dots.filter(|(_, y)| !y.is_nan()).collect();
        let ranges = [span, heights(&summaries, &dots)];
        let across = if input.kind == Kind::Date { date_tick } else { tick };
        frame([&input.name, &target], across, ranges, &dots, |chart| {
            curve(chart, &grid, &summaries, &percent)
        })
    } else {
        let scored = [new, train].into_iter().flatten().find(|table| table.y.is_some());
        let table = scored.context("a stored fit needs --predict, with the target")?;
        let table = some_rows(table, |row| table.y.as_ref().is_some_and(|y| !y[row].is_nan()))?;
        let summaries = fitted.summarise(&table, options)?;
        let means = || summaries.iter().map(|row| row.mean);
        let dots: Vec<Point> = means().zip(table.y.unwrap_or_default()).collect();
        let ranges = [extent(means(), 0.04), heights(&summaries, &dots)];
        let names = [&format!("predicted {target}"), &target];
        frame(names, tick, ranges, &dots, |chart| bars(chart, &summaries, &percent))
    }
}

/// Draws the axes, then `contents`, and over them the data and the legend.
fn frame(
    names: [&String; 2],
    tick_across: fn(f64, &Range<f64>) -> String,
    [across, up]: [Range<f64>; 2],
    dots: &[Point],
    contents: impl FnOnce(&mut Chart) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    {
        let root = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        root.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&root)
            .margin(30)
            .x_label_area_size(90)
            .y_label_area_size(60 + DIGIT_WIDTH * tick_length(&up))
            .build_cartesian_2d(across.clone(), up.clone())?;
        // Plotters escapes markup, but XML cannot hold these characters at all.
        let illegal = |c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}');
        let [x_name, y_name] = names.map(|name| name.replace(illegal, " "));
        chart
            .configure_mesh()
            .disable_mesh()
            .axis_style(INK.stroke_width(2))
            .label_style(FONT.with_color(INK))
            .x_labels(8)
            .y_labels(8)
            .x_label_formatter(&|&value| tick_across(value, &across))
            .y_label_formatter(&|&value| tick(value, &up))
            .x_desc(x_name)
            .y_desc(y_name)
            .draw()?;
        contents(&mut chart)?;
        let dot = |at| Circle::new(at, 5, INK.mix(0.7).filled());
        chart
            .draw_series(dots.iter().map(|&at| Circle::new(at, 5, INK.mix(0.7).filled())))?
            .label("data")
            .legend(move |(x, y)| dot((x + 20, y)));
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .margin(24)
            .legend_area_size(56)
            .label_font(FONT.with_color(INK))
            .draw()?;
        root.present()?;
    }
    Ok(svg)
}

/// Each band's name, colour and interval, the wider first.
fn bands(percent: &str) -> [(String, RGBColor, Band); 2] {
    [
        (format!("{percent}% predictive: a new observation"), PREDICTIVE, |row| row.predictive),
        (format!("{percent}% credible: the function"), CREDIBLE, |row| row.credible),
    ]
}

fn swatch(colour: RGBColor, half_height: i32) -> impl Fn((i32, i32)) -> Rectangle<(i32, i32)> {
    move |(x, y)| Rectangle::new([(x, y - half_height), (x + 40, y + half_height)], colour.filled())
}

fn curve(chart: &mut Chart, grid: &[f64], summaries: &[Summary], percent: &str) -> Result<()> {
    let rows = || grid.iter().copied().zip(summaries);
    for (name, colour, interval) in bands(percent) {
        let lower = rows().map(|(x, row)| (x, interval(row).low));
        let outline = lower.chain(rows().rev().map(|(x, row)| (x, interval(row).high)));
        let band = Polygon::new(outline.collect::<Vec<_>>(), colour);
        chart.draw_series([band])?.label(name).legend(swatch(colour, 11));
    }
    mean_line(chart, rows().map(|(x, row)| (x, row.mean)).collect())
}

fn bars(chart: &mut Chart, summaries: &[Summary], percent: &str) -> Result<()> {
    for (name, colour, interval) in bands(percent) {
        let bar = |row: &Summary| {
            let ends = [interval(row).low, interval(row).high].map(|end| (row.mean, end));
            PathElement::new(ends, colour.stroke_width(6))
        };
        chart.draw_series(summaries.iter().map(bar))?.label(name).legend(swatch(colour, 11));
    }
    let span = extent(summaries.iter().map(|row| row.mean), 0.0);
    mean_line(chart, vec![(span.start, span.start), (span.end, span.end)])
}

fn mean_line(chart: &mut Chart, points: Vec<Point>) -> Result<()> {
    let line = PathElement::new(points, MEAN.stroke_width(5));
    chart.draw_series([line])?.label("posterior mean").legend(swatch(MEAN, 2));
    Ok(())
}

/// Evenly spaced rows of those that can be drawn, few enough to draw.
fn some_rows(table: &Table, is_drawable: impl Fn(usize) -> bool) -> Result<Table> {
    let rows: Vec<usize> = (0..table.rows()).filter(|&row| is_drawable(row)).collect();
    ensure!(!rows.is_empty(), "every row is blank");
    let step = rows.len().div_ceil(MAX_DOTS);
    Ok(table.select(&rows.into_iter().step_by(step).collect::<Vec<_>>()))
}

fn heights(summaries: &[Summary], dots: &[Point]) -> Range<f64> {
    let ends = summaries.iter().flat_map(|row| [row.predictive.low, row.predictive.high]);
    extent(ends.chain(dots.iter().map(|dot| dot.1)), 0.04)
}

/// The range of `values` with a `margin` at each end, and always wide enough for distinct ticks.
fn extent(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let widen = |(low, high): Point, value: f64| (low.min(value), high.max(value));
    let (low, high) = values.fold((f64::MAX, f64::MIN), widen);
    let least = if high > low { 1e-10 * high.abs() } else { 0.01 * high.abs().max(1.0) };
    let padding = (margin * (high - low)).max(least);
    low - padding..high + padding
}

fn tick(value: f64, range: &Range<f64>) -> String {
    let is_zero = value.abs() < 1e-9 * (range.end - range.start);
    rounded(if is_zero { 0.0 } else { value }, 13)
}

fn date_tick(days: f64, range: &Range<f64>) -> String {
    let format = if range.end - range.start < 8.0 { "%m-%d %H:%M" } else { "%Y-%m-%d" };
    let time = Timestamp::from_second((days * SECONDS_IN_A_DAY).round() as i64);
    time.map_or_else(|_| String::new(), |time| time.strftime(format).to_string())
}

/// About the most characters in a tick's label.
fn tick_length(range: &Range<f64>) -> u32 {
    let size = range.start.abs().max(range.end.abs());
    let digits = (size / (range.end - range.start)).log10().max(0.0) as usize + 2;
    rounded(-size, digits).len() as u32
}
