//! Scores the default model on a folder of data sets.
//!
//! `NAME.csv` has a header, and the target in its last column. `NAME.splits` has a line for each
//! split: its test rows, counted from 0 below the header.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use heavytail::{Data, Mcmc, Model, Vb};

/// Prints the mean test RMSE, log density, 90% coverage and seconds of each data set. Each
/// split's own go to the standard error.
#[derive(Parser)]
struct Options {
    /// The folder of NAME.csv and NAME.splits files
    folder: PathBuf,
    /// The data sets [default: all]
    names: Vec<String>,
    /// Use only the first SPLITS splits of each
    #[arg(long)]
    splits: Option<usize>,
    #[arg(long, value_enum, default_value_t = Method::Mcmc)]
    method: Method,
    /// Multiplies the time of each fit
    #[arg(long, default_value_t = 1.0)]
    effort: f64,
    /// The most rows in a gradient [default: the method's own]
    #[arg(long)]
    batch: Option<usize>,
    /// Fits to run at once, each on one thread
    #[arg(long, default_value_t = 1)]
    jobs: usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Mcmc,
    Vb,
}

fn read_rows(path: &Path) -> Result<Vec<Vec<f64>>> {
    let rows: Vec<Vec<f64>> =
        csv::Reader::from_path(path)?.deserialize().collect::<Result<_, _>>()?;
    ensure!(rows.first().is_some_and(|row| row.len() > 1), "it needs a row, an input and a target");
    Ok(rows)
}

/// RMSE, log density, coverage and seconds.
fn score(options: &Options, rows: &[Vec<f64>], split: &str, seed: u64) -> Result<[f64; 4]> {
    let mut is_test = vec![false; rows.len()];
    for row in split.split_whitespace() {
        *is_test
            .get_mut(row.parse::<usize>()?)
            .with_context(|| format!("there is no row {row}"))? = true;
    }
    ensure!(is_test.contains(&true), "it has no test rows");
    let columns = rows[0].len() - 1;
    let [(x, y), (x_test, y_test)] = [false, true].map(|test| {
        let own = || {
            rows.iter()
                .zip(&is_test)
                .filter(move |(_, is_test)| **is_test == test)
                .map(|(row, _)| row)
        };
        let x: Vec<f64> = own().flat_map(|row| &row[..columns]).copied().collect();
        (x, own().map(|row| row[columns]).collect::<Vec<f64>>())
    });

    let start = Instant::now();
    let (data, model) = (Data::new(&x, columns, &y)?, Model::default());
    let posterior = match options.method {
        Method::Mcmc => {
            let mcmc = Mcmc::seeded(seed).effort(options.effort).threads(1);
            model.sample(&data, &options.batch.into_iter().fold(mcmc, Mcmc::batch))?
        }
        Method::Vb => {
            let vb = Vb::seeded(seed).effort(options.effort).threads(1);
            model.approximate(&data, &options.batch.into_iter().fold(vb, Vb::batch))?
        }
    };
    let summaries = posterior.predict(&x_test)?.threads(1).summary(0.9, Some(&y_test))?;
    let seconds = start.elapsed().as_secs_f64();

    let scores = summaries.iter().zip(&y_test).map(|(row, &y)| {
        [
            (row.mean - y).powi(2),
            row.log_density.unwrap_or(f64::NAN),
            row.predictive.contains(y).into(),
        ]
    });
    let [squared_error, log_density, coverage] = means(&scores.collect::<Vec<_>>());
    Ok([squared_error.sqrt(), log_density, coverage, seconds])
}

fn means<const N: usize>(rows: &[[f64; N]]) -> [f64; N] {
    std::array::from_fn(|k| rows.iter().map(|row| row[k]).sum::<f64>() / rows.len() as f64)
}

fn score_set(options: &Options, name: &str) -> Result<()> {
    let rows =
        read_rows(&options.folder.join(format!("{name}.csv"))).context("in the .csv file")?;
    let splits = fs::read_to_string(options.folder.join(format!("{name}.splits")))
        .context("in the .splits file")?;
    let queue = Mutex::new(splits.lines().take(options.splits.unwrap_or(usize::MAX)).zip(1..));
    let worker = || {
        let next = || queue.lock().ok()?.next();
        let scored = |(split, line)| {
            score(options, &rows, split, line)
                .inspect(|scores| eprintln!("{name}, split {line}: {scores:.4?}"))
                .with_context(|| format!("in split {line}"))
        };
        std::iter::from_fn(next).map(scored).collect::<Vec<_>>()
    };
    let scores: Vec<[f64; 4]> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..options.jobs.max(1)).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("a fit does not panic"))
            .collect::<Result<_>>()
    })?;
    ensure!(!scores.is_empty(), "there are no splits");
    let [rmse, log_density, coverage, seconds] = means(&scores);
    println!("{name}\t{}\t{rmse:.4}\t{log_density:.3}\t{coverage:.3}\t{seconds:.2}", scores.len());
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut names = options.names.clone();
    if names.is_empty() {
        for entry in
            fs::read_dir(&options.folder).with_context(|| options.folder.display().to_string())?
        {
            names.extend(
                entry?.file_name().to_string_lossy().strip_suffix(".splits").map(str::to_owned),
            );
        }
        names.sort();
    }
    println!("data\tsplits\trmse\tlog_density\tcoverage\tseconds");
    names.iter().try_for_each(|name| {
        score_set(&options, name).with_context(|| format!("cannot score {name}"))
    })
}
