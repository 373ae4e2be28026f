//! The results as SVG plots.

use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use crate::axis::Axis;
use crate::fit::{LEVEL, Method};
use crate::plan::{Curve, Experiment, Factor};
use crate::rate::Rate;
use crate::results::Results;
use crate::summary::{Estimate, Measure};
use crate::truth::Truth;

const PANEL: (u32, u32) = (270, 270);
const LEGEND_HEIGHT: u32 = 56;
const MAX_COLUMNS: usize = 4;
const FONT: (&str, u32) = ("sans-serif", 15);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// What a panel draws, and the legend names.
struct Line {
    name: String,
    look: Look,
    points: Vec<(f64, Estimate)>,
}

#[derive(Clone, Copy)]
enum Look {
    Measured(RGBColor),
    /// Grey dashes of this length.
    Guide(u32),
}

struct Panel {
    title: String,
    measure: Measure,
    lines: Vec<Line>,
}

/// Writes a file for each measure of an experiment on n, and one file for an experiment on the model.
pub fn plot(experiment: &Experiment, results: &Results, folder: &Path) -> Result<()> {
    let truths = experiment.truths();
    let figure = |name: &str, measures: &[Measure]| {
        let pairs = measures.iter().flat_map(|&m| truths.iter().map(move |&truth| (truth, m)));
        let panels = pairs.map(|(truth, measure)| Panel::new(experiment, results, truth, measure));
        let path = folder.join(name).with_extension("svg");
        draw_figure(&path, experiment, &panels.collect::<Result<Vec<_>>>()?)
    };
    match experiment.factor {
        Factor::Rows => Measure::ALL.into_iter().try_for_each(|m| figure(m.name(), &[m])),
        Factor::Tempering | Factor::Width => figure(experiment.factor.name(), &Measure::ALL),
        Factor::Batch | Factor::Effort => Ok(()),
    }
}

impl Panel {
    fn new(
        experiment: &Experiment,
        results: &Results,
        truth: Truth,
        measure: Measure,
    ) -> Result<Panel> {
        let line = |Curve { base, values }: &Curve| {
            let point = |&x| Some((x, measure.estimate(results, experiment.factor.set(*base, x))?));
            let points = values.iter().filter_map(point).collect();
            Line {
                name: base.method.to_string(),
                look: Look::Measured(colour(base.method)),
                points,
            }
        };
        let mut lines: Vec<Line> = experiment.curves_of(truth).map(line).collect();
        lines.retain(|line| !line.points.is_empty());

        let values = experiment.values();
        let guide = |name: &str, dash, points: Vec<(f64, f64)>| {
            let points = points.into_iter().map(|(x, mean)| (x, Estimate { mean, error: None }));
            Line { name: name.to_owned(), look: Look::Guide(dash), points: points.collect() }
        };
        match (measure.power(), lines.first().map(|line| line.points[0].1.mean)) {
            (None, _) => {
                lines.push(guide("nominal", 6, values.iter().map(|&x| (x, LEVEL)).collect()))
            }
            // A rate has no constant, so each starts where the first line does.
            (Some(power), Some(start)) if experiment.factor == Factor::Rows => {
                for (rate, dash) in Rate::ALL.into_iter().zip([PANEL.0, 8, 2]) {
                    let points = rate.points(truth, &values)?;
                    let scaled = |&(x, y): &(f64, f64)| (x, start * (y / points[0].1).powf(power));
                    lines.push(guide(rate.name(), dash, points.iter().map(scaled).collect()));
                }
            }
            _ => {}
        }
        Ok(Panel { title: format!("{truth}: {}", measure.title()), measure, lines })
    }

