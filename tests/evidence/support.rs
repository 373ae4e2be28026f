//! The two samplers, and estimates that know their Monte Carlo error.

use std::f64::consts::{PI, TAU};

use heavytail::{Density, LogPosterior, Mcmc, Model, Noise, Posterior, Scales};

pub use crate::common::*;

/// Standard errors that chance is allowed. With 32 groups, it passes them once in 20,000 times.
pub const CHANCE: f64 = 4.7;
/// The groups of draws whose scatter gives an estimate's error.
pub const GROUPS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sampler {
    Default,
    Exact,
}

impl Sampler {
    pub const BOTH: [Sampler; 2] = [Sampler::Default, Sampler::Exact];

    /// One chain for each group.
    pub fn mcmc(self, seed: u64, draws: usize) -> Mcmc<'static> {
        let mcmc = mcmc(seed).threads(1).chains(GROUPS).draws(draws);
        if self == Sampler::Exact { mcmc.exact() } else { mcmc }
    }

    /// The bias that it may have, in posterior standard deviations.
    fn bias(self) -> f64 {
        if self == Sampler::Exact { 0.0 } else { 0.1 }
    }
}

/// A model that takes the data as given, at α = 1.
pub fn plain(hidden: &[usize], density: Density, scales: Scales, noise: f64) -> Model {
    let model = Model::default().hidden_layers(hidden).density(density).scales(scales);
    model.noise(Noise::Known(noise)).tempering(1.0).standardise(false)
}

/// The mean and the 5% and 95% quantiles of a quantity.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct Estimate {
    pub values: [f64; 3],
    pub errors: [f64; 3],
    pub sd: f64,
}

impl Estimate {
    /// From independent groups of `(value, mass)`.
    pub fn of_groups(groups: &[Vec<(f64, f64)>]) -> Estimate {
        let each: Vec<_> = groups.iter().map(|group| statistics(group.clone()).0).collect();
        let errors = std::array::from_fn(|k| mean_and_error(each.iter().map(|own| own[k])).1);
        let (values, sd) = statistics(groups.concat());
        Estimate { values, errors, sd }
    }

    /// Of the function at each row of `x`.
    pub fn of_function(posterior: &Posterior, x: &[f64]) -> Vec<Estimate> {
        Estimate::of_draws(&predict(posterior, x).threads(1).draws().unwrap())
    }

    /// Of each row's draws, which are in the order of their chains.
    pub fn of_draws(rows: &[Vec<f64>]) -> Vec<Estimate> {
        let of_row = |draws: &Vec<f64>| {
            let chains = draws.chunks(draws.len() / GROUPS);
            let groups = chains.map(|chain| chain.iter().map(|&value| (value, 1.0)).collect());
            Estimate::of_groups(&groups.collect::<Vec<_>>())
        };
        rows.iter().map(of_row).collect()
    }
}

/// The three statistics of an [`Estimate`], and the standard deviation.
fn statistics(mut points: Vec<(f64, f64)>) -> ([f64; 3], f64) {
    points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = points.iter().map(|point| point.1).sum();
    let moment = |power| points.iter().map(|(x, mass)| x.powi(power) * mass).sum::<f64>() / total;
    let quantile = |share: f64| {
        let mut left = share * total;
        let passed = points.iter().find(|(_, mass)| {
            left -= mass;
            left <= 0.0
        });
        passed.unwrap().0
    };
    ([moment(1), quantile(0.05), quantile(0.95)], (moment(2) - moment(1).powi(2)).sqrt())
}

/// How far each statistic is from the truth, and the error of that, in posterior standard deviations.
pub struct Gaps(Vec<(f64, f64)>);

impl Gaps {
    pub fn between(found: &[Estimate], truth: &[Estimate]) -> Gaps {
        assert_eq!(found.len(), truth.len());
        let gaps = found.iter().zip(truth).flat_map(|(found, truth)| {
            (0..3).map(|k| {
                let error = found.errors[k].hypot(truth.errors[k]);
                ((found.values[k] - truth.values[k]).abs() / truth.sd, error / truth.sd)
            })
        });
        Gaps(gaps.collect())
    }

    /// Whether chance and the bias that `sampler` may have explain every gap.
    pub fn are_explained(&self, sampler: Sampler) -> bool {
        self.0.iter().all(|&(gap, error)| gap < sampler.bias().max(CHANCE * error))
    }

    /// Prints a row of a table, and fails on a gap that is not explained.
    pub fn check(&self, case: &str, sampler: Sampler) {
        let (gap, error) = self.0.iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let score = self.0.iter().map(|(gap, error)| gap / error).fold(0.0, f64::max);
        println!("| {case} | {sampler:?} | {gap:.3} ± {error:.3} | {score:.1} |");
        assert!(self.are_explained(sampler), "{case}, {sampler:?}: {:.3?}", self.0);
    }
}

pub fn evaluate(target: &mut LogPosterior, position: &[f64]) -> (f64, Vec<f64>) {
    let mut gradient = vec![f64::NAN; position.len()];
    (target.evaluate(position, &mut gradient).unwrap(), gradient)
}

/// The central difference in coordinate `k`.
pub fn slope(mut f: impl FnMut(&[f64]) -> f64, position: &[f64], k: usize, step: f64) -> f64 {
    let [low, high] = [-step, step].map(|step| {
        let mut moved = position.to_vec();
        moved[k] += step;
        f(&moved)
    });
    (high - low) / (2.0 * step)
}

/// The Cauchy quantile function.
pub fn cauchy(probability: f64) -> f64 {
    (PI * (probability - 0.5)).tan()
}

/// ln h, written from its definition. Student's t must have 3 degrees of freedom.
pub fn ln_density(density: Density, z: f64) -> f64 {
    let gaussian = |z: f64| -0.5 * (z * z + TAU.ln());
    match density {
        Density::Cauchy => -(PI * (1.0 + z * z)).ln(),
        Density::StudentT(3.0) => (6.0 * 3f64.sqrt() / PI).ln() - 2.0 * (3.0 + z * z).ln(),
        Density::SinhNormal => gaussian(z.asinh()) - z.hypot(1.0).ln(),
        Density::Gaussian => gaussian(z),
        _ => panic!("no formula for {density:?}"),
    }
}

/// The network of equation (4) at one row, with no unit left out.
pub fn network(widths: &[usize], mut weights: &[f64], x: &[f64]) -> f64 {
    let mut values = x.to_vec();
    for &outputs in &widths[1..] {
        let layer = weights.split_off(..(values.len() + 1) * outputs).unwrap();
        let mut sums = layer[..outputs].to_vec();
        for (value, line) in values.iter().zip(layer[outputs..].chunks(outputs)) {
            sums.iter_mut().zip(line).for_each(|(sum, weight)| *sum += value * weight);
        }
        if !weights.is_empty() {
            sums.iter_mut().for_each(|sum| *sum = sum.max(0.0));
        }
        values = sums;
    }
    values[0]
}

/// The layer, row i and column j of each weight, in the library's order. A bias has j = 0.
pub fn places(widths: &[usize]) -> impl Iterator<Item = (usize, usize, usize)> {
    widths.array_windows().enumerate().flat_map(|(layer, &[inputs, outputs])| {
        (0..=inputs).flat_map(move |j| (1..=outputs).map(move |i| (layer, i, j)))
    })
}

/// ln σ of equation (16), at δ = 0.05 and above its floor.
pub fn directed(i: usize, j: usize) -> f64 {
    -(i.max(j) as f64).ln().powf(2.1)
}
