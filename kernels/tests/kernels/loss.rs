//! Whole networks under a caller's loss.

use std::ops::Range;
use std::slice;

use approx::assert_relative_eq;
use heavytail_kernels::*;
use proptest::prelude::*;

use crate::layer::{TOLERANCE, poisoned_workspaces};
use crate::network::{gradient_sizes, networks, ranges, rows_of, snap, weights};
use crate::support::*;

/// Σ slope × output. It records the rows and outputs that it is shown.
struct Linear<'a> {
    /// For each output, a slope for each row of the table.
    slopes: &'a [Vec<f32>],
    rows: Vec<usize>,
    outputs: Vec<Vec<f32>>,
}

impl Linear<'_> {
    fn new(slopes: &[Vec<f32>]) -> Linear<'_> {
        Linear { slopes, rows: Vec::new(), outputs: vec![Vec::new(); slopes.len()] }
    }
}

impl Loss for Linear<'_> {
    fn differentiate(&mut self, rows: Range<usize>, outputs: &mut [f32]) -> Result<f64, Error> {
        assert_eq!(outputs.len(), self.slopes.len() * rows.len());
        self.rows.extend(rows.clone());
        let mut value = 0.0;
        for (unit, outputs) in outputs.chunks_mut(rows.len()).enumerate() {
            let slopes = &self.slopes[unit][rows.clone()];
            value += dot(&widen(outputs), &widen(slopes));
            self.outputs[unit].extend(&*outputs);
            outputs.copy_from_slice(slopes);
        }
        Ok(value)
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

proptest! {
    #![proptest_config(cases(150))]

    /// On a grid so coarse that hidden units are exact, since the gradient jumps at a ReLU's kink.
    #[test]
    fn any_loss_matches_the_reference(
        network in prop_oneof![3 => networks(1..8), 1 => networks(111..115)],
        (rows, ranges) in ranges(),
        mut source in sources(),
    ) {
        let (inputs, weights) = (network.inputs(), snap(weights(&network, &mut source), 16.0));
        let x = snap(source.uniform(rows * inputs, 1.0), 4.0);
        let slopes: Vec<_> = (0..network.outputs()).map(|_| source.uniform(rows, 2.0)).collect();
        let (w, chosen) = (widen(&weights), rows_of(&x, inputs, &ranges));
        let dy: Vec<_> = slopes.iter().flat_map(|slopes| rows_of(slopes, 1, &ranges)).collect();
        let outputs = reference::predict(&network, &w, &chosen).unwrap();
        let output_sizes = reference::predict(&network, &magnitudes(&w), &magnitudes(&chosen)).unwrap();
        let (dweights, dx) = reference::backpropagate(&network, &w, &chosen, &dy).unwrap();
        let (sizes, dx_sizes) = gradient_sizes(&network, &w, &chosen, &dy);
        let [sums, sizes] = [dweights, sizes].map(|all| all.iter().map(|g| g + 1.0).collect::<Vec<_>>());

        let table = Table::new(&x, inputs).unwrap();
        for mut workspace in poisoned_workspaces() {
            for (to_weights, to_inputs) in [(false, true), (true, true), (true, false), (false, false)] {
                let (what, mut loss) = ((workspace.backend(), to_weights, to_inputs), Linear::new(&slopes));
                let (mut found_sums, mut found_dx) = (vec![1.0; w.len()], vec![f32::NAN; dx.len()]);
                let gradients = Gradients {
                    weights: to_weights.then_some(&mut found_sums),
                    inputs: to_inputs.then_some(&mut found_dx),
                };
                let total = network.backpropagate(&mut workspace, &weights, &table, &ranges, &mut loss, gradients);
                let bound = TOLERANCE * dot(&output_sizes, &magnitudes(&dy));
                assert_near(total.unwrap(), dot(&outputs, &dy), bound, what);
                assert!(loss.rows.into_iter().eq(ranges.iter().cloned().flatten()), "{what:?}");
                assert_all_near(&loss.outputs.concat(), &outputs, (TOLERANCE, &output_sizes), what);
                if to_weights {
                    assert_all_near(&found_sums, &sums, (TOLERANCE, &sizes), what);
                }
                if to_inputs {
                    assert_all_near(&found_dx, &dx, (TOLERANCE, &dx_sizes), what);
                }
            }
        }
    }
}

#[test]
fn the_reference_matches_finite_differences() {
    for widths in [&[3, 4][..], &[2, 5, 1], &[3, 6, 5, 3]] {
        let (network, mut source) = (Network::new(widths).unwrap(), Source::new(1));
        let [w, x, slopes] = [network.weights(), 7 * network.inputs(), 7 * network.outputs()]
            .map(|len| widen(&source.uniform(len, 1.0)));
        let loss =
            |w: &[f64], x: &[f64]| dot(&reference::predict(&network, w, x).unwrap(), &slopes);
        let (dweights, dx) = reference::backpropagate(&network, &w, &x, &slopes).unwrap();
        let by_weights = (0..w.len()).map(|k| partial(|w| loss(w, &x), &w, k));
        let by_inputs = (0..x.len()).map(|k| partial(|x| loss(&w, x), &x, k));
        let expected: Vec<_> = by_weights.chain(by_inputs).collect();
        assert_relative_eq!([dweights, dx].concat()[..], expected[..], epsilon = 1e-7);
    }
}

#[test]
fn negligible_derivatives_count_as_zero() {
    for widths in [&[3, 1][..], &[3, 5], &[3, 4, 1], &[3, 4, 5]] {
        let network = Network::new(widths).unwrap();
        // Weights so large that a derivative which got through would not be flushed further down.
        let (weights, table) = (vec![1e6; network.weights()], Table::new(&[1.0; 300], 3).unwrap());
        for mut workspace in poisoned_workspaces() {
            for rows in [0..1, 0..3, 5..100] {
                for slope in [1e-40, -NEGLIGIBLE / 2.0, NEGLIGIBLE] {
                    let slopes = vec![vec![slope; 100]; network.outputs()];
                    let (mut dw, mut dx) = (vec![0.0; weights.len()], vec![1.0; 3 * rows.len()]);
                    let gradients = Gradients { weights: Some(&mut dw), inputs: Some(&mut dx) };
                    let (rows, loss) = (slice::from_ref(&rows), &mut Linear::new(&slopes));
                    network
                        .backpropagate(&mut workspace, &weights, &table, rows, loss, gradients)
                        .unwrap();
                    let right = |&value: &f32| (value == 0.0) == (slope != NEGLIGIBLE);
                    assert!(dw.iter().chain(&dx).all(right), "{widths:?} {rows:?} {slope:e}");
                }
            }
        }
    }
}

/// Counts its calls, and fails each.
struct Failing(usize);

const FAILURE: Error = Error::Range { name: "a label", value: -1.0, range: "a class" };

impl Loss for Failing {
    fn differentiate(&mut self, _: Range<usize>, _: &mut [f32]) -> Result<f64, Error> {
        self.0 += 1;
        Err(FAILURE)
    }
}

#[test]
fn an_error_of_the_loss_ends_the_pass() {
    let (network, table) = (Network::new(&[1, 1]).unwrap(), Table::new(&[1.0; 2000], 1).unwrap());
    for mut workspace in poisoned_workspaces() {
        for rows in [0..2, 0..2000] {
            let (mut loss, mut dweights, rows) = (Failing(0), [0.0; 2], &[rows]);
            let gradients = Gradients { weights: Some(&mut dweights), inputs: None };
            let result = network.backpropagate(
                &mut workspace,
                &[1.0; 2],
                &table,
                rows,
                &mut loss,
                gradients,
            );
            assert_eq!((result, loss.0, dweights), (Err(FAILURE), 1, [0.0; 2]));
        }
    }
}

#[test]
fn gradients_of_the_wrong_length_are_errors() {
    let (network, table) = (Network::new(&[2, 1]).unwrap(), Table::new(&[0.0; 6], 2).unwrap());
    let run = |weights: usize, inputs: usize| {
        let (mut dweights, mut dx) = (vec![0.0; weights], vec![0.0; inputs]);
        let gradients = Gradients { weights: Some(&mut dweights), inputs: Some(&mut dx) };
        let (workspace, loss) = (&mut Workspace::default(), &mut Failing(0));
        network.backpropagate(workspace, &[0.0; 3], &table, &[0..3, 1..2], loss, gradients)
    };
    assert_eq!(run(4, 8), Err(Error::Length { name: "gradient", expected: 3, found: 4 }));
    assert_eq!(run(3, 6), Err(Error::Length { name: "the input gradient", expected: 8, found: 6 }));
    assert_eq!(run(3, 8), Err(FAILURE));
}
