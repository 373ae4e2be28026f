//! The default likelihood on a line with all five outputs, against `f64` code that shares nothing
//! with the library: by its density, by importance sampling and by calibration.

use std::f64::consts::{PI, TAU};

use approx::assert_relative_eq;
use heavytail::{Data, Density, Model, Noise, Posterior, Scales, Support};

use crate::calibration::{DRAWS, SPACING, ranks_are_uniform};
use crate::support::*;

/// The standard deviation of each weight.
const SCALE: f64 = 0.5;
/// The means and standard deviations of b₁, b₂, a₁ and a₂.
const WIDTHS: [(f64, f64); 2] = [(0.5, 1.5), (2.0, 2.0)];
const LOGITS: [(f64, f64); 2] = [(-2.5, 1.5), (-5.0, 1.5)];
/// The scales of the Cauchy priors on each part's location, in the geometric mean of its own standard
/// deviation and the bulk's.
const OFFSETS: [f64; 2] = [0.15, 0.03];
/// ε in c = ε sinh v, in spreads of the target.
const EPSILON: f64 = 0.1;
/// The soft bounds of the four shape outputs.
const BOUNDS: [f64; 4] = [4.0, 5.0, 10.0, 5.0];

const X: [f64; 8] = [-1.0, -0.7, -0.4, -0.1, 0.1, 0.4, 0.7, 1.0];
/// None is over 1, so that no row passes for a copy.
const WEIGHTS: [f64; 8] = [1.0, 0.5, 1.0, 1.0, 1.0, 0.25, 1.0, 0.75];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Unbounded,
    /// At 0, which some targets equal.
    Censored,
    /// At 0, which no target equals.
    Truncated,
    /// From −1 to 2 in steps of ½.
    Grid,
}

impl Kind {
    const ALL: [Kind; 4] = [Kind::Unbounded, Kind::Censored, Kind::Truncated, Kind::Grid];

    fn support(self) -> Support {
        match self {
            Kind::Unbounded => Support::default(),
            Kind::Censored | Kind::Truncated => Support { low: Some(0.0), ..Support::default() },
            Kind::Grid => Support { low: Some(-1.0), high: Some(2.0), step: Some(0.5) },
        }
    }

    fn targets(self) -> [f64; 8] {
        match self {
            Kind::Unbounded => [-0.6, -0.1, -0.4, 0.3, 2.4, 0.2, 0.9, 0.6],
            Kind::Censored => [0.0, 0.0, 0.3, 0.0, 1.6, 0.2, 0.9, 0.6],
            Kind::Truncated => [0.1, 0.05, 0.3, 0.15, 1.6, 0.2, 0.9, 0.6],
            Kind::Grid => [-1.0, 0.0, -0.5, 0.0, 2.0, 0.5, 0.5, 1.0],
        }
    }

    /// The inputs, and the targets, at which each draw's log density is compared.
    fn probes(self) -> [[f64; 2]; 2] {
        [[-0.5, 0.8], [if self == Kind::Censored { 0.0 } else { 0.5 }, 2.0]]
    }

    fn data<'a>(self, y: &'a [f64; 8]) -> Data<'a> {
        Data::new(&X, 1, y).unwrap().support(self.support()).unwrap()
    }
}

fn model(alpha: f64) -> Model {
    plain(&[], Density::Gaussian, Scales::Constant(SCALE.ln()), 1.0)
        .noise(Noise::Adaptive)
        .tempering(alpha)
}

/// The spread of the targets, which the prior of the noise is centred on.
fn spread(data: &Data) -> f64 {
    let prior = model(1.0).standardise(true).sample_prior(data, 1, 0).unwrap();
    prior.draw(0).unwrap().target_scaling().1
}

fn sigmoid(z: f64) -> f64 {
    1.0 / (1.0 + (-z).exp())
}

fn ln_normal(x: f64, (mean, sd): (f64, f64)) -> f64 {
    -0.5 * (((x - mean) / sd).powi(2) + TAU.ln()) - sd.ln()
}

/// One point of the model. It leaves out the floor of the noise, which is too small to show.
struct Point {
    /// The five biases, and then the five slopes.
    weights: [f64; 10],
    ln_sd: f64,
    widths: [f64; 2],
    locations: [f64; 2],
    logits: [f64; 2],
}

impl Point {
    /// A draw of the prior, given the log of the bulk's standard deviation.
    fn draw(ln_sd: f64, source: &mut Source) -> Point {
        let weights = [(); 10].map(|()| SCALE * source.normal());
        let [widths, logits] =
            [WIDTHS, LOGITS].map(|priors| priors.map(|(mean, sd)| mean + sd * source.normal()));
        let mut point = Point { weights, ln_sd, widths, locations: [0.0; 2], logits };
        point.locations = [0, 1].map(|k| point.offset_scale(k) * cauchy(source.uniform()));
        point
    }

