//! The panels of a table: how well the fit predicts, and what it has learnt.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use heavytail::Interval;

use super::compute::calibration::Calibration;
use super::compute::effects::Effects;
use super::compute::{relevance, reliability, sample};
use super::draw::{Axis, CREDIBLE, Heading, MEAN, Mark, PREDICTIVE, Panel, Section};
use super::{effect, target_name};
use crate::fitted::Fitted;
use crate::message::counted;
use crate::options::Options;
use crate::report::{percent, rounded};
use crate::schema::Kind;
use crate::table::Table;

const SCORES_HEIGHT: i32 = 610;
const EFFECT_HEIGHT: i32 = 440;
const MAX_DOTS: usize = 350;
const MAX_BARS: usize = 12;
const MAX_EFFECTS: usize = 6;

pub struct Overview<'a> {
    pub fitted: &'a Fitted,
    pub options: &'a Options,
}

impl Overview<'_> {
    /// Scores are of `new`, which the fit has not seen. Relevance and effects are over `rows`.
    pub fn sections(
        &self,
        rows: &Table,
        new: Option<&Table>,
        log: &mut dyn Write,
    ) -> Result<Vec<Section>> {
        let (Overview { fitted, options }, mut omissions) = (self, Vec::new());
        let mut omit = |what: &str, why: anyhow::Error| {
            omissions.push(format!("The plot leaves out {what}, as {why:#}"));
        };
        let (mut scores, mut effects) = (Vec::new(), Vec::new());
        match self.scores(new) {
            Ok(panels) => scores.extend(panels),
            Err(why) => omit("predictions and calibration", why),
        }
        match relevance::ranked(&fitted.posterior, rows, options.seed) {
            Ok(ranked) => {
                scores.push(self.relevance(&ranked));
                let source = Effects::new(&fitted.posterior, rows, options)?;
                for &(column, _) in ranked.iter().take(MAX_EFFECTS) {
                    let field = &rows.schema.inputs[column];
                    match effect::panel(&source, column, field) {
                        Ok(panel) => effects.push(panel),
                        Err(why) => omit(&format!("the effect of {:?}", field.name), why),
                    }
                }
            }
            Err(why) => omit("relevance and effects", why),
        }
        omissions.iter().try_for_each(|omission| writeln!(log, "{omission}"))?;
        ensure!(!scores.is_empty(), "no panel can be drawn");

        let subject = match fitted.schema.target.kind {
            Kind::Binary(_) => format!("the chance of {}", self.target()),
            Kind::Date => format!("{}, in days", self.target()),
            _ => self.target(),
        };
        let heading = Heading {
            title: format!("Main effects on {subject}"),
            note: format!(
                "change in the mean as one input varies, with {} credible intervals",
                percent(options.level)
            ),
        };
        Ok(vec![
            Section { heading: None, row_height: SCORES_HEIGHT, panels: scores },
            Section { heading: Some(heading), row_height: EFFECT_HEIGHT, panels: effects },
        ])
    }

    fn target(&self) -> String {
        target_name(&self.fitted.schema.target)
    }

    fn scores(&self, new: Option<&Table>) -> Result<[Panel; 2]> {
        let scored = new.map(|new| new.select(&new.scored_rows().collect::<Vec<_>>()));
        let table = &scored.filter(|table| table.rows() > 0).context("no new row has a target")?;
        let predictions = match reliability::two_values(&self.fitted.posterior, table) {
            Some(values) => self.reliability(table, values)?,
            None => self.predictions(table)?,
        };
        Ok([predictions, self.calibration(table)?])
    }

    fn predictions(&self, table: &Table) -> Result<Panel> {
        let shown = sample::uniform(0..table.rows(), MAX_DOTS, self.options.seed);
        let all = counted(table.rows(), self.options.row_noun());
        let rows =
            if shown.len() < table.rows() { format!("{} of {all}", shown.len()) } else { all };
        let table = table.select(&shown);
        let summaries = self.fitted.summarise(&table, self.options)?;
        let means = || summaries.iter().map(|row| row.mean);
        let bar = |(mean, interval)| Mark::upright(mean, interval, 4, PREDICTIVE);
        let intervals = summaries.iter().map(|row| row.predictive);
        let mut marks: Vec<Mark> = means().zip(intervals).map(bar).collect();
        let kind = &self.fitted.schema.target.kind;
        let x = Axis::spanning(means()).of(kind).named(&format!("predicted {}", self.target()));
        marks.push(Mark::diagonal(x.low, x.high));
        marks.push(Mark::dots(means().zip(table.y.unwrap_or_default()), 4, MEAN));
        let y = Axis::up(&marks).of(kind).named("observed");
        let note = format!("{rows}, {} intervals", percent(self.options.level));
        Ok(Panel::new(x, y, marks).headed("Predictions", &note))
    }

    fn reliability(&self, table: &Table, values: Interval) -> Result<Panel> {
        let prediction = self.fitted.posterior.predict(&table.x)?.threads(self.options.threads());
        let bins = reliability::bins(&prediction.mean()?, table, values);
        let top = bins.iter().map(|bin| bin.predicted.max(bin.error.high)).fold(0.0, f64::max);
        let mut marks = vec![Mark::diagonal(0.0, top)];
        marks.extend(bins.iter().map(|bin| Mark::upright(bin.predicted, bin.error, 8, CREDIBLE)));
        marks.push(Mark::dots(bins.iter().map(|bin| (bin.predicted, bin.observed)), 8, MEAN));
        let event = match self.fitted.schema.target.kind {
            Kind::Binary(_) => self.target(),
            _ => format!("{} = {}", self.target(), rounded(values.high, 6)),
        };
        let axis = |name: &str| Axis::spanning([0.0, top]).in_percent().named(name);
        let (x, y) = (axis(&format!("predicted chance of {event}")), axis("observed share"));
        let note = format!("{}, binned, ± 2 SE", counted(table.rows(), self.options.row_noun()));
        Ok(Panel::new(x, y, marks).headed("Predictions", &note))
    }

    fn calibration(&self, table: &Table) -> Result<Panel> {
        let calibration = Calibration::new(&self.fitted.posterior, table, self.options.threads())?;
        let levels = || sample::grid(0.0, 1.0, 51).into_iter();
        let marks = vec![
            Mark::band(levels().map(|level| (level, calibration.by_chance(level))), PREDICTIVE),
            Mark::diagonal(0.0, 1.0),
            Mark::line(levels().map(|level| (level, calibration.coverage(level))), 5, MEAN),
        ];
        let axis = |name| Axis::spanning([0.0, 1.0]).in_percent().named(name);
        let note = format!("{}, band of ± 2 SE", counted(table.rows(), self.options.row_noun()));
        let panel = Panel::new(axis("nominal coverage"), axis("observed coverage"), marks);
        Ok(panel.headed("Calibration", &note))
    }

    fn relevance(&self, ranked: &[(usize, f64)]) -> Panel {
        let (inputs, shown) = (&self.fitted.schema.inputs, &ranked[..ranked.len().min(MAX_BARS)]);
        let bar = |(k, &(_, size)): (usize, &(usize, f64))| {
            let colour = if k < MAX_EFFECTS { MEAN } else { CREDIBLE };
            Mark::line([(0.0, k as f64), (size, k as f64)], 22, colour)
        };
        let marks: Vec<Mark> = shown.iter().enumerate().map(bar).collect();
        let x = Axis::across(&marks).named("SD of the prediction");
        let y = Axis::labelled(shown.iter().map(|&(column, _)| inputs[column].name.clone()));
        let note = match counted(inputs.len(), "input") {
            all if shown.len() < inputs.len() => format!("the top {} of {all}", shown.len()),
            _ => "as each input alone varies".to_owned(),
        };
        Panel::new(x, y, marks).headed("Relevance", &note)
    }
}
