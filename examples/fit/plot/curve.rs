//! The fitted curve of a single number or date, over the data.

use anyhow::{Result, ensure};

use super::compute::sample;
use super::draw::{Axis, CREDIBLE, INK, MEAN, Mark, PREDICTIVE, Panel, Point, Section};
use super::target_name;
use crate::fitted::Fitted;
use crate::options::Options;
use crate::report::percent;
use crate::table::Table;

const HEIGHT: i32 = 960;
const POINTS: usize = 240;
const MAX_DOTS: usize = 1100;

pub fn section(fitted: &Fitted, table: &Table, options: &Options) -> Result<Section> {
    let (input, target) = (&fitted.schema.inputs[0], &fitted.schema.target);
    let filled: Vec<usize> = (0..table.rows()).filter(|&row| !table.x[row].is_nan()).collect();
    ensure!(!filled.is_empty(), "every row is blank");
    let table = table.select(&sample::uniform(filled, MAX_DOTS, options.seed));
    let x = Axis::spanning(table.x.iter().copied()).of(&input.kind).named(&input.name);
    let grid = sample::grid(x.low, x.high, POINTS);
    let prediction = fitted.posterior.predict(&grid)?.threads(options.threads());
    let summaries = prediction.summary(options.level, None)?;

    let rows = || grid.iter().copied().zip(&summaries);
    let dots = table.x.into_iter().zip(table.y.unwrap_or_default());
    let dots: Vec<Point> = dots.filter(|(_, y)| !y.is_nan()).collect();
    let marks = vec![
        Mark::band(rows().map(|(x, row)| (x, row.predictive)), PREDICTIVE),
        Mark::band(rows().map(|(x, row)| (x, row.credible)), CREDIBLE),
        Mark::line(rows().map(|(x, row)| (x, row.mean)), 5, MEAN),
        Mark::dots(dots, 5, INK),
    ];
    let level = percent(options.level);
    let legend = vec![
        format!("{level} predictive: a new observation"),
        format!("{level} credible: the function"),
        "posterior mean".to_owned(),
        "data".to_owned(),
    ];
    let y = Axis::up(&marks).of(&target.kind).named(&target_name(target));
    let panel = Panel { legend, ..Panel::new(x, y, marks) };
    Ok(Section { heading: None, row_height: HEIGHT, panels: vec![panel] })
}
