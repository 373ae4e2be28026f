//! Measures how the posterior contracts around functions of known regularity.
//! `docs/measurements/study.md` has the results.

mod axis;
mod fit;
mod plan;
mod plot;
mod rate;
mod results;
mod series;
mod summary;
mod table;
mod truth;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::{fs, thread};

use anyhow::{Context, Result};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};

use fit::Fit;
use plan::Experiment;
use results::Results;

/// Measures how the posterior contracts around functions of known regularity.
#[derive(Parser)]
struct Options {
    /// The folder for the tables and plots. Fits that its fits.csv already has are not made again
    #[arg(long, value_name = "DIR", default_value = "target/study")]
    out: PathBuf,
    /// The number of data sets for each setting
    #[arg(long, value_name = "N", default_value = "3")]
    repeats: NonZero<u64>,
    /// The number of fits to make at a time [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Make only the fits whose name, such as "rough-50 directed 800 rows", has this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Make a few short fits, to check that everything runs
    #[arg(long)]
    quick: bool,
    /// Make no fits: write the tables and plots of those that are saved
    #[arg(long)]
    redraw: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (out, plan) = (&options.out, if options.quick { plan::quick() } else { plan::full() });
    fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    let mut results = Results::open(&out.join("fits.csv"))?;
    if !options.redraw {
        let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?;
        run(&missing(&plan, &results, &options), jobs.get(), &mut results)?;
    }

    let mut tables = String::new();
    for experiment in &plan {
        tables += &table::tables(experiment, &results)?;
        plot::plot(experiment, &results, out).context("cannot write a plot")?;
    }
    fs::write(out.join("tables.md"), tables).context("cannot write the tables")?;
    println!("The tables and plots are in {}", out.display());
    Ok(())
}

/// The fits that are still to be made, one whole repeat after another.
fn missing(plan: &[Experiment], results: &Results, options: &Options) -> Vec<Fit> {
    let mut settings = Vec::new();
    for fit in plan.iter().flat_map(Experiment::fits) {
        if !settings.contains(&fit) && fit.to_string().contains(&options.only) {
            settings.push(fit);
        }
    }
    let of_repeat = |repeat| settings.iter().map(move |&fit| Fit { repeat, ..fit });
    (0..options.repeats.get())
        .flat_map(of_repeat)
        .filter(|&fit| results.get(fit).is_none())
        .collect()
}

fn run(fits: &[Fit], jobs: usize, results: &mut Results) -> Result<()> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} fits, {elapsed} so far: {msg}")?;
    let bar = ProgressBar::new(fits.len() as u64).with_style(style);
    let queue = Mutex::new(fits.iter().copied());
    let next = || queue.lock().ok()?.next();
    thread::scope(|scope| {
        // After an error the receiver is gone, which ends each job at its next result.
        let (sender, finished) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, jobs.min(fits.len())) {
            scope.spawn(move || {
                std::iter::from_fn(next).try_for_each(|fit| sender.send((fit, fit.run())).ok())
            });
        }
        for (fit, scores) in finished {
            results.add(fit, scores.with_context(|| format!("cannot fit {fit}"))?)?;
            bar.set_message(fit.to_string());
            bar.inc(1);
        }
        bar.finish_and_clear();
        Ok(())
    })
}
