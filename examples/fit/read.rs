//! Reading a CSV file. Whatever is not a header over rows of numbers is refused, with the cause.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};

use crate::cannot;
use crate::table::Table;

const OTHER_SEPARATORS: [(char, &str); 4] =
    [(';', "semicolons"), ('\t', "tabs"), ('|', "bars"), (' ', "spaces")];
const HEADER_FIRST: &str =
    "the first line must name the columns, with no title above and only numbers below";

/// Reads every column. The target is the last, unless it is named.
pub fn training_rows(path: &Path, target: Option<&str>) -> Result<Table> {
    let choose = |names: &[String]| {
        ensure!(
            names.len() > 1,
            "it needs an input and a target, separated by commas ({HEADER_FIRST})"
        );
        if let Some(index) = names.iter().position(String::is_empty) {
            bail!("column {} has no name; name it or remove it ({HEADER_FIRST})", index + 1);
        }
        let target = target.map_or(&*names[names.len() - 1], str::trim);
        ensure!(names.iter().any(|name| name == target), missing(target, names));
        Ok((names.iter().filter(|&name| name != target).cloned().collect(), target.to_owned()))
    };
    read(path, choose).with_context(|| cannot("read", path))
}

/// Reads the columns of these names, and no others. The target may be missing.
pub fn new_rows(path: &Path, inputs: &[String], target: &str) -> Result<Table> {
    read(path, |_| Ok((inputs.to_vec(), target.to_owned()))).with_context(|| cannot("read", path))
}

/// `choose` takes the header's names to those of the inputs and the target.
fn read(path: &Path, choose: impl Fn(&[String]) -> Result<(Vec<String>, String)>) -> Result<Table> {
    let text = fs::read_to_string(path)?;
    let text = without_trailing_blanks(&text);
    let mut records = Records::new(text);
    let names = header(text)?;
    let (inputs, target) = choose(&names)?;
    // A name that comes twice has no place.
    let mut places = HashMap::new();
    for (index, name) in names.iter().enumerate() {
        places.entry(name).and_modify(|place| *place = None).or_insert(Some(index));
    }
    let place = |name: &String| {
        let place = places.get(name).with_context(|| missing(name, &names))?;
        place.with_context(|| format!("two columns are named {name:?}"))
    };
    let input_places: Vec<usize> = inputs.iter().map(place).collect::<Result<_>>()?;
    let target_place = places.contains_key(&target).then(|| place(&target)).transpose()?;

    let (mut x, mut y, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    let mut previous = records.next()?.map_or(0, |(line, _)| line);
    while let Some((line, cells)) = records.next()? {
        let (found, width) = (cells.len(), names.len());
        if found == 1 && cells[0].trim().is_empty() {
            continue;
        }
        ensure!(found == width, "line {line} has {found} cells, but the header has {width}");
        let (blank, name) = (previous + 1, &names[0]);
        ensure!(width > 1 || line == blank, "line {blank}, column {name:?}: the cell is empty");
        let parse = |place: usize| {
            let place_in_file = || format!("line {line}, column {:?}", names[place]);
            number(&cells[place]).with_context(place_in_file)
        };
        for &place in &input_places {
            x.push(parse(place)?);
        }
        y.extend(target_place.map(parse).transpose()?);
        lines.push(line);
        previous = line;
    }
    Ok(Table { inputs, target, x, y: target_place.map(|_| y), lines })
}

/// Spreadsheets often end a file with rows of empty cells.
fn without_trailing_blanks(text: &str) -> &str {
    let filled = text.trim_end_matches(|c: char| c == ',' || c.is_whitespace()).len();
    &text[..text[filled..].find(['\r', '\n']).map_or(text.len(), |rest| filled + rest)]
}

/// The names of the columns, if the file starts like a table.
fn header(text: &str) -> Result<Vec<String>> {
    let mut records = Records::new(text);
    let (_, names) = records.next()?.context("it is empty")?;
    let names: Vec<String> = names.iter().map(|name| name.trim().to_owned()).collect();
    let (line, cells) = records.next()?.context("it has no rows below its header")?;
    if let Some(separator) = other_separator(&names.concat(), cells) {
        bail!("its separator seems to be {separator}; save it with commas, and decimal points");
    }
    ensure!(!names.iter().all(|name| number(name).is_ok()), "it has no header; {HEADER_FIRST}");
    if cells.iter().all(|cell| number(cell).is_err()) {
        let (name, cell) = (&names[0], &cells[0]);
        bail!("line {line}, column {name:?}: {cell:?} is not a finite number ({HEADER_FIRST})");
    }
    Ok(names)
}

/// What the header and the first row are both cut by, if that is not a comma.
fn other_separator(header: &str, cells: &StringRecord) -> Option<&'static str> {
    let cuts = |&(symbol, _): &(char, _)| {
        let has_numbers = |cell: &str| {
            cell.trim().contains(symbol) && cell.split(symbol).any(|part| number(part).is_ok())
        };
        // Spaces in a name or a note are common, so they count only where there is no comma.
        header.contains(symbol)
            && cells.iter().any(has_numbers)
            && (symbol != ' ' || cells.len() == 1)
    };
    OTHER_SEPARATORS.into_iter().find(cuts).map(|(_, name)| name)
}

fn number(cell: &str) -> Result<f64> {
    match cell.trim().parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(value),
        _ if cell.trim().is_empty() => bail!("the cell is empty"),
        _ => bail!("{cell:?} is not a finite number, written like -1234.5 or 1e-3"),
    }
}

fn missing(name: &str, names: &[String]) -> String {
    format!("it has no column {name:?}; its first line names {:?}", &names[..names.len().min(20)])
}

/// The records of a file, each with the line that it starts on.
struct Records<'a> {
    reader: csv::Reader<&'a [u8]>,
    cells: StringRecord,
    text: &'a str,
    /// Of the last record's start.
    offset: usize,
    line: usize,
}

impl<'a> Records<'a> {
    fn new(text: &'a str) -> Self {
        let reader =
            ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        Records { reader, cells: StringRecord::new(), text, offset: 0, line: 0 }
    }

    fn next(&mut self) -> Result<Option<(usize, &StringRecord)>> {
        // The reader's own line numbers fall short after a blank line or a carriage return.
        let rest = &self.text[self.reader.position().byte() as usize..];
        let start = self.text.len() - rest.trim_start_matches(['\r', '\n']).len();
        let breaks = self.text[self.offset..start].matches('\n').count();
        self.line += if self.line == 0 { breaks + 1 } else { breaks.max(1) };
        self.offset = start;
        Ok(self.reader.read_record(&mut self.cells)?.then_some((self.line, &self.cells)))
    }
}
