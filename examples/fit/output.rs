//! Predictions as a CSV file.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use heavytail::Summary;

use crate::options::Quantile;
use crate::read::cell;
use crate::table::Kept;

const COLUMNS: [&str; 5] = ["mean", "credible_low", "credible_high", "low", "high"];

pub struct Output<'a> {
    pub kept: &'a [Kept],
    pub summaries: &'a [Summary],
    pub levels: &'a [Quantile],
    pub quantiles: &'a [Vec<f64>],
}

impl Output<'_> {
    /// Each number has the fewest digits that read back as the same `f64`.
    pub fn write(&self, file: impl Write) -> Result<()> {
        let scored = self.summaries.iter().any(|summary| summary.log_density.is_some());
        let mut writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(file);
        writer.write_record(self.header(scored))?;
        for (row, (summary, quantiles)) in self.summaries.iter().zip(self.quantiles).enumerate() {
            for column in self.kept {
                writer.write_field(&*inert(&column.cells[row]))?;
            }
            let Summary { mean, credible, predictive, log_density, .. } = *summary;
            let numbers = [mean, credible.low, credible.high, predictive.low, predictive.high];
            writer.serialize((numbers, scored.then_some(log_density).as_slice(), quantiles))?;
        }
        Ok(writer.flush()?)
    }

    fn header(&self, scored: bool) -> Vec<String> {
        let mut names = COLUMNS.map(String::from).to_vec();
        names.extend(scored.then(|| "log_density".to_owned()));
        names.extend(self.levels.iter().map(|level| level.column.clone()));
        for (place, column) in self.kept.iter().enumerate() {
            let mut name = inert(&column.name).into_owned();
            while names.contains(&name) {
                name += "_kept";
            }
            names.insert(place, name);
        }
        names
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim().starts_with(['=', '+', '-', '@']) && !cell::is_number(text.trim());
    if is_formula { format!("'{text}").into() } else { text.into() }
}
