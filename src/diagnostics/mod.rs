//! Whether a fit can be trusted: see [`Posterior::diagnostics`].
//!
//! A network's weights are not identified, so everything here is about what is: the function at
//! some training rows, the noise, and the log likelihood.

mod autocovariance;
mod faults;
mod mixing;
mod stability;
mod summary;

use crate::Posterior;
use crate::noise::NoiseLaw;
use crate::posterior::{Chain, Method, Record, Sample, State};

pub use mixing::Mixing;

/// The largest error or drift of a stable fit, in predictive standard deviations. Eight equally
/// weighted chains reach 0.38 at most, however far apart their modes; two reach 1.
const TOLERANCE: f64 = 0.5;
/// The most that a stable fit's log likelihood gains during its draws, in nats a row.
const MAX_CLIMB: f64 = 0.25;
/// The fewest draws that can show stability.
const MIN_DRAWS: usize = 16;

/// What the diagnostics conclude. Only `Stable` passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Another seed would give much the same predictions.
    Stable,
    /// The run was cancelled before its end.
    Cancelled,
    /// The dynamics of some chain kept diverging.
    BlownUp,
    /// Some chain has fitted a constant, while the data show a signal.
    Collapsed,
    /// Some chain does not move.
    Stuck,
    /// The pooled predictions depend on the seed, or are still changing.
    Unstable,
    /// There is too little to judge by: one chain, which is also what the prior's draws are, or
    /// only a few draws.
    Undecided,
    /// The draws show no fault, but thinning has dropped the record of how the run went.
    Thinned,
}

/// The state of a fit. `Display` gives a summary of a few lines.
///
/// Each [`Mixing`] compares only chains of the same architecture and noise model: R-hat is the
/// largest among those groups, and effective sizes add up. Variational Bayes has none, since its
/// draws are independent, and nor do chains of under 4 draws.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// The conclusion.
    pub verdict: Verdict,
    /// The number of chains, or restarts, that predictions draw on.
    pub chains: usize,
    /// The number of draws that predictions average over.
    pub draws: usize,
    /// How far another seed would move the posterior mean, in predictive standard deviations. It
    /// needs two chains.
    pub error: Option<f64>,
    /// How far the first halves of the chains put the posterior mean from where the whole chains
    /// do, in predictive standard deviations.
    pub drift: Option<f64>,
    /// How much the log likelihood rose from the first halves of the chains to the second, in nats
    /// a row.
    pub climb: Option<f64>,
    /// The function, as the median over up to 32 training rows.
    pub function: Option<Mixing>,
    /// The log of the noise scale, if that is learned.
    pub noise: Option<Mixing>,
    /// The log likelihood.
    pub log_likelihood: Option<Mixing>,
    /// The stretches of dynamics that diverged and were undone, after the warm-up.
    pub blow_ups: usize,
    /// The share of its trajectories that the exact sampler accepted.
    pub acceptance: Option<f64>,
}

impl Diagnostics {
    /// Whether the verdict is [`Verdict::Stable`].
    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Stable
    }
}

impl Posterior {
    /// Checks the fit, from what each draw recorded. It needs no data, and takes milliseconds.
    ///
    /// Chains in different modes of a network are normal, and give an R-hat far above 1. So the
    /// verdict is about the pooled predictions, and not about R-hat.
    pub fn diagnostics(&self) -> Diagnostics {
        let (record, members) = (self.record(), Member::all(self));
        let samplers = || {
            record.chains.iter().filter_map(|chain| match &chain.state {
                State::Sampling(state) => Some(state),
                _ => None,
            })
        };
        let trajectories: f64 = samplers().map(|state| state.trajectories as f64).sum();
        let rejections: f64 = samplers().map(|state| state.rejections as f64).sum();
        let groups = comparable_groups(record, &members);
        let rows = self.samples().next().map_or(0, |sample| function(sample).len());
        let at_row = |row: usize| mixing(&groups, |sample| function(sample)[row].into());
        let learned = self.samples().any(|sample| matches!(sample.noise, NoiseLaw::Learned { .. }));
        let ln_noise = |sample: &Sample| mean(noise_scales(sample).map(f64::ln));
        let spreads = stability::predictive_variances(&members);
        let mut diagnostics = Diagnostics {
            verdict: Verdict::Stable,
            chains: members.len(),
            draws: self.draws(),
            error: stability::error(&members, &spreads),
            drift: stability::drift(&members, &spreads),
            climb: stability::climb(&members, record.origin.rows),
            function: median(&(0..rows).filter_map(at_row).collect::<Vec<_>>()),
            noise: mixing(&groups, ln_noise).filter(|_| learned),
            log_likelihood: mixing(&groups, |sample| sample.log_likelihood),
            blow_ups: samplers().map(|state| state.blow_ups).fold(0, usize::saturating_add),
            acceptance: (trajectories > 0.0).then(|| 1.0 - rejections / trajectories),
        };
        diagnostics.verdict = judge(self, &members, &diagnostics);
        diagnostics
    }
}

