//! Cutting text into records, each with the line that it starts on.

use anyhow::{Context, Result};
use csv::{Reader, ReaderBuilder, StringRecord};

#[derive(Clone, Default)]
pub struct Record<'a> {
    pub line: usize,
    /// The empty lines just above it, which the CSV reader passes over.
    pub gap: usize,
    pub raw: &'a str,
    pub cells: StringRecord,
}

impl Record<'_> {
    /// The cell without the spaces around it. One beyond the record's end is empty.
    pub fn cell(&self, place: usize) -> &str {
        self.cells.get(place).unwrap_or_default().trim()
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim).filter(|cell| !cell.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.filled().next().is_none()
    }

    /// The CSV reader lets an open quote swallow the rows below, to the next quote or the end.
    pub fn check_quotes(&self, separator: char) -> Result<()> {
        let mut rest = self.raw;
        while let Some(open) = rest.find('"') {
            let before = &self.raw[..self.raw.len() - rest.len() + open];
            rest = &rest[open + 1..];
            // Within a cell, as in 6" pipe, a quote is a character like any other.
            if !before.is_empty() && !before.ends_with(separator) {
                continue;
            }
            let close = closing_quote(rest).filter(|&close| {
                let next = rest[close + 1..].trim_start_matches(' ').chars().next();
                next.is_none_or(|c| c == separator || c == '\n') || !rest[..close].contains('\n')
            });
            let close = close.with_context(|| {
                let line = self.line + breaks(before);
                format!(
                    "line {line}: a quote opens a cell and is not closed; close it or remove it"
                )
            })?;
            rest = &rest[close + 1..];
        }
        Ok(())
    }
}

/// The first quote that is not doubled.
fn closing_quote(text: &str) -> Option<usize> {
    let mut quotes = text.match_indices('"').map(|(at, _)| at).peekable();
    while let Some(at) = quotes.next() {
        if quotes.next_if_eq(&(at + 1)).is_none() {
            return Some(at);
        }
    }
    None
}

fn breaks(text: &str) -> usize {
    text.bytes().filter(|&byte| byte == b'\n').count()
}

/// Lends one record at a time, so that a long file takes no more room than its text.
pub struct Records<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    record: Record<'a>,
}

impl<'a> Records<'a> {
    /// The lines of `text` must end in a bare line feed.
    pub fn new(text: &'a str, separator: char) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator as u8);
        let record = Record { line: 1, ..Record::default() };
        Records { text, reader: builder.from_reader(text.as_bytes()), record }
    }

    pub fn next(&mut self) -> Result<Option<&Record<'a>>> {
        let record = &mut self.record;
        let start = self.reader.position().byte() as usize;
        if !self.reader.read_record(&mut record.cells)? {
            return Ok(None);
        }
        // The reader's own line numbers fall short after an empty line.
        let taken = &self.text[start..self.reader.position().byte() as usize];
        let raw = taken.trim_start_matches('\n');
        record.gap = taken.len() - raw.len();
        record.line += breaks(record.raw) + record.gap;
        record.raw = raw;
        Ok(Some(record))
    }
}
