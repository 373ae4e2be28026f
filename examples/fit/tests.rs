//! The program, driven by its command line on files in a temporary folder.

use std::fs;

use clap::Parser;
use heavytail::{Noise, paper};
use tempfile::TempDir;

use crate::fitted::{self, Fitted};
use crate::options::{Options, Prior};
use crate::{read, run};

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
        Options::try_parse_from(["fit"].into_iter().chain(arguments.split(' ')).map(place))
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

fn numbers(csv: &str) -> Vec<Vec<f64>> {
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    csv.lines().skip(1).map(row).collect()
}

#[test]
fn predicts_saves_and_loads() {
    let folder = Folder::new();
    folder.write("new.csv", "note,b,y,a\nfirst,1,105,2\n\"x, y\",4,117,7\n");
    let fit = "@train.csv --target y --method vb --threads 1 --save @fit";
    let log = folder.run(&format!("{fit} --predict @new.csv --out @out.csv")).unwrap();
    assert!(log.contains("Verdict: ") && log.contains("On 2 new rows: RMSE"), "{log}");
    let out = folder.read("out.csv");
    assert!(out.starts_with("mean,credible_low,credible_high,low,high,log_density\n"));

    let stored = Fitted::load(&folder.0.path().join("fit"), &folder.options("x").unwrap()).unwrap();
    let means = stored.posterior.predict(&[2.0, 1.0, 7.0, 4.0]).unwrap().mean().unwrap();
    assert_eq!(numbers(&out).iter().map(|row| row[0]).collect::<Vec<_>>(), means);
    for (row, truth) in numbers(&out).iter().zip([105.0, 117.0]) {
        assert!((row[0] - truth).abs() < 1.0, "{row:?}");
        assert!([row[3], row[1], row[0], row[2], row[4]].is_sorted(), "{row:?}");
    }

    folder.run("--load @fit --predict @new.csv --out @again.csv --plot @plot.svg").unwrap();
    assert_eq!(folder.read("again.csv"), out);
    assert!(folder.read("plot.svg").contains("predicted y"));

    folder.write("bare.csv", "a,b\n2,1\n");
    folder.run("--load @fit --predict @bare.csv --out @half.csv --level 0.5").unwrap();
    let half = folder.read("half.csv");
    assert!(half.starts_with("mean,credible_low,credible_high,low,high\n"));
    assert!(numbers(&half)[0][4] < numbers(&out)[0][4]);

    folder.write("far.csv", "a,b\n2,1\n\n1e200,1\n");
    folder.assert_refuses("--load @fit --predict @far.csv", "line 4, column \"a\"");
    folder.assert_refuses("--load @fit --target b", "it predicts \"y\"");
    folder.write("cut", &folder.read("fit")[..5000]);
    folder.assert_refuses("--load @cut", "not a whole saved fit");

    // A folder cannot be replaced, so this save fails at its last step.
    let files = || fs::read_dir(folder.0.path()).unwrap().count();
    fs::create_dir(folder.0.path().join("taken")).unwrap();
    let before = files();
    assert!(stored.save(&folder.0.path().join("taken")).is_err());
    assert_eq!(files(), before);
}

#[test]
fn a_fit_saved_by_the_first_release_predicts_as_it_did() {
    let folder = Folder::new();
    folder.write("fit", include_str!("saved-by-0.1.json"));
    folder.write("new.csv", "b,a,y\n1,2,105\n");
    folder.run("--load @fit --predict @new.csv --out @out.csv").unwrap();
    let expected = [105.031060, 104.976899, 105.085222, 104.652774, 105.422856, 0.561777];
    approx::assert_abs_diff_eq!(numbers(&folder.read("out.csv"))[0][..], expected, epsilon = 1e-3);
}

#[test]
fn a_save_replaces_the_old_file_and_never_writes_into_it() {
    let folder = Folder::new();
    folder.write("fit", "old");
    fs::hard_link(folder.0.path().join("fit"), folder.0.path().join("link")).unwrap();
    let log = folder.run("@train.csv --target y --method vb --prior directed --save @fit").unwrap();
    assert!(log.contains("On 12 held-out rows") && log.contains("on 60 rows"), "{log}");
    assert_eq!(folder.read("link"), "old");
    assert!(folder.run("--load @fit").unwrap().starts_with("Verdict: "));
}

#[test]
fn the_generated_curve_is_fitted_and_plotted() {
    let folder = Folder::new();
    let log = folder.run("--plot @plot.svg").unwrap();
    assert!(log.contains("Verdict: stable") && log.contains("held-out rows: RMSE 0."), "{log}");
    let svg = folder.read("plot.svg");
    assert_eq!((svg.matches("<polygon").count(), svg.matches("<circle").count()), (2, 241));
}

