//! The size of a default fit when stored, and the time that it takes to answer one row.
//!
//! `cargo bench --bench serving -- TABLE.csv ...`
//!
//! The last column is the target. A column with any text is a category, and an empty cell is a blank.

use std::env;
use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result};
use heavytail::{Column, Data, Mcmc, Model, Posterior, Vb};
use indexmap::IndexSet;

/// The rows that are asked for, one after another.
const ROWS: usize = 200;

fn main() -> Result<()> {
    for path in env::args().skip(1).filter(|arg| !arg.starts_with("--")) {
        let mut cells = read(&path).with_context(|| format!("cannot read {path}"))?;
        let (y, _) = cells.pop().context("the table has no columns")?;
        let kinds = [Column::number, Column::category];
        let columns: Vec<_> =
            cells.iter().map(|(x, is_text)| kinds[usize::from(*is_text)](&x[..])).collect();
        let row = |row: usize| cells.iter().map(|(x, _)| x[row % y.len()]).collect();
        let (data, rows) = (Data::table(&columns, &y)?, (0..ROWS).map(row).collect::<Vec<_>>());
        println!("{path}: {} rows of {} columns", y.len(), columns.len());
        report("MCMC", &Model::default().sample(&data, &Mcmc::seeded(1))?, &rows)?;
        report("VB", &Model::default().approximate(&data, &Vb::seeded(1))?, &rows)?;
    }
    Ok(())
}

/// Each column's numbers or codes, and whether they are codes.
fn read(path: &str) -> Result<Vec<(Vec<f64>, bool)>> {
    let mut reader = csv::Reader::from_path(path)?;
    let records: Vec<_> = reader.records().collect::<Result<_, _>>()?;
    let column = |column: usize| {
        let (cells, mut levels) = (records.iter().map(|record| &record[column]), IndexSet::new());
        let number = |cell: &str| if cell.is_empty() { Ok(f64::NAN) } else { cell.parse() };
        match cells.clone().map(number).collect() {
            Ok(numbers) => (numbers, false),
            Err(_) => (cells.map(|cell| levels.insert_full(cell).0 as f64).collect(), true),
        }
    };
    Ok((0..reader.headers()?.len()).map(column).collect())
}

fn report(method: &str, posterior: &Posterior, rows: &[Vec<f64>]) -> Result<()> {
    let megabytes =
        |own: &Posterior| postcard::to_stdvec(own).map(|bytes| bytes.len() as f64 / 1e6);
    let (whole, thinned) = (megabytes(posterior)?, megabytes(&posterior.thin(usize::MAX)?)?);
    println!(
        "  {method}, {} draws: {whole:.2} MB in postcard, {thinned:.2} for the draws alone",
        posterior.draws()
    );

    let start = Instant::now();
    let (mut predictor, mut gradient) = (posterior.predictor()?, vec![0.0; posterior.columns()]);
    println!("    {:.1} ms to prepare a predictor", 1e3 * start.elapsed().as_secs_f64());
    let mean = microseconds(rows, |row| predictor.mean(row))?;
    let summary = microseconds(rows, |row| predictor.summary(row, 0.9))?;
    let slopes = microseconds(rows, |row| predictor.gradient(row, &mut gradient))?;
    let batch = microseconds(rows, |row| posterior.predict(row)?.summary(0.9, None))?;
    println!(
        "    µs a row: mean {mean:.0}, summary {summary:.0}, gradient {slopes:.0}; Prediction's summary {batch:.0}"
    );
    Ok(())
}

/// The mean time for a row, in the best of five passes.
fn microseconds<T>(
    rows: &[Vec<f64>],
    mut answer: impl FnMut(&[f64]) -> Result<T, heavytail::Error>,
) -> Result<f64> {
    (0..5).try_fold(f64::MAX, |least, _| {
        let start = Instant::now();
        rows.iter().try_for_each(|row| answer(row).map(|own| drop(black_box(own))))?;
        Ok(least.min(1e6 * start.elapsed().as_secs_f64() / rows.len() as f64))
    })
}
