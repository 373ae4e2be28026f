//! Layers and networks, on row-major matrices. Negligible values count as zero.
//!
//! For a network with a look-up, a row of `x` holds the dense values and then the positions.

use super::lookup::DenseEquivalent;
use super::{flush, log_likelihood};
use crate::error::{Error, check_length, check_range};
use crate::likelihood::{Fit, Likelihood};
use crate::limits::NEGLIGIBLE;
use crate::shape::{Activation, Layer, Network};

fn count_rows(layer: Layer, weights: &[f64], x: &[f64]) -> Result<usize, Error> {
    let rows = x.len() / layer.inputs();
    check_length("weights", weights.len(), layer.weights())?;
    check_length("the input matrix", x.len(), rows * layer.inputs())?;
    Ok(rows)
}

/// Whether `activation` turns this value into zero.
fn is_off(activation: Activation, value: f64) -> bool {
    activation == Activation::Relu && value < NEGLIGIBLE.into()
}

/// The matrix `activation(bias + x × W)`, as in [`Layer::forward`].
///
/// # Errors
/// If a slice has the wrong length.
pub fn forward(
    layer: Layer,
    weights: &[f64],
    x: &[f64],
    activation: Activation,
) -> Result<Vec<f64>, Error> {
    let mut y = vec![0.0; count_rows(layer, weights, x)? * layer.outputs()];
    for (x, y) in x.chunks(layer.inputs()).zip(y.chunks_mut(layer.outputs())) {
        for (&input, line) in [1.0].iter().chain(x).zip(weights.chunks(layer.outputs())) {
            for (sum, &weight) in y.iter_mut().zip(line) {
                *sum += flush(input) * flush(weight);
            }
        }
    }
    Ok(y.into_iter().map(|sum| if is_off(activation, sum) { 0.0 } else { sum }).collect())
}

/// The gradients `(dweights, dx)` of [`Layer::backward`], where `activation` made `x`.
///
/// # Errors
/// If a slice has the wrong length.
pub fn backward(
    layer: Layer,
    weights: &[f64],
    x: &[f64],
    dy: &[f64],
    activation: Activation,
) -> Result<(Vec<f64>, Vec<f64>), Error> {
    let (rows, outputs) = (count_rows(layer, weights, x)?, layer.outputs());
    check_length("the output matrix", dy.len(), rows.saturating_mul(outputs))?;
    let (mut dweights, mut dx) = (vec![0.0; weights.len()], Vec::new());
    for (x, dy) in x.chunks(layer.inputs()).zip(dy.chunks(outputs)) {
        for (&input, line) in [1.0].iter().chain(x).zip(dweights.chunks_mut(outputs)) {
            for (sum, &delta) in line.iter_mut().zip(dy) {
                *sum += flush(input) * flush(delta);
            }
        }
        for (&input, line) in x.iter().zip(weights[outputs..].chunks(outputs)) {
            let terms = line.iter().zip(dy).map(|(&weight, &delta)| flush(weight) * flush(delta));
            dx.push(if is_off(activation, input) { 0.0 } else { terms.sum() });
        }
    }
    Ok((dweights, dx))
}

/// Each layer with its weights.
fn split<'a>(network: &Network, mut weights: &'a [f64]) -> Result<Vec<(Layer, &'a [f64])>, Error> {
    check_length("weights", weights.len(), network.weights())?;
    let take = |layer: Layer| {
        let own;
        (own, weights) = weights.split_at(layer.weights());
        (layer, own)
    };
    Ok(network.layers().map(take).collect())
}

/// The input matrix of each layer, and the network's output matrix.
fn activations(layers: &[(Layer, &[f64])], x: &[f64]) -> Result<(Vec<Vec<f64>>, Vec<f64>), Error> {
    let (mut inputs, mut top) = (Vec::new(), x.to_vec());
    for (index, &(layer, weights)) in layers.iter().enumerate() {
        let activation =
            if index + 1 < layers.len() { Activation::Relu } else { Activation::Identity };
        let y = forward(layer, weights, &top, activation)?;
        inputs.push(std::mem::replace(&mut top, y));
    }
    Ok((inputs, top))
}

fn transpose(matrix: &[f64], columns: usize) -> Vec<f64> {
    (0..columns).flat_map(|column| matrix.iter().skip(column).step_by(columns)).copied().collect()
}