fn judge(posterior: &Posterior, members: &[Member], figures: &Diagnostics) -> Verdict {
    let record = posterior.record();
    let method = record.settings.method;
    let any = |has: &dyn Fn(&Member) -> bool| members.iter().any(has);
    let exceeds = |figure: Option<f64>, limit| figure.is_some_and(|x| x > limit || x.is_nan());
    if !posterior.is_complete() {
        Verdict::Cancelled
    } else if any(&faults::has_blown_up) {
        Verdict::BlownUp
    } else if method == Method::Given && members.len() < 2 {
        // These may be the prior's draws, which owe the data nothing.
        Verdict::Undecided
    } else if faults::has_collapsed(posterior, members) {
        Verdict::Collapsed
    } else if method != Method::Variational && any(&|own| faults::is_stuck(own, record.origin.rows))
    {
        Verdict::Stuck
    } else if members.len() < 2 || figures.draws < MIN_DRAWS {
        Verdict::Undecided
    } else if exceeds(figures.error, TOLERANCE)
        || exceeds(figures.drift, TOLERANCE)
        || exceeds(figures.climb, MAX_CLIMB)
    {
        Verdict::Unstable
    } else if method != Method::Given && any(&|own| own.chain.state == State::Closed) {
        Verdict::Thinned
    } else if method != Method::Variational && figures.function.is_none() {
        Verdict::Undecided
    } else {
        Verdict::Stable
    }
}

/// A chain that has draws in the pool. All of its own draws stand for it, not only the pooled ones.
struct Member<'a> {
    chain: &'a Chain,
    /// The indices of its draws in the pool.
    pooled: std::ops::Range<usize>,
    /// Its share of the pool.
    weight: f64,
    /// The function's mean and variance at each probe row.
    means: Vec<f64>,
    variances: Vec<f64>,
    /// The mean square of the noise scale at each probe row.
    noise_squares: Vec<f64>,
}

impl<'a> Member<'a> {
    fn all(posterior: &'a Posterior) -> Vec<Member<'a>> {
        let owners = (0..posterior.draws()).filter_map(|index| posterior.sample(index));
        let (owners, mut start): (Vec<&Chain>, _) = (owners.map(|(chain, _)| chain).collect(), 0);
        let member = |run: &[&'a Chain]| {
            let (chain, samples) = (run[0], &run[0].samples);
            let means = row_means(samples, |sample| function(sample).iter().map(|&f| f.into()));
            let at_row =
                |row: usize| samples.iter().map(move |sample| function(sample)[row].into());
            start += run.len();
            Member {
                chain,
                pooled: start - run.len()..start,
                weight: run.len() as f64 / owners.len() as f64,
                variances: (0..means.len()).map(|row| variance(at_row(row))).collect(),
                noise_squares: row_means(samples, |sample| noise_scales(sample).map(|s| s * s)),
                means,
            }
        };
        owners.chunk_by(|a, b| a.number == b.number).map(member).collect()
    }
}

/// The draws of each candidate's chains, cut to one length. Much shorter chains are left out.
fn comparable_groups<'a>(record: &Record, members: &[Member<'a>]) -> Vec<Vec<&'a [Sample]>> {
    let mut chains: Vec<&Chain> = members.iter().map(|member| member.chain).collect();
    let longest = chains.iter().map(|chain| chain.samples.len()).fold(0, usize::max);
    chains.retain(|chain| chain.samples.len() >= mixing::MIN_DRAWS.max(longest / 2));
    chains.retain(|_| record.settings.method != Method::Variational);
    let candidate = |chain: &&Chain| chain.number % record.candidates;
    chains.sort_by_key(candidate);
    let cut = |group: &[&'a Chain]| {
        let length = group.iter().map(|chain| chain.samples.len()).fold(longest, usize::min);
        group.iter().map(|chain| &chain.samples[..length]).collect()
    };
    chains.chunk_by(|a, b| candidate(a) == candidate(b)).map(cut).collect()
}

fn mixing(groups: &[Vec<&[Sample]>], quantity: impl Fn(&Sample) -> f64) -> Option<Mixing> {
    let values = |chain: &&[Sample]| chain.iter().map(&quantity).collect::<Vec<_>>();
    let each = groups.iter().map(|group| Mixing::of(&group.iter().map(values).collect::<Vec<_>>()));
    each.flatten().reduce(|a, b| Mixing {
        r_hat: a.r_hat.max(b.r_hat),
        bulk_ess: a.bulk_ess + b.bulk_ess,
        tail_ess: a.tail_ess + b.tail_ess,
    })
}

fn median(rows: &[Mixing]) -> Option<Mixing> {
    let of = |figure: fn(&Mixing) -> f64| {
        let mut figures: Vec<f64> = rows.iter().map(figure).collect();
        *figures.select_nth_unstable_by(rows.len() / 2, f64::total_cmp).1
    };
    (!rows.is_empty()).then(|| Mixing {
        r_hat: of(|row| row.r_hat),
        bulk_ess: of(|row| row.bulk_ess),
        tail_ess: of(|row| row.tail_ess),
    })
}

/// The function at each probe row.
fn function(sample: &Sample) -> &[f32] {
    &sample.probes[..sample.probes.len() / sample.network.outputs()]
}

/// The noise scale at each probe row.
fn noise_scales(sample: &Sample) -> impl Iterator<Item = f64> {
    let (noise, rows) = (sample.noise.kernel(), function(sample).len());
    (0..rows).map(move |row| {
        let shift = sample.probes.get(rows + row).map_or(0.0, |&shift| shift.into());
        noise.floor + (noise.ln_scale + shift).clamp(-40.0, 40.0).exp()
    })
}

/// The mean over `samples` of some value at each probe row.
fn row_means<'a, Rows: Iterator<Item = f64>>(
    samples: &'a [Sample],
    values: impl Fn(&'a Sample) -> Rows,
) -> Vec<f64> {
    let mut sums = vec![0.0; function(&samples[0]).len()];
    for sample in samples {
        sums.iter_mut().zip(values(sample)).for_each(|(sum, value)| *sum += value);
    }
    sums.into_iter().map(|sum| sum / samples.len() as f64).collect()
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

/// The mean squared deviation, without Bessel's correction.
fn variance(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let centre = mean(values.clone());
    mean(values.map(|value| (value - centre).powi(2)))
}
