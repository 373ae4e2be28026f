//! Reading tables as people have them. What is ambiguous is refused, with its place and a fix.

pub mod cell;
mod encode;
mod layout;
mod new;
mod records;
mod sheet;
mod survey;
mod training;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use crate::cannot;
use crate::options::Options;
use crate::schema::{Schema, counted};
use crate::table::Table;

/// Reads the rows to fit, finding each column's kind, and says how it read them.
pub fn training_rows(path: &Path, options: &Options, log: &mut dyn Write) -> Result<Table> {
    announce(path, training::read(path, options), log)
}

/// Reads the rows to predict by the kinds of `schema`. They need not have the target.
pub fn new_rows(
    path: &Path,
    schema: &Schema,
    options: &Options,
    log: &mut dyn Write,
) -> Result<Table> {
    announce(path, new::read(path, schema, options), log)
}

fn announce(path: &Path, read: Result<(Table, Vec<String>)>, log: &mut dyn Write) -> Result<Table> {
    let (table, remarks) = read.with_context(|| cannot("read", path))?;
    writeln!(log, "Read {} of {}", counted(table.rows(), "row"), path.display())?;
    remarks.iter().try_for_each(|remark| writeln!(log, "  {remark}"))?;
    Ok(table)
}
