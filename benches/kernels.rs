//! Each public kernel on each backend that this processor has.
//!
//! `cargo bench --bench kernels -- 'network/.*/avx2'` picks by `group/kernel/backend/size`.

use std::{hint::black_box, slice, time::Duration};

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use heavytail_kernels::{
    Activation::Relu, Adam, Backend, Basis, Batch, Blend, Component, Density, Layer, Likelihood,
    LogisticMixture, Lookup, MeanField, Network, Noise, Observations, Particle, Prior, Pruned,
    Rates, Stream, Support, Table, Tail, Workspace,
};

/// The length of the elementwise kernels' vectors, which fit in the L2 cache together.
const LEN: usize = 10_000;
const INPUTS: usize = 8;
const STUDENT: Density = Density::StudentT(3.0);
const DENSITIES: [(&str, Density); 3] =
    [("student", STUDENT), ("sinh_normal", Density::SinhNormal), ("gaussian", Density::Gaussian)];
const NOISE: Noise = Noise { ln_scale: 0.0, floor: 1e-3, dof: 5.0, skew: 0.2 };
const LIKELIHOOD: Likelihood = Likelihood { noise: NOISE, weight: 1.0 };
const STREAM: Stream = Stream { key: 0x243F_6A88_85A3_08D3, step: 0 };

/// One group of kernels at one size on one backend.
struct Case<'a> {
    criterion: &'a mut Criterion,
    group: &'static str,
    backend: Backend,
    size: String,
}

impl Case<'_> {
    /// Times a call that handles `elements` values, or does that many multiply-adds.
    fn time<T>(&mut self, kernel: &str, elements: usize, mut call: impl FnMut() -> T) {
        let id = BenchmarkId::new(format!("{kernel}/{}", self.backend.name()), &self.size);
        let mut group = self.criterion.benchmark_group(self.group);
        group.throughput(Throughput::Elements(elements as u64));
        group.bench_function(id, |bencher| bencher.iter(&mut call));
    }
}

fn normals(step: u32, len: usize, scale: f32) -> Vec<f32> {
    let mut values = vec![0.0; len];
    Stream { step, ..STREAM }.fill(Backend::default(), Density::Gaussian, &mut values).unwrap();
    values.into_iter().map(|value| value * scale).collect()
}

/// Weights of the size that keeps activations level from layer to layer.
fn weights(layer: Layer, step: u32) -> Vec<f32> {
    normals(step, layer.weights(), (2.0 / layer.inputs() as f32).sqrt())
}

fn layer(case: &mut Case, rows: usize, width: usize) {
    let (layer, mut workspace) = (Layer::new(width, width).unwrap(), Workspace::new(case.backend));
    let (weights, mut dweights) = (weights(layer, 0), vec![0.0; layer.weights()]);
    let x: Vec<_> = normals(1, rows * width, 1.0).into_iter().map(|x| x.max(0.0)).collect();
    let (dy, mut out) = (normals(2, x.len(), 1.0), vec![0.0; x.len()]);
    let products = rows * layer.weights();
    case.time("forward", products, || {
        layer.forward(&mut workspace, &weights, &x, Relu, &mut out).unwrap()
    });
    case.time("backward", 2 * products, || {
        let dx = Some((&mut out[..], Relu));
        layer.backward(&mut workspace, &weights, &x, &dy, &mut dweights, dx).unwrap()
    });
}

fn network(case: &mut Case, rows: usize, width: usize, depth: usize) {
    let network = Network::new(&[&[INPUTS], &vec![width; depth][..], &[1]].concat()).unwrap();
    let weights: Vec<_> = network.layers().zip(2..).flat_map(|(l, k)| weights(l, k)).collect();
    let (x, targets, all) = (normals(0, rows * INPUTS, 1.0), normals(1, rows, 1.0), 0..rows);
    let (table, mut workspace) = (Table::new(&x, INPUTS).unwrap(), Workspace::new(case.backend));
    let batch = Batch { table: &table, targets: &targets, rows: slice::from_ref(&all) };
    let (mut outputs, mut gradient) = (vec![0.0; rows], vec![0.0; weights.len()]);
    case.time("predict", rows * weights.len(), || {
        network.predict(&mut workspace, &weights, &table, 0..rows, &mut outputs).unwrap()
    });
    // Rows change, as they do in use, so that the processor cannot learn which units are on.
    let mut inputs = x.chunks(INPUTS).cycle();
    case.time("predict_row", weights.len(), || {
        let row = inputs.next().unwrap();
        network.predict_row(&mut workspace, &weights, row, &mut outputs[..1]).unwrap()
    });
    case.time("gradient", 3 * rows * weights.len(), || {
        network.gradient(&mut workspace, &weights, batch, &LIKELIHOOD, &mut gradient).unwrap()
    });

    // The first half of each hidden layer gets nothing from below, and so is dormant.
    let mut sparse = weights.clone();
    let hidden = weights.len() - (width + 1);
    sparse[..hidden].chunks_mut(width).for_each(|line| line[..width / 2].fill(0.0));
    let mut pruned = Pruned::new(case.backend, &network);
    let prune = |pruned: &mut Pruned| pruned.prune(&sparse, &[3.0; INPUTS], 1e-4).unwrap();
    case.time("prune", weights.len(), || prune(&mut pruned));
    prune(&mut pruned);
    let mut kept = pruned.weights().to_vec();
    case.time("scatter", kept.len(), || pruned.scatter(&mut kept, &mut gradient).unwrap());
}

