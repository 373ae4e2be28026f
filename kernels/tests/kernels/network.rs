//! Whole networks.

use std::assert_matches;
use std::ops::Range;
use std::slice;

use approx::assert_relative_eq;
use heavytail_kernels::Activation::{Identity, Relu};
use heavytail_kernels::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::layer::{TOLERANCE, poisoned_workspaces};
use crate::support::*;

const SKEWED: Likelihood =
    Likelihood { noise: Noise { ln_scale: -0.5, floor: 0.5, dof: 4.0, skew: 0.3 }, weight: 0.75 };

/// Fills a workspace with NaN, by running a large network of NaN through it.
pub fn poison(workspace: &mut Workspace) {
    let dense = Network::new(&[336, 336, 336, 336, 2]).unwrap();
    // A look-up keeps a network in panels, however wide it is.
    let in_panels = dense.clone().with_lookup(Lookup::new(&[], 1).unwrap()).unwrap();
    let (weights, nans) = (vec![f32::NAN; dense.weights()], vec![f32::NAN; 512 * 336]);
    let (table, mut gradient) = (Table::new(&nans, 336).unwrap(), weights.clone());
    for network in [dense, in_panels] {
        let batch =
            Batch { table: &table, targets: &nans[..512], rows: slice::from_ref(&(0..512)) };
        let fit = network.gradient(workspace, &weights, batch, &SKEWED, &mut gradient).unwrap();
        assert!(fit.log_likelihood.is_nan());
    }
}

pub fn networks(outputs: Range<usize>) -> impl Strategy<Value = Network> {
    (vec(select(UNITS), 1..5), outputs)
        .prop_map(|(widths, outputs)| Network::new(&[widths, vec![outputs]].concat()).unwrap())
}

/// A number of rows, and ranges inside it: all of them, a few, or any.
pub fn ranges() -> impl Strategy<Value = (usize, Vec<Range<usize>>)> {
    prop_oneof![select(ROWS), 513..1100usize].prop_flat_map(|rows| {
        let span = move |most: usize| {
            (0..=rows, 0..=most).prop_map(move |(start, len)| start..rows.min(start + len))
        };
        (Just(rows), prop_oneof![vec(Just(0..rows), 1), vec(span(5), 1), vec(span(rows), 1..4)])
    })
}

/// Weights that keep activations near 1.
pub fn weights(network: &Network, source: &mut Source) -> Vec<f32> {
    let fill =
        |layer: Layer| source.uniform(layer.weights(), (layer.inputs() as f32).sqrt().recip());
    network.layers().flat_map(fill).collect()
}

pub fn rows_of(matrix: &[f32], columns: usize, ranges: &[Range<usize>]) -> Vec<f64> {
    ranges
        .iter()
        .flat_map(|rows| widen(&matrix[rows.start * columns..rows.end * columns]))
        .collect()
}

/// Rounds to multiples of 1/`parts`.
pub fn snap(values: Vec<f32>, parts: f32) -> Vec<f32> {
    values.iter().map(|value| (value * parts).round() / parts).collect()
}

