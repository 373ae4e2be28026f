//! One pair of axes with its marks, laid out in a cell.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::text::{self, Heading, INDENT, label, write};
use super::ticks::Tick;
use super::{Area, Axis, GUIDE, Mark};

/// The room for a line of text, and that between a label and its axis.
const LINE: i32 = 40;
const GAP: i32 = 12;
const MAX_LABEL: i32 = 290;
/// Numbers get at least this room, so that the panels of a column line up.
const MIN_LABEL: i32 = 84;
const MAX_PARTS: u32 = 8;
const GRID: RGBColor = RGBColor(234, 237, 241);

pub struct Panel {
    pub heading: Option<Heading>,
    pub caption: String,
    pub x: Axis,
    pub y: Axis,
    /// Later ones are on top. All must be within the axes.
    pub marks: Vec<Mark>,
    /// The names of the first marks.
    pub legend: Vec<String>,
}

impl Panel {
    pub fn new(x: Axis, y: Axis, marks: Vec<Mark>) -> Panel {
        Panel { heading: None, caption: String::new(), x, y, marks, legend: Vec::new() }
    }

    pub fn headed(self, title: &str, note: &str) -> Panel {
        Panel { heading: Some(Heading { title: title.into(), note: note.into() }), ..self }
    }

    pub(super) fn draw(&self, area: &Area) -> Result<()> {
        let (width, height) = area.dim_in_pixel();
        let line_for = |text: &str| if text.is_empty() { 0 } else { LINE };
        let top = self.heading.as_ref().map_or(GAP, |_| Heading::HEIGHT) + line_for(&self.caption);
        let bottom = height as i32 - LINE - line_for(&self.x.name) - 2 * GAP;
        let y_ticks = self.y.ticks(((bottom - top) / LINE).min(MAX_PARTS as i32) as u32);
        let labels = widest(&y_ticks).clamp(MIN_LABEL, MAX_LABEL);
        let (left, right) = (INDENT + line_for(&self.y.name) + labels + GAP, width as i32 - LINE);
        let (across, up) = ([left, right], [bottom, top]);
        let rule = |ends: [_; 2], colour: RGBColor| {
            area.draw(&PathElement::new(ends, colour.stroke_width(2)))
        };

        self.heading.iter().try_for_each(|heading| heading.draw(area))?;
        write(area, &self.caption, right * 7 / 8, &text::caption(), (INDENT, LINE / 2 + 4))?;
        for (value, text) in y_ticks {
            let y = self.y.place(value, up);
            rule([(left, y), (right, y)], GRID)?;
            let room = if self.y.has_labels() { labels } else { i32::MAX };
            write(area, &text, room, &label(HPos::Right), (left - GAP, y))?;
        }
        rule([(left, bottom), (right, bottom)], GUIDE)?;
        for (value, text) in self.x_ticks(across) {
            let x = self.x.place(value, across);
            rule([(x, bottom), (x, bottom + 8)], GUIDE)?;
            let inside = x.min(width as i32 - text::width(&text) / 2);
            write(area, &text, i32::MAX, &label(HPos::Center), (inside, bottom + LINE / 2 + 8))?;
        }
        let middle = (left + right) / 2;
        let (room, centred) = (2 * (width as i32 - middle), label(HPos::Center));
        write(area, &self.x.name, room, &centred, (middle, bottom + 3 * LINE / 2 + 6))?;
        let upright = centred.transform(FontTransform::Rotate270);
        write(area, &self.y.name, bottom - top, &upright, (INDENT + GAP, (top + bottom) / 2))?;

        for mark in &self.marks {
            let pixel = |&(x, y): &(f64, f64)| (self.x.place(x, across), self.y.place(y, up));
            mark.draw(area, mark.points.iter().map(pixel).collect())?;
        }
        for (row, (name, mark)) in (1..).zip(self.legend.iter().zip(&self.marks)) {
            let (x, y) = (left + 2 * GAP, top + row * LINE - GAP);
            mark.draw_key(area, (x, y))?;
            write(area, name, right - x, &label(HPos::Left), (x + LINE + GAP, y))?;
        }
        Ok(())
    }

    /// The most ticks whose labels do not touch, or else the outer two, as one gives no scale.
    fn x_ticks(&self, across: [i32; 2]) -> Vec<Tick> {
        let are_apart = |ticks: &Vec<Tick>| {
            ticks.array_windows().all(|[(a, first), (b, second)]| {
                let room = self.x.place(*b, across) - self.x.place(*a, across);
                room >= (text::width(first) + text::width(second)) / 2 + 2 * GAP
            })
        };
        let even = (1..=MAX_PARTS).rev().map(|parts| self.x.ticks(parts));
        let all = self.x.ticks(MAX_PARTS);
        let ends = all.iter().step_by(all.len().max(2) - 1).cloned().collect();
        let lone = || all.iter().take(1).cloned().collect();
        even.filter(|ticks| ticks.len() > 1).chain([ends]).find(are_apart).unwrap_or_else(lone)
    }
}

fn widest(ticks: &[Tick]) -> i32 {
    ticks.iter().map(|(_, label)| text::width(label)).max().unwrap_or(0)
}
