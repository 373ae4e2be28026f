//! R-hat and effective sample sizes of one scalar, after Vehtari, Gelman, Simpson, Carpenter and
//! Bürkner (2021), "Rank-normalization, folding, and localization".

use super::autocovariance::mean_autocovariance;
use crate::base::{Result, check_length, check_range, mean, variance};

/// Each half of a chain needs two draws for a variance.
pub(super) const MIN_DRAWS: usize = 4;

/// How well some chains have explored one quantity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mixing {
    /// The rank-normalised split R-hat, the larger of those for location and for scale. It is near
    /// 1 if all chains sample one distribution.
    pub r_hat: f64,
    /// The number of independent draws that would give the centre as precisely.
    pub bulk_ess: f64,
    /// The same for the worse of the 5% and 95% quantiles.
    pub tail_ess: f64,
}

impl Mixing {
    /// Measures any quantity, from its draws in each chain.
    ///
    /// The results are ArviZ's, except that one chain is enough, and that chains which never move
    /// get an infinite R-hat and no effective draws.
    ///
    /// # Errors
    /// If there is no chain, the chains differ in length or have under 4 draws, or a draw is not
    /// finite.
    pub fn of(chains: &[impl AsRef<[f64]>]) -> Result<Mixing> {
        check_range("the number of chains", 0.0, !chains.is_empty(), "at least 1")?;
        let chains = || chains.iter().map(AsRef::as_ref);
        let length = chains().next().map_or(0, <[f64]>::len);
        check_range("a chain's length", length as f64, length >= MIN_DRAWS, "at least 4")?;
        for chain in chains() {
            check_length("draws in every chain", chain.len(), length)?;
            let check = |&draw: &f64| check_range("a draw", draw, draw.is_finite(), "finite");
            chain.iter().try_for_each(check)?;
        }
        if chains().all(is_constant) {
            return Ok(Mixing { r_hat: f64::INFINITY, bulk_ess: 0.0, tail_ess: 0.0 });
        }

        let half = length / 2;
        let halves = chains().flat_map(|chain| [&chain[..half], &chain[length - half..]]);
        let halves: Vec<f64> = halves.flatten().copied().collect();
        let [median] = quantiles(halves.clone(), [0.5]);
        let folded: Vec<f64> = halves.iter().map(|draw| (draw - median).abs()).collect();
        let scores = normal_scores(&halves);
        let [lower, upper] =
            quantiles(chains().flatten().copied().collect(), [0.05, 0.95]).map(|end| {
                let below: Vec<f64> = halves.iter().map(|&draw| f64::from(draw <= end)).collect();
                effective_size(&below, half)
            });
        Ok(Mixing {
            r_hat: r_hat(&scores, half).max(r_hat(&normal_scores(&folded), half)),
            bulk_ess: effective_size(&scores, half),
            tail_ess: lower.min(upper),
        })
    }
}

fn is_constant(draws: &[f64]) -> bool {
    draws.iter().all(|&draw| draw == draws[0])
}

/// The mean variance within chains of `length` draws, and the estimate of the whole variance.
fn variances(draws: &[f64], length: usize) -> (f64, f64) {
    let chains = || draws.chunks(length).map(|chain| chain.iter().copied());
    let (count, length) = ((draws.len() / length) as f64, length as f64);
    let (within, between) = (mean(chains().map(variance)), variance(chains().map(mean)));
    (within * length / (length - 1.0), within + between * count / (count - 1.0))
}

fn r_hat(draws: &[f64], length: usize) -> f64 {
    let (within, whole) = variances(draws, length);
    (whole / within).sqrt()
}

/// Sums the autocorrelations in pairs, while those are positive, and never lets them rise (Geyer).
fn effective_size(draws: &[f64], length: usize) -> f64 {
    let count = draws.len() as f64;
    if is_constant(draws) {
        return count;
    }
    let ((within, whole), covariances) =
        (variances(draws, length), mean_autocovariance(draws, length));
    let correlation =
        |lag: usize| if lag == 0 { 1.0 } else { 1.0 - (within - covariances[lag]) / whole };
    let pair = |lag| correlation(lag) + correlation(lag + 1);
    let (mut time, mut ceiling, mut lag) = (-1.0, f64::INFINITY, 0);
    while lag + 4 < length && pair(lag) > 0.0 {
        ceiling = ceiling.min(pair(lag));
        (time, lag) = (time + 2.0 * ceiling, lag + 2);
    }
    time += if pair(lag) < 0.0 { correlation(lag).max(0.0) } else { correlation(lag) };
    count / time.max(count.log10().recip())
}

fn quantiles<const N: usize>(mut draws: Vec<f64>, probabilities: [f64; N]) -> [f64; N] {
    probabilities.map(|probability| {
        let rank = probability * (draws.len() - 1) as f64;
        let (_, &mut below, above) = draws.select_nth_unstable_by(rank as usize, f64::total_cmp);
        let above = above.iter().copied().reduce(f64::min).unwrap_or(below);
        below + 2.0 * (rank.fract() * (above / 2.0 - below / 2.0))
    })
}

/// Replaces each draw by the normal quantile of its rank. Ties share their mean rank.
fn normal_scores(draws: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<(f64, usize)> = draws.iter().copied().zip(0..).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut scores, mut below) = (vec![0.0; draws.len()], 0.0);
    for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
        let rank = below + (ties.len() + 1) as f64 / 2.0;
        let score = normal_quantile((rank - 0.375) / (draws.len() as f64 + 0.25));
        ties.iter().for_each(|&(_, index)| scores[index] = score);
        below += ties.len() as f64;
    }
    scores
}

/// Acklam's rational approximation, whose relative error is about 10⁻⁹.
#[rustfmt::skip]
fn normal_quantile(probability: f64) -> f64 {
    const CENTRE: [&[f64]; 2] = [
        &[-39.69683028665376, 220.9460984245205, -275.9285104469687, 138.357751867269,
          -30.66479806614716, 2.506628277459239],
        &[-54.47609879822406, 161.5858368580409, -155.6989798598866, 66.80131188771972,
          -13.28068155288572, 1.0],
    ];
    const TAIL: [&[f64]; 2] = [
        &[-0.007784894002430293, -0.3223964580411365, -2.400758277161838, -2.549732539343734,
          4.374664141464968, 2.938163982698783],
        &[0.007784695709041462, 0.3224671290700398, 2.445134137142996, 3.754408661907416, 1.0],
    ];
    let ratio = |parts: [&[f64]; 2], x: f64| {
        let [above, below] = parts.map(|part| part.iter().fold(0.0, |sum, term| sum * x + term));
        above / below
    };
    let (offset, tail) = (probability - 0.5, probability.min(1.0 - probability));
    if tail < 0.02425 {
        ratio(TAIL, (-2.0 * tail.ln()).sqrt()).copysign(offset)
    } else {
        offset * ratio(CENTRE, offset * offset)
    }
}
