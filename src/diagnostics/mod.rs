//! Whether a fit can be trusted: see [`Posterior::diagnostics`].
//!
//! A network's weights are not identified, so everything here is about what is: the function at
//! some training rows, the noise, and the log likelihood.

mod autocovariance;
mod faults;
mod member;
mod mixing;
mod scores;
mod stability;
mod summary;
mod verdict;

use crate::base::mean;
use crate::model::Noise;
use crate::posterior::{Chain, Counts, History, Method, Posterior, Sample};

pub use crate::posterior::Estimate;
use member::Member;
pub use mixing::Mixing;
pub use scores::{Scores, Validation};
pub use verdict::Verdict;

/// The state of a fit. `Display` gives a summary of a few lines.
///
/// There is no [`Mixing`], drift or climb for chains of under 4 draws, nor for variational Bayes,
/// whose draws are independent. The chains in a file of format 1 may fit several models: R-hat is
/// then the largest among those groups, and effective sizes add up.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// The conclusion.
    pub verdict: Verdict,
    /// Scores on rows that the fit had not seen. Only a fit under learned scales has them, and
    /// thinning drops them.
    pub validation: Option<Validation>,
    /// Each chain or restart that has draws, whether predictions use them or not.
    pub contributions: Vec<Contribution>,
    /// The number of chains, or restarts, that predictions draw on.
    pub chains: usize,
    /// The number of draws that predictions average over.
    pub draws: usize,
    /// The Monte Carlo standard error of the posterior mean, in predictive standard deviations. It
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
    /// The log of the noise's standard deviation, if that is learned.
    pub noise: Option<Mixing>,
    /// The log likelihood.
    pub log_likelihood: Option<Mixing>,
    /// The stretches of dynamics that diverged and were undone, after the warm-up.
    pub blow_ups: usize,
    /// The share of its trajectories that the exact sampler accepted.
    pub acceptance: Option<f64>,
}

/// One chain, or one restart of variational Bayes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contribution {
    /// The chain's number.
    pub chain: usize,
    /// Its share of the draws that predict: 0 if it clearly lost to the others.
    pub share: f64,
    /// The mean log likelihood of its draws, of the target as the network sees it.
    pub log_likelihood: f64,
    /// Under scales as tiny as (14), the number of weights that are awake in a sampler's last draw.
    pub awake_weights: Option<usize>,
    /// There too, a rough estimate of the log of the chain's posterior mass over that of the best
    /// constant. If it is far below 0, the signal does not repay all the weights that the chain uses.
    pub log_mass: Option<f64>,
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
        let (members, mut counts) = (Member::all(self), Counts::default());
        for chain in &self.chains {
            if let History::Sampled(own) = chain.history {
                counts += own;
            }
        }
        let (rejections, trajectories) = (counts.rejections as f64, counts.trajectories as f64);
        // Variational draws are independent, so their order says nothing.
        let chains =
            if self.report.settings.method == Method::Variational { &[] } else { &members[..] };
        let groups = comparable_groups(chains);
        let rows = self.samples().next().map_or(0, |sample| sample.probe_means().len());
        let at_row = |row: usize| mixing(&groups, |sample| sample.probe_means()[row].into());
        let learned = !matches!(self.model.noise, Noise::Known(_));
        let ln_noise = |sample: &Sample| mean(sample.probe_sds().map(f64::ln));
        let variances = stability::predictive_variances(&members);
        let held_out = scores::Rows::of(self, &members);
        let contribution = |chain: &Chain| {
            let member = members.iter().find(|own| own.chain.number == chain.number);
            let share = member.map_or(0.0, |own| own.weight);
            Some(Contribution {
                chain: chain.number,
                share,
                log_likelihood: chain.log_likelihood()?,
                awake_weights: chain.sparsity.map(|own| own.awake),
                log_mass: chain.sparsity.map(|own| own.log_mass),
            })
        };
        let mut diagnostics = Diagnostics {
            verdict: Verdict::Stable,
            validation: held_out.as_ref().map(|rows| rows.validation(self)),
            contributions: self.chains.iter().filter_map(contribution).collect(),
            chains: members.len(),
            draws: self.draws(),
            error: stability::error(&members, &variances),
            drift: stability::drift(chains, &variances),
            climb: stability::climb(chains, self.report.data.rows),
            function: median(&(0..rows).filter_map(at_row).collect::<Vec<_>>()),
            noise: mixing(&groups, ln_noise).filter(|_| learned),
            log_likelihood: mixing(&groups, |sample| sample.log_likelihood),
            blow_ups: counts.blow_ups,
            acceptance: (trajectories > 0.0).then(|| 1.0 - rejections / trajectories),
        };
        diagnostics.verdict = verdict::judge(self, &members, held_out.as_ref(), &diagnostics);
        diagnostics
    }
}

/// The draws of each model's chains, cut to one length. Much shorter chains are left out. Only a
/// posterior from format 1 has several models.
fn comparable_groups<'a>(members: &[Member<'a>]) -> Vec<Vec<&'a [Sample]>> {
    let mut chains: Vec<&Chain> = members.iter().map(|member| member.chain).collect();
    let longest = chains.iter().map(|chain| chain.samples.len()).fold(0, usize::max);
    chains.retain(|chain| chain.samples.len() >= mixing::MIN_DRAWS.max(longest / 2));
    chains.sort_by_key(|chain| chain.rival);
    let cut = |group: &[&'a Chain]| {
        let length = group.iter().map(|chain| chain.samples.len()).fold(longest, usize::min);
        group.iter().map(|chain| &chain.samples[..length]).collect()
    };
    chains.chunk_by(|a, b| a.rival == b.rival).map(cut).collect()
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
