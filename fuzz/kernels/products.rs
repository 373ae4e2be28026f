//! Layers and networks.

use std::ops::Range;

use heavytail_kernels::Activation::{Identity, Relu};
use heavytail_kernels::*;
use libfuzzer_sys::arbitrary::{Result, Unstructured};

use crate::elementwise::likelihood;
use crate::values::*;

/// The most multiply-adds in a pass, which keeps runs short.
const WORK: usize = 30_000;

fn shape(input: &mut Unstructured, hidden: usize, outputs: usize) -> Result<(Network, usize)> {
    let mut widths = vec![input.int_in_range(1..=outputs)?];
    for _ in 0..=input.int_in_range(0..=hidden)? {
        widths.insert(0, input.int_in_range(1..=(3000 / widths[0]).min(240))?);
    }
    let network = Network::new(&widths).unwrap();
    let rows = input.int_in_range(0..=(WORK / network.weights()).clamp(6, 600))?;
    Ok((network, rows))
}

pub fn range(input: &mut Unstructured, rows: usize) -> Result<Range<usize>> {
    let start = input.int_in_range(0..=rows)?;
    Ok(start..rows - input.int_in_range(0..=rows - start)?)
}

pub fn layer(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let ((network, rows), workspace) = (shape(input, 0, 240)?, &mut Workspace::new(backend));
    let (layer, activation) = (network.layers().next().unwrap(), *input.choose(&[Relu, Identity])?);
    let weights = Values::wild(input, layer.weights())?;
    let x = Values::wild(input, rows * layer.inputs())?;
    let dy = Values::wild(input, rows * layer.outputs())?;
    let (mut y, mut dx, mut dweights) = (dy.clone(), x.clone(), weights.clone());

    layer.forward(workspace, &weights, &x, activation, &mut y).unwrap();
    let expected = reference::forward(layer, &weights.wide(), &x.wide(), activation).unwrap();
    let sizes = reference::forward(layer, &weights.sizes(), &x.sizes(), Identity).unwrap();
    assert_all_near(&y, &expected, &sizes);

    dweights.fill(0.0);
    layer
        .backward(workspace, &weights, &x, &dy, &mut dweights, Some((&mut dx, activation)))
        .unwrap();
    let expected =
        reference::backward(layer, &weights.wide(), &x.wide(), &dy.wide(), activation).unwrap();
    let sizes =
        reference::backward(layer, &weights.sizes(), &x.sizes(), &dy.sizes(), Identity).unwrap();
    assert_all_near(&dweights, &expected.0, &sizes.0);
    assert_all_near(&dx, &expected.1, &sizes.1);
    Ok(())
}

/// The size of each output of one row, or infinity if a hidden unit could overflow.
fn output_sizes(network: &Network, mut weights: &[f64], x: &[f64]) -> Vec<f64> {
    network.layers().fold(x.to_vec(), |below, layer| {
        let own = weights.split_off(..layer.weights()).unwrap();
        let sizes = reference::forward(layer, own, &below, Identity).unwrap();
        sizes.into_iter().map(|size| if fits(size) { size } else { f64::INFINITY }).collect()
    })
}

pub fn network(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let ((network, rows), workspace) = (shape(input, 3, 7)?, &mut Workspace::new(backend));
    let (range, inputs) = (range(input, rows)?, network.inputs());
    let (weights, x) =
        (Values::wild(input, network.weights())?, Values::wild(input, rows * inputs)?);
    let (table, y) = (Table::new(&x, inputs).unwrap(), Values::wild(input, rows)?);

    // First, so that it leaves the workspace dirty.
    let batch = Batch { table: &table, targets: &y, rows: std::slice::from_ref(&range) };
    let _ = network.gradient(workspace, &weights, batch, &likelihood(input)?, &mut weights.clone());

    let mut together = Values::tame(input, range.len() * network.outputs())?;
    let mut alone = Values::tame(input, network.outputs())?;
    network.predict(workspace, &weights, &table, range.clone(), &mut together).unwrap();
    let (wide, sizes) = ([weights.wide(), x.wide()], [weights.sizes(), x.sizes()]);
    for (k, row) in range.clone().enumerate() {
        let row = row * inputs..(row + 1) * inputs;
        let expected = reference::predict(&network, &wide[0], &wide[1][row.clone()]).unwrap();
        let sizes = output_sizes(&network, &sizes[0], &sizes[1][row.clone()]);
        let own: Vec<f32> = together[k..].iter().step_by(range.len()).copied().collect();
        assert_all_near(&own, &expected, &sizes);
        network.predict_row(workspace, &weights, &x[row], &mut alone).unwrap();
        assert_all_near(&alone, &expected, &sizes);
    }

    let (mut pruned, reach) = (Pruned::new(backend, &network), Values::wild(input, inputs)?);
    if pruned.prune(&weights, &reach, input.arbitrary()?).is_ok() {
        let mut kept = Values::tame(input, pruned.network().weights())?;
        pruned.scatter(&mut kept, &mut weights.clone()).unwrap();
    }
    Ok(())
}