fn lookup(case: &mut Case, rows: usize, basis: Basis, columns: usize) {
    const OUTPUTS: usize = 16;
    let lookup = Lookup::new(&vec![basis; columns], OUTPUTS).unwrap();
    let place = |draw: f32| match (draw.abs().fract() * basis.lines() as f32, basis) {
        (position, Basis::OneHot(_)) => position.floor(),
        (position, Basis::Hats(_)) => position,
    };
    let positions: Vec<_> = normals(0, rows * columns, 10.0).into_iter().map(place).collect();
    let (weights, dy) = (normals(1, lookup.weights(), 1.0), normals(2, rows * OUTPUTS, 1.0));
    let (mut y, mut dweights) = (dy.clone(), weights.clone());
    let mut workspace = Workspace::new(case.backend);
    case.time("forward", positions.len(), || {
        lookup.forward(&mut workspace, &weights, &positions, &mut y).unwrap()
    });
    case.time("backward", positions.len(), || {
        lookup.backward(&mut workspace, &positions, &dy, &mut dweights).unwrap()
    });
}

fn densities(case: &mut Case) {
    let (backend, weights, mut out) = (case.backend, normals(0, LEN, 1.0), vec![0.0; LEN]);
    for (name, density) in DENSITIES {
        let prior = Prior::new(density, &vec![-3.0; LEN]).unwrap();
        case.time(&format!("log_{name}"), LEN, || {
            prior.log_density(backend, &weights, &mut out).unwrap()
        });
        case.time(&format!("draw_{name}"), LEN, || {
            STREAM.fill(backend, density, &mut out).unwrap()
        });
    }
}

fn particle(case: &mut Case) {
    let position: Vec<_> = normals(0, LEN, 3.0).into_iter().map(f64::from).collect();
    let (ln_scales, velocity, metric) = (vec![-3.0; LEN], normals(1, LEN, 0.01), vec![1.0; LEN]);
    let mut particle =
        Particle::new(case.backend, STUDENT, &ln_scales, &position, &velocity, &metric).unwrap();
    let (mut gradient, mut squares) = (vec![0.0; LEN], vec![0.0; LEN]);
    // Each drift undoes the last, so the particle stays at ordinary values.
    let reverse = Blend { velocity: -1.0, force: 0.0 };
    case.time("drift", LEN, || particle.drift(reverse, 0.1));
    case.time("weigh", LEN, || particle.weigh());
    case.time("pull_back", LEN, || particle.pull_back(&mut gradient, &mut squares, 30.0).unwrap());
    let damp = Blend { velocity: 0.9, force: 0.0 };
    case.time("refresh", LEN, || particle.refresh(damp, 0.01, STREAM));
}

fn optimisers(case: &mut Case) {
    let (mut weights, mut gradient) = (normals(0, LEN, 1.0), normals(1, LEN, 1.0));
    let mut adam = Adam::new(case.backend, &weights);
    // At rates of zero the arithmetic is the same, and the parameters do not run away.
    case.time("adam", LEN, || adam.ascend(black_box(0.0), &gradient, &mut weights).unwrap());
    let rates = black_box(Rates { location: 0.0, ln_spread: 0.0, divergence: 1.0 });
    let (ln_spreads, ln_scales) = (vec![-5.0; LEN], vec![-3.0; LEN]);
    let mut field =
        MeanField::new(case.backend, STUDENT, &weights, &ln_spreads, &ln_scales).unwrap();
    case.time("mean_field_draw", LEN, || field.draw(STREAM, &mut weights).unwrap());
    field.draw(STREAM, &mut weights).unwrap();
    case.time("mean_field_ascend", LEN, || field.ascend(&mut gradient, rates).unwrap());
}

