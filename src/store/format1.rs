//! Format 1, as release 0.1.0 wrote it, and its migration to format 2. Nothing here may change.
//!
//! Its sampler's working state is read and dropped, since only that release could go on from it.

use std::borrow::Cow::Owned;

use serde::Deserialize;

use super::Checked;
use super::schema::{self, Method};
use crate::base::decimal::Decimal;
use crate::model::Model;
use crate::posterior::{Approximation, Stop};

#[derive(Deserialize)]
pub(super) struct Record {
    model: Model,
    origin: Origin,
    settings: Settings,
    /// Chain k fits candidate k modulo this.
    candidates: usize,
    chains: Vec<Chain>,
}

#[derive(Deserialize)]
struct Origin {
    rows: usize,
    #[expect(dead_code)]
    fingerprint: u64,
    scaling: Scaling,
    spread: Decimal,
    signal: Decimal,
}

#[derive(Deserialize)]
struct Scaling {
    columns: usize,
    features: Vec<Feature>,
    ramps: Vec<Feature>,
    target: Affine,
}

#[derive(Deserialize)]
struct Affine {
    centre: Decimal,
    spread: Decimal,
}

#[derive(Deserialize)]
struct Feature {
    column: usize,
    bend: Bend,
    standard: Affine,
}

#[derive(Deserialize)]
enum Bend {
    None,
    Warp(Affine),
    Ramp(Affine),
}

#[derive(Deserialize)]
struct Settings {
    #[expect(dead_code)]
    release: String,
    method: Method,
    seed: u64,
    effort: Decimal,
    batch: Option<usize>,
    draws: usize,
}

#[derive(Deserialize)]
struct Chain {
    number: usize,
    state: State,
    #[expect(dead_code)]
    held_out: HeldOut,
    samples: Vec<Sample>,
}

#[derive(Deserialize)]
enum State {
    Unstarted,
    Sampling(Sampling),
    Variational(Approximation),
    Closed,
}

#[derive(Deserialize)]
#[expect(dead_code)]
struct Sampling {
    stage: usize,
    position: Vec<Decimal>,
    velocity: Vec<f32>,
    mean_squares: Vec<f32>,
    shifts: Vec<f32>,
    step: Decimal,
    noise: NoiseLaw,
    blow_ups: usize,
    rejections: usize,
    trajectories: usize,
}

#[derive(Deserialize)]
#[expect(dead_code)]
struct HeldOut {
    smoothed: Vec<f32>,
    errors: Vec<f32>,
    peaks: Vec<f32>,
    totals: Vec<f32>,
}

#[derive(Deserialize)]
struct Sample {
    widths: Vec<usize>,
    weights: Vec<f32>,
    noise: NoiseLaw,
    log_likelihood: Decimal,
    probes: Vec<f32>,
}

#[derive(Deserialize)]
enum NoiseLaw {
    Known(Decimal),
    Learned { floor: Decimal, free: [Decimal; 3], gaussian: bool },
}

/// `pooled` has the chain and the index of each draw that predicts.
pub(super) fn migrate(
    pooled: &[(usize, usize)],
    Record { model, origin, settings, candidates, chains }: Record,
) -> Checked<(schema::Predictor<'static>, Option<schema::Resume>)> {
    if candidates == 0 || !pooled.is_sorted_by(|a, b| a < b) {
        return Err("the pool is invalid".into());
    }
    if origin.scaling.columns > origin.scaling.features.len() {
        return Err("the number of columns is invalid".into());
    }
    let is_finished = |chain: &Chain| match &chain.state {
        State::Unstarted => false,
        State::Sampling(_) => chain.samples.len() == settings.draws,
        State::Variational(approximation) => approximation.stop() != Stop::Cancelled,
        State::Closed => true,
    };
    let report = schema::Report {
        rows: origin.rows,
        target_sd: origin.spread,
        signal: origin.signal,
        method: settings.method,
        seed: [settings.seed as u32, (settings.seed >> 32) as u32],
        effort: settings.effort,
        batch: settings.batch,
        draws: settings.draws,
        complete: chains.iter().all(is_finished),
    };
    // A run that 0.1.0 could continue says so when it is asked to.
    let sampled = chains.iter().any(|chain| matches!(chain.state, State::Sampling(_)));
    let resume = schema::Resume { release: [0, 1, 0], revision: 0, bytes: Vec::new() };

    let mut chains: Vec<_> = chains.into_iter().map(|chain| chain.migrate(candidates)).collect();
    for &(chain, draw) in pooled {
        let draw = chains.get_mut(chain).and_then(|chain| chain.draws.get_mut(draw));
        draw.ok_or("a pooled draw does not exist")?.weight = 1;
    }
    let (model, encoder) = (Owned(model), origin.scaling.migrate());
    Ok((schema::Predictor { model, encoder, report, chains }, sampled.then_some(resume)))
}

