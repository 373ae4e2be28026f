//! Which panels a plot has, and that it is sound for any table.

use super::{Folder, QUICK, jitter, rows};
use crate::plot::draw::{Axis, shorten};
use crate::schema::Kind;

const PANELS: [&str; 4] = ["Predictions", "Calibration", "Relevance", "Main effects"];

/// The log and the plot, once it is known to be small, well formed and within its edges.
#[track_caller]
fn plot(folder: &Folder, arguments: &str) -> (String, String) {
    let log = folder.run(&format!("{arguments} --plot @plot.svg")).unwrap();
    let svg = folder.read("plot.svg");
    assert!(svg.len() < 150_000, "{} bytes", svg.len());
    assert!(!svg.contains(|c: char| c.is_control() && c != '\n' || c == '\u{FFFF}'));
    assert!(!svg.contains("NaN") && !svg.contains("inf"));
    let tags = ["svg", "rect", "text", "polyline", "polygon", "circle"];
    let is_own = |tag: &str| tags.iter().any(|own| tag.trim_start_matches('/').starts_with(own));
    assert!(svg.split('<').skip(1).all(is_own));
    assert_eq!(svg.matches("<text").count(), svg.matches("</text>").count());
    let lists = svg.split("points=\"").skip(1).flat_map(|rest| rest.split('"').next());
    let mut pixels = lists.flat_map(|list| list.trim().split([' ', ',']));
    assert!(pixels.all(|pixel| pixel.parse::<u32>().unwrap() < 1800));
    (log, svg)
}

#[track_caller]
fn plot_table(text: &str) -> (String, String) {
    let folder = Folder::new();
    folder.write("data.csv", text);
    plot(&folder, &format!("@data.csv {QUICK} --thin 16"))
}

fn panels(svg: &str) -> [bool; 4] {
    PANELS.map(|title| svg.contains(title))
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
    folder.run("@odd.csv --method vb --effort 0.01 --plot @plot.svg").unwrap();
    let svg = folder.read("plot.svg");
    assert!(svg.contains("&lt;script&gt;&amp; x") && svg.contains("&lt;/text&gt;"));
}

#[test]
fn plots_cope_with_categories_dates_and_blanks() {
    let folder = Folder::new();
    let plot = |input: fn(u32) -> String| {
        let row = |k| format!("{},{}", if k == 3 { String::new() } else { input(k) }, jitter(k));
        folder.write("data.csv", &format!("x,y\n{}", rows(20, row)));
        folder.write("new.csv", &format!("x,y\n{}{},\n", rows(5, row), input(0)));
        folder.run(&format!("@data.csv {QUICK} --predict @new.csv --out @o --plot @svg")).unwrap();
        folder.read("svg")
    };
    // The legend has a dot too.
    let dots = |svg: &str| svg.matches("<circle").count() - 1;
    let dates = plot(|k| format!("2024-03-{:02}", k + 1));
    assert!(dots(&dates) == 19 && dates.contains("2024-03-"));
    let levels = plot(|k| ["<b>", "c"][k as usize % 2].to_owned());
    assert!(
        levels.contains("&lt;b&gt;") && levels.contains("predicted y") && !levels.contains("<b>")
    );
}

#[test]
fn a_panel_that_cannot_be_drawn_is_left_out_with_its_reason() {
    let folder = Folder::new();
    let (log, svg) = plot(&folder, &format!("@train.csv --target y {QUICK} --save @fit"));
    assert!(panels(&svg) == [true; 4] && !log.contains("leaves out"), "{log}");

    let stored = "--load @fit --predict @new.csv --out @out.csv";
    folder.write("new.csv", "a,b\n2,1\n7,4\n");
    let (log, svg) = plot(&folder, stored);
    assert!(log.contains("predictions and calibration, as no new row has a target"), "{log}");
    assert_eq!(panels(&svg), [false, false, true, true]);

    folder.write("new.csv", "a,b,y\n2,1,105\n");
    let (log, svg) = plot(&folder, stored);
    assert!(log.contains("relevance and effects, as they need at least two rows"), "{log}");
    assert_eq!(panels(&svg), [true, true, false, false]);

    folder.write("new.csv", "a,b\n2,1\n");
    folder.assert_refuses(&format!("{stored} --plot @plot.svg"), "no panel can be drawn");
    folder.assert_refuses("--load @fit --plot @plot.svg", "needs --predict");

    let (log, svg) = plot_table(&format!("a,b,y\n{}", rows(20, |k| format!("1,u,{}", jitter(k)))));
    assert!(log.contains("as no input changes the prediction"), "{log}");
    assert_eq!(panels(&svg), [true, true, false, false]);
}

