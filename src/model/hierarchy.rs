//! The learned scales of the default prior.
//!
//! A weight from an input, into the stream or to an output is θ = exp(λ) θ′, where θ′ has the named
//! prior and λ is the log scale of its groups: a sum of *factors* τ z(ζ) that groups may share.
//! Each ζ is one more parameter, with the weights' density at unit scale. So a sampler or a variational
//! family moves the scales as it moves the weights, and an idle group shrinks without having to move
//! each of its weights: the parameterisation is non-centred.
//!
//! The parameters are the network's weights θ′ in their own layout, and then the ζ.

use std::ops::Range;

use heavytail_kernels::{Basis, Network};

use crate::encode::{Encoder, Transform};

/// The constants in the log scales: of each finer level of hats, of the weights into the stream from
/// the inputs and from a hidden layer, and of the weights into each output.
const HAT_DECAY: f32 = -0.7;
const STREAM: [f32; 2] = [1.0, -1.0];
const OUTPUTS: [f32; 5] = [0.7, -1.0, -1.0, -1.0, -2.0];
/// Where a group's exp λ is cut.
const SCALES: [f32; 2] = [1e-7, 3e3];

#[derive(Clone, Debug, Default)]
pub(crate) struct Hierarchy {
    /// The groups that share each factor, with its τ in each.
    factors: Vec<Vec<Term>>,
    /// The factors in each group's λ = Σ τ z.
    groups: Vec<Vec<Term>>,
    /// The weights from an input, or from the lines of one level of a basis.
    lines: Vec<Run>,
    /// The weights into an output or into the stream. Those of the first layer are in `lines` too.
    columns: Vec<Run>,
}

/// An index, and a τ.
type Term = (usize, f32);

/// Every `stride`-th of some weights, which are in one group.
#[derive(Clone, Debug)]
struct Run {
    weights: Range<usize>,
    stride: usize,
    group: usize,
}

#[derive(Default)]
pub(crate) struct Scratch {
    /// Each factor's z, and dz/dζ.
    factors: Vec<(f32, f32)>,
    /// Each group's exp λ, and the derivative in its λ.
    scales: Vec<f32>,
    slopes: Vec<f32>,
}

impl Hierarchy {
    /// Also adds to the log scale of each weight the constant that goes with its group.
    pub fn new(
        encoder: &Encoder,
        network: &Network,
        has_stream: bool,
        ln_scales: &mut [f32],
    ) -> Hierarchy {
        let (mut own, mut constants) = (Hierarchy::default(), Vec::new());
        let mut group = |own: &mut Hierarchy, constant: f32, terms: &[Term]| {
            constants.push(constant);
            terms.iter().for_each(|&(k, tau)| own.factors[k].push((own.groups.len(), tau)));
            own.groups.push(terms.to_vec());
            own.groups.len() - 1
        };
        let (all, detail, decay) = (own.factor(1.0), own.factor(0.7), own.factor(0.7));
        let columns: Vec<Term> = encoder.codings.iter().map(|_| own.factor(1.0)).collect();
        let width = network.widths()[1];
        for (input, feature) in (1..).zip(&encoder.features) {
            let mut terms = vec![all, columns[feature.column]];
            terms.extend((feature.transform != Transform::Identity).then(|| own.factor(0.5)));
            let group = group(&mut own, 0.0, &terms);
            own.add_line(input * width..(input + 1) * width, group);
        }

        let dense: usize = network.layers().map(|layer| layer.weights()).sum();
        let (mut at, width) = (dense, network.lookup().map_or(1, |lookup| lookup.outputs()));
        for (column, basis) in encoder.bases() {
            let (first, levels) =
                (own.groups.len(), (0..basis.lines()).map(|line| basis.level(line)));
            for level in levels.clone() {
                own.add_line(at..at + width, first + level);
                at += width;
            }
            if let Basis::OneHot(_) = basis {
                group(&mut own, 0.0, &[all, columns[column]]);
                continue;
            }
            let rough = own.factor(0.5);
            for level in (0..=levels.fold(0, usize::max)).map(|level| level as f32) {
                let steeper = (decay.0, decay.1 * level);
                let terms = [all, columns[column], detail, rough, steeper, own.factor(0.5)];
                group(&mut own, HAT_DECAY * level, &terms);
            }
        }

        // Without a hidden layer, the inputs' scales are the outputs' too.
        if network.layers().len() > 1 {
            // One factor scales all that is not additive, so that it can vanish as a whole.
            let (deep, mut at) = (own.factor(1.0), 0);
            for (index, layer) in network.layers().enumerate() {
                let (stride, is_last) = (layer.outputs(), at + layer.weights() == dense);
                let units = if is_last { stride } else { usize::from(has_stream) };
                for (unit, output) in OUTPUTS.into_iter().enumerate().take(units) {
                    let (constant, terms) = match (index, unit) {
                        (0, _) => (STREAM[0], vec![own.factor(0.7)]),
                        (_, 0) => {
                            (if is_last { output } else { STREAM[1] }, vec![deep, own.factor(0.5)])
                        }
                        _ => (output, vec![own.factor(1.0)]),
                    };
                    let group = group(&mut own, constant, &terms);
                    own.columns.push(Run {
                        weights: at + stride + unit..at + layer.weights(),
                        stride,
                        group,
                    });
                    if index == 0 {
                        own.columns.push(Run {
                            weights: dense..network.weights(),
                            stride: width,
                            group,
                        });
                    }
                }
                at += layer.weights();
            }
        }
        own.update(ln_scales, &constants, |ln_scale, constant| ln_scale + constant);
        own
    }

