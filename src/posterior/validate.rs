//! What must hold of a loaded posterior, so that no later call can panic on it.
//!
//! These are rules of the format, and none depends on a default of this release. What a resumed
//! chain needs besides is checked when it is resumed.

use heavytail_kernels::Network;

use super::{Chain, HeldOut, Method, Record, Sample, Sampling, State};
use crate::Approximation;
use crate::column::Affine;
use crate::data::MAX_COLUMNS;
use crate::feature::Bend;
use crate::noise::NoiseLaw;
use crate::problem::{Origin, PROBE_ROWS};
use crate::shifts::LARGEST_SHIFT;

const MAX_CANDIDATES: usize = 256;
/// No run counts this far, and no sum over chains of such counts overflows.
const MAX_COUNT: u64 = 1 << 40;

/// The error is the place of the fault, and what it is.
type Checked = Result<(), String>;

pub(super) fn validate(record: &Record, pooled: &[(usize, usize)]) -> Checked {
    let Record { model, origin, settings, candidates, chains } = record;
    model.check().map_err(|error| error.to_string())?;
    check_origin(origin)?;
    require(is_positive(settings.effort) && settings.batch != Some(0), "the settings are invalid")?;
    require((1..=MAX_CANDIDATES).contains(candidates), "the number of candidates is invalid")?;
    require(!chains.is_empty() || settings.method == Method::Given, "there are no chains")?;
    require(chains.is_sorted_by(|a, b| a.number < b.number), "the chains are out of order")?;
    for chain in chains {
        check_chain(record, chain)
            .map_err(|fault| format!("in chain {}, {fault}", chain.number))?;
    }
    let exists = |&(chain, draw): &(usize, usize)| {
        chains.get(chain).is_some_and(|chain| draw < chain.samples.len())
    };
    require(pooled.iter().all(exists), "a pooled draw does not exist")?;
    require(pooled.is_sorted_by(|a, b| a < b), "the pooled draws are out of order")
}

fn check_origin(origin: &Origin) -> Checked {
    let (scaling, columns) = (&origin.scaling, origin.scaling.columns);
    let is_sound = |map: Affine| are_finite(&[map.centre, map.spread]) && map.spread >= 0.0;
    require((1..=u32::MAX as usize).contains(&origin.rows), "the number of rows is invalid")?;
    require((1..=MAX_COLUMNS).contains(&columns), "the number of columns is invalid")?;
    require(!scaling.features.is_empty(), "there are no features")?;
    for (index, feature) in scaling.leading(scaling.inputs(true)).enumerate() {
        let valid = is_sound(feature.standard)
            && match feature.bend {
                Bend::None => true,
                Bend::Warp(map) | Bend::Ramp(map) => is_sound(map),
            };
        require(valid && feature.column < columns, format_args!("feature {index} is invalid"))?;
    }
    let valid = is_sound(scaling.target) && scaling.target.spread > 0.0;
    let valid = valid && is_positive(origin.spread) && origin.signal.is_finite();
    require(valid, "the target's scaling is invalid")
}

fn check_chain(Record { origin, settings, .. }: &Record, chain: &Chain) -> Checked {
    require(u32::try_from(chain.number).is_ok(), "the number is too large")?;
    match (&chain.state, settings.method) {
        (State::Closed, _) => {}
        (State::Unstarted, _) => require(chain.samples.is_empty(), "draws precede the start")?,
        (State::Sampling(state), Method::Unadjusted | Method::Adjusted) => {
            require(chain.samples.len() <= settings.draws, "there are too many draws")?;
            check_sampling(state)?;
        }
        (State::Variational(fitted), Method::Variational) => check_approximation(origin, fitted)?,
        _ => return Err("the state is another method's".into()),
    }
    let HeldOut { smoothed, errors, peaks, totals } = &chain.held_out;
    let valid = [smoothed, errors, peaks, totals].into_iter().all(|values| are_finite(values));
    let valid = valid && errors.len() == peaks.len();
    require(valid && peaks.len() == totals.len(), "the held-out scores are invalid")?;
    for (index, sample) in chain.samples.iter().enumerate() {
        check_sample(origin, sample).map_err(|fault| format!("draw {index}, {fault}"))?;
    }
    let outputs = chain.samples.iter().map(|sample| sample.network.outputs());
    require(outputs.is_sorted_by(|a, b| a == b), "the draws differ in their number of outputs")
}

fn check_sampling(state: &Sampling) -> Checked {
    let Sampling { position, velocity, mean_squares, .. } = state;
    let lengths_agree =
        velocity.len() == position.len() && [0, position.len()].contains(&mean_squares.len());
    require(lengths_agree, "the sampler's vectors differ in length")?;
    let valid = are_finite(position) && are_finite(velocity);
    let valid = valid && mean_squares.iter().all(|square| (0.0..=f32::MAX).contains(square));
    require(valid && is_positive(state.step), "the sampler's state is invalid")?;
    let valid = state.shifts.iter().all(|shift| shift.abs() <= LARGEST_SHIFT);
    require(valid, "an input's scale is out of range")?;
    let counts = [state.stage, state.blow_ups, state.rejections, state.trajectories];
    let valid = counts.into_iter().all(|count| count as u64 <= MAX_COUNT);
    let valid = valid && state.stage > 0 && state.rejections <= state.trajectories;
    require(valid, "the sampler's counts are invalid")?;
    check_noise(state.noise)
}

fn check_approximation(origin: &Origin, approximation: &Approximation) -> Checked {
    let network = Network::new(approximation.widths()).map_err(|error| error.to_string())?;
    check_weights(origin, &network, approximation.locations())?;
    check_weights(origin, &network, approximation.ln_scales())?;
    let valid = approximation.bound().is_finite() && are_finite(approximation.trace());
    require(valid, "the evidence bound is not finite")
}

fn check_sample(origin: &Origin, sample: &Sample) -> Checked {
    check_weights(origin, &sample.network, &sample.weights)?;
    check_noise(sample.noise)?;
    let probes = sample.network.outputs() * origin.rows.min(PROBE_ROWS);
    require(sample.probes.len() == probes, "the number of probes is wrong")?;
    require(are_finite(&sample.probes), "a probe is not finite")?;
    require(sample.log_likelihood.is_finite(), "the log likelihood is not finite")
}

fn check_weights(origin: &Origin, network: &Network, weights: &[f32]) -> Checked {
    let inputs = [false, true].map(|ramped| origin.scaling.inputs(ramped));
    let valid = inputs.contains(&network.inputs()) && network.outputs() <= 2;
    require(valid, "the network has the wrong number of inputs or outputs")?;
    require(weights.len() == network.weights(), "the number of weights is wrong")?;
    require(are_finite(weights), "a weight is not finite")
}

fn check_noise(noise: NoiseLaw) -> Checked {
    let valid = match noise {
        NoiseLaw::Known(scale) => is_positive(scale),
        NoiseLaw::Learned { floor, free, .. } => is_positive(floor) && are_finite(&free),
    };
    require(valid, "the noise is invalid")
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