    fn offset_scale(&self, k: usize) -> f64 {
        OFFSETS[k] * self.ln_sd.exp() * (1.0 + self.widths[k].exp()).sqrt()
    }

    /// The probability, location and logistic scale of each part.
    fn parts(&self, x: f64) -> [[f64; 3]; 3] {
        let output = |k: usize| self.weights[k] + x * self.weights[5 + k];
        let [g, a1, d, a2] =
            [0, 1, 2, 3].map(|k| output(k + 1) / (output(k + 1) / BOUNDS[k]).hypot(1.0));
        let scale = (self.ln_sd + g).exp() * 3f64.sqrt() / PI;
        let odds = [1.0, (self.logits[0] + a1).exp(), (self.logits[1] + a2).exp()];
        let shifts = [0.0, self.locations[0] * g.exp() + d * scale, self.locations[1] * g.exp()];
        let widths = [1.0, 1.0 + self.widths[0].exp(), 1.0 + self.widths[1].exp()];
        let total: f64 = odds.iter().sum();
        [0, 1, 2].map(|k| [odds[k] / total, output(0) + shifts[k], scale * widths[k]])
    }

    /// The parts that a draw predicts with: one that reaches beyond the data's span fades, and the
    /// bulk stops there.
    fn faded_parts(&self, kind: Kind, x: f64) -> [[f64; 3]; 3] {
        let (mut parts, y) = (self.parts(x), kind.targets());
        let range = y.into_iter().fold(f64::MIN, f64::max) - y.into_iter().fold(f64::MAX, f64::min);
        let (bulks, low) = (X.map(|x| self.parts(x)[0]), kind.support().low.unwrap_or(f64::MIN));
        let residuals = (0..8).map(|row| (y[row] - bulks[row][1].max(low)).abs());
        let span = if kind == Kind::Grid { f64::MAX } else { residuals.fold(range, f64::max) };
        let across = (0..8).filter(|&row| kind == Kind::Censored && y[row] > low);
        let leap = across.map(|row| (y[row] - bulks[row][1]).abs()).fold(span, f64::max);
        let typical = (bulks.iter().map(|bulk| bulk[2].ln()).sum::<f64>() / 8.0 + 0.5).exp();
        let [_, f, scale] = parts[0];
        let cut = (typical.max(span * (3f64.sqrt() / PI)) / scale).min(1.0);
        parts = parts.map(|[chance, location, own]| [chance, f + cut * (location - f), cut * own]);
        let stretch = parts[0][2] / (self.ln_sd.exp() * 3f64.sqrt() / PI);
        for (part, location) in parts[1..].iter_mut().zip(self.locations) {
            let (offset, scale) = (location * stretch, part[2]);
            let reach = match kind {
                Kind::Censored if offset < 0.0 => scale / span * (offset / scale).exp(),
                Kind::Truncated if offset < 0.0 => scale / span,
                _ => scale / span + offset.abs() / leap,
            };
            part[0] /= reach.max(1.0).powi(2);
        }
        let total: f64 = parts.iter().map(|part| part[0]).sum();
        parts.map(|[chance, location, scale]| [chance / total, location, scale])
    }

    /// The density of `y`, or its probability where it has one.
    fn likelihood(parts: [[f64; 3]; 3], kind: Kind, y: f64) -> f64 {
        let of_part = |[chance, location, scale]: [f64; 3]| {
            let below = |at: f64| sigmoid((at - location) / scale);
            let above = |at: f64| sigmoid((location - at) / scale);
            chance
                * match (kind, y) {
                    (Kind::Censored, 0.0) => below(0.0),
                    (Kind::Truncated, _) => below(y) * above(y) / scale / above(0.0).max(1e-300),
                    (Kind::Grid, -1.0) => below(y + 0.25),
                    (Kind::Grid, 2.0) => above(y - 0.25),
                    (Kind::Grid, _) => below(y + 0.25) * above(y - 0.25) * -(-0.5 / scale).exp_m1(),
                    _ => below(y) * above(y) / scale,
                }
        };
        parts.map(of_part).iter().sum()
    }

    fn ln_likelihood(&self, kind: Kind, y: &[f64; 8], weights: &[f64; 8]) -> f64 {
        (0..8)
            .map(|row| weights[row] * Self::likelihood(self.parts(X[row]), kind, y[row]).ln())
            .sum()
    }

