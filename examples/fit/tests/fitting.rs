//! Fitting, predicting and saving.

use std::fs;

use clap::Parser;
use heavytail::{Noise, paper};

use super::{Folder, QUICK, jitter, rows};
use crate::fitted::{self, Fitted};
use crate::options::{Options, Prior};

fn numbers(csv: &str) -> Vec<Vec<f64>> {
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    csv.lines().skip(1).map(row).collect()
}

/// The number that follows `label` in a log.
fn figure(log: &str, label: &str) -> f64 {
    log.rsplit_once(label).unwrap().1.split([',', '%']).next().unwrap().parse().unwrap()
}

#[test]
fn predicts_saves_and_loads() {
    let folder = Folder::new();
    folder.write("new.csv", "note,b,y,a\nfirst,1,105,2\n\"x, y\",4,117,7\n");
    let fit = "@train.csv --target y --effort 0.1 --save @fit";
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
    folder.write("fit", include_str!("../saved-by-0.1.json"));
    folder.write("new.csv", "b,a,y\n1,2,105\n");
    folder.run("--load @fit --predict @new.csv --out @out.csv").unwrap();
    let expected = [105.031060, 104.976899, 105.085222, 104.652774, 105.422856, 0.561777];
    approx::assert_abs_diff_eq!(numbers(&folder.read("out.csv"))[0][..], expected, epsilon = 1e-3);

    folder.write("blank.csv", "b,a\n1,NA\n");
    folder.assert_refuses("--load @fit --predict @blank.csv", "line 2, column \"a\": this stored");
}

