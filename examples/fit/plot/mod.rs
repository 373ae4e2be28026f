//! A picture of the fit: the curve of a single number or date, or else an overview.

pub mod compute;
mod curve;
pub mod draw;
mod effect;
mod overview;

use std::io::Write;

use anyhow::{Context, Result};

use crate::fitted::Fitted;
use crate::options::Options;
use crate::schema::{Field, Kind};
use crate::table::Table;

use overview::Overview;

/// Says in `log` why any panel is left out.
pub fn svg(
    fitted: &Fitted,
    train: Option<&Table>,
    new: Option<&Table>,
    options: &Options,
    log: &mut dyn Write,
) -> Result<String> {
    let rows = train.or(new).context("a stored fit needs --predict for its rows")?;
    let sections = match fitted.schema.inputs[..] {
        [Field { kind: Kind::Number | Kind::Date, .. }] => {
            vec![curve::section(fitted, rows, options)?]
        }
        _ => Overview { fitted, options }.sections(rows, new, log)?,
    };
    draw::svg(&sections)
}

/// For two words, it says which of them is 1.
fn target_name(target: &Field) -> String {
    let name = draw::shorten(&target.name, 280);
    match &target.kind {
        Kind::Binary([_, one]) => format!("{name} = {one}"),
        _ => name,
    }
}
