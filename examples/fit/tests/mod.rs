//! The program, driven by its command line on files in a temporary folder.

mod fitting;
mod plotted_values;
mod plotting;
mod reading;

use std::fs;

use clap::Parser;
use tempfile::TempDir;

use crate::options::Options;
use crate::run;

/// For tests that do not depend on how good the fit is.
const QUICK: &str = "--method vb --effort 0.01";

fn rows(count: u32, row: impl Fn(u32) -> String) -> String {
    (0..count).map(|k| row(k) + "\n").collect()
}

fn jitter(k: u32) -> f64 {
    0.3 * f64::from(k * k).sin()
}

struct Folder(TempDir);

impl Folder {
    /// A folder with `train.csv`, in which y = 100 + 3a − b, but for a little noise.
    fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        let row = |k: u32| {
            let (a, b) = (k % 10, k / 10);
            format!("{a},{},{b}\n", f64::from(100 + 3 * a - b) + 0.3 * f64::from(k * k).sin())
        };
        folder.write("train.csv", &format!("a,y,b\n{}", (0..60).map(row).collect::<String>()));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Parses arguments, in which `@NAME` is a file of this folder.
    fn options(&self, arguments: &str) -> Result<Options, clap::Error> {
        let place = |word: &str| match word.strip_prefix('@') {
            Some(name) => self.0.path().join(name),
            None => word.into(),
        };
        let words = ["fit", "--threads", "1"].into_iter().chain(arguments.split_whitespace());
        Options::try_parse_from(words.map(place))
    }

    /// What the program prints, or its error.
    fn run(&self, arguments: &str) -> Result<String, String> {
        let (options, mut log) = (self.options(arguments).map_err(|e| e.to_string())?, Vec::new());
        run(&options, &mut log).map_err(|error| format!("{error:#}"))?;
        Ok(String::from_utf8(log).unwrap())
    }

    #[track_caller]
    fn assert_refuses(&self, arguments: &str, cause: &str) {
        let error = self.run(arguments).unwrap_err();
        assert!(error.contains(cause), "{error:?} lacks {cause:?}");
    }
}
