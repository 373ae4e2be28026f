//! A posterior with the names and kinds of its columns: fitting, predicting, saving and loading.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{self, Path};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use heavytail::{Data, Mcmc, Model, Posterior, Summary, Vb, paper};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::{Deserialize, Serialize};

use crate::message::cannot;
use crate::options::{Method, Options, Prior};
use crate::schema::Schema;
use crate::table::Table;

/// The paper's δ. Any positive value will do, and a small one keeps the network shallow.
const DELTA: f64 = 0.05;
const PROGRESS_STEPS: u64 = 1000;

#[derive(Serialize, Deserialize)]
pub struct Fitted {
    #[serde(flatten)]
    pub schema: Schema,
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
        writeln!(log, "Fitted {:?} on {rows} rows in {seconds:.1} s", table.schema.target.name)?;
        writeln!(log, "Its values are {}", posterior.support())?;
        Fitted { schema: table.schema.clone(), posterior }.judge_and_thin(options, log)
    }

    /// Prints the diagnostics first, as they are about all the draws.
    pub fn judge_and_thin(mut self, options: &Options, log: &mut dyn Write) -> Result<Fitted> {
        writeln!(log, "{}", self.posterior.diagnostics())?;
        if let Some(draws) = options.thin {
            let all = self.posterior.draws();
            self.posterior = self.posterior.thin(draws.get())?;
            writeln!(log, "Kept {} of {all} draws", self.posterior.draws())?;
        }
        Ok(self)
    }

    /// The mean, both intervals and any log density of each row, from one pass over the draws.
    pub fn summarise(&self, table: &Table, options: &Options) -> Result<Vec<Summary>> {
        // The library takes a target for every row or for none, so one stands in for the blanks.
        let given = table.y.as_deref().unwrap_or_default();
        let stand_in = given.iter().find(|y| !y.is_nan());
        let targets: Option<Vec<f64>> = stand_in
            .map(|&known| given.iter().map(|&y| if y.is_nan() { known } else { y }).collect());
        let summaries = self.posterior.predict(&table.x).and_then(|prediction| {
            prediction.threads(options.threads()).summary(options.level, targets.as_deref())
        });
        let mut summaries =
            summaries.map_err(|error| table.explain(error)).context("cannot predict")?;
        for (summary, _) in summaries.iter_mut().zip(given).filter(|(_, y)| y.is_nan()) {
            summary.log_density = None;
        }
        Ok(summaries)
    }

    /// Each row's quantiles, of which there may be none.
    pub fn quantiles(&self, table: &Table, options: &Options) -> Result<Vec<Vec<f64>>> {
        let levels: Vec<f64> = options.quantiles.iter().map(|level| level.probability).collect();
        if levels.is_empty() {
            return Ok(vec![Vec::new(); table.rows()]);
        }
        Ok(self
            .posterior
            .predict(&table.x)?
            .threads(options.threads())
            .predictive_quantiles(&levels)?)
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
            let Fitted { schema: Schema { inputs, target }, posterior } = &fitted;
            ensure!(inputs.len() == posterior.columns(), "its names do not match its columns");
            let target = &target.name;
            let wanted = options.target.as_deref().map_or(&**target, str::trim);
            ensure!(wanted.eq_ignore_ascii_case(target), "it predicts {target:?}, not {wanted:?}");
            Ok(fitted)
        };
        read().with_context(|| cannot("load", path))
    }
}

fn fit(table: &Table, options: &Options, bar: ProgressBar) -> Result<Posterior, heavytail::Error> {
    let columns = table.columns();
    let data = Data::table(&columns, table.y.as_deref().unwrap_or_default())?;
    let data = table.weights.as_ref().map_or(Ok(data), |weights| data.weights(weights))?;
    let model = model(options.prior, data.rows())?;
    let (seed, effort, threads) = (options.seed, options.effort, options.threads());
    let show = |done: f64| {
        bar.set_position((done * PROGRESS_STEPS as f64) as u64);
        ControlFlow::Continue(())
    };
    match options.method {
        Method::Mcmc => {
            model.sample(&data, &Mcmc::seeded(seed).effort(effort).threads(threads).progress(show))
        }
        Method::Vb => model
            .approximate(&data, &Vb::seeded(seed).effort(effort).threads(threads).progress(show)),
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