impl Scaling {
    fn migrate(self) -> schema::Encoder {
        let affine = |Affine { centre, spread }| [centre, spread];
        let feature = |Feature { column, bend, standard }| {
            let transform = match bend {
                Bend::None => schema::Transform::Identity,
                Bend::Warp(map) => schema::Transform::Warp(affine(map)),
                Bend::Ramp(map) => schema::Transform::Ramp(affine(map)),
            };
            schema::Feature { column, transform, standard: affine(standard) }
        };
        let features = self.features.into_iter().chain(self.ramps).map(feature).collect();
        let number = |_| schema::Coding::Number { knots: Vec::new(), imputations: Vec::new() };
        let support = [f64::NAN, f64::NAN, f64::NAN, 0.0].map(Decimal);
        schema::Encoder {
            columns: (0..self.columns).map(number).collect(),
            features,
            takes_blanks: false,
            target: affine(self.target),
            support,
            open: None,
        }
    }
}

impl Chain {
    fn migrate(self, candidates: usize) -> schema::Chain<'static> {
        let history = match self.state {
            State::Sampling(Sampling { blow_ups, rejections, trajectories, .. }) => {
                schema::History::Sampled { blow_ups, rejections, trajectories }
            }
            State::Variational(fitted) => schema::History::Approximated((&fitted).into()),
            State::Unstarted | State::Closed => schema::History::Unknown,
        };
        let draw = |Sample { widths, weights, noise, log_likelihood, probes }| schema::Draw {
            weight: 0,
            lookup_width: 0,
            probes: Owned(noise.probes(&probes, widths.last() == Some(&2))),
            widths: Owned(widths),
            weights: schema::Weights::Single(Owned(weights)),
            law: noise.migrate(),
            log_likelihood,
        };
        let draws = self.samples.into_iter().map(draw).collect();
        schema::Chain {
            number: self.number,
            rival: self.number % candidates,
            history,
            held_out: Vec::new(),
            sparsity: None,
            draws,
        }
    }
}

impl NoiseLaw {
    /// The log scale, the floor, the degrees of freedom and the skew.
    fn natural(&self) -> [f64; 4] {
        match *self {
            NoiseLaw::Known(sd) => [sd.0.ln(), 0.0, f64::INFINITY, 0.0],
            NoiseLaw::Learned { floor, free: [ln_scale, tail, skew], gaussian } => {
                let shape = (2.0 + tail.0.min(13.0).exp(), 1.5 * skew.0.tanh());
                let (dof, skew) = if gaussian { (f64::INFINITY, 0.0) } else { shape };
                [ln_scale.0.clamp(-40.0, 40.0), floor.0, dof, skew]
            }
        }
    }

    fn migrate(self) -> schema::Law {
        let [ln_scale, floor, dof, skew] = self.natural().map(Decimal);
        schema::Law::Student { ln_scale, floor, dof, skew }
    }

    /// The means in `outputs` and then the noise's scales, which that release judged a fit by.
    fn probes(&self, outputs: &[f32], varying: bool) -> Vec<f32> {
        let ([ln_scale, floor, ..], rows) =
            (self.natural(), outputs.len() / (1 + usize::from(varying)));
        let g = |row: usize| outputs.get(rows + row).map_or(0.0, |&g| f64::from(g));
        let scales =
            (0..rows).map(|row| (floor + (ln_scale + g(row)).clamp(-40.0, 40.0).exp()) as f32);
        outputs[..rows].iter().copied().chain(scales).collect()
    }
}
