//! The panel of one main effect. Levels go down the side, where their names have room.

use anyhow::Result;

use super::compute::effects::{Effects, Grid};
use super::draw::{Axis, CREDIBLE, GUIDE, MEAN, Mark, Panel, shorten};
use crate::schema::Field;

pub fn panel(effects: &Effects, column: usize, field: &Field) -> Result<Panel> {
    let (grid, points) = effects.of(column)?;
    let means = points.iter().map(|point| (point.value, point.mean));
    let intervals = points.iter().map(|point| (point.value, point.credible));
    let along = |mut marks: Vec<Mark>, margin: f64| {
        let (first, last) = (points[0].value, points[points.len() - 1].value);
        let margin = margin * (last - first);
        let x = Axis::spanning([first - margin, last + margin]).of(&field.kind);
        let x = if points.iter().all(|own| own.value.fract() == 0.0) { x.whole() } else { x };
        marks.insert(0, Mark::line([(x.low, 0.0), (x.high, 0.0)], 2, GUIDE));
        Panel::new(x, Axis::up(&marks), marks)
    };
    let mut title = field.name.clone();
    let panel = match grid {
        Grid::Curve => {
            along(vec![Mark::band(intervals, CREDIBLE), Mark::line(means, 5, MEAN)], 0.0)
        }
        Grid::Points => {
            let bars = intervals.map(|(x, interval)| Mark::upright(x, interval, 10, CREDIBLE));
            along(bars.chain([Mark::dots(means, 7, MEAN)]).collect(), 0.4 / points.len() as f64)
        }
        Grid::Levels => {
            let shown = points.iter().filter(|point| !point.value.is_nan()).count();
            if let Some(all) = field.levels().map(|all| all.len()).filter(|&all| all > shown) {
                title = format!("{} ({shown} of {all} levels)", shorten(&title, 190));
            }
            let y = Axis::labelled(points.iter().map(|point| level_name(field, point.value)));
            let places = || points.iter().zip((0..).map(f64::from));
            let mut marks = vec![Mark::line([(0.0, y.low), (0.0, y.high)], 2, GUIDE)];
            marks.extend(places().map(|(point, y)| {
                Mark::line([(point.credible.low, y), (point.credible.high, y)], 10, CREDIBLE)
            }));
            marks.push(Mark::dots(places().map(|(point, y)| (point.mean, y)), 7, MEAN));
            Panel::new(Axis::across(&marks), y, marks)
        }
    };
    Ok(Panel { caption: title, ..panel })
}

fn level_name(field: &Field, code: f64) -> String {
    match field.levels() {
        _ if code.is_nan() => "(missing)".to_owned(),
        Some(levels) => levels[code as usize].clone(),
        None => "(given)".to_owned(),
    }
}