/// For each weight and each input, the sum of the magnitudes of the terms of its gradient.
pub fn gradient_sizes(
    network: &Network,
    mut weights: &[f64],
    x: &[f64],
    slopes: &[f64],
) -> (Vec<f64>, Vec<f64>) {
    let (mut stack, mut top) = (Vec::new(), x.to_vec());
    for (index, layer) in network.layers().enumerate() {
        let own = weights.split_off(..layer.weights()).unwrap();
        let made_x = if index == 0 { Identity } else { Relu };
        stack.push((layer, magnitudes(own), magnitudes(&top), made_x));
        top = reference::forward(layer, own, &top, Relu).unwrap();
    }
    let (outputs, rows) = (network.outputs(), x.len() / network.inputs());
    let size = |k: usize| 1.0 + slopes[k % outputs * rows + k / outputs].abs();
    let (mut sizes, mut dy) = (Vec::new(), (0..slopes.len()).map(size).collect::<Vec<_>>());
    for (layer, weights, x, made_x) in stack.into_iter().rev() {
        let (own, dx) = reference::backward(layer, &weights, &x, &dy, made_x).unwrap();
        (sizes, dy) = ([own, sizes].concat(), dx);
    }
    (sizes, dy)
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn predictions_match_the_reference(
        network in networks(1..8),
        (rows, ranges) in ranges(),
        mut source in sources(),
    ) {
        let (inputs, outputs, range) = (network.inputs(), network.outputs(), &ranges[0]);
        let (weights, x) = (weights(&network, &mut source), source.uniform(rows * inputs, 1.0));
        let (w, chosen) = (widen(&weights), rows_of(&x, inputs, &ranges[..1]));
        let expected = reference::predict(&network, &w, &chosen).unwrap();
        let sizes = reference::predict(&network, &magnitudes(&w), &magnitudes(&chosen)).unwrap();
        let table = Table::new(&x, inputs).unwrap();
        for mut workspace in poisoned_workspaces() {
            let (backend, mut found) = (workspace.backend(), vec![f32::NAN; expected.len()]);
            network.predict(&mut workspace, &weights, &table, range.clone(), &mut found).unwrap();
            assert_all_near(&found, &expected, (TOLERANCE, &sizes), backend);
            for (k, row) in range.clone().enumerate().take(3) {
                let (x, mut found) = (&x[row * inputs..][..inputs], vec![f32::NAN; outputs]);
                network.predict_row(&mut workspace, &weights, x, &mut found).unwrap();
                for (at, found) in (k..).step_by(range.len()).zip(found) {
                    assert_near(found, expected[at], TOLERANCE * sizes[at], (backend, row));
                }
            }
        }
    }

    /// Inputs and weights are on a grid so coarse that hidden units are exact. Otherwise rounding
    /// could switch on a unit that is off in the reference, and the gradient would jump.
    #[test]
    fn gradients_match_the_reference(
        network in networks(1..3),
        (rows, ranges) in ranges(),
        mut source in sources(),
    ) {
        let (inputs, weights) = (network.inputs(), snap(weights(&network, &mut source), 16.0));
        let (x, y) = (snap(source.uniform(rows * inputs, 1.0), 4.0), source.uniform(rows, 3.0));
        let (w, chosen, targets) = (widen(&weights), rows_of(&x, inputs, &ranges), rows_of(&y, 1, &ranges));
        let (fit, gradient) = reference::gradient(&network, &w, &chosen, &targets, &SKEWED).unwrap();
        let outputs = reference::predict(&network, &w, &chosen).unwrap();
        let (_, slopes) = reference::log_likelihood(&SKEWED, &outputs, &targets).unwrap();
        let (sizes, _) = gradient_sizes(&network, &w, &chosen, &slopes);
        let [gradient, sizes] = [gradient, sizes].map(|all| all.iter().map(|g| g + 1.0).collect::<Vec<_>>());

        let table = Table::new(&x, inputs).unwrap();
        let batch = Batch { table: &table, targets: &y, rows: &ranges };
        for mut workspace in poisoned_workspaces() {
            let (backend, mut sums) = (workspace.backend(), vec![1.0; weights.len()]);
            let found = network.gradient(&mut workspace, &weights, batch, &SKEWED, &mut sums).unwrap();
            assert_all_near(&sums, &gradient, (TOLERANCE, &sizes), backend);
            for (found, expected) in crate::noise::parts(found).into_iter().zip(crate::noise::parts(fit)) {
                assert_near(found, expected, 1e-5 * targets.len() as f64, backend);
            }
        }
    }
}

#[test]
fn the_reference_gradient_matches_finite_differences() {
    for widths in [&[3, 1][..], &[2, 5, 1], &[3, 6, 5, 2]] {
        let (network, mut source) = (Network::new(widths).unwrap(), Source::new(1));
        let [w, x, y] =
            [network.weights(), 7 * widths[0], 7].map(|len| widen(&source.uniform(len, 1.0)));
        let at = |w: &[f64]| reference::gradient(&network, w, &x, &y, &SKEWED).unwrap();
        for (k, found) in at(&w).1.into_iter().enumerate() {
            let expected = partial(|w| at(w).0.log_likelihood, &w, k);
            assert_relative_eq!(found, expected, epsilon = 1e-7, max_relative = 1e-7);
        }
    }
}