#[test]
fn an_overview_copes_with_any_names_and_magnitudes() {
    for scale in [1e-200, 1.0, 1e200] {
        let row = |k: u32| {
            let (level, x) = (["<i>", "\u{7}&\u{FFFF}"][k as usize % 2], f64::from(k));
            let flag = if k.is_multiple_of(3) { "1" } else { "" };
            format!("{:e},{level},{flag},{:e}", x * scale, (x + 9.0 * jitter(k)) * scale)
        };
        let header = format!("{},</svg>'\u{1},given,<y>", "価格".repeat(5000));
        let (_, svg) = plot_table(&format!("{header}\n{}", rows(60, row)));
        assert_eq!(panels(&svg), [true; 4]);
        assert!(["価格", "&lt;i&gt;", "&lt;/svg&gt;"].iter().all(|text| svg.contains(text)));
    }
}

#[test]
fn a_plot_stays_small_for_many_rows_levels_or_columns() {
    let row = |k: u32| format!("shop{},{}", k % 1000, f64::from(k % 1000) + jitter(k));
    assert!(plot_table(&format!("c,y\n{}", rows(3000, row))).1.contains("(12 of 1000 levels)"));
    plot_table(&format!("x,y\n{}", rows(3000, |k| format!("{k},{}", jitter(k)))));

    let line = |cell: &dyn Fn(u32) -> String| (0..=100).map(cell).collect::<Vec<_>>().join(",");
    let cells = rows(6, |row| line(&|k| jitter(101 * row + k).to_string()));
    let (_, svg) = plot_table(&format!("{}\n{cells}", line(&|k| format!("x{k}"))));
    assert!(svg.contains("of 100 inputs"));
}

#[test]
fn ticks_are_round_numbers_and_dates() {
    let labels = |axis: Axis| {
        axis.ticks(4).into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" | ")
    };
    let numbers = |low, high| labels(Axis::spanning([low, high]));
    assert_eq!(numbers(-0.3, 0.3), "−0.2 | 0 | 0.2");
    assert_eq!(numbers(0.0, 3e5), "0 | 100k | 200k | 300k");
    assert_eq!(numbers(1e-200, 2e-200), "1e−200 | 1.5e−200 | 2e−200");
    assert_eq!(numbers(0.0, 3e15), "0 | 1e15 | 2e15 | 3e15");
    let dates = |low, high| labels(Axis::spanning([low, high]).of(&Kind::Date));
    assert_eq!(dates(0.0, 11_000.0), "1970 | 1980 | 1990 | 2000");
    assert_eq!(dates(0.0, 280.0), "1970-01 | 1970-04 | 1970-07 | 1970-10");
    assert_eq!(dates(-1.0, 1.0), "1969-12-31 | 1970-01-01 | 1970-01-02");
    assert_eq!(dates(0.0, 0.6), "01-01 00:00 | 01-01 06:00 | 01-01 12:00");
    assert_eq!(Axis::spanning([0.0, 11_000.0]).of(&Kind::Date).ticks(4)[3].0, 10_957.0);
}

#[test]
fn a_long_name_keeps_both_its_ends() {
    assert_eq!(shorten("1234567890", 160), "1234567890");
    assert_eq!(shorten("1234567890", 130), "123…890");
}
