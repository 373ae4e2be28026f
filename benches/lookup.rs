//! What the look-up layer saves over a dense product, and what the mixture adds to a gradient.
//!
//! `cargo bench --bench lookup`, or `cargo bench --bench lookup -- avx2` for another backend.

use std::hint::black_box;
use std::ops::Range;
use std::time::{Duration, Instant};
use std::{env, slice};

use heavytail_kernels::{
    Activation, Backend, Basis, Batch, Density, Error, Gradients, Layer, Likelihood,
    LogisticMixture, Lookup, Network, Noise, Observations, Stream, Support, Table, Tail, Workspace,
};

const ROWS: usize = 1000;
const ALL: &[Range<usize>] = slice::from_ref(&(0..ROWS));
const PATIENCE: Duration = Duration::from_secs(2);

type Call<'a> = &'a mut dyn FnMut(&mut Workspace) -> Result<(), Error>;

fn main() -> Result<(), Error> {
    // `cargo test --benches` runs this without the flag.
    if !env::args().any(|arg| arg == "--bench") {
        return Ok(());
    }
    let name = env::args().skip(1).find(|arg| !arg.starts_with('-'));
    let backend = name.map_or(Ok(Backend::default()), |name| Backend::named(&name))?;
    println!("{backend:?}, {ROWS} rows, in µs. The dense side is the faster of Layer and Table.\n");
    println!("| Inputs | Outputs | Pass | Look-up | Layer | Table | Times as fast |");
    println!("|---|--:|---|--:|--:|--:|--:|");
    for outputs in [16, 32] {
        against_dense(backend, "8 × 64 knots", &Lookup::new(&[Basis::Hats(64); 8], outputs)?)?;
        against_dense(backend, "40 × 20 levels", &Lookup::new(&[Basis::OneHot(20); 40], outputs)?)?;
    }
    println!("\n| Support | Student, 1 output | Mixture, 5 outputs | Added |\n|---|--:|--:|--:|");
    let positive = Support { low: 0.0, ..Support::REAL };
    against_student(backend, "every number", Support::REAL)?;
    against_student(backend, "a censored bound", positive)?;
    against_student(backend, "an open bound", Support { open: Some(Tail::Lower), ..positive })?;
    against_student(backend, "a grid", Support { step: 0.25, ..positive })
}

/// Each call's least time in µs. They take turns, so that a slow spell meets them all, and each
/// runs a few times in a row, so that it finds its own data in cache.
fn race<const N: usize>(backend: Backend, mut calls: [Call; N]) -> Result<[f64; N], Error> {
    let (workspace, mut least) = (&mut Workspace::new(backend), [f64::INFINITY; N]);
    let end = Instant::now() + PATIENCE;
    while Instant::now() < end {
        for (call, least) in calls.iter_mut().zip(&mut least) {
            for _ in 0..4 {
                let start = Instant::now();
                black_box(call(workspace))?;
                *least = least.min(start.elapsed().as_secs_f64() * 1e6);
            }
        }
    }
    Ok(least)
}

fn normals(step: u32, len: usize, scale: f32) -> Result<Vec<f32>, Error> {
    let mut values = vec![0.0; len];
    Stream { key: 1, step }.fill(Backend::default(), Density::Gaussian, &mut values)?;
    Ok(values.into_iter().map(|value| value * scale).collect())
}

/// Positions that are uniform over each basis, and the values of every basis function there.
fn inputs(lookup: &Lookup) -> Result<(Vec<f32>, Vec<f32>), Error> {
    let (mut positions, mut dense) = (Vec::new(), Vec::new());
    let draws = normals(0, ROWS * lookup.bases().len(), 100.0)?;
    for (draw, &basis) in draws.iter().zip(lookup.bases().iter().cycle()) {
        let position = match basis {
            Basis::OneHot(lines) => (draw.abs().fract() * lines as f32).floor(),
            Basis::Hats(lines) => draw.abs().fract() * (lines + 1) as f32,
        };
        positions.push(position);
        dense.extend((0..basis.lines()).map(|line| basis.at(line, position).0));
    }
    Ok((positions, dense))
}