#[test]
fn a_row_predicts_the_same_alone_and_in_any_batch() {
    let (network, mut source) = (Network::new(&[8, 32, 32, 32, 1]).unwrap(), Source::new(2));
    let (weights, x) = (weights(&network, &mut source), source.uniform(8 * 1000, 1.0));
    let row = &x[8 * 5..][..8];
    let size =
        reference::predict(&network, &magnitudes(&widen(&weights)), &magnitudes(&widen(row)));
    let bound = TOLERANCE * size.unwrap()[0];
    for mut workspace in poisoned_workspaces() {
        let mut alone = 0.0;
        network.predict_row(&mut workspace, &weights, row, slice::from_mut(&mut alone)).unwrap();
        let in_batches = [6, 7, 17, 1000].map(|rows| {
            let (table, mut all) = (Table::new(&x[..8 * rows], 8).unwrap(), vec![0.0; rows]);
            network.predict(&mut workspace, &weights, &table, 0..rows, &mut all).unwrap();
            all[5]
        });
        assert_eq!(in_batches, [in_batches[0]; 4]);
        assert_near(alone, in_batches[0].into(), bound, workspace.backend());
    }
}

#[test]
fn a_table_built_in_parts_is_the_whole() {
    let (network, mut source) = (Network::new(&[5, 1]).unwrap(), Source::new(3));
    let (weights, x) = (source.uniform(6, 1.0), source.uniform(5 * 200, 1.0));
    let mut parts = Table::new(&[], 5).unwrap();
    x.chunks(5 * 128).try_for_each(|part| parts.extend(part)).unwrap();
    assert_matches!(parts.extend(&x), Err(Error::Range { name: "rows", .. }));
    let [whole, parts] = [Table::new(&x, 5).unwrap(), parts].map(|table| {
        let mut outputs = vec![f32::NAN; table.rows()];
        network.predict(&mut Workspace::default(), &weights, &table, 0..200, &mut outputs).unwrap();
        outputs
    });
    assert_eq!(whole, parts);
}

#[test]
fn bad_shapes_and_ranges_are_errors() {
    for widths in [&[][..], &[3], &[3, 0, 1], &[1 << 14, 1 << 13, 1 << 14, 1]] {
        assert_matches!(Network::new(widths), Err(Error::Range { .. }), "{widths:?}");
    }
    assert!(Table::new(&[0.0; 5], 2).is_err() && Table::new(&[], 0).is_err());
    let mut table = Table::new(&[0.0; 6], 2).unwrap();
    assert!(table.reserve(usize::MAX).is_err() && table.reserve(100).is_ok());
    let refused = |widths: &[usize], weights: usize, targets: usize, (start, end)| {
        let (network, zeros) = (Network::new(widths).unwrap(), [0.0; 9]);
        let batch =
            Batch { table: &table, targets: &zeros[..targets], rows: &[Range { start, end }] };
        let (workspace, gradient) = (&mut Workspace::default(), &mut [0.0; 9][..network.weights()]);
        match network.gradient(workspace, &zeros[..weights], batch, &SKEWED, gradient) {
            Err(Error::Length { name, .. } | Error::Range { name, .. }) => name,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(refused(&[2, 1], 4, 3, (0, 3)), "weights");
    assert_eq!(refused(&[2, 1], 3, 2, (0, 2)), "targets");
    assert_eq!(refused(&[2, 1], 3, 3, (0, 4)), "the end row");
    assert_eq!(refused(&[2, 1], 3, 3, (2, 1)), "the first row");
    assert_eq!(refused(&[3, 1], 4, 3, (0, 3)), "a row of the table");
    assert_eq!(refused(&[2, 3], 9, 3, (0, 3)), "the number of outputs");
}

#[test]
fn the_reference_takes_only_lengths_that_fit() {
    let (network, zeros) = (Network::new(&[2, 1, 2]).unwrap(), [0.0; 9]);
    for (weights, x, y) in (0..9 * 9 * 9).map(|k| (k / 81, k / 9 % 9, k % 9)) {
        let (w, matrix, targets) = (&zeros[..weights], &zeros[..x], &zeros[..y]);
        let gradient = reference::gradient(&network, w, matrix, targets, &SKEWED);
        assert_eq!(gradient.is_ok(), weights == 7 && x == 2 * y);
        let gradients = reference::backpropagate(&network, w, matrix, targets);
        assert_eq!(gradients.is_ok(), weights == 7 && x % 2 == 0 && x == y);
        assert_eq!(reference::predict(&network, w, matrix).is_ok(), weights == 7 && x % 2 == 0);
        assert_eq!(reference::effects(&network, w, matrix).is_ok(), weights == 7 && x == 2);
        let tails = reference::tails(SKEWED.noise, matrix, targets, Tail::Upper);
        assert_eq!(tails.is_ok(), x == y || x == 2 * y);
    }
}
