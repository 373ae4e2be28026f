//! Single layers.

use std::assert_matches;
use std::sync::LazyLock;

use approx::assert_abs_diff_eq;
use heavytail_kernels::Activation::{self, Identity, Relu};
use heavytail_kernels::{Error, Layer, Workspace, reference};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

/// The error of a sum of products, relative to the sum of their magnitudes.
pub const TOLERANCE: f64 = 2e-6;

/// For each backend, a workspace whose scratch memory is full of NaN.
pub fn poisoned_workspaces() -> Vec<Workspace> {
    static POISONED: LazyLock<Vec<Workspace>> = LazyLock::new(|| {
        let poison = |backend| {
            let mut workspace = Workspace::new(backend);
            crate::network::poison(&mut workspace);
            workspace
        };
        backends().into_iter().map(poison).collect()
    });
    POISONED.clone()
}

fn check(inputs: usize, outputs: usize, rows: usize, activation: Activation, mut source: Source) {
    let layer = Layer::new(inputs, outputs).unwrap();
    let [weights, before, x, dy] =
        [layer.weights(), layer.weights(), rows * inputs, rows * outputs]
            .map(|len| source.uniform(len, 1.0));
    // After a ReLU, half the inputs are zero, and products skip them.
    let [x, dy] = [x, dy].map(|values| match activation {
        Relu => values.iter().map(|value| value.max(0.0)).collect(),
        Identity => values,
    });
    let (w, a, d) = (widen(&weights), widen(&x), widen(&dy));
    let y = reference::forward(layer, &w, &a, activation).unwrap();
    let (mut dweights, dx) = reference::backward(layer, &w, &a, &d, activation).unwrap();
    let (w, a, d) = (magnitudes(&w), magnitudes(&a), magnitudes(&d));
    let y_sizes = reference::forward(layer, &w, &a, Identity).unwrap();
    let (mut dweight_sizes, dx_sizes) = reference::backward(layer, &w, &a, &d, Identity).unwrap();
    for (k, before) in widen(&before).into_iter().enumerate() {
        dweights[k] += before;
        dweight_sizes[k] += before.abs();
    }

    for mut workspace in poisoned_workspaces() {
        let what = (workspace.backend(), layer, rows, activation);
        let mut found = vec![f32::NAN; y.len()];
        layer.forward(&mut workspace, &weights, &x, activation, &mut found).unwrap();
        assert_all_near(&found, &y, (TOLERANCE, &y_sizes), ("y", what));

        let (mut sums, mut alone) = (before.clone(), before.clone());
        let mut found = vec![f32::NAN; x.len()];
        let passed_back = Some((&mut found[..], activation));
        layer.backward(&mut workspace, &weights, &x, &dy, &mut sums, passed_back).unwrap();
        assert_all_near(&found, &dx, (TOLERANCE, &dx_sizes), ("dx", what));
        assert_all_near(&sums, &dweights, (TOLERANCE, &dweight_sizes), ("dweights", what));
        layer.backward(&mut workspace, &weights, &x, &dy, &mut alone, None).unwrap();
        assert_eq!(alone, sums, "{what:?}");
    }
}

#[test]
fn every_edge_of_units_meets_every_edge_of_rows() {
    for (k, &units) in UNITS.iter().enumerate() {
        for (j, &rows) in ROWS.iter().enumerate() {
            let (other, activation) = (1 + (k + j) % 7, [Relu, Identity][j % 2]);
            check(units, other, rows, activation, Source::new(k as u64));
            check(other, units, rows, activation, Source::new(j as u64));
        }
    }
}

#[test]
fn wide_layers_cross_every_cache_block() {
    for (k, rows) in [1, 3, 4, 7, 13, 270].into_iter().enumerate() {
        for activation in [Relu, Identity] {
            check(300, 521, rows, activation, Source::new(k as u64));
            check(530, 97, rows, activation, Source::new(k as u64));
        }
    }
}

