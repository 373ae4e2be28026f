//! The command line.

use std::num::NonZeroUsize;
use std::path::{self, Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use crate::message::cannot;

/// Fits a CSV table, and predicts with intervals.
///
/// Files have a line of column names and then rows of numbers, ISO dates or text, which is read as
/// categories. Cells may be missing. Without --predict, the fit is scored on a fifth of the rows,
/// which it holds out.
#[derive(Clone, Parser)]
#[command(name = "fit")]
pub struct Options {
    /// The rows to fit [default: a generated curve]
    #[arg(value_name = "TRAIN.csv")]
    pub train: Option<PathBuf>,
    /// The column to predict [default: the last]
    #[arg(long, value_name = "NAME")]
    pub target: Option<String>,
    /// The rows to predict, whose columns are matched by name
    #[arg(long, value_name = "NEW.csv")]
    pub predict: Option<PathBuf>,
    /// Where the predictions go [default: the standard output]
    #[arg(long, value_name = "OUT.csv", requires = "predict")]
    pub out: Option<PathBuf>,
    /// The probability of each interval
    #[arg(long, default_value_t = 0.9, value_parser = level)]
    pub level: f64,
    /// Adds these quantiles of a new observation as columns, each named q and then as it is typed
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = quantile, requires = "predict")]
    pub quantiles: Vec<Quantile>,
    /// The column of row weights, as counts: weight 3 is the row three times
    #[arg(long, value_name = "NAME", conflicts_with = "load")]
    pub weights: Option<String>,
    /// Columns that are not inputs
    #[arg(long, value_name = "NAME,...", conflicts_with = "load")]
    pub ignore: Vec<String>,
    /// Columns to read as categories, whatever they look like
    #[arg(long, value_name = "NAME,...", conflicts_with = "load")]
    pub categorical: Vec<String>,
    /// Columns of NEW.csv to copy to the output
    #[arg(long, value_name = "NAME,...", requires = "predict")]
    pub keep: Vec<String>,
    /// Multiplies the number of steps, and so the time: from 0.01 to 10000
    #[arg(long, value_name = "TIMES", default_value_t = 1.0, conflicts_with = "load")]
    pub effort: f64,
    /// Keeps at most so many draws, for faster predictions and a smaller stored fit [default: all]
    #[arg(long, value_name = "DRAWS")]
    pub thin: Option<NonZeroUsize>,
    /// The same seed gives the same results
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// The most threads to use [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Plots the curve of a single input, or else predictions, calibration, relevance and main
    /// effects [default: fit.svg, for the generated curve]
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// How to fit
    #[arg(long, value_enum, default_value_t = Method::Mcmc)]
    pub method: Method,
    /// The architecture and the scales of the weights
    #[arg(long, value_enum, default_value_t = Prior::Default)]
    pub prior: Prior,
    /// Stores a fit of all the rows, with the names and kinds of its columns
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Uses a stored fit instead of making one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["train", "save", "method", "prior"])]
    pub load: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Method {
    /// Sample the posterior
    Mcmc,
    /// Variational Bayes: faster, and less accurate
    Vb,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Prior {
    /// The library's own
    Default,
    /// The paper's architecture, equations (11) and (12), with the scales of (14)
    Constant,
    /// The paper's architecture with the scales of (16)
    Directed,
}

fn level(text: &str) -> Result<f64> {
    let level = text.parse()?;
    ensure!(level > 0.0 && level < 1.0, "it must be above 0 and below 1, as in 0.9");
    Ok(level)
}

#[derive(Clone)]
pub struct Quantile {
    pub column: String,
    pub probability: f64,
}

fn quantile(text: &str) -> Result<Quantile> {
    Ok(Quantile { column: format!("q{}", text.trim()), probability: level(text.trim())? })
}

impl Options {
    pub fn threads(&self) -> usize {
        self.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    /// What a row that is predicted is called.
    pub fn row_noun(&self) -> &'static str {
        if self.predict.is_some() { "new row" } else { "held-out row" }
    }

    pub fn plot_path(&self) -> Option<&Path> {
        let generated = self.train.is_none() && self.load.is_none();
        self.plot.as_deref().or(generated.then_some(Path::new("fit.svg")))
    }

    /// Refuses, before a long fit, an output that has no folder or would replace another file of
    /// this run.
    pub fn check_outputs(&self) -> Result<()> {
        let inputs = [&self.train, &self.predict, &self.load].into_iter().flatten();
        let mut taken: Vec<PathBuf> = inputs.flat_map(|path| path.canonicalize()).collect();
        for path in [self.out.as_deref(), self.save.as_deref(), self.plot_path()].iter().flatten() {
            let mut claim = || {
                let full = path.canonicalize().or_else(|_| path::absolute(path))?;
                ensure!(!full.is_dir(), "it is a folder");
                ensure!(full.parent().is_some_and(Path::is_dir), "its folder does not exist");
                ensure!(!taken.contains(&full), "another argument names the same file");
                taken.push(full);
                Ok(())
            };
            claim().with_context(|| cannot("write", path))?;
        }
        Ok(())
    }
}
