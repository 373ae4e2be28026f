//! Finding a file's separator and its header, from its first lines.

use std::cmp::Reverse;

use anyhow::{Context, Result, bail, ensure};

use super::cell;
use super::records::{Record, Records};

/// Commas are last, as they are the likeliest to cut every line evenly by chance.
const SEPARATORS: [(char, &str); 4] =
    [('\t', "tabs"), (';', "semicolons"), ('|', "bars"), (',', "commas")];
const FIRST_RECORDS: usize = 200;

pub struct Layout {
    pub separator: char,
    /// A column may have no name. Those at the end that also have no cells are not listed.
    pub names: Vec<String>,
    /// The cells in most rows, which is more than the names if rows end in a separator.
    pub width: usize,
    pub header_line: usize,
    pub has_title: bool,
}

impl Layout {
    /// `expected` are names that the header should have.
    pub fn find(text: &str, expected: &[&str]) -> Result<Layout> {
        let head = Head::most_even(text, expected)?;
        head.records.iter().try_for_each(|record| record.check_quotes(head.separator))?;
        let index = head.header(expected)?;
        let header = &head.records[index];
        let mut names: Vec<String> = header.cells.iter().map(|name| name.trim().into()).collect();
        if head.omits_row_names(index) {
            names.insert(0, String::new());
        }
        while names.last().is_some_and(String::is_empty) && !head.is_used(names.len() - 1) {
            names.pop();
        }
        let Head { separator, width, .. } = head;
        Ok(Layout { separator, names, width, header_line: header.line, has_title: index > 0 })
    }

    pub fn separator_name(&self) -> &'static str {
        SEPARATORS.iter().find(|(symbol, _)| *symbol == self.separator).map_or("", |entry| entry.1)
    }
}

/// The first records that are not empty, as one separator cuts them.
struct Head<'a> {
    separator: char,
    records: Vec<Record<'a>>,
    /// The commonest number of cells above 1, and how many records have it.
    width: usize,
    even: usize,
}

impl<'a> Head<'a> {
    fn new(text: &'a str, separator: char) -> Result<Self> {
        let (mut all, mut records) = (Records::new(text, separator), Vec::new());
        while records.len() < FIRST_RECORDS
            && let Some(record) = all.next()?
        {
            records.extend((!record.is_empty()).then(|| record.clone()));
        }
        let widths = || records.iter().map(|record| record.cells.len()).filter(|&width| width > 1);
        let counted = widths().map(|width| (widths().filter(|&own| own == width).count(), width));
        let (even, width) = counted.max().unwrap_or((0, 1));
        Ok(Head { separator, records, width, even })
    }

    fn most_even(text: &'a str, expected: &[&str]) -> Result<Self> {
        let heads = SEPARATORS.iter().map(|&(separator, _)| Head::new(text, separator));
        let mut heads = heads.collect::<Result<Vec<_>>>()?;
        // In a lone column, which has no separator, a comma is part of the cell.
        let by_tabs = &heads[0].records;
        let is_lone_name = |record: &Record| record.cells.len() == 1 && names_all(record, expected);
        let is_named = |head: &Head| {
            head.records.iter().any(|record| record.cells.len() > 1 && names_all(record, expected))
        };
        if !by_tabs.iter().any(is_lone_name) || heads.iter().any(is_named) {
            heads.sort_by_key(|head| Reverse(head.even));
        }
        Ok(heads.swap_remove(0))
    }

    /// The header's place among the records.
    fn header(&self, expected: &[&str]) -> Result<usize> {
        let records = &self.records;
        ensure!(!records.is_empty(), "it is empty");
        let named = || (0..records.len()).filter(|&k| names_all(&records[k], expected));
        let like_a_title = named().next().filter(|_| expected.len() > 1);
        if let Some(index) = named().find(|&k| !self.is_title(k)).or(like_a_title) {
            return Ok(index);
        }
        let index = (0..records.len()).find(|&k| !self.is_title(k)).context("it has no header")?;
        if !self.is_data(index) {
            return Ok(index);
        }
        // What seemed a title is then a header with too few names, which the rows will show.
        if index > 0 && records[index - 1].filled().count() > 1 {
            return Ok(index - 1);
        }
        bail!(
            "it has no header, as line {} reads as a row of data; add a line of column names above \
             it, or give --target if these are the names",
            records[index].line
        )
    }

    /// Whether a record says too little to be the header, or has a value where names follow.
    fn is_title(&self, index: usize) -> bool {
        let record = &self.records[index];
        // The first column needs no name: it may hold the rows' own.
        let lacks_name = |place: usize| record.cell(place).is_empty() && self.is_used(place);
        if (1..self.width).any(lacks_name) {
            let is_sparse = record.filled().count() <= (self.width / 2).max(2);
            return is_sparse && !self.omits_row_names(index);
        }
        let is_names = |next: &Record| {
            next.filled().count() > 1 && !next.filled().any(|c| is_value(c) || cell::is_missing(c))
        };
        record.filled().any(is_value) && self.records.get(index + 1).is_some_and(is_names)
    }

    /// Whether a record has values, and no name above a value of the next.
    fn is_data(&self, index: usize) -> bool {
        let record = &self.records[index];
        let next = self.records.get(index + 1).unwrap_or(record);
        let is_name = |cell: &str| !is_value(cell) && !cell::is_missing(cell);
        let names_values = |place| is_name(record.cell(place)) && is_value(next.cell(place));
        record.filled().any(is_value) && !(0..self.width).any(names_values)
    }

    /// R's `write.table` gives row names no cell in the header. Unless they are in quotes, a row's
    /// extra cell is likelier to come from a stray comma.
    fn omits_row_names(&self, index: usize) -> bool {
        let Some([header, row]) = self.records.get(index..index + 2) else { return false };
        header.cells.len() + 1 == self.width
            && self.is_used(self.width - 1)
            && row.filled().any(is_value)
            && (self.separator == '\t' || row.raw.starts_with('"'))
    }

    fn is_used(&self, place: usize) -> bool {
        let mut full = self.records.iter().filter(|record| record.cells.len() == self.width);
        full.any(|record| !record.cell(place).is_empty())
    }
}

fn names_all(record: &Record, names: &[&str]) -> bool {
    let has = |name: &&str| record.filled().any(|cell| cell.eq_ignore_ascii_case(name));
    !names.is_empty() && names.iter().all(has)
}

fn is_value(cell: &str) -> bool {
    cell::is_number(cell) || cell::date(cell).is_some()
}
