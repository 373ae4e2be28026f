//! The data as a fit sees them: shuffled, encoded, and with the model that they chose.

use std::ops::Range;
use std::sync::Arc;

use heavytail_kernels::{Observations, Pruned, Table};

use super::rows::Distinct;
use super::signal::explained_variance;
use crate::base::{Entry, Error, Result, Tally};
use crate::data::{Data, Support};
use crate::encode::{Affine, Encoder, Levels, Rows, Target, View, standardise_target};
use crate::model::likelihood::{Law, NoiseParameters};
use crate::model::{Candidate, Choice, Facts, Model, Noise, choose, find_support, open_bound};
use crate::posterior::{Chain, DataSummary, Method, Posterior, Report, Sample, Settings};

/// The rows that quantiles and other summaries are taken from.
pub(crate) const SAMPLE_ROWS: usize = 4096;
/// How far dropping units may move an output, in standard deviations of the target: half an ulp.
const PRUNING_TOLERANCE: f64 = 1.0 / (1 << 24) as f64;

pub(crate) struct TrainingSet {
    pub model: Model,
    pub choice: Choice,
    pub encoder: Encoder,
    pub summary: DataSummary,
    /// A hash of the rows and their weights.
    pub fingerprint: u64,
    /// Where the first rows are in the data: at most [`SAMPLE_ROWS`].
    pub(super) sample: Vec<u32>,
    pub table: Table,
    /// The largest magnitude of each feature.
    reach: Vec<f32>,
    pub targets: Vec<f32>,
    pub weights: Vec<f32>,
    /// What the log likelihood loses on its way to the user's units.
    pub ln_jacobian: f64,
}

impl TrainingSet {
    pub fn new(model: &Model, data: &Data, seed: u64) -> Result<Arc<TrainingSet>> {
        model.check()?;
        let mut distinct = Distinct::new(data);
        let (indices, fingerprint) = (distinct.indices(), distinct.fingerprint());
        let describe = |rows: &Distinct| describe_target(model, data, &indices, &rows.targets());
        let mut described = describe(&distinct)?;
        // The support tells copies from ties, and then copies must not set the target's scale.
        if distinct.truncate(|y| described.chance_of_a_tie(model, y)) {
            described = describe(&distinct)?;
        }
        let dealt = distinct.deal(seed, |y| described.chance_of_a_tie(model, y));
        let Description { target, target_sd, support_matters } = described;
        drop(distinct);
        let (order, weights): (Vec<u32>, Vec<f32>) =
            dealt.into_iter().map(|row| (row.index, row.weight)).unzip();
        let (rows, sample) = (order.len(), &order[..order.len().min(SAMPLE_ROWS)]);

        let (target_unit, support) = (target.map.scale, target.encoded_support());
        let (numbers, categories, levels) = count_columns(data, &indices);
        let facts = Facts {
            rows,
            numbers,
            categories,
            levels,
            target_unit,
            target_sd,
            support,
            support_matters,
        };
        let choice = choose(model, facts);
        let encoder = Encoder::new(
            data.x,
            Rows { all: &indices, sample },
            choice.hats,
            model.standardise,
            target,
        );
        let in_order = || order.iter().map(|&row| row as usize);
        let view = View { inputs: encoder.features.len(), imputation: 0 };
        let (table, reach) = encoder.table(data.x, in_order(), view)?;
        let targets = target.encode(data.y, in_order())?;
        let with_density = targets.iter().zip(&weights).filter(|(y, _)| !support.is_atom(**y));
        let ln_jacobian =
            with_density.map(|(_, &weight)| f64::from(weight)).sum::<f64>() * target_unit.ln();
        let signal = explained_variance(data.x, sample, &targets[..sample.len()]);
        let (model, summary) = (model.clone(), DataSummary { rows, target_sd, signal });
        Ok(Arc::new(TrainingSet {
            model,
            choice,
            encoder,
            summary,
            fingerprint,
            sample: sample.to_vec(),
            table,
            reach,
            targets,
            weights,
            ln_jacobian,
        }))
    }

