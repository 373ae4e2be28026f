//! Both samplers against NumPyro's NUTS, whose results nuts.py stores in nuts.json.

use heavytail::{Data, Density, paper};

use crate::support::*;

#[derive(serde::Deserialize)]
struct Reference {
    hidden: Vec<usize>,
    noise: f64,
    dof: f64,
    delta: f64,
    alpha: f64,
    x: Vec<f64>,
    y: Vec<f64>,
    probes: Vec<f64>,
    f: Vec<Estimate>,
}

fn compare(chains: usize, draws: usize) {
    let nuts: Reference = serde_json::from_str(include_str!("nuts.json")).unwrap();
    let data = Data::new(&nuts.x, nuts.x.len() / nuts.y.len(), &nuts.y).unwrap();
    let scales = paper::directed_scales(data.rows(), nuts.delta).unwrap();
    let model = plain(&nuts.hidden, Density::StudentT(nuts.dof), scales, nuts.noise);
    let model = model.tempering(nuts.alpha);
    for sampler in Sampler::BOTH {
        let posterior = model.sample(&data, &sampler.mcmc(6, draws).chains(chains)).unwrap();
        let found = Estimate::of_function(&posterior, &nuts.probes);
        Gaps::between(&found, &nuts.f).check(&format!("{chains} chains of {draws}"), sampler);
    }
}

#[test]
fn both_samplers_match_nuts() {
    compare(GROUPS, 400);
}

#[test]
#[ignore = "long"]
fn long() {
    // Short chains show any bias that the warm-up leaves.
    compare(256 * GROUPS, 32);
    compare(GROUPS, 5000);
}
