//! What the samplers miss under the constant scales (14), where a weight is either asleep or awake.
//!
//! These are measurements for docs/evidence.md.

use std::f64::consts::{PI, TAU};

use heavytail::{Data, Density, Mcmc, Scales, paper};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

use crate::support::*;

const ROWS: usize = 500;
const DATA_SETS: u64 = 4;

type Truth = fn(&[f64]) -> f64;

fn friedman(x: &[f64]) -> f64 {
    10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4]
}

fn sine(x: &[f64]) -> f64 {
    5.0 * (TAU * x[0]).sin()
}

/// On one data set: the coverage of the 90% band, that of one chain's band, its width, and the RMSE.
fn score(truth: Truth, columns: usize, seed: u64) -> [f64; 4] {
    let mut random = Pcg64Dxsm::seed_from_u64(seed);
    let [x, new] =
        [(); 2].map(|()| (0..ROWS * columns).map(|_| random.random()).collect::<Vec<_>>());
    let y: Vec<_> = x.chunks(columns).map(|x| truth(x) + normal(&mut random)).collect();
    let data = Data::new(&x, columns, &y).unwrap();
    let model = paper::compositional(ROWS, 0.05).unwrap();
    let [pooled, single] = [8, 1].map(|chains| {
        let posterior = model.sample(&data, &Mcmc::seeded(seed).threads(1).chains(chains)).unwrap();
        posterior.predict(&new).unwrap().summary(0.9, None).unwrap()
    });
    let mut means = [0.0; 4];
    for ((pooled, single), f) in pooled.iter().zip(single).zip(new.chunks(columns).map(truth)) {
        let [covered, alone] = [pooled, &single].map(|row| f64::from(row.credible.contains(f)));
        let width = pooled.credible.high - pooled.credible.low;
        let terms = [covered, alone, width, (pooled.mean - f).powi(2)];
        means.iter_mut().zip(terms).for_each(|(mean, term)| *mean += term / ROWS as f64);
    }
    [means[0], means[1], means[2], means[3].sqrt()]
}

#[test]
#[ignore = "long"]
fn the_coverage_of_credible_bands() {
    for (name, truth, columns) in [("sine", sine as Truth, 1), ("Friedman", friedman, 10)] {
        let scores: Vec<_> = (0..DATA_SETS).map(|seed| score(truth, columns, seed)).collect();
        let cells = [0, 1, 2, 3].map(|k| {
            let (mean, error) = mean_and_error(scores.iter().map(|score| score[k]));
            format!("{mean:.2} ± {error:.2}")
        });
        println!("| {name} | {} |", cells.join(" | "));
    }
}

/// A line through the origin, whose slope the data put some standard errors from 0.
#[test]
#[ignore = "long"]
fn the_share_of_draws_in_which_one_weight_is_awake() {
    let x: Vec<_> = (0..100).map(|row| if row % 2 == 0 { 1.0 } else { -1.0 }).collect();
    let (density, scales) = (Density::StudentT(3.0), paper::constant_scales(100, 0.05).unwrap());
    let Scales::Constant(ln_scale) = scales else { unreachable!() };
    for slope in [0.4, 0.6, 0.9, 1.2, 1.5] {
        // Asleep, the prior's mass is 1 and the likelihood is that at 0.
        let awake = |weight: f64| {
            let gain = 50.0 * (slope * slope - (weight - slope).powi(2));
            (gain + ln_density(density, weight / ln_scale.exp()) - ln_scale).exp()
        };
        let odds: f64 = (1..3000).map(|step| awake(f64::from(step) / 1000.0) / 1000.0).sum();
        let y: Vec<_> = x.iter().map(|x| slope * x).collect();
        let model = plain(&[], density, scales.clone(), 1.0);
        let posterior = model.sample(&Data::new(&x, 1, &y).unwrap(), &Sampler::Exact.mcmc(1, 64));
        let draws = posterior.unwrap().predict(&[1.0]).unwrap().draws().unwrap().concat();
        let share = draws.iter().filter(|f| f.abs() > 1e-3).count() as f64 / draws.len() as f64;
        println!("| {:.0} | {:.2} | {share:.2} |", 10.0 * slope, odds / (1.0 + odds));
    }
}