/// The first output for every row of `x`, then the second, and so on, as in [`Network::predict`].
///
/// # Errors
/// If a slice has the wrong length.
pub fn predict(network: &Network, weights: &[f64], x: &[f64]) -> Result<Vec<f64>, Error> {
    if let Some(lookup) = network.lookup() {
        let dense = DenseEquivalent::new(network, lookup, weights, x)?;
        return predict(&dense.network, &dense.weights, &dense.x);
    }
    let (_, top) = activations(&split(network, weights)?, x)?;
    Ok(transpose(&top, network.outputs()))
}

/// The log likelihood of every row, and its gradient in the weights, as in [`Network::gradient`].
///
/// # Errors
/// If a slice has the wrong length, there are more than two outputs, or a setting is out of range.
pub fn gradient(
    network: &Network,
    weights: &[f64],
    x: &[f64],
    targets: &[f64],
    likelihood: &Likelihood,
) -> Result<(Fit, Vec<f64>), Error> {
    let outputs = network.outputs();
    check_range("the number of outputs", outputs as f64, outputs <= 2, "1 or 2")?;
    let predictions = predict(network, weights, x)?;
    check_length("targets", targets.len(), predictions.len() / outputs)?;
    let (fit, slopes) = log_likelihood(likelihood, &predictions, targets)?;
    Ok((fit, backpropagate(network, weights, x, &slopes)?.0))
}

/// The gradients `(dweights, dx)` of [`Network::backpropagate`], for a loss with the derivatives
/// `slopes` in the outputs. They are in the order that [`predict`] gives.
///
/// # Errors
/// If a slice has the wrong length.
pub fn backpropagate(
    network: &Network,
    weights: &[f64],
    x: &[f64],
    slopes: &[f64],
) -> Result<(Vec<f64>, Vec<f64>), Error> {
    if let Some(lookup) = network.lookup() {
        let dense = DenseEquivalent::new(network, lookup, weights, x)?;
        let (dweights, dx) = backpropagate(&dense.network, &dense.weights, &dense.x, slopes)?;
        return Ok(dense.restore(&dweights, &dx));
    }
    let layers = split(network, weights)?;
    let (inputs, top) = activations(&layers, x)?;
    check_length("slopes", slopes.len(), top.len())?;
    let (mut gradient, mut dy) = (Vec::new(), transpose(slopes, x.len() / network.inputs()));
    for (index, (&(layer, weights), x)) in layers.iter().zip(&inputs).enumerate().rev() {
        let made_x = if index == 0 { Activation::Identity } else { Activation::Relu };
        let dweights;
        (dweights, dy) = backward(layer, weights, x, &dy, made_x)?;
        gradient = [dweights, gradient].concat();
    }
    Ok((gradient, dy))
}

/// For each unit of each hidden layer, a bound on how far silencing it moves an output, while each
/// input's magnitude is within its `reach`. The bounds of any set of units add.
///
/// [`Pruned`](crate::Pruned) drops a unit whose bound is at most the tolerance divided by the
/// number of all units, inputs and outputs included. With a look-up it drops none, and every
/// bound is infinite.
///
/// # Errors
/// If a slice has the wrong length.
pub fn effects(network: &Network, weights: &[f64], reach: &[f64]) -> Result<Vec<Vec<f64>>, Error> {
    check_length("reach", reach.len(), network.inputs())?;
    if network.lookup().is_some() {
        let hidden = split(network, weights)?.into_iter().skip(1);
        return Ok(hidden.map(|(layer, _)| vec![f64::INFINITY; layer.inputs()]).collect());
    }
    // Past the first layer no input is negative, so only a positive weight can raise a unit.
    let first = network.layers().next().map_or(0, Layer::weights);
    let gain = |(k, &weight): (usize, &f64)| match weight < 0.0 && k >= first {
        true => 0.0,
        false => weight.abs(),
    };
    let gains: Vec<f64> = weights.iter().enumerate().map(gain).collect();
    let (heights, _) = activations(&split(network, &gains)?, reach)?;

    let magnitudes: Vec<f64> = weights.iter().map(|weight| weight.abs()).collect();
    let (mut effects, mut sensitivities) = (Vec::new(), vec![1.0; network.outputs()]);
    for ((layer, weights), heights) in
        split(network, &magnitudes)?.into_iter().zip(heights).skip(1).rev()
    {
        (_, sensitivities) = backward(layer, weights, &heights, &sensitivities, Activation::Relu)?;
        effects.insert(0, heights.iter().zip(&sensitivities).map(|(a, s)| a * s).collect());
    }
    Ok(effects)
}
