//! Predictions as a CSV file, and as scores.

use std::io::Write;

use anyhow::Result;
use heavytail::Summary;

const COLUMNS: [&str; 6] = ["mean", "credible_low", "credible_high", "low", "high", "log_density"];

/// Each number has the fewest digits that read back as the same `f64`.
pub fn write_csv(summaries: &[Summary], file: impl Write) -> Result<()> {
    let scored = summaries.iter().all(|summary| summary.log_density.is_some());
    let width = COLUMNS.len() - usize::from(!scored);
    let mut writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(file);
    writer.write_record(&COLUMNS[..width])?;
    for &Summary { mean, credible, predictive, log_density, .. } in summaries {
        let density = log_density.unwrap_or_default();
        let row = [mean, credible.low, credible.high, predictive.low, predictive.high, density];
        writer.serialize(&row[..width])?;
    }
    Ok(writer.flush()?)
}

pub fn scores(summaries: &[Summary], targets: &[f64], level: f64) -> String {
    let (rows, count) = (|| summaries.iter().zip(targets), targets.len() as f64);
    // Squares could overflow or vanish in the user's units.
    let rmse = rows().map(|(row, y)| row.mean - y).fold(0.0, f64::hypot) / count.sqrt();
    let density = summaries.iter().filter_map(|row| row.log_density).sum::<f64>() / count;
    let covered = rows().filter(|&(row, &y)| row.predictive.contains(y)).count() as f64 / count;
    format!(
        "RMSE {}, log density {density:.3}, coverage {:.1}% of the {}% intervals",
        rounded(rmse, 4),
        100.0 * covered,
        rounded(100.0 * level, 12),
    )
}

/// `value` to at most `digits` significant digits, with an exponent only if it is extreme.
pub fn rounded(value: f64, digits: usize) -> String {
    let value = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    format!("{value:?}").trim_end_matches(".0").to_owned()
}