    pub fn observations(&self, rows: Range<usize>, power: f64) -> Observations<'_> {
        Observations { targets: &self.targets[rows.clone()], weights: &self.weights[rows], power }
    }

    /// The same, with no weight on the rows in `held_out`.
    pub(super) fn observations_without<'a>(
        &'a self,
        rows: Range<usize>,
        power: f64,
        held_out: &Range<usize>,
        scratch: &'a mut Vec<f32>,
    ) -> Observations<'a> {
        let all = self.observations(rows.clone(), power);
        let (start, end) = (held_out.start.max(rows.start), held_out.end.min(rows.end));
        if start >= end {
            return all;
        }
        all.weights.clone_into(scratch);
        scratch[start - rows.start..end - rows.start].fill(0.0);
        Observations { weights: scratch, ..all }
    }

    pub fn law(&self, noise: &NoiseParameters) -> Law {
        self.choice.family.law(noise)
    }

    /// The noise that a fit starts from, which is wide.
    pub fn first_noise(&self) -> NoiseParameters {
        self.choice.family.typical(self.choice.noise_floor, 0.25 * self.summary.target_sd)
    }

    pub fn rows(&self) -> usize {
        self.targets.len()
    }

    pub fn candidate(&self) -> Result<Candidate> {
        Candidate::new(&self.model, &self.choice, &self.encoder)
    }

    /// Drops the units that cannot move an output at any of these rows.
    pub fn prune(&self, pruned: &mut Pruned, weights: &[f32]) -> Result<()> {
        // Shape outputs have no units, so a large target does not loosen their tolerance.
        let sd = self.summary.target_sd;
        let unit = if self.choice.outputs > 1 { sd.min(1.0) } else { sd };
        Ok(pruned.prune(weights, &self.reach, (PRUNING_TOLERANCE * unit) as f32)?)
    }

    /// The posterior of some draws, for a fit's own use.
    pub(super) fn posterior_of(&self, samples: Vec<Sample>) -> Posterior {
        let settings = Settings {
            method: Method::Given,
            seed: 0,
            effort: 1.0,
            batch: None,
            draws: samples.len(),
        };
        self.posterior(settings, true, vec![Chain::bare(0, samples)])
    }

    /// The posterior of all the draws of `chains`.
    pub fn posterior(&self, settings: Settings, complete: bool, chains: Vec<Chain>) -> Posterior {
        let report = Report { data: self.summary, settings, complete };
        Posterior::new(self.model.clone(), self.encoder.clone(), report, chains)
    }
}

/// What the targets show.
struct Description {
    target: Target,
    /// In the network's units.
    target_sd: f64,
    /// Whether a likelihood must heed the support.
    support_matters: bool,
}

impl Description {
    /// How readily a target equals `value` twice by chance: always at a bound, and on a grid as far as
    /// that is coarse. Copies cannot shrink a known noise, so there all ties count.
    fn chance_of_a_tie(&self, model: &Model, value: f64) -> f64 {
        let (Target { support, map, .. }, is_known) =
            (self.target, matches!(model.noise, Noise::Known(_)));
        let (low, high) = support.bounds();
        if is_known || value <= low || value >= high {
            return 1.0;
        }
        (support.step.unwrap_or(0.0) / (map.scale * self.target_sd)).min(1.0)
    }
}

fn describe_target(model: &Model, data: &Data, rows: &[u32], tally: &Tally) -> Result<Description> {
    let mut map = standardise_target(tally);
    let (support, support_matters) = match (model.noise, data.support) {
        (Noise::Known(_), Some(stated)) if stated != Support::default() => {
            return Err(Error::Mismatch("a known noise is Gaussian, so has no bounds and no grid"));
        }
        (Noise::Known(sd), _) => {
            map.scale = map.scale.max(sd);
            (Support::default(), false)
        }
        _ if map.scale == 0.0 => return Err(Error::ConstantTarget),
        (_, Some(stated)) => (stated, stated != Support::default()),
        (noise, None) => {
            let found = find_support(tally);
            let is_bound = |entry: &Entry| [found.low, found.high].contains(&Some(entry.value));
            let matters = found.step.is_some()
                || tally.entries().iter().any(|own| own.count > 1 && is_bound(own));
            (if matters || noise == Noise::Adaptive { found } else { Support::default() }, matters)
        }
    };
    let origin = support.low.or(support.high).unwrap_or(tally.entries()[0].value);
    let mut targets = rows.iter().map(|&row| (row as usize, data.y.get(row as usize)));
    if let Some((row, value)) =
        targets.find(|&(_, y)| data.support.is_some() && !support.contains(y, origin))
    {
        return Err(Error::Outside { row, value });
    }
    let (map, target_sd) =
        if model.standardise { (map, 1.0) } else { (Affine::IDENTITY, map.scale) };
    let target = Target { map, support, origin, open: open_bound(support, tally) };
    Ok(Description { target, target_sd, support_matters })
}

/// The columns of numbers and of categories that are not constant, and the levels of all categories.
fn count_columns(data: &Data, rows: &[u32]) -> (usize, usize, usize) {
    let (mut numbers, mut categories, mut levels) = (0, 0, 0);
    for column in 0..data.columns() {
        let values = rows.iter().map(|&row| data.x.get(row as usize, column));
        if data.x.is_category(column) {
            let own = Levels::new(values).0.len();
            (categories, levels) = (categories + usize::from(own > 1), levels + own);
        } else {
            numbers +=
                usize::from(Affine::standardising(values.filter(|x| !x.is_nan())).scale > 0.0);
        }
    }
    (numbers, categories, levels)
}
