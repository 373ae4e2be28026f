//! A posterior with the names of its columns: fitting, predicting, saving and loading.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{self, Path};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use heavytail::{Data, Mcmc, Model, Posterior, Summary, Vb, paper};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::{Deserialize, Serialize};

use crate::cannot;
use crate::options::{Method, Options, Prior};
use crate::table::Table;

/// The paper's δ. Any positive value will do, and a small one keeps the network shallow.
const DELTA: f64 = 0.05;
const PROGRESS_STEPS: u64 = 1000;

#[derive(Serialize, Deserialize)]
pub struct Fitted {
    pub inputs: Vec<String>,
    pub target: String,
    pub posterior: Posterior,
}

impl Fitted {
    pub fn new(table: &Table, options: &Options, log: &mut dyn Write) -> Result<Fitted> {
        let start = Instant::now();
        let style = ProgressStyle::with_template("Fitting {wide_bar} {percent}%, {eta} left")?;
        let bar = ProgressBar::new(PROGRESS_STEPS).with_style(style);
        let posterior = fit(table, options, bar.with_finish(ProgressFinish::AndClear));
        let posterior = posterior.map_err(|error| table.explain(error)).context("cannot fit")?;
        let (rows, seconds) = (table.rows(), start.elapsed().as_secs_f64());
        writeln!(log, "Fitted {:?} on {rows} rows in {seconds:.1} s", table.target)?;
        Ok(Fitted { inputs: table.inputs.clone(), target: table.target.clone(), posterior })
    }

    /// The mean, both intervals and any log density of each row, from one pass over the draws.
    pub fn summarise(&self, table: &Table, options: &Options) -> Result<Vec<Summary>> {
        let summaries = self.posterior.predict(&table.x).and_then(|prediction| {
            prediction.threads(options.threads()).summary(options.level, table.y.as_deref())
        });
        summaries.map_err(|error| table.explain(error)).context("cannot predict")
    }

    /// Writes JSON beside `path` and then renames it, so that a failure leaves an old file whole.
    pub fn save(&self, path: &Path) -> Result<()> {
        let write = || {
            let folder = path::absolute(path)?.with_file_name("");
            let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
            let mut writer = BufWriter::new(file.as_file());
            serde_json::to_writer(&mut writer, self)?;
            writer.into_inner().map_err(|failure| failure.into_error())?.sync_all()?;
            anyhow::Ok(file.persist(path).map(drop)?)
        };
        write().with_context(|| cannot("save", path))
    }

    pub fn load(path: &Path, options: &Options) -> Result<Fitted> {
        let read = || {
            let fitted: Fitted =
                serde_json::from_slice(&fs::read(path)?).context("it is not a whole saved fit")?;
            let Fitted { inputs, target, posterior } = &fitted;
            ensure!(inputs.len() == posterior.columns(), "its names do not match its columns");
            let wanted = options.target.as_ref().unwrap_or(target);
            ensure!(wanted == target, "it predicts {target:?}, not {wanted:?}");
            Ok(fitted)
        };
        read().with_context(|| cannot("load", path))
    }
}

fn fit(table: &Table, options: &Options, bar: ProgressBar) -> Result<Posterior, heavytail::Error> {
    let data = Data::new(&table.x, table.inputs.len(), table.y.as_deref().unwrap_or_default())?;
    let model = model(options.prior, data.rows())?;
    let (seed, threads) = (options.seed, options.threads());
    let show = |done: f64| {
        bar.set_position((done * PROGRESS_STEPS as f64) as u64);
        ControlFlow::Continue(())
    };
    match options.method {
        Method::Mcmc => model.sample(&data, &Mcmc::seeded(seed).threads(threads).progress(show)),
        Method::Vb => model.approximate(&data, &Vb::seeded(seed).threads(threads).progress(show)),
    }
}

pub fn model(prior: Prior, rows: usize) -> Result<Model, heavytail::Error> {
    let scales = match prior {
        Prior::Default => return Ok(Model::default()),
        Prior::Constant => paper::constant_scales(rows, DELTA)?,
        Prior::Directed => paper::directed_scales(rows, DELTA)?,
    };
    let widths = vec![paper::width(rows, 0.5)?; paper::depth(rows, DELTA)?];
    Ok(Model::default().hidden_layers(&widths).scales(scales))
}