    fn at_probes(kind: Kind, parts: impl Fn(f64) -> [[f64; 3]; 3]) -> [f64; 2] {
        let [x, y] = kind.probes();
        [0, 1].map(|k| Self::likelihood(parts(x[k]), kind, y[k]).ln())
    }

    fn observe(&self, kind: Kind, x: f64, source: &mut Source) -> f64 {
        let (parts, choice, share) = (self.parts(x), source.uniform(), source.uniform());
        let part = usize::from(choice > parts[0][0]) + usize::from(choice > 1.0 - parts[2][0]);
        let [_, location, scale] = parts[part];
        let latent = location + scale * (share / (1.0 - share)).ln();
        match kind {
            Kind::Unbounded => latent,
            Kind::Censored => latent.max(0.0),
            Kind::Truncated => unreachable!("it is not simulated"),
            Kind::Grid => ((2.0 * latent).round() / 2.0).clamp(-1.0, 2.0),
        }
    }
}

/// The log posterior at a position of `LogPosterior`, with its Jacobians and constants.
fn ln_posterior(kind: Kind, alpha: f64, spread: f64, position: &[f64]) -> f64 {
    let (u, &[ln_sd, b1, b2, v1, v2, a1, a2]) = position.split_at(10) else { panic!() };
    let point = Point {
        weights: std::array::from_fn(|k| SCALE * u[k].sinh()),
        ln_sd,
        widths: [b1, b2],
        locations: [v1, v2].map(|v| EPSILON * spread * v.sinh()),
        logits: [a1, a2],
    };
    let of_part = |(k, v): (usize, f64)| {
        let scale = point.offset_scale(k);
        ln_normal(point.widths[k], WIDTHS[k])
            + ln_normal(point.logits[k], LOGITS[k])
            + ln_density(Density::Cauchy, point.locations[k] / scale)
            + (EPSILON * spread * v.cosh() / scale).ln()
    };
    u.iter().map(|u| ln_normal(u.sinh(), (0.0, 1.0)) + u.cosh().ln()).sum::<f64>()
        + ln_normal(ln_sd, (spread.ln() - 1.0, 2.0))
        + [(0, v1), (1, v2)].map(of_part).iter().sum::<f64>()
        + alpha * point.ln_likelihood(kind, &kind.targets(), &WEIGHTS)
}

#[test]
fn the_log_posterior_and_its_gradient_are_the_formula() {
    let mut source = Source::new(1);
    for kind in Kind::ALL {
        let y = kind.targets();
        let data = kind.data(&y).weights(&WEIGHTS).unwrap();
        let (mut target, spread) = (model(0.7).log_posterior(&data).unwrap(), spread(&data));
        let formula = |position: &[f64]| ln_posterior(kind, 0.7, spread, position);
        // Both parts have weight here, and lie to one side.
        let v = |location: f64| (location / (EPSILON * spread)).asinh();
        let centre = [&[0.0; 10][..], &[0.0, 0.0, 1.0, v(0.5), v(-1.0), -1.0, -1.0]].concat();
        for _ in 0..4 {
            let position: Vec<_> = centre.iter().map(|u| u + source.uniform() - 0.5).collect();
            let (value, gradient) = evaluate(&mut target, &position);
            assert_relative_eq!(value, formula(&position), epsilon = 5e-3);
            for (k, found) in gradient.into_iter().enumerate() {
                let expected = slope(formula, &position, k, 1e-6);
                assert_relative_eq!(found, expected, epsilon = 3e-3, max_relative = 3e-3);
            }
        }
    }
}

/// Each draw's log density at each probe.
fn at_probes(kind: Kind, posterior: &Posterior) -> Vec<Vec<f64>> {
    let [x, y] = kind.probes();
    predict(posterior, &x).threads(1).draw_log_densities(&y).unwrap()
}

/// The posterior at each α, from `nodes` weighted draws of the prior in each group.
fn importance(kind: Kind, spread: f64, alphas: [f64; 2], nodes: usize) -> [Vec<Estimate>; 2] {
    let (mut source, y) = (Source::new(2), kind.targets());
    let node = |_| {
        let point = Point::draw(spread.ln() - 1.0 + 2.0 * source.normal(), &mut source);
        (
            Point::at_probes(kind, |x| point.faded_parts(kind, x)),
            point.ln_likelihood(kind, &y, &WEIGHTS),
        )
    };
    let all: Vec<_> = (0..GROUPS * nodes).map(node).collect();
    let best = all.iter().map(|node| node.1).fold(f64::MIN, f64::max);
    alphas.map(|alpha| {
        let estimate = |k: usize| {
            let group = |nodes: &[([f64; 2], f64)]| {
                let weighted =
                    nodes.iter().map(|node| (node.0[k], (alpha * (node.1 - best)).exp()));
                weighted.filter(|node| node.1 > 1e-7).collect()
            };
            Estimate::of_groups(&all.chunks(nodes).map(group).collect::<Vec<_>>())
        };
        vec![estimate(0), estimate(1)]
    })
}

