//! How far the pooled predictions depend on the seed and on the length of the run.
//!
//! The yardstick is a single chain's predictive standard deviation, so modes that differ by less
//! than the noise count as agreeing, and disagreement cannot excuse itself.

use super::member::{Member, function_means};
use super::mixing;
use crate::base::mean;
use crate::posterior::Sample;

fn pooled(members: &[Member], value: impl Fn(&Member) -> f64) -> f64 {
    members.iter().map(|member| member.weight * value(member)).sum()
}

/// The variance of the function within a chain plus that of the noise, at each probe row.
pub(super) fn predictive_variances(members: &[Member]) -> Vec<f64> {
    let at_row = |row: usize| pooled(members, |own| own.variances[row] + own.noise_squares[row]);
    (0..members.first().map_or(0, |member| member.means.len())).map(at_row).collect()
}

/// The standard error of the pooled mean, with each chain as one independent observation.
pub(super) fn error(members: &[Member], variances: &[f64]) -> Option<f64> {
    let at_row = |(row, variance): (usize, &f64)| {
        let centre = pooled(members, |own| own.means[row]);
        // A heavy chain pulls the centre towards itself, which the odds undo.
        let odds = |own: &Member| own.weight / (1.0 - own.weight);
        pooled(members, |own| odds(own) * (own.means[row] - centre).powi(2)) / variance
    };
    (members.len() > 1).then(|| mean(variances.iter().enumerate().map(at_row)).sqrt())
}

/// A chain's weight, and the first and the last half of its draws.
type Halves<'a> = (f64, [&'a [Sample]; 2]);

/// The halves of each chain that is long enough, if any is.
fn halves<'a>(members: &[Member<'a>]) -> Option<Vec<Halves<'a>>> {
    let long = members.iter().filter(|member| member.chain.samples.len() >= mixing::MIN_DRAWS);
    let split = |member: &Member<'a>| {
        let samples = &member.chain.samples;
        (member.weight, samples.split_at(samples.len() / 2).into())
    };
    Some(long.map(split).collect::<Vec<_>>()).filter(|halves| !halves.is_empty())
}

pub(super) fn drift(members: &[Member], variances: &[f64]) -> Option<f64> {
    let mut shifts = vec![0.0; variances.len()];
    for (weight, halves) in halves(members)? {
        let [early, late] = halves.map(function_means);
        for ((shift, early), late) in shifts.iter_mut().zip(early).zip(late) {
            *shift += weight * (late - early) / 2.0;
        }
    }
    Some(
        mean(shifts.iter().zip(variances).map(|(shift, variance)| shift * shift / variance)).sqrt(),
    )
}

pub(super) fn climb(members: &[Member], rows: usize) -> Option<f64> {
    let level = |half: &[Sample]| mean(half.iter().map(|sample| sample.log_likelihood));
    let gain = |(weight, [early, late]): Halves| weight * (level(late) - level(early));
    Some(halves(members)?.into_iter().map(gain).sum::<f64>() / rows as f64)
}
