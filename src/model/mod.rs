//! The statistical model: architecture, prior, noise and tempering.

mod candidate;
mod choice;
pub(crate) mod hierarchy;
pub(crate) mod likelihood;
mod scales;
mod support;
pub(crate) mod wiring;

use crate::base::{Result, check_range};
use crate::data::MAX_MAGNITUDE;

pub(crate) use candidate::{ASLEEP, Candidate, Role, ln_largest_draw};
pub(crate) use choice::{Choice, Facts, choose};
pub use scales::Scales;
pub(crate) use scales::{Place, check_delta, check_ln_scale};
pub(crate) use support::{find_support, open_bound};

pub(crate) const MAX_DEPTH: usize = 1000;

/// The density h that each weight is drawn from before it is scaled.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Density {
    /// Student's t with these degrees of freedom, from 1 to 10¹⁵. The paper's κ is 0.
    StudentT(#[cfg_attr(feature = "serde", serde(with = "crate::base::decimal"))] f64),
    /// Student's t with one degree of freedom.
    Cauchy,
    /// The law of sinh Z for a standard normal Z. It has every moment, and the paper's κ is 1.
    SinhNormal,
    /// The standard normal. Its tails are too light for the paper's theorems: it is a baseline.
    Gaussian,
}

impl Density {
    pub(crate) fn kernel(self) -> heavytail_kernels::Density {
        match self {
            Density::StudentT(dof) => heavytail_kernels::Density::StudentT(dof),
            Density::Cauchy => heavytail_kernels::Density::StudentT(1.0),
            Density::SinhNormal => heavytail_kernels::Density::SinhNormal,
            Density::Gaussian => heavytail_kernels::Density::Gaussian,
        }
    }
}

/// How observations scatter around the function.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Noise {
    /// A mixture of three logistic laws on the target's [`Support`](crate::Support). Its scale and
    /// shape may depend on the input, as far as the data support that.
    Adaptive,
    /// Noise that is the same at every input: Student-t of learned scale, tail weight and skew. A
    /// target that piles up at a bound, lies on a grid or has a stated support gets the mixture of
    /// `Adaptive`, with one scale and shape.
    Constant,
    /// Gaussian noise with this standard deviation, in the target's units. The paper's is 1. Being
    /// Gaussian, it has no bounds or grid; being known, it counts copies of a row in full.
    Known(#[cfg_attr(feature = "serde", serde(with = "crate::base::decimal"))] f64),
}

/// A Bayesian ReLU network. The default needs no tuning; [`paper`](crate::paper) has the models of
/// the theorems.
///
/// Settings are checked when the model is fitted, by [`sample`](Model::sample) or
/// [`approximate`](Model::approximate).
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[must_use]
pub struct Model {
    pub(crate) hidden: Option<Vec<usize>>,
    pub(crate) density: Density,
    pub(crate) scales: Scales,
    pub(crate) noise: Noise,
    #[cfg_attr(feature = "serde", serde(with = "crate::base::decimal"))]
    pub(crate) tempering: f64,
    #[cfg_attr(feature = "serde", serde(default, with = "crate::base::decimal"))]
    pub(crate) clip: Option<f64>,
    pub(crate) standardise: bool,
}

impl Default for Model {
    fn default() -> Model {
        Model {
            hidden: None,
            density: Density::StudentT(3.0),
            scales: Scales::Plateau,
            noise: Noise::Adaptive,
            tempering: 0.9,
            clip: None,
            standardise: true,
        }
    }
}

impl Model {
    /// Sets the widths of the hidden layers. None at all makes a linear model. By default there are 2 to 4
    /// layers of 20 to 64 units, by the number of rows. The default prior's stream takes two units of each
    /// layer, so there is none if a layer has fewer than three.
    pub fn hidden_layers(self, widths: &[usize]) -> Model {
        Model { hidden: Some(widths.to_vec()), ..self }
    }

    /// Sets the density of the weights. The default is Student's t with 3 degrees of freedom.
    pub fn density(self, density: Density) -> Model {
        Model { density, ..self }
    }

    /// Chooses between the default prior, [`Scales::Plateau`], and a plain network under fixed scales as in
    /// the paper. Only a fit under the default prior scores itself on unseen rows.
    pub fn scales(self, scales: Scales) -> Model {
        Model { scales, ..self }
    }

    /// Sets the noise. The default is [`Noise::Adaptive`].
    pub fn noise(self, noise: Noise) -> Model {
        Model { noise, ..self }
    }

    /// Sets the power α of the likelihood in equation (6), above 0 and at most 1. The default is 0.9.
    pub fn tempering(self, alpha: f64) -> Model {
        Model { tempering: alpha, ..self }
    }

    /// Cuts each drawn function to [−`bound`, `bound`] in the target's units, as in Corollary 3.
    /// The draws themselves are unchanged.
    pub fn clip(self, bound: f64) -> Model {
        Model { clip: Some(bound), ..self }
    }

    /// Sets whether inputs and target are centred and scaled before the prior applies. The default
    /// is `true`; without it, the prior suits only data of order 1. Results are in your own units either way.
    pub fn standardise(self, standardise: bool) -> Model {
        Model { standardise, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let alpha = self.tempering;
        check_range(
            "the tempering alpha",
            alpha,
            alpha > 0.0 && alpha <= 1.0,
            "above 0 and at most 1",
        )?;
        if let Density::StudentT(dof) = self.density {
            let valid = (1.0..=1e15).contains(&dof);
            check_range("the degrees of freedom", dof, valid, "from 1 to 1e15")?;
        }
        let known = if let Noise::Known(scale) = self.noise { Some(scale) } else { None };
        for (name, value) in [("the known noise", known), ("the clipping bound", self.clip)] {
            if let Some(value) = value {
                let valid = value > 0.0 && value <= MAX_MAGNITUDE;
                check_range(name, value, valid, "above 0 and at most 1e250")?;
            }
        }
        let hidden = self.hidden.as_deref().unwrap_or_default();
        let depth = hidden.len();
        check_range(
            "the number of hidden layers",
            depth as f64,
            depth <= MAX_DEPTH,
            "at most 1000",
        )?;
        for &width in hidden {
            let valid = width > 0 && u32::try_from(width).is_ok();
            check_range("a layer's width", width as f64, valid, "from 1 to 2^32 - 1")?;
        }
        self.scales.check(self.hidden.is_some())
    }
}
