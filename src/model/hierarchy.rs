//! The learned scales of the default prior.
//!
//! A weight from an input, or to an output, is θ = exp(λ) θ′, where θ′ has the named prior and λ is
//! its group's log scale: a sum of *factors* τ asinh ζ that several groups may share.
//! Each ζ is one more parameter, with the weights' density at unit scale. So a sampler or a variational
//! family moves the scales as it moves the weights, and an idle group shrinks without having to move
//! each of its weights: the parameterisation is non-centred.
//!
//! The parameters are the network's weights θ′ in their own layout, and then the ζ.

use std::ops::Range;

use heavytail_kernels::{Basis, Network};

use crate::encode::{Encoder, Transform};

/// The constants in the log scales: of the coarsest hat, of each finer level's fall from the last, and
/// of the weights into each output.
const COARSEST_HAT: f32 = -0.5;
const HAT_DECAY: f32 = 0.7;
const OUTPUTS: [f32; 5] = [0.5, -1.0, -1.0, -1.0, -2.0];
/// Where a group's λ is cut.
const LN_SCALES: Range<f32> = -16.0..8.0;
/// The Gauss–Seidel sweeps in a step of scoring.
const SWEEPS: usize = 16;

#[derive(Clone, Debug, Default)]
pub(crate) struct Hierarchy {
    factors: usize,
    groups: Vec<Group>,
    /// The group of each dense input, of each line of the look-up layer, and of each output.
    inputs: Vec<u32>,
    lines: Vec<u32>,
    outputs: Vec<u32>,
}

/// The terms of its λ = Σ τ asinh ζ.
#[derive(Clone, Debug)]
struct Group(Vec<Term>);

/// The index of a ζ, and its τ.
type Term = (usize, f32);

/// Each factor's asinh ζ, each group's exp λ, and the derivatives in both.
#[derive(Default)]
pub(crate) struct Scratch {
    factors: Vec<f32>,
    scales: Vec<f32>,
    slopes: Vec<f32>,
}

impl Hierarchy {
    /// Also adds to the log scale of each weight the constant that goes with its group.
    pub fn new(encoder: &Encoder, network: &Network, ln_scales: &mut [f32]) -> Hierarchy {
        let (mut own, mut constants) = (Hierarchy::default(), Vec::new());
        let mut group = |own: &mut Hierarchy, constant: f32, terms: &[Term]| {
            constants.push(constant);
            own.groups.push(Group(terms.to_vec()));
            own.groups.len() as u32 - 1
        };
        let (all, detail, decay) = (own.factor(1.0), own.factor(0.7), own.factor(0.35));
        let columns: Vec<Term> = encoder.codings.iter().map(|_| own.factor(1.0)).collect();
        for feature in &encoder.features {
            let mut terms = vec![all, columns[feature.column]];
            terms.extend((feature.transform != Transform::Identity).then(|| own.factor(0.5)));
            let group = group(&mut own, 0.0, &terms);
            own.inputs.push(group);
        }
        for (column, basis) in encoder.bases() {
            let (first, levels) =
                (own.groups.len(), (0..basis.lines()).map(|line| basis.level(line)));
            own.lines.extend(levels.clone().map(|level| (first + level) as u32));
            if let Basis::OneHot(_) = basis {
                group(&mut own, 0.0, &[all, columns[column]]);
                continue;
            }
            let rough = own.factor(0.5);
            for level in (0..=levels.fold(0, usize::max)).map(|level| level as f32) {
                let steeper = (decay.0, decay.1 * (level - 1.0));
                let terms = [all, columns[column], detail, rough, steeper, own.factor(0.5)];
                group(&mut own, COARSEST_HAT - HAT_DECAY * level, &terms);
            }
        }
        // Without a hidden layer, the inputs' scales are the outputs' too.
        if network.layers().len() > 1 {
            for &constant in &OUTPUTS[..network.outputs()] {
                let terms = [own.factor(1.0)];
                let group = group(&mut own, constant, &terms);
                own.outputs.push(group);
            }
        }
        own.for_each_run(network, |run, group| {
            ln_scales[run].iter_mut().for_each(|ln_scale| *ln_scale += constants[group]);
        });
        own
    }

    fn factor(&mut self, tau: f32) -> Term {
        self.factors += 1;
        (self.factors - 1, tau)
    }

    /// The number of parameters that follow the weights.
    pub fn factors(&self) -> usize {
        self.factors
    }

    /// Writes the weights that `parameters` stand for.
    pub fn push_forward(
        &self,
        network: &Network,
        parameters: &[f32],
        scratch: &mut Scratch,
        weights: &mut [f32],
    ) {
        let (raw, factors) = parameters.split_at(weights.len());
        scratch.factors.clear();
        scratch.factors.extend(factors.iter().map(|zeta| zeta.asinh()));
        scratch.scales.clear();
        scratch.scales.extend(self.groups.iter().map(|group| {
            group.ln_scale(&scratch.factors).clamp(LN_SCALES.start, LN_SCALES.end).exp()
        }));
        weights.copy_from_slice(raw);
        self.for_each_run(network, |run, group| {
            let scale = scratch.scales[group];
            weights[run].iter_mut().for_each(|weight| *weight *= scale);
        });
    }

