//! A posterior to the schema and back.

use std::borrow::Cow::Borrowed;
use std::iter::repeat_n;

use heavytail_kernels::{self as kernels, Basis, LogisticMixture, Lookup, Network, Noise, Tail};

use super::Checked;
use super::halves::Halves;
use super::schema::{self, Weights};
use crate::base::decimal::Decimal;
use crate::data::{Support, canonical};
use crate::encode::{Affine, Coding, Encoder, Feature, Knots, Levels, Target, Transform};
use crate::model::likelihood::{Law, Mixture, Student};
use crate::posterior::{
    Chain, Checkpoint, Counts, DataSummary, Forecast, HeldOut, History, Method, Posterior, Report,
    Sample, Settings, Sparsity,
};

impl<'a> From<&'a Posterior> for schema::Predictor<'a> {
    fn from(posterior: &'a Posterior) -> Self {
        let mut chains: Vec<schema::Chain> = posterior.chains.iter().map(Into::into).collect();
        posterior.pool.iter().for_each(|&(chain, draw)| chains[chain].draws[draw].weight += 1);
        let (encoder, report) = ((&posterior.encoder).into(), posterior.report.into());
        schema::Predictor { model: Borrowed(&posterior.model), encoder, report, chains }
    }
}

impl From<&Checkpoint> for schema::Resume {
    fn from(checkpoint: &Checkpoint) -> Self {
        let Checkpoint { release, revision, bytes } = checkpoint.clone();
        schema::Resume { release, revision, bytes }
    }
}

pub(super) fn posterior(
    schema::Predictor { model, encoder, report, chains }: schema::Predictor,
    resume: Option<schema::Resume>,
) -> Checked<Posterior> {
    let pool = chains.iter().enumerate().flat_map(|(index, chain)| {
        let draws = chain.draws.iter().enumerate();
        draws.flat_map(move |(k, draw)| repeat_n((index, k), draw.weight.into()))
    });
    let pool = pool.collect();
    let encoder = Encoder::from(encoder);
    encoder.target.support.check().map_err(|error| error.to_string())?;
    let bases: Vec<Basis> = encoder.bases().map(|(_, basis)| basis).collect();
    let support = encoder.target.encoded_support();
    let chains =
        chains.into_iter().map(|chain| chain.on(&bases, support)).collect::<Checked<_>>()?;
    let checkpoint = resume.map(|schema::Resume { release, revision, bytes }| Checkpoint {
        release,
        revision,
        bytes,
    });
    let posterior = Posterior::new(model.into_owned(), encoder, report.into(), chains);
    Ok(posterior.with(pool, checkpoint))
}

impl From<Affine> for schema::Affine {
    fn from(Affine { centre, scale }: Affine) -> Self {
        [centre, scale].map(Decimal)
    }
}

impl From<schema::Affine> for Affine {
    fn from([Decimal(centre), Decimal(scale)]: schema::Affine) -> Self {
        Affine { centre, scale }
    }
}

impl From<&Encoder> for schema::Encoder {
    fn from(encoder: &Encoder) -> Self {
        let feature = |&Feature { column, transform, standard }: &Feature| {
            let transform = match transform {
                Transform::Identity => schema::Transform::Identity,
                Transform::Rank => schema::Transform::Rank,
                Transform::Blank => schema::Transform::Blank,
                Transform::Warp(map) => schema::Transform::Warp(map.into()),
                Transform::Ramp(map) => schema::Transform::Ramp(map.into()),
            };
            schema::Feature { column, transform, standard: standard.into() }
        };
        let decimals = |values: &[f64]| values.iter().copied().map(Decimal).collect();
        let coding = |coding: &Coding| match coding {
            Coding::Number(Knots { knots, imputations }) => schema::Coding::Number {
                knots: decimals(knots),
                imputations: decimals(imputations),
            },
            Coding::Category(Levels(codes)) => schema::Coding::Category(decimals(codes)),
        };
        let Target { map, support: Support { low, high, step }, origin, open } = encoder.target;
        let support = [low, high, step, Some(origin)].map(|own| Decimal(own.unwrap_or(f64::NAN)));
        schema::Encoder {
            columns: encoder.codings.iter().map(coding).collect(),
            features: encoder.features.iter().map(feature).collect(),
            takes_blanks: encoder.takes_blanks,
            target: map.into(),
            support,
            open: open.map(|side| side == Tail::Upper),
        }
    }
}

