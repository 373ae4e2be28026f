//! The `fit` example's reading of tables. What it accepts must be whole, and read the same twice.
//!
//! An input is TRAIN.csv, NEW.csv, and the values of `--target`, `--weights`, `--ignore`,
//! `--categorical` and `--keep`, with the byte 0xFF between them. Those at the end may be absent.

#![no_main]
#![expect(dead_code, reason = "the example does more than read")]

#[path = "../examples/fit/message.rs"]
mod message;
#[path = "../examples/fit/options.rs"]
mod options;
#[path = "../examples/fit/read/mod.rs"]
mod read;
#[path = "../examples/fit/schema.rs"]
mod schema;
#[path = "../examples/fit/table.rs"]
mod table;

use std::collections::HashSet;
use std::sync::LazyLock;

use clap::Parser;
use libfuzzer_sys::fuzz_target;

use options::Options;
use schema::{Field, Kind};
use table::Table;

static DEFAULTS: LazyLock<Options> = LazyLock::new(|| Options::parse_from(["fit"]));

fuzz_target!(|input: &[u8]| {
    let mut parts = input.split(|&byte| byte == 0xFF);
    let [train, new] = [(); 2].map(|()| parts.next().unwrap_or_default());
    let options = options(parts);
    let Ok((table, remarks)) = read::training::read(train.to_vec(), &options) else { return };
    check_cells(&table);
    check_fit_for_training(&table);
    let left_out = left_out(&remarks);
    assert!(lost_lines(train, &table, &remarks) <= left_out, "{remarks:?}");

    let read_new = |file: &[u8], options: &Options| {
        let (new, remarks) = read::new::read(file.to_vec(), &table.schema, options)?;
        check_cells(&new);
        check_keeps_codes(&table, &new);
        assert_eq!(lost_lines(file, &new, &remarks), 0, "{remarks:?}");
        anyhow::Ok(new)
    };
    let _ = read_new(new, &options);
    if title_names_inputs(train, &table, &remarks) {
        return;
    }
    let mut options = options;
    options.keep.clear();
    match read_new(train, &options) {
        Ok(again) => check_same_rows(&table, &again),
        // Only the inputs of rows that were left out have not been read before.
        Err(error) => assert!(left_out > 0 || error.to_string().contains("two columns"), "{error}"),
    }
});

fn options<'a>(values: impl Iterator<Item = &'a [u8]>) -> Options {
    let mut values = values.map(|value| String::from_utf8_lossy(value).into_owned());
    let mut next = || values.next().filter(|value| !value.is_empty());
    let mut options = DEFAULTS.clone();
    (options.target, options.weights) = (next(), next());
    for list in [&mut options.ignore, &mut options.categorical, &mut options.keep] {
        list.extend(next());
    }
    options
}

fn check_cells(table: &Table) {
    let (rows, inputs) = (table.rows(), &table.schema.inputs);
    assert!(rows > 0 && table.lines.is_sorted_by(|a, b| a < b));
    assert_eq!(table.x.len(), rows * inputs.len());
    assert!(table.y.iter().chain(&table.weights).all(|values| values.len() == rows));
    assert!(table.kept.iter().all(|column| column.cells.len() == rows));
    assert!(table.weights.iter().flatten().all(|weight| (0.0..=1e12).contains(weight)));
    assert!(table.y.iter().flatten().all(|&y| is_valid(&table.schema.target, y)));
    for (column, field) in inputs.iter().enumerate() {
        assert!(table.column(column).all(|value| is_valid(field, value)), "{field:?}");
    }
}

fn is_valid(field: &Field, value: f64) -> bool {
    let is_code = |levels: usize| value.fract() == 0.0 && (0.0..levels as f64).contains(&value);
    value.is_nan()
        || match &field.kind {
            Kind::Number | Kind::Date => value.is_finite(),
            Kind::Category(levels) => is_code(levels.len()),
            Kind::Binary(words) => is_code(words.len()),
        }
}

fn check_fit_for_training(table: &Table) {
    assert!(table.y.as_ref().unwrap().iter().all(|y| y.is_finite()));
    assert!(table.weights.iter().flatten().all(|&weight| weight > 0.0));
    let mut names = HashSet::from([&table.schema.target.name]);
    for (column, field) in table.schema.inputs.iter().enumerate() {
        assert!(names.insert(&field.name), "{field:?}");
        let filled = table.column(column).filter(|value| !value.is_nan());
        let values: HashSet<u64> = filled.map(f64::to_bits).collect();
        assert!(!values.is_empty(), "{field:?}");
        if let Some(levels) = field.levels() {
            assert!(levels.len() == values.len() && levels.iter().is_sorted(), "{field:?}");
        }
    }
}

/// New levels come after the fitted ones, and nothing else about a column changes.
fn check_keeps_codes(train: &Table, new: &Table) {
    assert_eq!(train.schema.target, new.schema.target);
    for (fitted, read) in train.schema.inputs.iter().zip(&new.schema.inputs) {
        match fitted.levels().zip(read.levels()) {
            Some((fitted, read)) => assert!(read.iter().take(fitted.len()).eq(fitted)),
            None => assert_eq!(fitted, read),
        }
    }
}

fn check_same_rows(train: &Table, again: &Table) {
    let row = |line| again.lines.binary_search(line).expect("a fitted row is not among the new");
    let again = again.select(&train.lines.iter().map(row).collect::<Vec<_>>());
    // As text, so that NaN equals NaN.
    let cells = |table: &Table| format!("{:?}", (&table.x, &table.y, &table.weights));
    assert_eq!(cells(train), cells(&again));
}

/// The rows that the remarks own up to leaving out.
fn left_out(remarks: &[String]) -> usize {
    let count = |remark: &String| {
        let (count, why) = remark.strip_prefix("Left out ")?.split_once(' ')?;
        count.parse::<usize>().ok().filter(|_| why.starts_with("row"))
    };
    remarks.iter().filter_map(count).sum()
}

fn lines(file: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(file).replace("\r\n", "\n");
    text.split(['\r', '\n']).map(String::from).collect()
}

fn header_below_title(remarks: &[String]) -> Option<usize> {
    remarks.iter().find_map(|remark| {
        remark.strip_prefix("Left out what is above the header, line ")?.parse().ok()
    })
}

/// New rows need no target, so such a title may be their header.
fn title_names_inputs(file: &[u8], table: &Table, remarks: &[String]) -> bool {
    let Some(header) = header_below_title(remarks) else { return false };
    let title = lines(file)[..header - 1].join("\n").to_ascii_lowercase();
    table.schema.inputs.iter().all(|field| title.contains(&field.name.to_ascii_lowercase()))
}

/// Lines below the header that say something, start no row, and cannot be inside quotes.
fn lost_lines(file: &[u8], table: &Table, remarks: &[String]) -> usize {
    let lines = lines(file);
    let with = |is_sought: fn(char) -> bool| {
        (1..).zip(&lines).filter(move |(_, text)| text.contains(is_sought)).map(|(line, _)| line)
    };
    let header = header_below_title(remarks).or(with(char::is_alphanumeric).next()).unwrap_or(0);
    let quoted = with(|c| c == '"').min().zip(with(|c| c == '"').max());
    with(char::is_alphanumeric)
        .filter(|&line| line > header && !table.lines.contains(&line))
        .filter(|&line| quoted.is_none_or(|(first, last)| line <= first || line > last))
        .count()
}