#[test]
fn a_fit_saved_by_the_second_release_predicts_as_it_did() {
    let folder = Folder::new();
    folder.write("fit", include_str!("../saved-by-0.2.json"));
    folder.write("new.csv", "roof,area,day,sold\nTile,,2024-01-20,yes\n");
    folder.run("--load @fit --predict @new.csv --out @out.csv").unwrap();
    let expected = [0.577214, 0.371993, 0.782436, 0.0, 1.0, -0.549541];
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
fn the_papers_priors_keep_the_usual_standardising_and_noise() {
    let constant =
        paper::compositional(500, 0.05).unwrap().noise(Noise::Adaptive).standardise(true);
    let constant = constant.tempering(0.9);
    assert_eq!(fitted::model(Prior::Constant, 500).unwrap(), constant);
    let directed = constant.scales(paper::directed_scales(500, 0.05).unwrap());
    assert_eq!(fitted::model(Prior::Directed, 500).unwrap(), directed);
}

#[test]
fn bad_arguments_are_refused_before_fitting() {
    let folder = Folder::new();
    folder.assert_refuses("@absent.csv", "absent.csv");
    folder.assert_refuses("@train.csv --target z", "no column \"z\"");
    folder.assert_refuses("@train.csv --level 90", "below 1");
    assert!(Options::try_parse_from(["fit", "--threads", "0"]).is_err());
    folder.assert_refuses("@train.csv --thin 0", "--thin");
    folder.assert_refuses("@train.csv --effort 0", "effort");
    folder.assert_refuses("@train.csv --keep a", "--predict");
    folder.assert_refuses("@train.csv --predict @train.csv --keep z", "no column \"z\"");
    folder.assert_refuses("@train.csv --predict @train.csv --quantiles 0.5,95", "below 1");
    folder.assert_refuses("@train.csv --ignore a,z", "no column \"z\"");
    folder.assert_refuses("@train.csv --target y --weights y", "only one of");
    folder.assert_refuses("@train.csv --categorical b", "without a --target");
    folder.assert_refuses("@train.csv --out @out.csv", "--predict");
    folder.assert_refuses("@train.csv --load @fit", "cannot be used with");
    folder.assert_refuses("@train.csv --save @train.csv", "the same file");
    folder.assert_refuses("@train.csv --save @nowhere/fit", "folder does not exist");
}

#[test]
fn levels_and_blanks_are_fitted_stored_and_predicted() {
    let folder = Folder::new();
    let row = |k: u32| {
        let (shop, y) = [("west", 20.0), ("None", 0.0), ("east", 10.0)][k as usize % 3];
        let (x, effect) =
            if k.is_multiple_of(4) { ("NA".into(), 5.0) } else { ((k % 7).to_string(), 0.0) };
        format!("{shop},{x},{}", y + effect + jitter(k))
    };
    folder.write("shops.csv", &format!("shop,x,y\n{}", rows(120, row)));
    folder.write("new.csv", "x,shop\n1,east\n1,west\n,None\n1,north\n");
    let log = folder.run("@shops.csv --effort 0.1 --save @fit --predict @new.csv --out @out.csv");
    assert!(log.unwrap().contains("\"shop\": 1 new level (\"north\")"));
    let out = numbers(&folder.read("out.csv"));
    for (row, truth) in out.iter().zip([10.0, 20.0, 5.0]) {
        assert!((row[0] - truth).abs() < 2.0, "{row:?}");
    }
    assert!(out[3][4] - out[3][3] > out[0][4] - out[0][3], "{out:?}");
    folder.run("--load @fit --predict @new.csv --out @again.csv").unwrap();
    assert_eq!(folder.read("again.csv"), folder.read("out.csv"));
}

#[test]
fn the_mean_of_two_words_is_the_chance_of_the_later() {
    let folder = Folder::new();
    let row = |k: u32| format!("{k},{}", if k < 30 { "yes" } else { "no" });
    folder.write("words.csv", &format!("x,sold\n{}", rows(60, row)));
    folder.write("new.csv", "x,sold\n5,yes\n55,no\n");
    let files = "--predict @new.csv --out @out.csv --plot @plot.svg";
    folder.run(&format!("@words.csv --effort 0.1 {files}")).unwrap();
    let out = numbers(&folder.read("out.csv"));
    assert!(out[0][0] > 0.7 && out[1][0] < 0.3, "{out:?}");
    assert!(folder.read("plot.svg").contains("sold = yes"));
}

#[test]
fn new_rows_without_a_target_are_predicted_and_not_scored() {
    let folder = Folder::new();
    folder.write("new.csv", "a,b,y\n2,1,\n2,1,105\n");
    let log = folder.run(&format!("@train.csv --target y {QUICK} --predict @new.csv --out @out"));
    assert!(log.unwrap().contains("On 1 new row: "));
    let out = folder.read("out");
    let [_, blank, scored] = out.lines().collect::<Vec<_>>()[..] else { panic!("{out}") };
    assert!(blank.ends_with(',') && scored.starts_with(blank) && scored != blank, "{out}");
}

#[test]
fn weights_count_in_the_fit() {
    let folder = Folder::new();
    let row =
        |k: u32| format!("{},{},{}", k / 2 % 5, f64::from(k % 2 * 10) + jitter(k), 1 + k % 2 * 8);
    folder.write("counts.csv", &format!("x,y,n\n{}", rows(60, row)));
    folder.write("new.csv", "x\n2\n");
    folder.run("@counts.csv --weights n --effort 0.1 --predict @new.csv --out @out.csv").unwrap();
    // Without the weights it would be 5.
    let mean = numbers(&folder.read("out.csv"))[0][0];
    assert!((mean - 9.0).abs() < 1.9, "{mean}");
}

#[test]
fn a_weight_scores_as_so_many_copies_of_its_row() {
    let folder = Folder::new();
    folder.write("counts.csv", &format!("x,n,y\n{}", rows(30, |k| format!("{k},1,{}", jitter(k)))));
    let scores = |new: &str| {
        folder.write("new.csv", new);
        let log =
            folder.run(&format!("@counts.csv --weights n {QUICK} --predict @new.csv --out @o"));
        ["RMSE ", "log density ", "coverage "].map(|label| figure(log.as_ref().unwrap(), label))
    };
    let weighted = scores("x,y,n\n1,0,3\n2,0.29,1\n3,0.2,0\n");
    assert_eq!(weighted, scores("x,y\n1,0\n1,0\n1,0\n2,0.29\n"));
    assert_ne!(weighted, scores("x,y\n1,0\n2,0.29\n"));
}

#[test]
fn held_out_scores_respect_the_weights() {
    let folder = Folder::new();
    let row = |k: u32| match k % 2 {
        0 => format!("{k},1,{}", jitter(k)),
        _ => format!("{k},1e-9,100"),
    };
    folder.write("counts.csv", &format!("x,n,y\n{}", rows(100, row)));
    // Without the weights it would be at least 50.
    let log = folder.run("@counts.csv --weights n --method vb --effort 0.2").unwrap();
    assert!(figure(&log, "RMSE ") < 20.0, "{log}");
}

#[test]
fn quantiles_are_named_as_typed_and_agree_with_the_interval() {
    let folder = Folder::new();
    folder.write("new.csv", "a,b\n2,1\n7,4\n");
    let files = "--predict @new.csv --out @out.csv";
    folder
        .run(&format!("@train.csv --target y {QUICK} {files} --quantiles 0.95,.50,0.05"))
        .unwrap();
    let out = folder.read("out.csv");
    assert!(out.starts_with("mean,credible_low,credible_high,low,high,q0.95,q.50,q0.05\n"));
    for row in numbers(&out) {
        approx::assert_abs_diff_eq!([row[7], row[5]][..], row[3..5], epsilon = 1e-2);
        assert!(row[7] < row[6] && row[6] < row[5], "{row:?}");
    }
}

#[test]
fn kept_columns_come_first_and_stay_text() {
    let folder = Folder::new();
    folder.write("new.csv", "=id,a,b,low\n007,2,1,-1.5\n=1+1,2,1,\"x, \"\"y\"\"\"\n @z,2,1,NA\n");
    let files = "--predict @new.csv --out @out.csv";
    folder.run(&format!("@train.csv --target y {QUICK} {files} --keep =id,low --keep a")).unwrap();
    let out = folder.read("out.csv");
    let starts =
        ["'=id,low_kept,a,mean,", "007,-1.5,2,", "'=1+1,\"x, \"\"y\"\"\",2,", "' @z,NA,2,"];
    assert_eq!(out.lines().count(), starts.len());
    assert!(out.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{out}");
}

#[test]
fn effort_changes_a_fit_and_thinning_keeps_fewer_draws() {
    let folder = Folder::new();
    let stored = |options: &str| {
        let files = "--save @fit --predict @train.csv --out @out.csv";
        folder.run(&format!("@train.csv --target y --method vb {files} {options}")).unwrap();
        Fitted::load(&folder.0.path().join("fit"), &folder.options("").unwrap()).unwrap().posterior
    };
    let thinned = stored("--effort 0.01 --thin 7");
    assert_eq!(thinned.draws(), 7);
    assert!(thinned != stored("--effort 0.1 --thin 7"));
    assert!(folder.run("--load @fit --thin 3").unwrap().contains("Kept 3 of 7 draws"));
}