impl From<schema::Encoder> for Encoder {
    fn from(
        schema::Encoder { columns, features, takes_blanks, target, support, open }: schema::Encoder,
    ) -> Self {
        let feature = |schema::Feature { column, transform, standard }| {
            let transform = match transform {
                schema::Transform::Identity => Transform::Identity,
                schema::Transform::Rank => Transform::Rank,
                schema::Transform::Blank => Transform::Blank,
                schema::Transform::Warp(map) => Transform::Warp(map.into()),
                schema::Transform::Ramp(map) => Transform::Ramp(map.into()),
            };
            Feature { column, transform, standard: standard.into() }
        };
        let doubles =
            |values: Vec<Decimal>| values.into_iter().map(|own| canonical(own.0)).collect();
        let coding = |coding| match coding {
            schema::Coding::Number { knots, imputations } => {
                Coding::Number(Knots { knots: doubles(knots), imputations: doubles(imputations) })
            }
            schema::Coding::Category(codes) => Coding::Category(Levels(doubles(codes))),
        };
        let (codings, features) = (
            columns.into_iter().map(coding).collect(),
            features.into_iter().map(feature).collect(),
        );
        let [low, high, step, _] = support.map(|own| Some(own.0).filter(|value| !value.is_nan()));
        let target = Target {
            map: target.into(),
            support: Support { low, high, step },
            origin: support[3].0,
            open: open.map(|upper| if upper { Tail::Upper } else { Tail::Lower }),
        };
        Encoder { codings, features, takes_blanks, target }
    }
}

impl From<Report> for schema::Report {
    fn from(Report { data, settings, complete }: Report) -> Self {
        schema::Report {
            rows: data.rows,
            target_sd: Decimal(data.target_sd),
            signal: Decimal(data.signal),
            method: match settings.method {
                Method::Unadjusted => schema::Method::Unadjusted,
                Method::Adjusted => schema::Method::Adjusted,
                Method::Variational => schema::Method::Variational,
                Method::Given => schema::Method::Given,
            },
            seed: [settings.seed as u32, (settings.seed >> 32) as u32],
            effort: Decimal(settings.effort),
            batch: settings.batch,
            draws: settings.draws,
            complete,
        }
    }
}

impl From<schema::Report> for Report {
    fn from(stored: schema::Report) -> Self {
        let schema::Report { rows, target_sd, signal, effort, batch, draws, complete, .. } = stored;
        let method = match stored.method {
            schema::Method::Unadjusted => Method::Unadjusted,
            schema::Method::Adjusted => Method::Adjusted,
            schema::Method::Variational => Method::Variational,
            schema::Method::Given => Method::Given,
        };
        let seed = u64::from(stored.seed[0]) | u64::from(stored.seed[1]) << 32;
        Report {
            data: DataSummary { rows, target_sd: target_sd.0, signal: signal.0 },
            settings: Settings { method, seed, effort: effort.0, batch, draws },
            complete,
        }
    }
}

/// Every draw has weight 0.
impl<'a> From<&'a Chain> for schema::Chain<'a> {
    fn from(chain: &'a Chain) -> Self {
        let history = match chain.history {
            History::Sampled(Counts { blow_ups, rejections, trajectories }) => {
                schema::History::Sampled { blow_ups, rejections, trajectories }
            }
            History::Approximated(ref fitted) => schema::History::Approximated(fitted.into()),
            History::Unknown => schema::History::Unknown,
        };
        let draw = |sample: &'a Sample| schema::Draw {
            weight: 0,
            widths: Borrowed(sample.network.widths()),
            lookup_width: sample.network.lookup().map_or(0, Lookup::outputs),
            weights: Halves::new(&sample.weights)
                .map_or(Weights::Single(Borrowed(&sample.weights)), Weights::Half),
            law: sample.law.into(),
            log_likelihood: Decimal(sample.log_likelihood),
            probes: Borrowed(&sample.probes),
        };
        let draws = chain.samples.iter().map(draw).collect();
        let row = |row: &HeldOut| {
            (
                row.weight,
                row.forecasts.map(|own| (own.error, own.crps, own.covers)),
                row.log_density,
            )
        };
        let held_out = chain.held_out.iter().map(row).collect();
        let sparsity =
            chain.sparsity.map(|own| (own.awake, Decimal(own.log_mass), Decimal(own.constant)));
        schema::Chain {
            number: chain.number,
            rival: chain.rival,
            history,
            held_out,
            sparsity,
            draws,
        }
    }
}

