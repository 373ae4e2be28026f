//! Figures as plain data, and their SVG. Lengths are in pixels.

mod axis;
mod mark;
mod panel;
mod text;
mod ticks;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

pub use axis::Axis;
pub use mark::{Mark, Point};
pub use panel::Panel;
pub use text::{Heading, shorten};

/// Coordinates are whole pixels, so a smooth curve needs many. Text is sized for half this width.
const WIDTH: i32 = 1800;
const MARGIN: i32 = 16;
const MAX_COLUMNS: usize = 3;

pub const INK: RGBColor = RGBColor(45, 50, 60);
pub const GUIDE: RGBColor = RGBColor(140, 147, 158);
pub const MEAN: RGBColor = RGBColor(16, 72, 150);
pub const CREDIBLE: RGBColor = RGBColor(150, 189, 234);
pub const PREDICTIVE: RGBColor = RGBColor(208, 226, 246);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Pixel = (i32, i32);

/// Panels in rows of equal cells.
pub struct Section {
    pub heading: Option<Heading>,
    pub row_height: i32,
    pub panels: Vec<Panel>,
}

impl Section {
    fn rows(&self) -> usize {
        self.panels.len().div_ceil(MAX_COLUMNS)
    }

    fn heading_height(&self) -> i32 {
        self.heading.as_ref().map_or(0, |_| Heading::HEIGHT)
    }

    fn height(&self) -> i32 {
        self.heading_height() + self.rows() as i32 * self.row_height
    }

    fn draw(&self, area: &Area) -> Result<()> {
        self.heading.iter().try_for_each(|heading| heading.draw(area))?;
        let shape = (self.rows(), self.panels.len().div_ceil(self.rows()));
        let cells = area.margin(self.heading_height(), 0, 0, 0).split_evenly(shape);
        self.panels.iter().zip(&cells).try_for_each(|(panel, cell)| panel.draw(cell))
    }
}

/// The sections that have panels, one below another.
pub fn svg(sections: &[Section]) -> Result<String> {
    let sections = || sections.iter().filter(|section| !section.panels.is_empty());
    let height = sections().map(Section::height).sum::<i32>() + 2 * MARGIN;
    let mut svg = String::new();
    {
        let size = (WIDTH as u32, height as u32);
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        root.fill(&WHITE)?;
        let mut rest = root.margin(MARGIN, MARGIN, MARGIN, MARGIN);
        for section in sections() {
            let area;
            (area, rest) = rest.split_vertically(section.height());
            section.draw(&area)?;
        }
        root.present()?;
    }
    Ok(svg)
}
