//! The shape of a network.

use crate::error::check_range;
use crate::{Activation, Error, Layer};

/// The shape of a ReLU network with an affine output layer.
///
/// Its weights are one slice: the matrix of each [`Layer`] in turn, from the inputs on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    pub(crate) widths: Vec<usize>,
    pub(crate) weights: usize,
}

impl Network {
    /// The most units in a layer.
    pub const MAX_WIDTH: usize = 1 << 20;
    /// The most weights in a network.
    pub const MAX_WEIGHTS: usize = 1 << 28;

    /// The network with these widths: the inputs, each hidden layer, and the outputs.
    ///
    /// # Errors
    /// If there are fewer than two widths, one is 0, or a limit above is passed.
    pub fn new(widths: &[usize]) -> Result<Network, Error> {
        check_range("the number of widths", widths.len() as f64, widths.len() >= 2, "at least 2")?;
        let mut weights = 0;
        for pair in widths.windows(2) {
            weights += Layer::new(pair[0], pair[1])?.weights();
            Network::check_weights(weights as f64)?;
        }
        Ok(Network { widths: widths.to_vec(), weights })
    }

    pub(crate) fn check_weights(count: f64) -> Result<(), Error> {
        let valid = count <= Network::MAX_WEIGHTS as f64;
        check_range("the number of weights", count, valid, "at most 2^28")
    }

    /// The widths of the inputs, each hidden layer, and the outputs.
    #[inline]
    pub fn widths(&self) -> &[usize] {
        &self.widths
    }

    /// The number of inputs.
    #[inline]
    pub fn inputs(&self) -> usize {
        self.widths[0]
    }

    /// The number of outputs.
    #[inline]
    pub fn outputs(&self) -> usize {
        self.widths[self.widths.len() - 1]
    }

    /// The number of weights, biases included.
    #[inline]
    pub fn weights(&self) -> usize {
        self.weights
    }

    /// The layers, from the inputs on.
    #[inline]
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = Layer> + ExactSizeIterator + Clone {
        self.widths.windows(2).map(|pair| Layer { inputs: pair[0], outputs: pair[1] })
    }

    /// What follows the layer with this index.
    #[inline]
    pub(crate) fn activation(&self, index: usize) -> Activation {
        if index + 2 < self.widths.len() { Activation::Relu } else { Activation::Identity }
    }

    #[inline]
    pub(crate) fn widest(&self) -> usize {
        self.widths.iter().copied().fold(0, usize::max)
    }
}
