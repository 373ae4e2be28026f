//! Both bounds are loose for large networks, where they would hide any fault. These networks are
//! so small that each bound is nearly attained, and each of some planted errors breaks it.

use heavytail::theory::renyi_divergence;
use heavytail_kernels::{Network, Table, Workspace};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::common::{backend, seed};

/// Two networks of one shape, with weights of at most `bound` that differ by at most `gap`.
#[derive(Clone, Debug)]
struct Pair {
    /// Of the inputs and the hidden layers.
    widths: Vec<usize>,
    bound: f64,
    gap: f64,
    /// Their values on a grid over the unit cube, corners included.
    f: Vec<f64>,
    g: Vec<f64>,
}

fn pairs() -> impl Strategy<Value = Pair> {
    const MOST_WEIGHTS: usize = 15;
    // The bounds are tightest where every weight is at its limit.
    let share = || -1f32..=1.0;
    let shares = || prop_oneof![Just(vec![1.0; MOST_WEIGHTS]), vec(share(), MOST_WEIGHTS)];
    let parts = (vec(1usize..=2, 1..=3), 0.1f32..3.0, 0.01f32..2.0, shares(), shares());
    parts.prop_map(|(widths, bound, gap, sizes, moves)| {
        let network = Network::new(&[&widths[..], &[1]].concat()).unwrap();
        let first: Vec<f32> = sizes[..network.weights()].iter().map(|size| size * bound).collect();
        let moved = |(weight, share): (&f32, f32)| (weight - share * gap).clamp(-bound, bound);
        let second: Vec<f32> = first.iter().zip(moves).map(moved).collect();
        let (f, g) = (on_grid(&network, &first), on_grid(&network, &second));
        Pair { widths, bound: bound.into(), gap: gap.into(), f, g }
    })
}

fn on_grid(network: &Network, weights: &[f32]) -> Vec<f64> {
    let point = |k: u8| [k % 9, k / 9].map(|step| f32::from(step) / 8.0);
    let x: Vec<f32> = (0..81).flat_map(|k| point(k).into_iter().take(network.inputs())).collect();
    let (table, mut values) = (Table::new(&x, network.inputs()).unwrap(), [0.0; 81]);
    network.predict(&mut Workspace::new(backend()), weights, &table, 0..81, &mut values).unwrap();
    values.map(f64::from).to_vec()
}

/// Whether `claim` holds for 2,000 random pairs and orders α.
fn holds(claim: impl Fn(&Pair, f64) -> bool) -> bool {
    let config = Config { cases: 2000, rng_seed: RngSeed::Fixed(seed(1)), ..Config::default() };
    let config = Config { failure_persistence: None, max_shrink_iters: 0, ..config };
    let outcome = TestRunner::new(config).run(&(pairs(), 0.01..0.99), |(pair, alpha)| {
        prop_assert!(claim(&pair, alpha));
        Ok(())
    });
    outcome.inspect_err(|failure| println!("{failure}")).is_ok()
}

/// Whether D_α(f, g) ≥ `factor(α, M₀)` ‖f − g‖².
fn bounds_the_divergence(factor: fn(f64, f64) -> f64) -> bool {
    holds(|Pair { f, g, .. }, alpha| {
        let largest = f.iter().chain(g).fold(0.0, |most, value| value.abs().max(most));
        let distance = f.iter().zip(g).map(|(f, g)| (f - g).powi(2)).sum::<f64>() / f.len() as f64;
        renyi_divergence(f, g, alpha).unwrap() >= factor(alpha, largest) * distance * (1.0 - 1e-12)
    })
}

#[test]
fn lemma_14_bounds_the_divergence_by_the_distance() {
    assert!(bounds_the_divergence(|a, m| a / 2.0 * (-2.0 * m * m * a * (1.0 - a)).exp()));
    assert!(!bounds_the_divergence(|a, m| a / 1.8 * (-2.0 * m * m * a * (1.0 - a)).exp()));
    assert!(!bounds_the_divergence(|a, _| a / 2.0));
}

/// Whether ‖f − g‖∞ ≤ δ `factor(V, b ∨ 1, L)`, where each layer's width gains `bias` in V.
fn bounds_the_distance(bias: usize, factor: fn(f64, f64, f64) -> f64) -> bool {
    holds(|Pair { widths, bound, gap, f, g }, _| {
        let volume = widths.iter().map(|width| width + bias).product::<usize>() as f64;
        let limit = gap * factor(volume, bound.max(1.0), (widths.len() - 1) as f64);
        // The slack is for rounding in `f32`.
        f.iter().zip(g).all(|(f, g)| (f - g).abs() <= limit * 1.001)
    })
}

#[test]
fn lemma_18_bounds_the_distance_by_that_of_the_weights() {
    assert!(bounds_the_distance(1, |v, b, l| v * b.powf(l) * (l + 1.0)));
    assert!(!bounds_the_distance(1, |v, b, l| 0.99 * v * b.powf(l) * (l + 1.0)));
    assert!(!bounds_the_distance(0, |v, b, l| v * b.powf(l) * (l + 1.0)));
    assert!(!bounds_the_distance(1, |v, b, l| v * b.powf(l)));
    assert!(!bounds_the_distance(1, |v, _, l| v * (l + 1.0)));
}
