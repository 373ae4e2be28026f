//! The look-up layer, alone and in a network.

use std::ops::Range;

use heavytail_kernels::*;
use libfuzzer_sys::arbitrary::{Result, Unstructured};

use crate::products::range;
use crate::values::*;

/// The most multiply-adds in the reference's dense product, which keeps runs short.
const WORK: usize = 60_000;

fn shape(input: &mut Unstructured) -> Result<(Lookup, usize)> {
    let mut bases = Vec::new();
    for _ in 0..input.int_in_range(0..=20)? {
        let lines = input.int_in_range(0..=80)?;
        bases.push(*input.choose(&[Basis::OneHot(lines), Basis::Hats(lines)])?);
    }
    let lookup = Lookup::new(&bases, input.int_in_range(1..=35)?).unwrap();
    let rows = input.int_in_range(0..=(WORK / (1 + lookup.weights())).clamp(3, 600))?;
    Ok((lookup, rows))
}

/// Rows of `dense` values and then positions, most of which are in or near their bases.
fn rows(input: &mut Unstructured, lookup: &Lookup, dense: usize, count: usize) -> Result<Values> {
    let width = dense + lookup.bases().len();
    let (mut values, wild) =
        (Values::tame(input, count * width)?, Values::wild(input, count * width)?);
    for (k, value) in values.iter_mut().enumerate() {
        *value = match (k % width).checked_sub(dense).map(|column| lookup.bases()[column]) {
            None => *value,
            Some(_) if *value < -0.5 => wild[k],
            Some(Basis::OneHot(lines)) => (value.abs() * (lines + 2) as f32).floor(),
            Some(Basis::Hats(lines)) => value.abs() * (lines + 2) as f32,
        };
    }
    Ok(values)
}

/// The largest magnitude, or infinity if any is NaN.
fn largest(values: &Values) -> f64 {
    let size = |size: f64| if size.is_nan() { f64::INFINITY } else { size };
    values.sizes().into_iter().map(size).fold(0.0, f64::max)
}

pub fn layer(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let ((lookup, count), workspace) = (shape(input)?, &mut Workspace::new(backend));
    let (positions, weights) =
        (rows(input, &lookup, 0, count)?, Values::wild(input, lookup.weights())?);
    let dy = Values::wild(input, count * lookup.outputs())?;
    let (mut y, mut dweights) = (dy.clone(), weights.clone());

    lookup.forward(workspace, &weights, &positions, &mut y).unwrap();
    let expected = reference::lookup_forward(&lookup, &weights.wide(), &positions.wide(), count);
    let size = largest(&weights) * (1 + lookup.bases().len()) as f64;
    assert_all_near(&y, &expected.unwrap(), &vec![size; y.len()]);

    dweights.fill(0.0);
    lookup.backward(workspace, &positions, &dy, &mut dweights).unwrap();
    let expected = reference::lookup_backward(&lookup, &positions.wide(), &dy.wide()).unwrap();
    assert_all_near(&dweights, &expected, &vec![largest(&dy) * count as f64; dweights.len()]);
    Ok(())
}

/// One layer only, so that no ReLU makes the gradient jump.
pub fn network(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let ((lookup, count), workspace) = (shape(input)?, &mut Workspace::new(backend));
    let (inputs, outputs) = (input.int_in_range(1..=9)?, lookup.outputs() + input.choose_index(9)?);
    let network = Network::new(&[inputs, outputs]).unwrap().with_lookup(lookup.clone()).unwrap();
    let (width, range) = (inputs + lookup.bases().len(), range(input, count)?);
    let (x, weights) =
        (rows(input, &lookup, inputs, count)?, Values::tame(input, network.weights())?);
    let mut table = Table::with_positions(inputs, lookup.bases().len()).unwrap();
    table.extend(&x).unwrap();
    let chosen = &x.wide()[range.start * width..range.end * width];

    let mut found = Values::tame(input, range.len() * outputs)?;
    network.predict(workspace, &weights, &table, range.clone(), &mut found).unwrap();
    let expected = reference::predict(&network, &weights.wide(), chosen).unwrap();
    assert_all_near(&found, &expected, &vec![width as f64; found.len()]);
    let mut alone = Values::tame(input, outputs)?;
    for (k, row) in range.clone().enumerate().take(4) {
        network.predict_row(workspace, &weights, &x[row * width..][..width], &mut alone).unwrap();
        let own: Vec<f64> = expected[k..].iter().step_by(range.len()).copied().collect();
        assert_all_near(&alone, &own, &vec![width as f64; outputs]);
        let ensemble = Ensemble::new(backend, &[(&network, &weights)]).unwrap();
        ensemble.predict(workspace, &x[row * width..][..width], &mut alone).unwrap();
        assert_all_near(&alone, &own, &vec![width as f64; outputs]);
    }

    // The loss ½ Σ f² has the outputs as its derivatives.
    let (mut dweights, loss) = (weights.clone(), &mut |_: Range<usize>, _: &mut [f32]| 0.0);
    dweights.fill(0.0);
    let gradients = Gradients { weights: Some(&mut dweights), inputs: None };
    network.backpropagate(workspace, &weights, &table, &[range], loss, gradients).unwrap();
    let (expected, _) =
        reference::backpropagate(&network, &weights.wide(), chosen, &expected).unwrap();
    assert_all_near(&dweights, &expected, &vec![(width * count) as f64; dweights.len()]);
    Ok(())
}
