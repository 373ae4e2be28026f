//! Reading the rows to predict. None is left out, so that predictions line up with them.

use anyhow::{Context, Result};

use super::encode::Encoder;
use super::sheet::Sheet;
use crate::message::{counted, some_of};
use crate::options::Options;
use crate::schema::{Field, Schema};
use crate::table::Table;

/// The table, and remarks on how it was read.
pub fn read(bytes: Vec<u8>, schema: &Schema, options: &Options) -> Result<(Table, Vec<String>)> {
    let names: Vec<&str> = schema.inputs.iter().map(|field| &*field.name).collect();
    let sheet = &Sheet::new(bytes, &names)?;
    // A name in another case will do, unless the fit has a column of that name too.
    let find = |name: &str| {
        let is_taken =
            |own: &str| own != name && (names.contains(&own) || own == schema.target.name);
        anyhow::Ok(sheet.find(name)?.filter(|&place| !is_taken(&sheet.names()[place])))
    };
    let place = |&name: &&str| find(name)?.with_context(|| sheet.lacks(name));
    let inputs = names.iter().map(place).collect::<Result<Vec<_>>>()?;
    let target = find(&schema.target.name)?;
    let weights = options.weights.as_deref().map_or(Ok(None), find)?;
    let kept = sheet.places(&options.keep)?;
    let used: Vec<usize> = inputs.iter().copied().chain(target).chain(weights).collect();
    let decimal = sheet.decimal(&used)?;
    let encoder = Encoder { sheet, decimal, inputs, target, weights, kept };
    let table = encoder.table(schema.clone(), |_| Ok(true))?;

    let mut remarks = sheet.remarks(decimal);
    for (column, (fitted, read)) in schema.inputs.iter().zip(&table.schema.inputs).enumerate() {
        let blanks = table.column(column).filter(|value| value.is_nan()).count();
        if blanks > 0 {
            remarks.push(format!("{:?}: {blanks} missing", fitted.name));
        }
        remarks.extend(new_levels(fitted, read));
    }
    if let Some(name) = &options.weights
        && weights.is_none()
        && table.y.is_some()
    {
        remarks.push(format!("It has no column {name:?}, so each row counts once in the scores"));
    }
    Ok((table, remarks))
}

fn new_levels(fitted: &Field, read: &Field) -> Option<String> {
    let new = &read.levels()?[fitted.levels()?.len()..];
    let count = counted(new.len(), "new level");
    (!new.is_empty()).then(|| format!("{:?}: {count} ({})", read.name, some_of(new, 4)))
}
