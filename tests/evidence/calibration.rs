//! Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018).
//!
//! Draw a network from the prior, and data from that network. The rank of its f(x) among posterior
//! draws is then uniform, unless the sampler has the wrong target.

use std::f64::consts::SQRT_2;

use heavytail::{Data, Density, Model, Scales};

use crate::support::*;

const WIDTHS: [usize; 3] = [1, 3, 1];
const SCALE: f64 = 0.3;
const X: [f64; 4] = [-1.0, -0.3, 0.3, 1.0];
const PROBES: [f64; 2] = [0.0, 3.0];
/// The draws that a rank is taken among, and the spacing that makes them nearly independent.
pub const DRAWS: usize = 19;
pub const SPACING: usize = 6;
/// The χ² of four degrees of freedom passes this once in 50,000 times.
const LIMIT: f64 = 27.0;

fn model(density: Density, scale: f64) -> Model {
    plain(&WIDTHS[1..2], density, Scales::Constant(scale.ln()), 1.0)
}

/// The ranks at each probe, in one simulation.
fn ranks(model: &Model, sampler: Sampler, seed: u64) -> [usize; 2] {
    let mut source = Source::new(seed);
    let weights: Vec<_> = places(&WIDTHS).map(|_| SCALE * cauchy(source.uniform())).collect();
    let f = |x| network(&WIDTHS, &weights, &[x]);
    let y = X.map(|x| f(x) + source.normal());
    let mcmc = sampler.mcmc(seed, DRAWS * SPACING).chains(1);
    let posterior = model.sample(&Data::new(&X, 1, &y).unwrap(), &mcmc).unwrap();
    let draws = predict(&posterior, &PROBES).draws().unwrap();
    [0, 1].map(|k| draws[k].iter().step_by(SPACING).filter(|&&draw| draw < f(PROBES[k])).count())
}

fn is_uniform(case: &str, model: &Model, sampler: Sampler, simulations: u64) -> bool {
    let seeds = (0..simulations).map(|index| 2 * index + sampler as u64);
    let ranks: Vec<_> = seeds.map(|seed| ranks(model, sampler, seed)).collect();
    ranks_are_uniform(case, sampler, &ranks)
}

/// Whether the χ² is small at both probes. Its five bins are narrow at the ends, where most errors show.
pub fn ranks_are_uniform(case: &str, sampler: Sampler, ranks: &[[usize; 2]]) -> bool {
    let at_probe = |probe: usize| {
        let term = |bin: std::ops::Range<usize>| {
            let expected = (ranks.len() * bin.len()) as f64 / (DRAWS + 1) as f64;
            let found = ranks.iter().filter(|ranks| bin.contains(&ranks[probe])).count();
            (found as f64 - expected).powi(2) / expected
        };
        [0..1, 1..6, 6..14, 14..19, 19..20].map(term).iter().sum::<f64>()
    };
    let [inside, outside] = [0, 1].map(at_probe);
    println!("| {case} | {sampler:?} | {inside:.1} | {outside:.1} |");
    inside.max(outside) < LIMIT
}

fn calibrate(simulations: u64) {
    for sampler in Sampler::BOTH {
        assert!(is_uniform("none", &model(Density::Cauchy, SCALE), sampler, simulations));
    }
}

/// Without the Jacobian cosh u of θ = σ sinh u, a sampler takes the Cauchy prior for one that falls
/// as (1 + θ²/σ²)^(−3/2). That is Student's t with 2 degrees of freedom, at the scale σ/√2.
fn drop_the_jacobian(simulations: u64) {
    let planted = model(Density::StudentT(2.0), SCALE / SQRT_2);
    assert!(!is_uniform("no Jacobian", &planted, Sampler::Default, simulations));
}

#[test]
fn both_samplers_are_calibrated() {
    calibrate(300);
}

#[test]
fn a_dropped_jacobian_fails_the_calibration() {
    drop_the_jacobian(300);
}

#[test]
#[ignore = "long"]
fn long() {
    calibrate(2000);
}

#[test]
#[ignore = "long"]
fn long_without_the_jacobian() {
    drop_the_jacobian(2000);
}