/// Weights and inputs on a grid so coarse that hidden units are exact, since the gradient jumps
/// where one switches on.
fn on_grid(input: &mut Unstructured, network: &Network, rows: usize) -> Result<(Values, Values)> {
    let (mut weights, mut x) =
        (Values::tame(input, network.weights())?, Values::tame(input, rows * network.inputs())?);
    x.iter_mut().for_each(|value| *value = (*value * 4.0).round() / 4.0);
    let reaches = network
        .layers()
        .flat_map(|layer| vec![(layer.inputs() as f32).sqrt().recip(); layer.weights()]);
    weights
        .iter_mut()
        .zip(reaches)
        .for_each(|(value, reach)| *value = (*value * reach * 16.0).round() / 16.0);
    Ok((weights, x))
}

fn rows_of(matrix: &Values, width: usize, ranges: &[Range<usize>]) -> Vec<f64> {
    let values = ranges.iter().flat_map(|rows| &matrix[rows.start * width..rows.end * width]);
    values.copied().map(f64::from).collect()
}

pub fn gradient(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let ((network, rows), workspace) = (shape(input, 3, 2)?, &mut Workspace::new(backend));
    let (ranges, inputs) = ([range(input, rows)?, range(input, rows)?], network.inputs());
    let (weights, x) = on_grid(input, &network, rows)?;
    let (table, y) = (Table::new(&x, inputs).unwrap(), Values::tame(input, rows)?);

    let noise = Noise { ln_scale: -0.5, floor: 0.5, dof: 4.0, skew: 0.3 };
    let (likelihood, mut found) = (Likelihood { noise, weight: 0.75 }, weights.clone());
    found.fill(0.0);
    let batch = Batch { table: &table, targets: &y, rows: &ranges };
    let fit = network.gradient(workspace, &weights, batch, &likelihood, &mut found).unwrap();

    let (x, y) = (rows_of(&x, inputs, &ranges), rows_of(&y, 1, &ranges));
    let (expected, gradient) =
        reference::gradient(&network, &weights.wide(), &x, &y, &likelihood).unwrap();
    assert_near(fit.log_likelihood, expected.log_likelihood, y.len() as f64);
    assert_all_near(&found, &gradient, &vec![y.len() as f64; gradient.len()]);
    Ok(())
}

/// A loss that is linear in the outputs, with arbitrary slopes.
pub fn backpropagate(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let ((network, rows), workspace) = (shape(input, 3, 20)?, &mut Workspace::new(backend));
    let ranges = [range(input, rows)?, range(input, rows)?, range(input, rows)?];
    let ranges = &ranges[..input.int_in_range(0..=3)?];
    let (inputs, outputs) = (network.inputs(), network.outputs());
    let (weights, x) = on_grid(input, &network, rows)?;
    let slopes = (0..outputs).map(|_| Values::wild(input, rows)).collect::<Result<Vec<_>>>()?;
    let mut loss = |block: Range<usize>, outputs: &mut [f32]| {
        for (outputs, slopes) in outputs.chunks_mut(block.len()).zip(&slopes) {
            outputs.copy_from_slice(&slopes[block.clone()]);
        }
        block.len() as f64
    };

    let (table, chosen) = (Table::new(&x, inputs).unwrap(), rows_of(&x, inputs, ranges));
    let (mut dweights, mut dx) = (weights.clone(), Values::tame(input, chosen.len())?);
    dweights.fill(0.0);
    let (to_weights, to_inputs): (bool, bool) = input.arbitrary()?;
    let gradients = Gradients {
        weights: to_weights.then_some(&mut dweights),
        inputs: to_inputs.then_some(&mut dx),
    };
    let total = network.backpropagate(workspace, &weights, &table, ranges, &mut loss, gradients);
    assert_eq!(total, Ok((chosen.len() / inputs) as f64));

    let slopes: Vec<f64> = slopes.iter().flat_map(|slopes| rows_of(slopes, 1, ranges)).collect();
    // Past this a hidden delta could overflow, where the sizes below would not show it.
    if slopes.iter().all(|slope| slope.abs() < 1e25) {
        let expected = reference::backpropagate(&network, &weights.wide(), &chosen, &slopes);
        let [x, slopes] = [chosen, slopes]
            .map(|values| values.iter().map(|value| value.abs() + 1e-9).collect::<Vec<_>>());
        let sizes = reference::backpropagate(&network, &weights.sizes(), &x, &slopes);
        let (expected, sizes) = (expected.unwrap(), sizes.unwrap());
        if to_weights {
            assert_all_near(&dweights, &expected.0, &sizes.0);
        }
        if to_inputs {
            assert_all_near(&dx, &expected.1, &sizes.1);
        }
    }
    Ok(())
}
