//! The results as Markdown tables.

use anyhow::Result;

use crate::fit::Fit;
use crate::plan::{Curve, Experiment, Factor};
use crate::rate::Rate;
use crate::results::Results;
use crate::summary::{Estimate, Measure, log_slope};
use crate::truth::Truth;

/// A table for each measure, and for an experiment on n one of the slopes in theory.
pub fn tables(experiment: &Experiment, results: &Results) -> Result<String> {
    let mut text = Measure::ALL.map(|measure| measured(experiment, results, measure)).concat();
    if experiment.factor == Factor::Rows {
        text += &in_theory(experiment)?;
    }
    Ok(text)
}

fn measured(experiment: &Experiment, results: &Results, measure: Measure) -> String {
    let (factor, values) = (experiment.factor, experiment.values());
    let has_slope = factor == Factor::Rows && measure.power().is_some();
    let mut header = vec!["function".to_owned(), "method".to_owned()];
    header.extend(values.iter().map(f64::to_string).chain(has_slope.then(|| "slope".to_owned())));
    let row = |curve: &Curve| {
        let at = |value: &f64| {
            let estimate = measure.estimate(results, factor.set(curve.base, *value));
            estimate.filter(|_| curve.values.contains(value))
        };
        let estimates =
            values.iter().map(at).chain(has_slope.then(|| measure.slope(results, curve)));
        let Fit { truth, method, rows, .. } = curve.base;
        let size = if factor == Factor::Rows { String::new() } else { format!(", {rows} rows") };
        let names = [format!("{truth}{size}"), method.to_string()];
        names.into_iter().chain(estimates.map(cell)).collect()
    };
    let curves = experiment.truths().into_iter().flat_map(|truth| experiment.curves_of(truth));
    markdown(&format!("By {}: {}", factor.name(), measure.title()), header, curves.map(row))
}

fn in_theory(experiment: &Experiment) -> Result<String> {
    let row = |truth: Truth| {
        let slope = |rate: Rate| {
            Ok(format!("{:.2}", log_slope(&rate.points(truth, &experiment.values())?)))
        };
        [Ok(truth.to_string())].into_iter().chain(Rate::ALL.map(slope)).collect()
    };
    let rows: Vec<_> = experiment.truths().into_iter().map(row).collect::<Result<_>>()?;
    let header = ["function"].into_iter().chain(Rate::ALL.map(Rate::name)).map(String::from);
    Ok(markdown("Slopes of the L² error in theory", header.collect(), rows.into_iter()))
}

fn cell(estimate: Option<Estimate>) -> String {
    match estimate {
        Some(Estimate { mean, error: Some(error) }) => format!("{mean:.3} ± {error:.3}"),
        Some(Estimate { mean, error: None }) => format!("{mean:.3}"),
        None => String::new(),
    }
}

fn markdown(title: &str, header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rule = vec!["---".to_owned(); header.len()];
    let lines =
        [header, rule].into_iter().chain(rows).map(|row| format!("| {} |\n", row.join(" | ")));
    format!("## {title}\n\n{}\n", lines.collect::<String>())
}