/// The other rows decide whether zeros are skipped.
#[test]
fn a_row_has_the_same_bits_among_sparse_rows_and_among_dense_ones() {
    let (layer, mut source) = (Layer::new(150, 200).unwrap(), Source::new(3));
    let (weights, dense) = (source.uniform(layer.weights(), 1.0), source.uniform(40 * 150, 1.0));
    let sparse: Vec<f32> = dense.iter().map(|&x| if x < 0.6 { 0.0 } else { x }).collect();
    for mut workspace in poisoned_workspaces() {
        let found = [&sparse[150..], &dense[150..], &[]].map(|others| {
            let (x, mut y) =
                ([&sparse[..150], others].concat(), vec![0.0; 200 + others.len() / 150 * 200]);
            layer.forward(&mut workspace, &weights, &x, Relu, &mut y).unwrap();
            y[..200].to_vec()
        });
        assert!(found[0] == found[1] && found[1] == found[2], "{:?}", workspace.backend());
    }
}

#[test]
fn no_rows_change_nothing() {
    for layer in [Layer::new(70, 70).unwrap(), Layer::new(3, 1).unwrap()] {
        let (workspace, weights) = (&mut Workspace::default(), vec![1.0; layer.weights()]);
        let mut dweights = weights.clone();
        layer.forward(workspace, &weights, &[], Relu, &mut []).unwrap();
        layer
            .backward(workspace, &weights, &[], &[], &mut dweights, Some((&mut [], Relu)))
            .unwrap();
        assert_eq!(dweights, weights);
    }
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn backends_match_the_reference(
        (inputs, outputs, rows) in (select(UNITS), select(UNITS), select(ROWS)),
        activation in select(&[Relu, Identity]),
        source in sources(),
    ) {
        check(inputs, outputs, rows, activation, source);
    }

    #[test]
    fn the_reference_matches_finite_differences(
        (inputs, outputs, rows) in (1..5usize, 1..5usize, 1..5usize),
        mut source in sources(),
    ) {
        let layer = Layer::new(inputs, outputs).unwrap();
        let [weights, x, dy] = [layer.weights(), rows * inputs, rows * outputs]
            .map(|len| widen(&source.uniform(len, 1.0)));
        let scalar = |weights: &[f64], x: &[f64]| -> f64 {
            let y = reference::forward(layer, weights, x, Identity).unwrap();
            y.iter().zip(&dy).map(|(y, dy)| y * dy).sum()
        };
        let (dweights, dx) = reference::backward(layer, &weights, &x, &dy, Identity).unwrap();
        for (k, &found) in dweights.iter().enumerate() {
            assert_abs_diff_eq!(found, partial(|w| scalar(w, &x), &weights, k), epsilon = 1e-7);
        }
        for (k, &found) in dx.iter().enumerate() {
            assert_abs_diff_eq!(found, partial(|x| scalar(&weights, x), &x, k), epsilon = 1e-7);
        }
    }
}

#[test]
fn relu_keeps_nan_and_infinity_in_every_lane() {
    let values = [f32::NAN, -1.0, 2.0, f32::INFINITY, f32::NEG_INFINITY];
    let expected = [f32::NAN, 0.0, 2.0, f32::INFINITY, 0.0];
    for mut workspace in poisoned_workspaces() {
        for (len, shift) in (1..=85).flat_map(|len| (0..5).map(move |shift| (len, shift))) {
            let repeat =
                |five: [f32; 5]| (0..len).map(|k| five[(k + shift) % 5]).collect::<Vec<_>>();
            let (mut down_rows, mut along_units) = (vec![7.0; len], vec![7.0; len]);
            let (tall, wide) = (Layer::new(1, 1).unwrap(), Layer::new(1, len).unwrap());
            tall.forward(&mut workspace, &[0.0, 1.0], &repeat(values), Relu, &mut down_rows)
                .unwrap();
            let biases = [repeat(values), vec![0.0; len]].concat();
            wide.forward(&mut workspace, &biases, &[1.0], Relu, &mut along_units).unwrap();
            for found in [down_rows, along_units] {
                assert_eq!(format!("{found:?}"), format!("{:?}", repeat(expected)));
            }
        }
    }
}

/// A slice at some offset in a buffer of guards. Reading or writing a guard spoils a result.
struct Guarded(Vec<f32>, std::ops::Range<usize>);

impl Guarded {
    const GUARD: f32 = 1e9;

    fn new(offset: usize, len: usize, value: f32) -> Guarded {
        let mut buffer = vec![Guarded::GUARD; offset + len + 16];
        buffer[offset..offset + len].fill(value);
        Guarded(buffer, offset..offset + len)
    }