    fn factor(&mut self, tau: f32) -> Term {
        self.factors.push(Vec::new());
        (self.factors.len() - 1, tau)
    }

    fn add_line(&mut self, weights: Range<usize>, group: usize) {
        match self.lines.last_mut() {
            Some(last) if last.group == group => last.weights.end = weights.end,
            _ => self.lines.push(Run { weights, stride: 1, group }),
        }
    }

    /// The number of parameters that follow the weights.
    pub fn factors(&self) -> usize {
        self.factors.len()
    }

    /// Writes the weights that `parameters` stand for.
    pub fn push_forward(&self, parameters: &[f32], scratch: &mut Scratch, weights: &mut [f32]) {
        let (Scratch { factors, scales, .. }, (raw, zetas)) =
            (scratch, parameters.split_at(weights.len()));
        factors.clear();
        factors.extend(zetas.iter().map(|&zeta| factor(zeta)));
        scales.clear();
        scales.extend(self.groups.iter().map(|terms| {
            let ln_scale: f32 = terms.iter().map(|&(k, tau)| tau * factors[k].0).sum();
            ln_scale.exp().clamp(SCALES[0], SCALES[1])
        }));
        weights.copy_from_slice(raw);
        self.update(weights, scales, |weight, scale| weight * scale);
    }

    /// After [`push_forward`](Self::push_forward), moves a gradient in the weights to one in the
    /// parameters: it adds to `gradient`, and zeroes `by_weight`.
    pub fn pull_back(
        &self,
        parameters: &[f32],
        scratch: &mut Scratch,
        by_weight: &mut [f32],
        gradient: &mut [f32],
    ) {
        let Scratch { factors, scales, slopes } = scratch;
        self.update(by_weight, scales, |slope, scale| slope * scale);
        slopes.clear();
        slopes.resize(self.groups.len(), 0.0);
        for Run { weights, group, .. } in &self.lines {
            slopes[*group] += dot(&parameters[weights.clone()], &by_weight[weights.clone()]);
        }
        for Run { weights, stride, group } in &self.columns {
            let pairs = parameters[weights.clone()].iter().zip(&by_weight[weights.clone()]);
            slopes[*group] += pairs.step_by(*stride).map(|(raw, slope)| raw * slope).sum::<f32>();
        }
        for (slope, scale) in slopes.iter_mut().zip(scales) {
            *slope *= f32::from(!SCALES.contains(scale));
        }
        let (by_raw, by_zeta) = gradient.split_at_mut(by_weight.len());
        by_raw.iter_mut().zip(by_weight).for_each(|(sum, slope)| *sum += std::mem::take(slope));
        for ((sum, factor), members) in by_zeta.iter_mut().zip(factors).zip(&self.factors) {
            *sum += factor.1 * members.iter().map(|&(group, tau)| tau * slopes[group]).sum::<f32>();
        }
    }

    /// After [`push_forward`](Self::push_forward), adds its λ to the log scale of each weight.
    pub fn add_ln_scales(&self, scratch: &Scratch, ln_scales: &mut [f32]) {
        self.update(ln_scales, &scratch.scales, |ln_scale, scale| ln_scale + scale.ln());
    }

    /// Combines the value of each weight with that of each group that it is in.
    #[inline]
    fn update(&self, values: &mut [f32], of_groups: &[f32], combine: impl Fn(f32, f32) -> f32) {
        for Run { weights, group, .. } in &self.lines {
            let own = of_groups[*group];
            values[weights.clone()].iter_mut().for_each(|value| *value = combine(*value, own));
        }
        for Run { weights, stride, group } in &self.columns {
            let (own, column) =
                (of_groups[*group], values[weights.clone()].iter_mut().step_by(*stride));
            column.for_each(|value| *value = combine(*value, own));
        }
    }
}

/// z(ζ) = 1.7u + 1 − √(1 + u²) for u = asinh ζ, and its derivative. The slope in u is 2.7 far below 0
/// and 0.7 far above: as under a horseshoe prior, a scale vanishes more readily than it explodes.
fn factor(zeta: f32) -> (f32, f32) {
    // `asinh` itself takes three times as long, to keep digits near 0 that a log scale does not need.
    let cosh = (1.0 + zeta * zeta).min(f32::MAX).sqrt();
    let u = (zeta.abs() + cosh).ln().copysign(zeta);
    let root = (1.0 + u * u).sqrt();
    (1.7 * u + 1.0 - root, (1.7 - u / root) / cosh)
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
