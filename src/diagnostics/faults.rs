//! Faults of single chains, which agreement between chains could hide.

use super::{Member, mixing};
use crate::base::{Random, mean, variance};
use crate::posterior::{History, Posterior, Sample};

/// The largest share of a chain's stages, or exact trajectories, that may blow up.
const MAX_BLOW_UPS: f64 = 0.25;
/// Blow-ups beyond that share that a short chain may have by chance.
const CHANCE_BLOW_UPS: f64 = 3.0;
/// The largest share of its trajectories that an exact chain may reject.
const MAX_REJECTIONS: f64 = 0.9;
/// A stuck chain's function varies by less than this share of the least that a posterior's can.
const STUCK: f64 = 0.05;
/// A collapsed function has less than this share of the signal's variance.
const COLLAPSED: f64 = 0.1;
/// With fewer rows, a flat function and a varying one can both be plausible.
const DECISIVE_ROWS: usize = 100;

pub(super) fn has_blown_up(member: &Member) -> bool {
    let History::Sampled(counts) = &member.chain.history else { return false };
    let tries = member.chain.samples.len().max(counts.trajectories);
    counts.blow_ups as f64 > CHANCE_BLOW_UPS + MAX_BLOW_UPS * tries as f64
}

pub(super) fn is_stuck(member: &Member, rows: usize) -> bool {
    let rejecting = matches!(&member.chain.history, History::Sampled(counts)
        if counts.rejections as f64 > MAX_REJECTIONS * counts.trajectories as f64);
    // Even the level of a constant is uncertain by the noise over √n. Outliers are no part of that noise.
    let Sample { law, network, .. } = &member.chain.samples[0];
    let bulk = law.scale(if network.outputs() > 1 { law.shape_range(1, 1.0)[0] } else { 0.0 });
    let least = member.noise_squares.iter().copied().fold(bulk * bulk, f64::min) / rows as f64;
    let still = mean(member.variances.iter().copied()) <= STUCK * STUCK * least;
    // Unless it is asleep: under tiny scales and with no signal, the posterior itself is f = 0.
    let asleep = matches!(member.chain.history, History::Sampled(_))
        && member.means.iter().all(|mean| mean * mean <= STUCK * STUCK * least);
    member.chain.samples.len() >= mixing::MIN_DRAWS && (rejecting || (still && !asleep))
}

/// Tells whether one of `members` has collapsed.
pub(super) fn collapse_test(posterior: &Posterior, members: &[Member]) -> impl Fn(&Member) -> bool {
    let data = posterior.report.data;
    let fitted = |member: &Member| variance(member.means.iter().copied());
    // No single input shows an interaction, but a chain that explains most of the target does.
    let most = members.iter().map(fitted).fold(0.0, f64::max);
    let found = data.rows >= DECISIVE_ROWS && most > 0.5 * data.target_sd.powi(2);
    let flat = COLLAPSED * if found { data.signal.max(0.1 * most) } else { data.signal };
    move |own| fitted(own) < flat && variance_elsewhere(posterior, own) < flat
}

/// The variance of a chain's mean function over a box around the data. The probe rows alone can
/// miss a signal that only a few rows show.
fn variance_elsewhere(posterior: &Posterior, member: &Member) -> f64 {
    const POINTS: usize = 256;
    const DRAWS: usize = 16;
    let encoder = &posterior.encoder;
    let indices = member.pooled.clone().step_by(member.pooled.len().div_ceil(DRAWS));
    let mut draws: Vec<_> = indices.flat_map(|index| posterior.draw(index)).collect();
    let mut random = Random::new(0, 0, 0);
    let at_point = |_| {
        let row = encoder.random_row(&mut random);
        encoder.target.map.apply(mean(draws.iter_mut().flat_map(|draw| draw.value(&row))))
    };
    variance((0..POINTS).map(at_point).collect::<Vec<_>>().into_iter())
}