fn against_dense(backend: Backend, name: &str, lookup: &Lookup) -> Result<(), Error> {
    let (lines, outputs, (positions, x)) = (lookup.lines(), lookup.outputs(), inputs(lookup)?);
    let (layer, network) = (Layer::new(lines, outputs)?, Network::new(&[lines, outputs])?);
    let (table, dy) = (Table::new(&x, lines)?, normals(1, ROWS * outputs, 1.0)?);
    let weights = normals(2, layer.weights(), 1.0)?;
    let [mut y, mut layer_y, mut table_y] = [(); 3].map(|()| vec![0.0; dy.len()]);
    let [mut sums, mut layer_sums, mut table_sums] = [(); 3].map(|()| vec![0.0; weights.len()]);
    let mut loss = |_: Range<usize>, _: &mut [f32]| 0.0;
    let [forward, layer_forward, table_forward, backward, layer_backward, table_both] = race(
        backend,
        [
            &mut |space| lookup.forward(space, &weights[outputs..], &positions, &mut y),
            &mut |space| layer.forward(space, &weights, &x, Activation::Identity, &mut layer_y),
            &mut |space| network.predict(space, &weights, &table, 0..ROWS, &mut table_y),
            &mut |space| lookup.backward(space, &positions, &dy, &mut sums[outputs..]),
            &mut |space| layer.backward(space, &weights, &x, &dy, &mut layer_sums, None),
            &mut |space| {
                let gradients = Gradients { weights: Some(&mut table_sums), inputs: None };
                network.backpropagate(space, &weights, &table, ALL, &mut loss, gradients).map(drop)
            },
        ],
    )?;
    // A table has no backward pass alone, so it is charged what that adds to the forward one.
    for (pass, own, layer, table) in [
        ("forward", forward, layer_forward, table_forward),
        ("backward", backward, layer_backward, table_both - table_forward),
    ] {
        let ratio = layer.min(table) / own;
        println!(
            "| {name} | {outputs} | {pass} | {own:.1} | {layer:.1} | {table:.1} | {ratio:.1} |"
        );
    }
    Ok(())
}

fn against_student(backend: Backend, name: &str, support: Support) -> Result<(), Error> {
    let [narrow, wide] = [1, 5].map(|outputs| Network::new(&[8, 24, 24, 24, 24, outputs]));
    let (narrow, wide) = (narrow?, wide?);
    let (table, weights) =
        (Table::new(&normals(0, ROWS * 8, 1.0)?, 8)?, normals(1, wide.weights(), 0.25)?);
    let targets: Vec<_> = normals(2, ROWS, 4.0)?.iter().map(|y| y.abs().round() / 4.0).collect();
    let (mut narrow_sums, mut wide_sums) = (vec![0.0; narrow.weights()], vec![0.0; wide.weights()]);

    let noise = Noise { ln_scale: -1.0, floor: 1e-3, dof: 5.0, skew: 0.2 };
    let student = Likelihood { noise, weight: 1.0 };
    let batch = Batch { table: &table, targets: &targets, rows: ALL };
    let (offsets, widths, logits) = ([0.0; 2], [3.0, 30.0], [-2.5, -4.5]);
    let mixture = LogisticMixture { ln_scale: -1.0, floor: 1e-3, offsets, widths, logits, support };
    let mut loss = |rows: Range<usize>, outputs: &mut [f32]| {
        let weights = &[1.0; ROWS][rows.clone()];
        let observations = Observations { targets: &targets[rows], weights, power: 1.0 };
        mixture.differentiate(backend, outputs, observations).unwrap().log_likelihood
    };
    let [before, after] = race(
        backend,
        [
            &mut |space| {
                let weights = &weights[..narrow.weights()];
                narrow.gradient(space, weights, batch, &student, &mut narrow_sums).map(drop)
            },
            &mut |space| {
                let gradients = Gradients { weights: Some(&mut wide_sums), inputs: None };
                wide.backpropagate(space, &weights, &table, ALL, &mut loss, gradients).map(drop)
            },
        ],
    )?;
    println!("| {name} | {before:.1} | {after:.1} | {:.1}% |", 100.0 * (after / before - 1.0));
    Ok(())
}
