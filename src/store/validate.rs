//! What must hold of a loaded posterior, so that no later call can panic on it.
//!
//! These are rules of the format, and none depends on a default of this release. A checkpoint is
//! checked when it is resumed.

use heavytail_kernels::Network;

use super::Checked;
use crate::data::MAX_COLUMNS;
use crate::encode::{Affine, Coding, Encoder, IMPUTATIONS, Knots, Levels, Transform};
use crate::posterior::{
    Approximation, Chain, HeldOut, History, Method, PROBE_ROWS, Posterior, Report, Sample,
};

pub(super) fn validate(posterior: &Posterior) -> Checked {
    let Posterior { model, encoder, report, chains, .. } = posterior;
    model.check().map_err(|error| error.to_string())?;
    check_encoder(encoder)?;
    check_report(report)?;
    require(!chains.is_empty(), "there are no chains")?;
    require(chains.is_sorted_by(|a, b| a.number < b.number), "the chains are out of order")?;
    chains.iter().try_for_each(|chain| {
        check_chain(posterior, chain).map_err(|fault| format!("in chain {}, {fault}", chain.number))
    })
}

fn check_encoder(encoder: &Encoder) -> Checked {
    let is_sound = |map: Affine| are_finite(&[map.centre, map.scale]) && map.scale >= 0.0;
    require((1..=MAX_COLUMNS).contains(&encoder.columns()), "the number of columns is invalid")?;
    require(!encoder.features.is_empty(), "there are no features")?;
    for (index, coding) in encoder.codings.iter().enumerate() {
        let ascends = |values: &[f64]| values.is_sorted_by(|a, b| a.total_cmp(b).is_lt());
        let valid = match coding {
            Coding::Number(Knots { knots, imputations }) => {
                ascends(knots)
                    && are_finite(knots)
                    && are_finite(imputations)
                    && [0, IMPUTATIONS].contains(&imputations.len())
            }
            Coding::Category(Levels(codes)) => ascends(codes) && !codes.is_empty(),
        };
        require(valid, format_args!("column {index} is invalid"))?;
    }
    for (index, feature) in encoder.features.iter().enumerate() {
        let valid = match feature.transform {
            Transform::Identity | Transform::Rank | Transform::Blank => true,
            Transform::Warp(map) | Transform::Ramp(map) => is_sound(map),
        };
        let valid = valid && is_sound(feature.standard) && feature.column < encoder.columns();
        require(valid, format_args!("feature {index} is invalid"))?;
    }
    require(
        is_sound(encoder.target.map)
            && encoder.target.map.scale > 0.0
            && encoder.target.origin.is_finite(),
        "the target's scaling is invalid",
    )
}

fn check_report(Report { data, settings, .. }: &Report) -> Checked {
    require((1..=u32::MAX as usize).contains(&data.rows), "the number of rows is invalid")?;
    require(
        is_positive(data.target_sd) && data.signal.is_finite(),
        "the target's size is invalid",
    )?;
    require(is_positive(settings.effort) && settings.batch != Some(0), "the settings are invalid")
}

fn check_chain(posterior: &Posterior, chain: &Chain) -> Checked {
    require(u32::try_from(chain.number).is_ok(), "the number is too large")?;
    let settings = posterior.report.settings;
    match (&chain.history, settings.method) {
        (History::Unknown, _) => {}
        (History::Sampled(counts), Method::Unadjusted | Method::Adjusted) => {
            require(chain.samples.len() <= settings.draws, "there are too many draws")?;
            require(counts.rejections <= counts.trajectories, "the sampler's counts are invalid")?;
        }
        (History::Approximated(fitted), Method::Variational) => {
            check_approximation(fitted)?;
        }
        _ => return Err("the history is another method's".into()),
    }
    let is_sound = |row: &HeldOut| {
        is_positive(row.weight.into())
            && row.log_density.is_finite()
            && row.forecasts.iter().all(|own| are_finite(&[own.error, own.crps]) && own.crps >= 0.0)
    };
    require(chain.held_out.iter().all(is_sound), "a held-out score is invalid")?;
    let valid = chain.sparsity.is_none_or(|own| are_finite(&[own.log_mass, own.constant]));
    require(valid, "the log mass is not finite")?;
    for (index, sample) in chain.samples.iter().enumerate() {
        check_sample(posterior, sample).map_err(|fault| format!("draw {index}, {fault}"))?;
    }
    let outputs = chain.samples.iter().map(|sample| sample.network.outputs());
    require(outputs.is_sorted_by(|a, b| a == b), "the draws differ in their number of outputs")
}

fn check_approximation(approximation: &Approximation) -> Checked {
    let network = Network::new(approximation.widths()).map_err(|error| error.to_string())?;
    check_weights(&network, approximation.locations())?;
    check_weights(&network, approximation.ln_scales())?;
    let valid = approximation.bound().is_finite() && are_finite(approximation.trace());
    require(valid, "the evidence bound is not finite")
}

fn check_sample(posterior: &Posterior, sample: &Sample) -> Checked {
    let valid = sample.network.inputs() <= posterior.encoder.features.len();
    require(valid, "the network has too many inputs")?;
    check_weights(&sample.network, &sample.weights)?;
    require(sample.law.is_valid(sample.network.outputs()), "the noise is invalid")?;
    let probes = 2 * posterior.report.data.rows.min(PROBE_ROWS);
    require(sample.probes.len() == probes, "the number of probes is wrong")?;
    require(are_finite(&sample.probes), "a probe is not finite")?;
    require(sample.log_likelihood.is_finite(), "the log likelihood is not finite")
}

fn check_weights(network: &Network, weights: &[f32]) -> Checked {
    require(weights.len() == network.weights(), "the number of weights is wrong")?;
    require(are_finite(weights), "a weight is not finite")
}

fn require(valid: bool, fault: impl ToString) -> Checked {
    if valid { Ok(()) } else { Err(fault.to_string()) }
}

fn is_positive(value: f64) -> bool {
    value > 0.0 && value.is_finite()
}

fn are_finite(values: &[impl Copy + Into<f64>]) -> bool {
    values.iter().all(|&value| value.into().is_finite())
}
