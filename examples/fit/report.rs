//! Scores of predictions, and numbers for people to read.

use heavytail::Summary;

use crate::table::Table;

/// How many rows have a target and a weight, and their scores, unless there are none.
pub fn scores(summaries: &[Summary], table: &Table, level: f64) -> Option<(usize, String)> {
    let targets = table.y.as_ref()?;
    let rows = || table.scored_rows().map(|row| (&summaries[row], targets[row], table.weight(row)));
    let total: f64 = rows().map(|(_, _, weight)| weight).sum();
    // Squares could overflow or vanish in the user's units.
    let rmse = rows().map(|(row, y, w)| (row.mean - y) * (w / total).sqrt()).fold(0.0, f64::hypot);
    let density: f64 = rows().filter_map(|(row, _, w)| Some(w * row.log_density?)).sum();
    let covered: f64 = rows().map(|(row, y, w)| w * f64::from(row.predictive.contains(y))).sum();
    let scores = format!(
        "RMSE {}, log density {:.3}, coverage {:.1}% of the {} intervals",
        rounded(rmse, 4),
        density / total,
        100.0 * covered / total,
        percent(level),
    );
    (total > 0.0).then(|| (rows().count(), scores))
}

pub fn percent(share: f64) -> String {
    rounded(100.0 * share, 12) + "%"
}

/// `value` to at most `digits` significant digits, with an exponent only if it is extreme.
pub fn rounded(value: f64, digits: usize) -> String {
    let value = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    format!("{value:?}").trim_end_matches(".0").to_owned()
}
