//! The prior scale of each weight.

use heavytail_kernels::{MAX_LN_SCALE, MIN_LN_SCALE};

use crate::base::{Error, Result, check_range};

/// The scales σ in θ = σζ, equation (7), as natural logarithms from −10,000 to 20.
///
/// All but the default are fixed scales, for the paper's plain network. Below, a weight leads from unit j
/// of one layer to unit i of the next. Both count from 1, and a bias has j = 0.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Scales {
    /// The default prior, which is our extension: no theorem of the paper covers it. Its scales decay as in
    /// equation (16) after a plateau, and each column has one that is learned. It also has the weights
    /// that fixed scales cannot place: hat functions on each number, which feed the first hidden layer,
    /// and an additive stream through layers of three units or more. `docs/model.md` defines it.
    Plateau,
    /// One ln σ for every weight, as in equation (14).
    Constant(#[cfg_attr(feature = "serde", serde(with = "crate::base::decimal"))] f64),
    /// ln σ = −(ln max(i, j))^(2(1 + δ)), but at least `floor`: equation (16).
    Directed {
        /// δ, above 0.
        #[cfg_attr(feature = "serde", serde(with = "crate::base::decimal"))]
        delta: f64,
        /// The least ln σ, which the paper takes from equation (14).
        #[cfg_attr(feature = "serde", serde(with = "crate::base::decimal"))]
        floor: f64,
    },
    /// σ = √(2/inputs of the layer), the usual scale of a Gaussian prior.
    FanIn,
    /// One ln σ for each weight of the network with [these layers](crate::Model::hidden_layers) and one
    /// output, in the layout of [`Draw::weights`](crate::Draw::weights). That leaves no output for the noise
    /// to vary by.
    PerWeight(#[cfg_attr(feature = "serde", serde(with = "crate::base::decimal"))] Vec<f64>),
}

/// The sizes of [`Scales::Plateau`] that depend on the data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plateau {
    /// k, the units before the decay.
    pub units: f64,
    pub input_factor: f64,
}

/// A weight's place: from unit `from` of a layer of `inputs` units, to unit `to` of the next.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub layer: usize,
    pub inputs: usize,
    pub from: usize,
    pub to: usize,
}

pub(crate) fn check_delta(delta: f64) -> Result<()> {
    check_range("delta", delta, delta > 0.0 && delta.is_finite(), "above 0 and finite")
}

pub(crate) fn check_ln_scale(ln_scale: f64) -> Result<()> {
    let valid = (MIN_LN_SCALE..=MAX_LN_SCALE).contains(&ln_scale);
    check_range("a log scale", ln_scale, valid, "from -10000 to 20")
}

impl Scales {
    pub(crate) fn check(&self, has_layers: bool) -> Result<()> {
        match self {
            Scales::Plateau | Scales::FanIn => Ok(()),
            Scales::Constant(ln_scale) => check_ln_scale(*ln_scale),
            Scales::Directed { delta, floor } => check_delta(*delta).and(check_ln_scale(*floor)),
            Scales::PerWeight(_) if !has_layers => {
                Err(Error::Mismatch("scales for each weight need the hidden layers to be set"))
            }
            Scales::PerWeight(ln_scales) => ln_scales.iter().copied().try_for_each(check_ln_scale),
        }
    }

    /// ln σ, which never grows with `from` or `to`. `None` if the scales follow no rule.
    pub(crate) fn at(
        &self,
        plateau: Plateau,
        Place { layer, inputs, from, to }: Place,
    ) -> Option<f64> {
        let decay = |index: f64, delta: f64| -index.max(1.0).ln().powf(2.0 * (1.0 + delta));
        Some(match *self {
            Scales::Plateau => {
                let index = if layer == 0 { to } else { to.max(from) };
                let height: f64 =
                    if layer == 0 && from > 0 { 0.3 * plateau.input_factor } else { 0.3 };
                height.ln() + decay(index as f64 / plateau.units, 0.05)
            }
            Scales::Constant(ln_scale) => ln_scale,
            Scales::Directed { delta, floor } => decay(to.max(from) as f64, delta).max(floor),
            Scales::FanIn => 0.5 * (2.0 / inputs as f64).ln(),
            Scales::PerWeight(_) => return None,
        })
    }
}