fn observations(case: &mut Case) {
    let (backend, outputs, targets) = (case.backend, normals(0, LEN, 1.0), normals(1, LEN, 1.0));
    let mut derivatives = outputs.clone();
    case.time("likelihood", LEN, || {
        derivatives.copy_from_slice(&outputs);
        LIKELIHOOD.differentiate(backend, &mut derivatives, &targets).unwrap()
    });
    let observations = Observations { targets: &targets, weights: &[1.0; LEN], power: 1.0 };
    case.time("weighted_likelihood", LEN, || {
        derivatives.copy_from_slice(&outputs);
        NOISE.differentiate(backend, &mut derivatives, observations).unwrap()
    });
    let component = Component::new(NOISE).unwrap();
    let (mut mass, mut density) = (vec![0.0; LEN], vec![0.0; LEN]);
    case.time("add_tail", LEN, || {
        let sums = [&mut mass[..], &mut density];
        component.add_tail(backend, &outputs, &targets, Tail::Upper, sums).unwrap()
    });
    let (mut peak, mut total) = (vec![f32::MIN; LEN], vec![0.0; LEN]);
    case.time("add_density", LEN, || {
        component.add_density(backend, &outputs, &targets, [&mut peak, &mut total]).unwrap()
    });
}

fn mixture(case: &mut Case, support: Support) {
    let (offsets, widths, logits) = ([0.0; 2], [3.0, 30.0], [-2.5, -4.5]);
    let law = LogisticMixture { ln_scale: -1.0, floor: 1e-3, offsets, widths, logits, support };
    let (backend, outputs) = (case.backend, normals(0, LogisticMixture::OUTPUTS * LEN, 1.0));
    let targets: Vec<_> = normals(1, LEN, 4.0).iter().map(|y| y.abs().round() / 4.0).collect();
    let observations = Observations { targets: &targets, weights: &[1.0; LEN], power: 1.0 };
    let (mut derivatives, mut first, mut second) =
        (outputs.clone(), vec![0.0; LEN], vec![0.0; LEN]);
    case.time("differentiate", LEN, || {
        derivatives.copy_from_slice(&outputs);
        law.differentiate(backend, &mut derivatives, observations).unwrap()
    });
    case.time("differentiate_means", LEN, || {
        derivatives.copy_from_slice(&outputs);
        law.differentiate_means(backend, &mut derivatives, LEN).unwrap()
    });
    case.time("means", LEN, || law.means(backend, &outputs, &mut first).unwrap());
    case.time("variances", LEN, || law.variances(backend, &outputs, &mut first).unwrap());
    case.time("add_tail", LEN, || {
        law.add_tail(backend, &outputs, &targets, Tail::Upper, [&mut first, &mut second]).unwrap()
    });
    first.fill(f32::MIN);
    second.fill(0.0);
    case.time("add_density", LEN, || {
        law.add_density(backend, &outputs, &targets, [&mut first, &mut second]).unwrap()
    });
}

fn kernels(criterion: &mut Criterion) {
    for backend in Backend::available() {
        let mut run = |group, size: String, kernels: &dyn Fn(&mut Case)| {
            kernels(&mut Case { criterion, group, backend, size });
        };
        for (rows, width) in [(1, 256), (1000, 32), (512, 317)] {
            run("layer", format!("{rows},{width}"), &|case| layer(case, rows, width));
        }
        for (rows, width, depth) in [(256, 16, 6), (1000, 100, 4)] {
            let size = format!("{rows},{INPUTS},{width},{depth}");
            run("network", size, &|case| network(case, rows, width, depth));
        }
        for (name, rows, basis, columns) in [
            ("hats", 1000, Basis::Hats(64), 8),
            ("levels", 1000, Basis::OneHot(20), 40),
            ("levels", 256, Basis::OneHot(10_000), 2),
        ] {
            let size = format!("{rows},{columns},{},{name}", basis.lines());
            run("lookup", size, &|case| lookup(case, rows, basis, columns));
        }
        let positive = Support { low: 0.0, ..Support::REAL };
        for (name, support) in [
            ("real", Support::REAL),
            ("open", Support { open: Some(Tail::Lower), ..positive }),
            ("grid", Support { high: 10.0, step: 0.25, ..positive }),
        ] {
            run("mixture", format!("{LEN},{name}"), &|case| mixture(case, support));
        }
        run("density", LEN.to_string(), &densities);
        run("particle", LEN.to_string(), &particle);
        run("optimiser", LEN.to_string(), &optimisers);
        run("observation", LEN.to_string(), &observations);
    }
    // A table has no choice of backend.
    let (x, backend) = (normals(0, LEN * INPUTS, 1.0), Backend::default());
    let mut case = Case { criterion, group: "table", backend, size: format!("{LEN},{INPUTS}") };
    case.time("new", x.len(), || Table::new(&x, INPUTS).unwrap());
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .sample_size(20);
    targets = kernels
}
criterion_main!(benches);