impl schema::Chain<'_> {
    fn on(self, bases: &[Basis], support: kernels::Support) -> Checked<Chain> {
        let schema::Chain { number, rival, history, held_out, sparsity, draws } = self;
        let history = match history {
            schema::History::Sampled { blow_ups, rejections, trajectories } => {
                History::Sampled(Counts { blow_ups, rejections, trajectories })
            }
            schema::History::Approximated(fitted) => History::Approximated(
                fitted.approximation().map_err(|fault| format!("in chain {number}, {fault}"))?,
            ),
            schema::History::Unknown => History::Unknown,
        };
        let sample = |(index, draw): (usize, schema::Draw)| {
            let place = |error| format!("in chain {number}, draw {index}, {error}");
            Ok(Sample {
                network: network(&draw, bases).map_err(|error| place(error.to_string()))?,
                weights: match draw.weights {
                    Weights::Single(weights) => weights.into_owned(),
                    Weights::Half(halves) => halves.weights().map_err(place)?,
                },
                law: draw.law.on(support),
                log_likelihood: draw.log_likelihood.0,
                probes: draw.probes.into_owned(),
            })
        };
        let samples = draws.into_iter().enumerate().map(sample).collect::<Checked<_>>()?;
        let row = |(weight, forecasts, log_density): schema::HeldOut| HeldOut {
            weight,
            log_density,
            forecasts: forecasts.map(|(error, crps, covers)| Forecast { error, crps, covers }),
        };
        Ok(Chain {
            number,
            rival,
            history,
            held_out: held_out.into_iter().map(row).collect(),
            sparsity: sparsity.map(|(awake, mass, constant)| Sparsity {
                awake,
                log_mass: mass.0,
                constant: constant.0,
            }),
            samples,
        })
    }
}

impl From<Law> for schema::Law {
    fn from(law: Law) -> Self {
        match law {
            Law::Student(Student(Noise { ln_scale, floor, dof, skew })) => {
                let [ln_scale, floor, dof, skew] = [ln_scale, floor, dof, skew].map(Decimal);
                schema::Law::Student { ln_scale, floor, dof, skew }
            }
            Law::Mixture(Mixture { law, ranges, spans }) => {
                let [ln_scale, floor] = [law.ln_scale, law.floor].map(Decimal);
                let [offsets, widths, logits] =
                    [law.offsets, law.widths, law.logits].map(|pair| pair.map(Decimal));
                schema::Law::Mixture { ln_scale, floor, offsets, widths, logits, ranges, spans }
            }
        }
    }
}

impl schema::Law {
    pub(super) fn on(self, support: kernels::Support) -> Law {
        match self {
            schema::Law::Student { ln_scale, floor, dof, skew } => {
                let [ln_scale, floor, dof, skew] = [ln_scale, floor, dof, skew].map(|own| own.0);
                Law::Student(Student(Noise { ln_scale, floor, dof, skew }))
            }
            schema::Law::Mixture { ln_scale, floor, offsets, widths, logits, ranges, spans } => {
                let [offsets, widths, logits] =
                    [offsets, widths, logits].map(|pair| pair.map(|own| own.0));
                let law = LogisticMixture {
                    ln_scale: ln_scale.0,
                    floor: floor.0,
                    offsets,
                    widths,
                    logits,
                    support,
                };
                Law::Mixture(Mixture { law, ranges, spans })
            }
        }
    }
}

fn network(draw: &schema::Draw, bases: &[Basis]) -> Result<Network, kernels::Error> {
    let dense = Network::new(&draw.widths)?;
    if bases.is_empty() {
        Ok(dense)
    } else {
        dense.with_lookup(Lookup::new(bases, draw.lookup_width)?)
    }
}