    /// After [`push_forward`](Self::push_forward), moves a gradient in the weights to one in the
    /// parameters: it adds to `gradient`, and zeroes `by_weight`.
    pub fn pull_back(
        &self,
        network: &Network,
        (parameters, weights): (&[f32], &[f32]),
        scratch: &mut Scratch,
        by_weight: &mut [f32],
        gradient: &mut [f32],
    ) {
        let Scratch { factors, scales, slopes } = scratch;
        slopes.clear();
        slopes.resize(self.groups.len(), 0.0);
        self.for_each_run(network, |run, group| {
            let (by_weight, scale) = (&mut by_weight[run.clone()], scales[group]);
            slopes[group] += dot(&weights[run], by_weight);
            by_weight.iter_mut().for_each(|slope| *slope *= scale);
        });
        let (by_raw, by_factor) = gradient.split_at_mut(weights.len());
        by_raw.iter_mut().zip(by_weight).for_each(|(sum, slope)| *sum += std::mem::take(slope));
        let zetas = &parameters[weights.len()..];
        for (group, &slope) in self.groups.iter().zip(&*slopes) {
            if LN_SCALES.contains(&group.ln_scale(factors)) {
                for &(k, tau) in &group.0 {
                    by_factor[k] += slope * tau / zetas[k].mul_add(zetas[k], 1.0).sqrt();
                }
            }
        }
    }

    /// Adds its λ to the log scale of each weight, given each factor's asinh ζ.
    pub fn add_ln_scales(&self, network: &Network, factors: &[f32], ln_scales: &mut [f32]) {
        self.for_each_run(network, |run, group| {
            let own = self.groups[group].ln_scale(factors).clamp(LN_SCALES.start, LN_SCALES.end);
            ln_scales[run].iter_mut().for_each(|ln_scale| *ln_scale += own);
        });
    }

    /// Moves each factor's asinh ζ towards its mode given the weights, by a step of Fisher scoring.
    /// `scores` has the derivative of each weight's log prior in its log scale.
    pub fn score_step(&self, network: &Network, scores: &[f32], rows: usize, factors: &mut [f32]) {
        // Each group's score and information. A weight gives about 1 to 2 of that.
        let mut sums = vec![(0.0, 0.0); self.groups.len()];
        self.for_each_run(network, |run, group| {
            sums[group].0 += scores[run.clone()].iter().map(|score| score.min(4.0)).sum::<f32>();
            sums[group].1 += 1.5 * run.len() as f32;
        });
        let mut members = vec![Vec::new(); self.factors];
        for (index, group) in self.groups.iter().enumerate() {
            group.0.iter().for_each(|&(k, tau)| members[k].push((index, tau)));
        }
        // A factor's prior is taken as N(0, 1), and as narrower where there are more of them than rows:
        // a mode, unlike an average, would use them to fit the noise.
        let precision = 1.0 + (self.factors as f32 / rows as f32).powi(2);
        for _ in 0..SWEEPS {
            for (factor, members) in factors.iter_mut().zip(&members) {
                let (score, information) =
                    members.iter().fold((-precision * *factor, precision), |all, &(group, tau)| {
                        (all.0 + tau * sums[group].0, all.1 + tau * tau * sums[group].1)
                    });
                let step = score / information;
                members
                    .iter()
                    .for_each(|&(group, tau)| sums[group].0 -= sums[group].1 * tau * step);
                *factor += step;
            }
        }
    }

    /// Calls `visit` with each run of weights that has a learned scale, and its group.
    #[inline]
    fn for_each_run(&self, network: &Network, mut visit: impl FnMut(Range<usize>, usize)) {
        let mut lines = |start: usize, width: usize, groups: &[u32]| {
            let mut at = start;
            for run in groups.chunk_by(|a, b| a == b) {
                visit(at..at + run.len() * width, run[0] as usize);
                at += run.len() * width;
            }
        };
        let (first, dense) =
            (network.widths()[1], network.layers().map(|layer| layer.weights()).sum());
        lines(first, first, &self.inputs);
        if let Some(lookup) = network.lookup() {
            lines(dense, lookup.outputs(), &self.lines);
        }
        let last = network.layers().next_back().map_or(0, |layer| layer.inputs());
        for unit in 1..=last {
            lines(dense - unit * network.outputs(), 1, &self.outputs);
        }
    }
}

impl Group {
    fn ln_scale(&self, factors: &[f32]) -> f32 {
        self.0.iter().map(|&(k, tau)| tau * factors[k]).sum()
    }
}

/// In four running sums, so that it vectorises.
#[inline]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest), mut sums) = (a.as_chunks::<4>(), b.as_chunks::<4>(), [0.0; 4]);
    for (a, b) in a.iter().zip(b) {
        (0..4).for_each(|k| sums[k] += a[k] * b[k]);
    }
    a_rest
        .iter()
        .zip(b_rest)
        .fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, (a, b)| sum + a * b)
}
