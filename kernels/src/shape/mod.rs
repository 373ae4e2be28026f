//! The shapes of layers and networks. What runs on them is in `net`.

mod basis;
mod lookup;

pub use self::basis::Basis;
pub(crate) use self::basis::Hat;
pub use self::lookup::Lookup;
pub(crate) use self::lookup::{Entry, Split};
use crate::error::{Error, check_range};

/// What follows a layer's affine map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// Nothing.
    Identity,
    /// `max(x, 0)`, except that NaN stays NaN.
    Relu,
}

/// The shape of a fully connected layer.
///
/// Its weights are a row-major matrix of `1 + inputs` rows and `outputs` columns: first the
/// biases, then for each input its weights to every output.
///
/// ```
/// use heavytail_kernels::{Activation, Layer, Workspace};
///
/// let layer = Layer::new(2, 1)?;
/// let weights = [0.5, 1.0, -1.0]; // y = 0.5 + x₀ − x₁
/// let (x, mut y) = ([3.0, 1.0, 1.0, 3.0], [0.0; 2]);
/// layer.forward(&mut Workspace::default(), &weights, &x, Activation::Relu, &mut y)?;
/// assert_eq!(y, [2.5, 0.0]);
/// # Ok::<(), heavytail_kernels::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    pub(crate) inputs: usize,
    pub(crate) outputs: usize,
}

impl Layer {
    /// A layer from `inputs` units to `outputs` units.
    ///
    /// # Errors
    /// If a size is 0 or passes a limit of [`Network`].
    pub fn new(inputs: usize, outputs: usize) -> Result<Layer, Error> {
        for width in [inputs, outputs] {
            let valid = (1..=Network::MAX_WIDTH).contains(&width);
            check_range("a width", width as f64, valid, "from 1 to 2^20")?;
        }
        Network::check_weights((inputs + 1) as f64 * outputs as f64)?;
        Ok(Layer { inputs, outputs })
    }

    /// The number of inputs.
    #[inline]
    pub fn inputs(self) -> usize {
        self.inputs
    }

    /// The number of outputs.
    #[inline]
    pub fn outputs(self) -> usize {
        self.outputs
    }

    /// The number of weights, biases included.
    #[inline]
    pub fn weights(self) -> usize {
        (self.inputs + 1) * self.outputs
    }
}

/// The shape of a ReLU network with an affine output layer.
///
/// Its weights are one slice: the matrix of each [`Layer`] in turn, from the inputs on, and then
/// that of its [`Lookup`], if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    pub(crate) widths: Vec<usize>,
    pub(crate) weights: usize,
    pub(crate) lookup: Option<Lookup>,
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
        for &[inputs, outputs] in widths.array_windows() {
            weights += Layer::new(inputs, outputs)?.weights();
            Network::check_weights(weights as f64)?;
        }
        Ok(Network { widths: widths.to_vec(), weights, lookup: None })
    }

    /// This network, with the outputs of `lookup` added to the sums of the first `lookup.outputs()`
    /// units of its first layer, before the ReLU. It replaces any look-up that was there.
    ///
    /// The look-up's weights follow those of all the layers, and count in
    /// [`weights`](Network::weights). The inputs and the widths stay those of the dense part.
    ///
    /// # Errors
    /// If the first layer is narrower than the look-up, or there are too many weights.
    pub fn with_lookup(self, lookup: Lookup) -> Result<Network, Error> {
        let (outputs, range) = (lookup.outputs(), "at most the first layer's");
        check_range("the look-up's width", outputs as f64, outputs <= self.widths[1], range)?;
        let weights = self.dense_weights() + lookup.weights();
        Network::check_weights(weights as f64)?;
        Ok(Network { weights, lookup: Some(lookup), ..self })
    }

    /// The look-up beside the first layer.
    #[inline]
    pub fn lookup(&self) -> Option<&Lookup> {
        self.lookup.as_ref()
    }

    fn check_weights(count: f64) -> Result<(), Error> {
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
        self.widths.array_windows().map(|&[inputs, outputs]| Layer { inputs, outputs })
    }

    /// The weights of the layers, which is where those of the look-up start.
    #[inline]
    pub(crate) fn dense_weights(&self) -> usize {
        self.weights - self.lookup().map_or(0, Lookup::weights)
    }

    /// The positions in a row.
    #[inline]
    pub(crate) fn positions(&self) -> usize {
        self.lookup().map_or(0, |lookup| lookup.bases().len())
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