fn compare(nodes: usize, draws: usize) {
    for kind in Kind::ALL {
        let y = kind.targets();
        let data = kind.data(&y).weights(&WEIGHTS).unwrap();
        let [truth, wrong] = importance(kind, spread(&data), [0.9, 0.45], nodes);
        for sampler in Sampler::BOTH {
            let posterior = model(0.9).sample(&data, &sampler.mcmc(3, draws)).unwrap();
            let found = Estimate::of_draws(&at_probes(kind, &posterior));
            Gaps::between(&found, &truth).check(&format!("{kind:?}"), sampler);
            assert!(!Gaps::between(&found, &wrong).are_explained(sampler), "{kind:?}");
        }
    }
}

/// A point and its targets, such that the point is a draw of the posterior given those targets.
///
/// The prior of the noise depends on the targets' spread. So ln s is drawn flat, and the pair is kept
/// in proportion to that prior. Any other rule that looks only at the targets changes no posterior.
fn simulate(kind: Kind, source: &mut Source) -> (Point, [f64; 8]) {
    loop {
        let point = Point::draw(14.0 * source.uniform() - 9.0, source);
        let y = X.map(|x| point.observe(kind, x, source));
        let at_zero = y.iter().filter(|&&y| y == 0.0).count();
        if y.iter().all(|&own| own == y[0]) || (kind == Kind::Censored && at_zero == 0) {
            continue;
        }
        let spread = spread(&kind.data(&y));
        let z = (point.ln_sd - (spread.ln() - 1.0)) / 2.0;
        if (0.3..3.0).contains(&spread) && source.uniform() < (-0.5 * z * z).exp() {
            return (point, y);
        }
    }
}

/// Simulates targets of one kind, and fits them as if they had `support`.
fn is_calibrated(kind: Kind, support: Support, sampler: Sampler, simulations: u64) -> bool {
    let ranks = |index: u64| {
        let seed = 2 * index + sampler as u64;
        let (point, y) = simulate(kind, &mut Source::new(seed));
        let mcmc = sampler.mcmc(seed, DRAWS * SPACING).chains(1);
        let data = kind.data(&y).support(support).unwrap();
        let draws = at_probes(kind, &model(1.0).sample(&data, &mcmc).unwrap());
        let truths = Point::at_probes(kind, |x| point.parts(x));
        [0, 1].map(|k| draws[k].iter().step_by(SPACING).filter(|&&draw| draw < truths[k]).count())
    };
    let ranks: Vec<_> = (0..simulations).map(ranks).collect();
    ranks_are_uniform(&format!("{kind:?}, fitted as {support}"), sampler, &ranks)
}

fn calibrate(simulations: u64) {
    for kind in [Kind::Censored, Kind::Grid] {
        for sampler in Sampler::BOTH {
            assert!(is_calibrated(kind, kind.support(), sampler, simulations));
        }
        assert!(!is_calibrated(kind, Support::default(), Sampler::Default, simulations / 2));
    }
}

#[test]
fn both_samplers_match_importance_sampling() {
    compare(1 << 13, 200);
}

#[test]
fn both_samplers_are_calibrated_unless_the_support_is_ignored() {
    calibrate(120);
}

/// A part's location starts at 0, where the likelihood cannot tell its sides apart.
#[test]
fn every_chain_finds_the_side_that_a_twentieth_of_the_rows_are_on() {
    let mut source = Source::new(5);
    let x = source.uniforms(1000);
    for side in [-20.0, 20.0] {
        let observe = |row| 0.3 * source.normal() + if row % 20 == 0 { side } else { 0.0 };
        let y: Vec<_> = (0..x.len()).map(observe).collect();
        let support = Support { low: Some(-100.0), ..Support::default() };
        let data = Data::new(&x, 1, &y).unwrap().support(support).unwrap();
        let posterior = model(1.0).noise(Noise::Constant).sample(&data, &mcmc(1)).unwrap();
        let draws = predict(&posterior, &[0.5]).draws().unwrap().concat();
        for chain in draws.chunks(draws.len() / 8) {
            let share = chain.iter().sum::<f64>() / chain.len() as f64 / side;
            // A chain on the wrong side has 0.
            assert!((0.01..0.08).contains(&share), "{share} of the way to {side}");
        }
    }
}

#[test]
#[ignore = "long"]
fn long() {
    compare(1 << 16, 2000);
}

#[test]
#[ignore = "long"]
fn long_calibration() {
    calibrate(800);
}
