//! Both samplers against quadrature, on networks of 2 to 4 weights.

use std::f64::consts::PI;

use heavytail::{Data, Density, Model, Noise, Scales};

use crate::support::*;

const NOISE: f64 = 0.6;
const Y: [f64; 6] = [0.3, -0.4, 0.1, 0.9, 1.1, 2.2];
const X: [f64; 6] = [-1.0, -0.6, -0.2, 0.2, 0.6, 1.0];
const TWO_COLUMNS: [f64; 12] = [-1.0, -0.8, -0.6, -0.9, -0.2, 0.1, 0.2, 0.0, 0.6, 0.7, 1.0, 0.8];

struct Case {
    name: &'static str,
    widths: &'static [usize],
    density: Density,
    ln_scale: f64,
    x: &'static [f64],
    probes: &'static [f64],
}

const LINE: Case = Case {
    name: "line, Cauchy",
    widths: &[1, 1],
    density: Density::Cauchy,
    // The slope has one mode near 0 and one near 1.
    ln_scale: -2.5,
    x: &X,
    probes: &[0.0, 2.0],
};
const PLANE: Case = Case {
    name: "plane, sinh-normal",
    widths: &[2, 1],
    density: Density::SinhNormal,
    ln_scale: -1.0,
    x: &TWO_COLUMNS,
    probes: &[0.5, 0.5, 1.0, -1.0],
};
const UNIT: Case = Case {
    name: "one ReLU, t₃",
    widths: &[1, 1, 1],
    density: Density::StudentT(3.0),
    ln_scale: -0.5,
    x: &X,
    probes: &[-0.5, 1.2],
};

/// Integrates over all of ℝᵈ, for d up to 5. `at` gives a log density, and the values to estimate.
///
/// Each coordinate is a Cauchy quantile, which makes the domain a cube and the integrand bounded.
/// The nodes are multiples of √prime modulo 1, and each group is a run of `nodes` of them.
fn integrate(
    dimension: usize,
    nodes: usize,
    mut at: impl FnMut(&[f64]) -> (f64, [f64; 2]),
) -> Vec<Estimate> {
    let strides = [2f64, 3.0, 5.0, 7.0, 11.0].map(f64::sqrt);
    let node = |index: usize| {
        let point = strides.map(|stride| cauchy((index as f64 * stride).fract()));
        let jacobian: f64 = point[..dimension].iter().map(|z| PI * (1.0 + z * z)).product();
        let (ln_density, values) = at(&point[..dimension]);
        (values, ln_density.exp() * jacobian)
    };
    let all: Vec<_> = (1..=GROUPS * nodes).map(node).collect();
    let least = 1e-7 * all.iter().map(|node| node.1).fold(0.0, f64::max);
    let estimate = |k: usize| {
        let group = |nodes: &[([f64; 2], f64)]| {
            nodes.iter().filter(|node| node.1 > least).map(|node| (node.0[k], node.1)).collect()
        };
        Estimate::of_groups(&all.chunks(nodes).map(group).collect::<Vec<_>>())
    };
    vec![estimate(0), estimate(1)]
}

impl Case {
    /// Equation (6), with nothing from the library.
    fn integrate(&self, alpha: f64, nodes: usize) -> Vec<Estimate> {
        let (columns, scale) = (self.widths[0], self.ln_scale.exp());
        integrate(places(self.widths).count(), nodes, |weights| {
            let f = |x| network(self.widths, weights, x);
            let misfit: f64 = self.x.chunks(columns).zip(Y).map(|(x, y)| (y - f(x)).powi(2)).sum();
            let prior: f64 = weights.iter().map(|w| ln_density(self.density, w / scale)).sum();
            let (first, second) = self.probes.split_at(columns);
            (prior - alpha * misfit / (2.0 * NOISE * NOISE), [f(first), f(second)])
        })
    }

    fn sample(&self, sampler: Sampler, alpha: f64, draws: usize) -> Vec<Estimate> {
        let hidden = &self.widths[1..self.widths.len() - 1];
        let model = plain(hidden, self.density, Scales::Constant(self.ln_scale), NOISE);
        let data = Data::new(self.x, self.widths[0], &Y).unwrap();
        let posterior = model.tempering(alpha).sample(&data, &sampler.mcmc(1, draws)).unwrap();
        Estimate::of_function(&posterior, self.probes)
    }
}

fn compare(nodes: usize, draws: usize) {
    for case in [LINE, PLANE, UNIT] {
        let truths = [0.5, 1.0].map(|alpha| (alpha, case.integrate(alpha, nodes)));
        for (alpha, truth) in &truths {
            for sampler in Sampler::BOTH {
                let found = case.sample(sampler, *alpha, draws);
                Gaps::between(&found, truth).check(&format!("{}, α = {alpha}", case.name), sampler);
                // The comparison is sharp enough to notice the wrong α.
                let wrong = &truths[usize::from(*alpha == 0.5)].1;
                assert!(!Gaps::between(&found, wrong).are_explained(sampler));
            }
        }
    }
}

/// The samplers redraw the noise by a step of their own, which must suit the public log density.
fn compare_with_learned_noise(nodes: usize, draws: usize) {
    let model = Model::default().hidden_layers(&[]).scales(Scales::Constant(0.0));
    let model = model.noise(Noise::Constant).tempering(0.8).standardise(false);
    let (data, probes) = (Data::new(&X, 1, &Y).unwrap(), [0.0, 2.0]);
    let fits = Sampler::BOTH.map(|sampler| model.sample(&data, &sampler.mcmc(2, draws)).unwrap());
    let mut target = fits[0].log_posterior(&data, 0).unwrap();
    let truth = integrate(5, nodes, |z| {
        // A linear map, to put more nodes where the mass is.
        let u = [0.6 + 0.3 * z[0], 0.8 + 0.4 * z[1], 0.6 * z[2] - 0.8, 1.5 + z[3], 0.15 * z[4]];
        let ln_density = target.evaluate(&u, &mut [0.0; 5]).unwrap_or(f64::NEG_INFINITY);
        (ln_density, probes.map(|x| u[0].sinh() + x * u[1].sinh()))
    });
    for (sampler, fit) in Sampler::BOTH.into_iter().zip(&fits) {
        let gaps = Gaps::between(&Estimate::of_function(fit, &probes), &truth);
        gaps.check("line, learned noise, α = 0.8", sampler);
    }
}

#[test]
fn both_samplers_match_quadrature() {
    compare(1 << 13, 200);
}

#[test]
fn learned_noise_matches_the_public_log_density() {
    compare_with_learned_noise(1 << 12, 200);
}

#[test]
#[ignore = "long"]
fn long() {
    compare(1 << 17, 2500);
    compare_with_learned_noise(1 << 16, 2500);
}
