//! Fits a CSV table and predicts with intervals. With no arguments, it fits and plots a curve.

mod curve;
mod fitted;
mod message;
mod options;
mod output;
mod plot;
mod read;
mod report;
mod schema;
mod table;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use fitted::Fitted;
use message::{cannot, counted};
use options::Options;
use output::Output;
use schema::Schema;
use table::Table;

fn main() -> ExitCode {
    let options = Options::parse();
    // Predictions that have no file take the standard output for themselves.
    let piped = options.predict.is_some() && options.out.is_none();
    let log: &mut dyn Write = if piped { &mut io::stderr() } else { &mut io::stdout() };
    let Err(error) = run(&options, log) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(options: &Options, log: &mut dyn Write) -> Result<()> {
    options.check_outputs()?;
    let read_new = |schema: &Schema, log: &mut dyn Write| {
        options.predict.as_ref().map(|path| read::new_rows(path, schema, options, log)).transpose()
    };
    if let Some(path) = &options.load {
        let fitted = Fitted::load(path, options)?.judge_and_thin(options, log)?;
        let new = read_new(&fitted.schema, log)?;
        return present(&fitted, None, new.as_ref(), options, log);
    }

    let table = match &options.train {
        Some(path) => read::training_rows(path, options, log)?,
        None => curve::generate(options.seed),
    };
    let fit_all = |log: &mut dyn Write| {
        let fitted = Fitted::new(&table, options, log)?;
        options.save.iter().try_for_each(|path| fitted.save(path))?;
        anyhow::Ok(fitted)
    };
    if let Some(new) = read_new(&table.schema, log)? {
        return present(&fit_all(log)?, Some(&table), Some(&new), options, log);
    }
    let (train, held_out) = table.hold_out(options.seed)?;
    present(&Fitted::new(&train, options, log)?, Some(&train), Some(&held_out), options, log)?;
    if options.save.is_some() {
        // A fit that is kept should learn from every row.
        fit_all(log)?;
    }
    Ok(())
}

/// Scores, writes and plots the predictions for `new`.
fn present(
    fitted: &Fitted,
    train: Option<&Table>,
    new: Option<&Table>,
    options: &Options,
    log: &mut dyn Write,
) -> Result<()> {
    if let Some(new) = new {
        let summaries = fitted.summarise(new, options)?;
        if let Some((rows, scores)) = report::scores(&summaries, new, options.level) {
            writeln!(log, "On {}: {scores}", counted(rows, options.row_noun()))?;
        }
        let (levels, quantiles) = (&options.quantiles, &fitted.quantiles(new, options)?);
        let output = Output { kept: &new.kept, summaries: &summaries, levels, quantiles };
        if let Some(path) = &options.out {
            let write = || output.write(File::create(path)?);
            write().with_context(|| cannot("write", path))?;
        } else if options.predict.is_some() {
            output.write(io::stdout().lock())?;
        }
    }
    if let Some(path) = options.plot_path() {
        let svg = plot::svg(fitted, train, new, options, log);
        svg.and_then(|svg| Ok(std::fs::write(path, svg)?))
            .with_context(|| cannot("plot to", path))?;
        writeln!(log, "The plot is in {}", path.display())?;
    }
    Ok(())
}
