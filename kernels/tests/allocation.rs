//! Once a workspace has grown, no step allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::ops::Range;

use heavytail_kernels::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from `System.alloc` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const T3: Density = Density::StudentT(3.0);
const LIKELIHOOD: Likelihood =
    Likelihood { noise: Noise { ln_scale: 0.0, floor: 0.1, dof: 4.0, skew: 0.2 }, weight: 1.0 };
const MIXTURE: LogisticMixture = LogisticMixture {
    ln_scale: 0.0,
    floor: 0.1,
    offsets: [0.0; 2],
    widths: [3.0, 30.0],
    logits: [-2.0, -4.0],
    support: Support::REAL,
};

/// The allocations that this thread makes in three calls of `step`.
fn allocations(mut step: impl FnMut(u32) -> Result<(), Error>) -> usize {
    let before = ALLOCATIONS.get();
    (0..3).try_for_each(&mut step).unwrap();
    ALLOCATIONS.get() - before
}

fn ramp(len: usize) -> Vec<f32> {
    (0..len).map(|k| (k % 13) as f32 / 64.0 - 0.09).collect()
}

#[test]
fn the_counter_counts() {
    let allocate = |_| {
        black_box(vec![1u8]);
        Ok(())
    };
    assert_eq!(allocations(allocate), 3);
}

#[test]
fn layers_and_networks_allocate_only_at_first() -> Result<(), Error> {
    let (network, layer) = (Network::new(&[5, 120, 7, 2])?, Layer::new(5, 2)?);
    let (weights, x, targets) = (ramp(network.weights()), ramp(5 * 600), ramp(600));
    let (table, mut gradient, mut y, mut dx) =
        (Table::new(&x, 5)?, weights.clone(), ramp(1200), x.clone());
    for backend in Backend::available() {
        let workspace = &mut Workspace::new(backend);
        let mut step = |_| {
            for rows in [600, 3] {
                let (range, y) = (0..rows, &mut y[..2 * rows]);
                let batch = Batch { table: &table, targets: &targets, rows: &[range] };
                network.gradient(workspace, &weights, batch, &LIKELIHOOD, &mut gradient)?;
                let inputs = Some(&mut dx[..5 * rows]);
                let gradients = Gradients { weights: Some(&mut gradient), inputs };
                let loss = &mut |_: Range<usize>, _: &mut [f32]| 0.0;
                network.backpropagate(workspace, &weights, &table, batch.rows, loss, gradients)?;
                network.predict(workspace, &weights, &table, 0..rows, y)?;
                let (x, dx) = (&x[..5 * rows], Some((&mut dx[..5 * rows], Activation::Relu)));
                layer.forward(workspace, &weights[..12], x, Activation::Relu, y)?;
                layer.backward(workspace, &weights[..12], x, y, &mut gradient[..12], dx)?;
            }
            network.predict_row(workspace, &weights, &x[..5], &mut y[..2])
        };
        step(0)?;
        assert_eq!(allocations(step), 0, "{backend:?}");
    }
    Ok(())
}

#[test]
fn a_warm_layer_allocates_for_no_other_data_or_fewer_rows() -> Result<(), Error> {
    let (layer, mut y) = (Layer::new(128, 128)?, ramp(64 * 128));
    let (weights, inputs) = (ramp(layer.weights()), [ramp(y.len()), vec![0.0; y.len()]]);
    for backend in Backend::available() {
        for first in [0, 1] {
            let workspace = &mut Workspace::new(backend);
            layer.forward(workspace, &weights, &inputs[first], Activation::Relu, &mut y)?;
            let step = |k: u32| {
                let len = [64, 5, 2][k as usize] * 128;
                let x = &inputs[1 - first][..len];
                layer.forward(workspace, &weights, x, Activation::Relu, &mut y[..len])
            };
            assert_eq!(allocations(step), 0, "{backend:?}");
        }
    }
    Ok(())
}

