//! What a single cell holds.

use std::borrow::Cow;

use jiff::civil::{self, Time};
use jiff::fmt::temporal::Pieces;
use unicode_normalization::UnicodeNormalization;

/// The spellings of R, pandas, spreadsheets and databases. "None" and "Na" may well be levels.
const MISSING: [&str; 10] = ["", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "NaT", "NULL"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
pub const A_NUMBER: &str = "a finite number, with no unit or thousands mark";
pub const A_DATE: &str = "a date like 2024-01-31 or 2024-01-31T12:00";
pub const SECONDS_IN_A_DAY: f64 = 86_400.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Number,
    Date,
    /// Such as 01/02/2024, which may be in January or in February.
    OtherDate,
    /// Such as 1,234.5, $12 or 5%.
    Formatted,
    /// Such as 12 kg.
    WithUnit,
    Word,
}

pub fn is_missing(cell: &str) -> bool {
    MISSING.contains(&cell)
}

pub fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    let value = match decimal {
        Decimal::Comma if cell.contains('.') => return None,
        Decimal::Comma if cell.contains(',') => cell.replace(',', ".").parse(),
        _ => cell.parse(),
    };
    value.ok().filter(|value: &f64| value.is_finite())
}

/// Whether it is a number with either decimal mark.
pub fn is_number(cell: &str) -> bool {
    number(cell, Decimal::Point).or_else(|| number(cell, Decimal::Comma)).is_some()
}

/// Whether the mark in a number such as 1,234 or 12.500 could set off thousands.
pub fn may_be_thousands(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+']).split_once(['.', ',']).is_some_and(|(before, after)| {
        let leads = (1..=3).contains(&before.len()) && !before.starts_with('0');
        leads && after.len() == 3 && is_digits(after)
    })
}

/// An ISO 8601 month, date or date and time, in days since 1970. With no offset, it is in UTC.
pub fn date(cell: &str) -> Option<f64> {
    if cell.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let is_month = cell.len() == "2024-01".len();
    let cell: Cow<str> =
        if is_month { format!("{cell}-01").into() } else { cell.trim_end_matches(" UTC").into() };
    let pieces = Pieces::parse(cell.as_bytes()).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let seconds = local.duration_since(civil::date(1970, 1, 1).into()).as_secs_f64();
    let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
    Some((seconds - f64::from(offset)) / SECONDS_IN_A_DAY)
}

/// A level's name. Programs write the code 3 as 3.0 once its column has a blank.
pub fn level(cell: &str, decimal: Decimal) -> Cow<'_, str> {
    match cell.split_once(['.', ',']) {
        Some((whole, "0")) if is_digits(whole.trim_start_matches('-')) => whole.into(),
        Some(_) if number(cell, decimal).is_some() => cell.replace(',', ".").into(),
        _ => word(cell),
    }
}

/// One spelling for an accent, which some systems store as a character of its own.
pub fn word(cell: &str) -> Cow<'_, str> {
    if cell.is_ascii() { cell.into() } else { cell.nfc().collect() }
}

pub fn shape(cell: &str, decimal: Decimal) -> Shape {
    if number(cell, decimal).is_some() {
        Shape::Number
    } else if !cell.contains(char::is_numeric) {
        Shape::Word
    } else if date(cell).is_some() {
        Shape::Date
    } else if resembles_date(cell) {
        Shape::OtherDate
    } else {
        amount(cell).unwrap_or(Shape::Word)
    }
}

fn resembles_date(cell: &str) -> bool {
    let is_month = |part: &str| {
        let starts = |name: &&str| {
            name.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part))
        };
        part.len() >= 3 && MONTHS.iter().any(starts)
    };
    let is_short = |part: &str| part.len() <= 2 && is_digits(part) || is_month(part);
    let is_year = |part: &str| matches!(part.len(), 2 | 4) && is_digits(part);
    let mut parts = cell.split(['/', '.', '-', ' ', ',', 'T']).filter(|part| !part.is_empty());
    match [parts.next(), parts.next(), parts.next()] {
        [Some(a), Some(b), Some(c)] => {
            is_short(b) && (is_short(a) && is_year(c) || is_year(a) && is_short(c))
        }
        [Some(a), Some(b), None] => is_month(a) && is_year(b),
        _ => false,
    }
}

/// The shape of a number that is dressed for people to read.
fn amount(cell: &str) -> Option<Shape> {
    let is_symbol = |c: char| "$€£¥₹%+-−()".contains(c) || c.is_whitespace();
    let is_figure = |c: char| c.is_numeric() || ".,':".contains(c) || c.is_whitespace();
    let figures = cell.trim_start_matches(is_symbol);
    let unit = figures.trim_start_matches(is_figure);
    let is_unit = |c: char| c.is_alphabetic() || "°/²³. ".contains(c);
    if !figures.starts_with(char::is_numeric) || unit.starts_with(['+', '-']) {
        None
    } else if unit.chars().all(is_symbol) {
        Some(Shape::Formatted)
    } else {
        // "12 sq ft" is an amount, and "12 High St" is a label.
        let is_brief = !unit.contains(' ') || unit.len() <= 5;
        (is_brief && unit.chars().all(is_unit)).then_some(Shape::WithUnit)
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