#[test]
fn names_stay_text_in_a_plot() {
    let folder = Folder::new();
    let rows: String = (0..10).map(|k| format!("1e-30,{}\n", 1_700_000_000 + k)).collect();
    folder.write("odd.csv", &format!("<script>&\u{1}x,</text>\n{rows}"));
    folder.run("@odd.csv --method vb --plot @plot.svg").unwrap();
    let svg = folder.read("plot.svg");
    assert!(svg.contains("&lt;script&gt;&amp; x") && svg.contains("&lt;/text&gt;"));
}

#[test]
fn the_papers_priors_keep_the_usual_standardising_and_noise() {
    let constant =
        paper::compositional(500, 0.05).unwrap().noise(Noise::Adaptive).standardise(true);
    assert_eq!(fitted::model(Prior::Constant, 500).unwrap(), constant);
    let directed = constant.scales(paper::directed_scales(500, 0.05).unwrap());
    assert_eq!(fitted::model(Prior::Directed, 500).unwrap(), directed);
}

#[test]
fn harmless_spellings_are_read_right() {
    let folder = Folder::new();
    let spellings = [
        "a,y\n1,2\n-0.5,4\n",
        "\u{FEFF}a,y\r\n1,2\r\n-0.5,4",
        "\n\"a\", y \n\n\"1\", +2.\n-5E-1 ,4\n\n",
        "a,y\n1,2\n  \n-0.5,4\n,\n,\n",
        "a,y\r1,2\r-.5,4\r",
    ];
    for text in spellings {
        folder.write("data.csv", text);
        let table = read::training_rows(&folder.0.path().join("data.csv"), None).unwrap();
        assert_eq!((&table.inputs[0][..], &table.target[..]), ("a", "y"), "{text:?}");
        assert_eq!((table.x, table.y), (vec![1.0, -0.5], Some(vec![2.0, 4.0])), "{text:?}");
    }
}

#[test]
fn bad_files_are_refused_with_their_cause() {
    let folder = Folder::new();
    let files = [
        ("a,y\n1,2\nNaN,4\n", "line 3, column \"a\": \"NaN\" is not a finite number"),
        ("a,y\r\n1,2\r\n\r\n3,1e999\r\n", "line 4, column \"y\""),
        ("\"a\nb\",y\n1,\n", "line 3, column \"y\": the cell is empty"),
        ("a,y\n\"1,5\",2\n", "line 2, column \"a\""),
        ("a,y\n1,2\n1,234,5\n", "line 3 has 3 cells, but the header has 2"),
        ("a;y\n1,5;2,5\n", "semicolons"),
        ("a, m;y\n1,5;2\n", "semicolons"),
        ("a\ty\n1\t2\n", "tabs"),
        ("a y\n1 2\n", "spaces"),
        ("Results\na,y\n1,2\n", "no title"),
        ("Results,\na,y\n1,2\n", "no title"),
        ("Results, 2024\na,y\n1,2\n", "no title"),
        ("# Exported today\n# By me\na,y\n1,2\n", "no title"),
        ("a,y\nNA,NA\n", "line 2, column \"a\""),
        ("1,2\n3,4\n", "no header"),
        (",a,y\n0,1,2\n", "column 1 has no name"),
        ("y,a,y\n1,2,3\n", "two columns are named \"y\""),
        ("y\n1\n", "an input and a target"),
        ("a,y\n", "no rows"),
        ("", "empty"),
        ("a,y\n1,2\n3,4\n", "too few to hold some out"),
    ];
    for (text, cause) in files {
        folder.write("bad.csv", text);
        folder.assert_refuses("@bad.csv", cause);
    }
    folder.write("new.csv", "a\n1\n\n2\n");
    folder.assert_refuses("@train.csv --target y --predict @new.csv", "no column \"b\"");
    // Skipping the blank line would shift every later prediction by a row.
    folder.write("curve.csv", "a,y\n1,2\n");
    folder
        .assert_refuses("@curve.csv --predict @new.csv", "line 3, column \"a\": the cell is empty");
}

#[test]
fn bad_arguments_are_refused_before_fitting() {
    let folder = Folder::new();
    folder.assert_refuses("@absent.csv", "absent.csv");
    folder.assert_refuses("@train.csv --target z", "no column \"z\"");
    folder.assert_refuses("@train.csv --level 90", "below 1");
    folder.assert_refuses("@train.csv --threads 0", "--threads");
    folder.assert_refuses("@train.csv --out @out.csv", "--predict");
    folder.assert_refuses("@train.csv --load @fit", "cannot be used with");
    folder.assert_refuses("@train.csv --save @train.csv", "the same file");
    folder.assert_refuses("@train.csv --save @nowhere/fit", "folder does not exist");
}