#[test]
fn lookups_allocate_only_at_first() -> Result<(), Error> {
    let lookup = Lookup::new(&[Basis::Hats(30), Basis::OneHot(5), Basis::OneHot(1000)], 20)?;
    let network = Network::new(&[2, 24, 1])?.with_lookup(lookup.clone())?;
    let (weights, x, targets) = (ramp(network.weights()), ramp(5 * 600), ramp(600));
    let (mut table, mut gradient, mut y) =
        (Table::with_positions(2, 3)?, weights.clone(), ramp(12_000));
    table.reserve(600)?;
    assert_eq!(allocations(|_| table.extend(&x[..5 * 192])), 0);
    table.extend(&x[..5 * 24])?;
    for backend in Backend::available() {
        let (workspace, mut pruned) =
            (&mut Workspace::new(backend), Pruned::new(backend, &network));
        let mut step = |_| {
            let batch = Batch { table: &table, targets: &targets, rows: &[0..3, 3..600] };
            network.gradient(workspace, &weights, batch, &LIKELIHOOD, &mut gradient)?;
            network.predict(workspace, &weights, &table, 0..600, &mut y[..600])?;
            network.predict_row(workspace, &weights, &x[..5], &mut y[..1])?;
            lookup.forward(workspace, &weights[..lookup.weights()], &x[..1800], &mut y)?;
            lookup.backward(workspace, &x[..1800], &y, &mut gradient[..lookup.weights()])?;
            pruned.prune(&weights, &[1.0; 2], 0.0)
        };
        step(0)?;
        assert_eq!(allocations(step), 0, "{backend:?}");
    }
    Ok(())
}

#[test]
fn elementwise_steps_never_allocate() -> Result<(), Error> {
    let (values, mut a, mut b) = (ramp(100), ramp(100), ramp(100));
    let (prior, blend) = (Prior::new(T3, &[-50.0; 100])?, Blend { velocity: 0.9, force: 0.1 });
    for backend in Backend::available() {
        let mut particle = Particle::new(backend, T3, &values, &[0.5; 100], &values, &[1.0; 100])?;
        let mut field = MeanField::new(backend, T3, &values, &values, &values)?;
        let (mut saved, mut adam) = (particle.clone(), Adam::new(backend, &values));
        let step = |step| {
            let stream = Stream { key: 1, step };
            particle.drift(blend, 0.1);
            particle.weigh();
            particle.pull_back(&mut a, &mut b, 30.0)?;
            particle.refresh(blend, 0.1, stream);
            saved.clone_from(&particle);
            field.set(&values, &values, &values)?;
            field.draw(stream, &mut a)?;
            field.ascend(&mut a, Rates { location: 0.01, ln_spread: 0.01, divergence: 1.0 })?;
            stream.fill(backend, T3, &mut a)?;
            prior.log_density(backend, &a, &mut b)?;
            adam.ascend(0.01, &b, &mut a)?;
            LIKELIHOOD.differentiate(backend, &mut a, &values)?;
            let observations = Observations { targets: &values, weights: &[1.0; 100], power: 1.0 };
            LIKELIHOOD.noise.differentiate(backend, &mut a, observations)?;
            MIXTURE.differentiate(backend, &mut a, observations)?;
            MIXTURE.differentiate_means(backend, &mut a, 20)?;
            MIXTURE.means(backend, &values, &mut a)?;
            MIXTURE.variances(backend, &values, &mut a)?;
            MIXTURE.add_tail(backend, &values, &values, Tail::Upper, [&mut a, &mut b])?;
            MIXTURE.add_density(backend, &values, &values, [&mut a, &mut b])?;
            let component = Component::new(LIKELIHOOD.noise)?;
            component.add_tail(backend, &values, &values, Tail::Upper, [&mut a, &mut b])?;
            component.add_density(backend, &values, &values, [&mut a, &mut b])
        };
        assert_eq!(allocations(step), 0, "{backend:?}");
    }
    Ok(())
}

#[test]
fn pruning_never_allocates_as_units_come_and_go() -> Result<(), Error> {
    let network = Network::new(&[5, 40, 40, 1])?;
    let [weights, mut kept, mut full] = [(); 3].map(|()| ramp(network.weights()));
    for backend in Backend::available() {
        let (mut pruned, mut sizes) = (Pruned::new(backend, &network), [0; 3]);
        let step = |step| {
            pruned.prune(&weights, &[1.0; 5], [0.0, 1e9, 0.0][step as usize])?;
            sizes[step as usize] = pruned.weights().len();
            pruned.scatter(&mut kept[..pruned.weights().len()], &mut full)
        };
        assert_eq!(allocations(step), 0, "{backend:?}");
        assert!(sizes[1] < sizes[2]);
    }
    Ok(())
}