    fn inside(&mut self) -> &mut [f32] {
        &mut self.0[self.1.clone()]
    }

    fn holds_only(&self, value: usize) -> bool {
        self.0 == Guarded::new(self.1.start, self.1.len(), value as f32).0
    }
}

#[test]
fn ones_multiply_to_the_inner_size_at_any_offset() {
    const SIZES: [usize; 11] = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33];
    let shapes = SIZES.map(|i| SIZES.map(|o| SIZES.map(|rows| (i, o, rows))));
    for mut workspace in poisoned_workspaces() {
        for &(inputs, outputs, rows) in shapes.as_flattened().as_flattened() {
            let layer = Layer::new(inputs, outputs).unwrap();
            for offset in 0..16 {
                let [mut weights, mut x, mut dy] = [layer.weights(), rows * inputs, rows * outputs]
                    .map(|len| Guarded::new(offset, len, 1.0));
                let [mut dweights, mut dx, mut y] =
                    [layer.weights(), rows * inputs, rows * outputs]
                        .map(|len| Guarded::new(offset, len, 0.0));
                let (weights, x) = (weights.inside(), x.inside());
                weights[..outputs].fill(0.0);
                layer.forward(&mut workspace, weights, x, Relu, y.inside()).unwrap();
                let back = Some((dx.inside(), Relu));
                layer
                    .backward(&mut workspace, weights, x, dy.inside(), dweights.inside(), back)
                    .unwrap();
                let exact =
                    y.holds_only(inputs) && dx.holds_only(outputs) && dweights.holds_only(rows);
                assert!(exact, "{:?} {layer:?}, {rows} rows at {offset}", workspace.backend());
            }
        }
    }
}

/// Against a factor of 10³⁰, a tiny value that reached a product would show in the result.
#[test]
fn negligible_values_reach_no_product() {
    for mut workspace in poisoned_workspaces() {
        for (units, rows) in [(1, 1), (19, 1), (1, 70), (19, 70), (130, 2), (130, 5), (130, 70)] {
            let layer = Layer::new(units, units).unwrap();
            for (first, second) in [(1e-21, 1e30), (1e-40, 1e30), (1e30, 1e-21), (1e30, 1e-40)] {
                let mut weights = vec![first; layer.weights()];
                weights[..units].fill(0.0);
                let [x, dy] = [second, first].map(|value| vec![value; rows * units]);
                let [mut y, mut dx] = [x.clone(), x.clone()];
                let [mut dweights, mut unused] = [(); 2].map(|()| vec![0.0; layer.weights()]);
                layer.forward(&mut workspace, &weights, &x, Identity, &mut y).unwrap();
                layer.backward(&mut workspace, &weights, &x, &dy, &mut dweights, None).unwrap();
                let back = Some((&mut dx[..], Identity));
                layer.backward(&mut workspace, &weights, &x, &x, &mut unused, back).unwrap();
                let results = [&y[..], &dx, &dweights[units..]].concat();
                assert!(results.iter().all(|&value| value == 0.0), "{first} × {second}, {layer:?}");
            }
        }
    }
}

#[test]
fn bad_shapes_are_errors() {
    for (inputs, outputs) in [(0, 1), (1, 0), (usize::MAX, 1), (1 << 20, 1 << 20)] {
        assert_matches!(Layer::new(inputs, outputs), Err(Error::Range { .. }));
    }
    let (layer, mut workspace) = (Layer::new(2, 3).unwrap(), Workspace::default());
    for lengths @ [weights, x, y] in [[8, 4, 6], [9, 5, 6], [9, 4, 7]] {
        let [weights, x, mut y] = [weights, x, y].map(|len| vec![0.0; len]);
        let error = layer.forward(&mut workspace, &weights, &x, Relu, &mut y).unwrap_err();
        let backward = layer.backward(&mut workspace, &weights, &x, &y, &mut [0.0; 9], None);
        let of_reference =
            reference::backward(layer, &widen(&weights), &widen(&x), &widen(&y), Relu);
        assert_matches!(error, Error::Length { .. }, "{lengths:?}");
        assert_eq!((backward.unwrap_err(), of_reference.unwrap_err()), (error.clone(), error));
    }
}
