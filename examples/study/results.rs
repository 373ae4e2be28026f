//! The finished fits. Each is saved at once, so an interrupted run loses nothing.

use std::fs::{File, OpenOptions};
use std::path::Path;

use anyhow::{Context, Result};

use crate::fit::{Fit, Scores};

pub struct Results {
    rows: Vec<(Fit, Scores)>,
    file: csv::Writer<File>,
}

impl Results {
    /// Reads the fits that the CSV file at `path` already has, and prepares to add to it.
    pub fn open(path: &Path) -> Result<Results> {
        let open = || -> Result<Results> {
            let file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
            let is_new = file.metadata()?.len() == 0;
            let rows = (csv::Reader::from_reader(&file).records())
                .map(|record| record?.deserialize(None))
                .collect::<Result<_, _>>()?;
            Ok(Results {
                rows,
                file: csv::WriterBuilder::new().has_headers(is_new).from_writer(file),
            })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn add(&mut self, fit: Fit, scores: Scores) -> Result<()> {
        self.rows.push((fit, scores));
        self.file.serialize((fit, scores))?;
        Ok(self.file.flush()?)
    }

    pub fn get(&self, fit: Fit) -> Option<Scores> {
        self.rows.iter().find(|row| row.0 == fit).map(|row| row.1)
    }

    /// Every finished repeat of `fit`.
    pub fn repeats(&self, fit: Fit) -> impl Iterator<Item = (Fit, Scores)> {
        self.rows.iter().copied().filter(move |(row, _)| Fit { repeat: fit.repeat, ..*row } == fit)
    }
}
