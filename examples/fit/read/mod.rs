//! Reading tables as people have them. What is ambiguous is refused, with its place and a fix.

pub mod cell;
mod encode;
mod layout;
pub mod new;
mod records;
mod sheet;
mod survey;
pub mod training;

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use crate::message::{cannot, counted};
use crate::options::Options;
use crate::schema::Schema;
use crate::table::Table;

/// Reads the rows to fit, finding each column's kind, and says how it read them.
pub fn training_rows(path: &Path, options: &Options, log: &mut dyn Write) -> Result<Table> {
    announce(path, |bytes| training::read(bytes, options), log)
}

/// Reads the rows to predict by the kinds of `schema`. They need not have the target.
pub fn new_rows(
    path: &Path,
    schema: &Schema,
    options: &Options,
    log: &mut dyn Write,
) -> Result<Table> {
    announce(path, |bytes| new::read(bytes, schema, options), log)
}

fn announce(
    path: &Path,
    read: impl FnOnce(Vec<u8>) -> Result<(Table, Vec<String>)>,
    log: &mut dyn Write,
) -> Result<Table> {
    let open = || read(fs::read(path)?);
    let (table, remarks) = open().with_context(|| cannot("read", path))?;
    writeln!(log, "Read {} of {}", counted(table.rows(), "row"), path.display())?;
    remarks.iter().try_for_each(|remark| writeln!(log, "  {remark}"))?;
    Ok(table)
}
