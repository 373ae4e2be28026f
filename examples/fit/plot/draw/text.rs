//! Text that fits its room, whatever the user's names are.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Area, INK, Pixel};

/// Plotters' sizes are the heights of lines, which are 1.24 ems.
const LABEL: f64 = 31.0;
const TITLE: f64 = 40.3;
const NOTE: RGBColor = RGBColor(100, 107, 120);
pub const INDENT: i32 = 16;

/// A title with a note below it.
pub struct Heading {
    pub title: String,
    pub note: String,
}

impl Heading {
    pub(super) const HEIGHT: i32 = 100;

    pub(super) fn draw(&self, area: &Area) -> Result<()> {
        let room = area.dim_in_pixel().0 as i32 - INDENT;
        let title = style(TITLE, FontStyle::Bold, HPos::Left);
        write(area, &self.title, room * 2 / 3, &title, (INDENT, 32))?;
        write(area, &self.note, room, &label(HPos::Left).color(&NOTE), (INDENT, 70))
    }
}

fn style(size: f64, weight: FontStyle, anchor: HPos) -> TextStyle<'static> {
    FontDesc::new(FontFamily::SansSerif, size, weight)
        .color(&INK)
        .pos(Pos::new(anchor, VPos::Center))
}

pub fn label(anchor: HPos) -> TextStyle<'static> {
    style(LABEL, FontStyle::Normal, anchor)
}

pub fn caption() -> TextStyle<'static> {
    style(LABEL, FontStyle::Bold, HPos::Left)
}

/// `room` is the width that the text may have as a label.
pub fn write(area: &Area, text: &str, room: i32, style: &TextStyle, at: Pixel) -> Result<()> {
    // Plotters escapes markup, but XML cannot hold these characters at all.
    let illegal = |c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    if !text.is_empty() {
        area.draw_text(&shorten(text, room).replace(illegal, " "), style, at)?;
    }
    Ok(())
}

/// About the width of a label in the wider of the common fonts, as the viewer chooses the font.
pub fn width(text: &str) -> i32 {
    text.chars().map(advance).fold(0, i32::saturating_add)
}

fn advance(c: char) -> i32 {
    match c {
        ' ' | '.' | ',' | ':' | '\'' | 'i' | 'j' | 'l' | 'I' => 8,
        '(' | ')' | '-' | 'f' | 'r' | 't' => 10,
        '_' | 'c' | 's' => 13,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '\u{2000}'.. => 25,
        '&' | '<' | '=' | '>' => 21,
        _ if c.is_uppercase() => 19,
        _ => 16,
    }
}

/// Cuts out the middle of a text that is wider than `room`, as long names tend to differ at an end.
pub fn shorten(text: &str, room: i32) -> String {
    fn take(chars: impl Iterator<Item = char>, room: i32) -> usize {
        let fits = |used: &mut i32, c| {
            *used += advance(c);
            (*used <= room).then_some(c.len_utf8())
        };
        chars.scan(0, fits).sum()
    }
    if take(text.chars(), room) == text.len() {
        return text.to_owned();
    }
    let half = (room - advance('…')) / 2;
    let (head, tail) = (take(text.chars(), half), take(text.chars().rev(), half));
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}