    fn draw(&self, area: &Area, experiment: &Experiment) -> Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let points = self.lines.iter().flat_map(|line| &line.points);
        let ends: Vec<f64> = points.flat_map(|&(_, estimate)| error_bar(estimate)).collect();
        let y =
            if self.measure == Measure::Coverage { Axis::shares() } else { Axis::around(&ends) };
        let mut chart = (ChartBuilder::on(area).caption(&self.title, FONT).margin(8))
            .x_label_area_size(36)
            .y_label_area_size(38)
            .build_cartesian_2d(Axis::ticked(experiment.values()), y)?;
        (chart.configure_mesh().disable_x_mesh().bold_line_style(BLACK.mix(0.08)))
            .x_desc(experiment.factor.name())
            .label_style((FONT.0, 14))
            .x_label_formatter(&f64::to_string)
            .y_label_formatter(&f64::to_string)
            .draw()?;
        for line in self.lines.iter().rev() {
            let pixel = |x, y| chart.backend_coord(&(x, y));
            let canvas = area.use_screen_coord();
            line.look
                .draw(&canvas, line.points.iter().map(|&(x, y)| pixel(x, y.mean)).collect())?;
            for &(x, estimate) in line.points.iter().filter(|(_, y)| y.error.is_some()) {
                line.look.draw(&canvas, error_bar(estimate).map(|y| pixel(x, y)).to_vec())?;
            }
        }
        Ok(())
    }
}

impl Look {
    fn draw(self, area: &Area, pixels: Vec<(i32, i32)>) -> Result<()> {
        match self {
            Look::Measured(colour) => {
                area.draw(&PathElement::new(pixels, colour.stroke_width(2)))?
            }
            Look::Guide(dash) => {
                area.draw(&DashedPathElement::new(pixels, dash, 4, BLACK.mix(0.7)))?
            }
        }
        Ok(())
    }
}

/// One standard error to each side. For positive values that is never negative.
fn error_bar(Estimate { mean, error }: Estimate) -> [f64; 2] {
    [-1.0, 1.0].map(|side| mean + side * error.unwrap_or(0.0))
}

/// From Okabe and Ito's palette, which colour-blind readers can tell apart.
fn colour(method: Method) -> RGBColor {
    match method {
        Method::Default => RGBColor(0, 114, 178),
        Method::DefaultVb => RGBColor(86, 180, 233),
        Method::Directed => RGBColor(0, 158, 115),
        Method::Constant => RGBColor(213, 94, 0),
        Method::ConstantVb | Method::ConstantAwake => RGBColor(230, 159, 0),
        Method::Gaussian => RGBColor(204, 121, 167),
    }
}

fn draw_figure(path: &Path, experiment: &Experiment, panels: &[Panel]) -> Result<()> {
    let columns = panels.len().min(MAX_COLUMNS);
    let rows = panels.len().div_ceil(columns);
    let size = (PANEL.0 * columns as u32, PANEL.1 * rows as u32 + LEGEND_HEIGHT);
    let root = SVGBackend::new(path, size).into_drawing_area();
    root.fill(&WHITE)?;
    let (legend, grid) = root.split_vertically(LEGEND_HEIGHT);
    draw_legend(&legend, panels)?;
    for (area, panel) in grid.split_evenly((rows, columns)).iter().zip(panels) {
        panel.draw(area, experiment)?;
    }
    Ok(root.present()?)
}

/// A row of the methods, and under it a row of the guides.
fn draw_legend(area: &Area, panels: &[Panel]) -> Result<()> {
    let mut named: [Vec<&str>; 2] = Default::default();
    for Line { name, look, .. } in panels.iter().flat_map(|panel| &panel.lines) {
        let row = usize::from(matches!(look, Look::Guide(_)));
        if !named[row].contains(&name.as_str()) {
            let (x, y) = (20 + 172 * named[row].len() as i32, 16 + 22 * row as i32);
            look.draw(area, vec![(x, y), (x + 32, y)])?;
            area.draw(&Text::new(name.as_str(), (x + 38, y - 5), FONT))?;
            named[row].push(name);
        }
    }
    Ok(())
}
