//! Shapes in the data's own units.

use anyhow::Result;
use heavytail::Interval;
use plotters::prelude::*;

use super::{Area, GUIDE, Pixel};

/// From this many, dots are translucent, so that a crowd shows.
const CROWD: usize = 30;

pub type Point = (f64, f64);

pub struct Mark {
    pub points: Vec<Point>,
    shape: Shape,
    colour: RGBColor,
}

enum Shape {
    Polygon,
    Line { width: u32 },
    Dots { radius: u32 },
}

impl Mark {
    pub fn band(rows: impl Iterator<Item = (f64, Interval)>, colour: RGBColor) -> Mark {
        let (mut points, upper): (Vec<_>, Vec<_>) =
            rows.map(|(x, Interval { low, high })| ((x, low), (x, high))).unzip();
        points.extend(upper.into_iter().rev());
        Mark { points, shape: Shape::Polygon, colour }
    }

    pub fn line(points: impl IntoIterator<Item = Point>, width: u32, colour: RGBColor) -> Mark {
        Mark { points: Vec::from_iter(points), shape: Shape::Line { width }, colour }
    }

    pub fn dots(points: impl IntoIterator<Item = Point>, radius: u32, colour: RGBColor) -> Mark {
        Mark { points: Vec::from_iter(points), shape: Shape::Dots { radius }, colour }
    }

    pub fn upright(x: f64, interval: Interval, width: u32, colour: RGBColor) -> Mark {
        Mark::line([(x, interval.low), (x, interval.high)], width, colour)
    }

    pub fn diagonal(low: f64, high: f64) -> Mark {
        Mark::line([(low, low), (high, high)], 2, GUIDE)
    }

    pub(super) fn draw(&self, area: &Area, pixels: Vec<Pixel>) -> Result<()> {
        match self.shape {
            Shape::Polygon => area.draw(&Polygon::new(pixels, self.colour))?,
            Shape::Line { width } => {
                area.draw(&PathElement::new(pixels, self.colour.stroke_width(width)))?;
            }
            Shape::Dots { radius } => {
                let style = self.colour.mix(if self.points.len() < CROWD { 1.0 } else { 0.7 });
                for at in pixels {
                    area.draw(&Circle::new(at, radius, style.filled()))?;
                }
            }
        }
        Ok(())
    }

    /// A sample of it for a legend, 40 wide.
    pub(super) fn draw_key(&self, area: &Area, (x, y): Pixel) -> Result<()> {
        let bar = |half| Rectangle::new([(x, y - half), (x + 40, y + half)], self.colour.filled());
        match self.shape {
            Shape::Polygon => Ok(area.draw(&bar(11))?),
            Shape::Line { .. } => Ok(area.draw(&bar(2))?),
            Shape::Dots { .. } => self.draw(area, vec![(x + 20, y)]),
        }
    }
}
