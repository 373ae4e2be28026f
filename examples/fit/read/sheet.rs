//! A file as rows of text under named columns.

use anyhow::{Context, Result, bail, ensure};

use super::cell::{self, Decimal};
use super::layout::Layout;
use super::records::{Record, Records};
use crate::message::{counted, some_of};

/// Enough numbers with a decimal mark to outvote a few odd ones.
const VOTES: usize = 1000;

pub struct Sheet {
    text: String,
    pub layout: Layout,
    /// Rows of bare separators at the end, which spreadsheets often leave.
    trailing: usize,
}

impl Sheet {
    /// `expected` are names that the header should have.
    pub fn new(bytes: Vec<u8>, expected: &[&str]) -> Result<Sheet> {
        let mut text = String::from_utf8(bytes).context("save it as CSV in UTF-8")?;
        if text.starts_with('\u{FEFF}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n");
            text = text.replace('\r', "\n");
        }
        let layout = Layout::find(&text, expected)?;
        let filled = text.trim_end_matches(|c: char| c == layout.separator || c.is_whitespace());
        let end = text[filled.len()..].find('\n').map_or(text.len(), |rest| filled.len() + rest);
        let trailing = text[end..].lines().filter(|line| line.contains(layout.separator)).count();
        text.truncate(end);
        Ok(Sheet { text, layout, trailing })
    }

    pub fn names(&self) -> &[String] {
        &self.layout.names
    }

    /// The place of the column of this name, or failing that of this name in another case.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let (name, names) = (name.trim(), self.names());
        let is_exact = names.iter().any(|own| own == name);
        let matches =
            |own: &str| if is_exact { own == name } else { own.eq_ignore_ascii_case(name) };
        let mut places = (0..names.len()).filter(|&place| matches(&names[place]));
        let first = places.next();
        ensure!(places.next().is_none(), "two columns are named {name:?}; rename one");
        Ok(first)
    }

    pub fn place(&self, name: &str) -> Result<usize> {
        self.find(name)?.with_context(|| self.lacks(name))
    }

    pub fn lacks(&self, name: &str) -> String {
        let (line, names) = (self.layout.header_line, some_of(self.names(), 20));
        format!("it has no column {name:?}; its header, line {line}, names {names}")
    }

    /// The places of the columns in `lists`, each a name or else names with commas between them.
    pub fn places(&self, lists: &[String]) -> Result<Vec<usize>> {
        let mut places = Vec::new();
        for list in lists {
            match self.find(list)? {
                Some(place) => places.push(place),
                None => list
                    .split(',')
                    .try_for_each(|name| self.place(name).map(|place| places.push(place)))?,
            }
        }
        Ok(places)
    }

    /// Where a cell is, for a message.
    pub fn at(&self, line: usize, place: usize) -> String {
        format!("line {line}, column {:?}", self.names()[place])
    }

    /// Visits each row below the header, once it is known to be whole.
    pub fn each_row(&self, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
        let (mut records, columns) = (self.records()?, self.names().len());
        while let Some(row) = records.next()? {
            row.check_quotes(self.layout.separator)?;
            let Record { line, gap, .. } = *row;
            if columns == 1 {
                // In a lone column, an empty line is a blank cell.
                (line - gap..line)
                    .try_for_each(|line| visit(&Record { line, ..Record::default() }))?;
            } else if row.cells.len() == 1 && row.is_empty() {
                continue;
            }
            let found = row.cells.len();
            let is_padded = found > columns
                && found == self.layout.width
                && (columns..found).all(|place| row.cell(place).is_empty());
            ensure!(
                found == columns || is_padded || row.is_empty(),
                "line {line} has {}, but the header, line {}, has {columns}; give each column one \
                 name and one cell, put quotes around cells that have {}, and remove lines \
                 that are not data",
                counted(found, "cell"),
                self.layout.header_line,
                self.layout.separator_name()
            );
            visit(row)?;
        }
        Ok(())
    }

    /// The records below the header.
    fn records(&self) -> Result<Records<'_>> {
        let mut records = Records::new(&self.text, self.layout.separator);
        while records.next()?.is_some_and(|record| record.line < self.layout.header_line) {}
        Ok(records)
    }

    /// The decimal mark of the numbers in these columns.
    pub fn decimal(&self, places: &[usize]) -> Result<Decimal> {
        let separator = self.layout.separator;
        if separator == ',' {
            return Ok(Decimal::Point);
        }
        let (usual, unusual) =
            if separator == ';' { (Decimal::Comma, '.') } else { (Decimal::Point, ',') };
        let (mut records, mut points, mut commas, mut doubt) = (self.records()?, 0, 0, None);
        while points + commas < VOTES
            && let Some(row) = records.next()?
        {
            for &place in places {
                let cell = row.cell(place);
                if !cell.contains(['.', ',']) || !cell::is_number(cell) {
                    continue;
                } else if !cell::may_be_thousands(cell) {
                    *(if cell.contains(',') { &mut commas } else { &mut points }) += 1;
                } else if doubt.is_none() && cell.contains(unusual) {
                    doubt = Some(format!("{}: {cell:?}", self.at(row.line, place)));
                }
            }
        }
        match doubt {
            _ if commas > points => Ok(Decimal::Comma),
            _ if points > 0 => Ok(Decimal::Point),
            None => Ok(usual),
            Some(cell) => bail!(
                "{cell} may have a decimal mark or a thousands mark; save the file with commas \
                 between cells, decimal points and no thousands marks"
            ),
        }
    }

    /// What is not as in a plain CSV file.
    pub fn remarks(&self, decimal: Decimal) -> Vec<String> {
        let Layout { separator, has_title, header_line, .. } = self.layout;
        let mut remarks = Vec::new();
        if separator != ',' && self.names().len() > 1 {
            remarks.push(format!("Cells are separated by {}", self.layout.separator_name()));
        }
        if decimal == Decimal::Comma {
            remarks.push("Commas in numbers are decimal marks".to_owned());
        }
        if has_title {
            remarks.push(format!("Left out what is above the header, line {header_line}"));
        }
        if self.trailing > 0 {
            remarks.push(format!("Left out {} at the end", counted(self.trailing, "empty row")));
        }
        remarks
    }
}
