//! The result of one run of variational Bayes.

/// Why a run of variational Bayes stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Stop {
    /// The evidence bound had stopped rising.
    Converged,
    /// It took the most steps that the effort allows, and had not been seen to stall. That is usual
    /// under the default scales, and no fault.
    StepLimit,
    /// The progress callback cancelled it.
    Cancelled,
}

/// A product of densities h((θ − μ)/ς)/ς, one for each weight: the family of equation (10).
///
/// Slices have the layout of [`Draw::weights`](crate::Draw::weights). Units of the named
/// architecture beyond [`widths`](Approximation::widths) are dormant, and keep their prior. Under the default
/// model, the factors are of the free weights, before the ties that `docs/model.md` defines.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Approximation {
    pub(crate) widths: Vec<usize>,
    pub(crate) locations: Vec<f32>,
    pub(crate) ln_scales: Vec<f32>,
    #[cfg_attr(feature = "serde", serde(with = "crate::base::decimal"))]
    pub(crate) trace: Vec<f64>,
    #[cfg_attr(feature = "serde", serde(with = "crate::base::decimal"))]
    pub(crate) bound: f64,
    pub(crate) stop: Stop,
}

impl Approximation {
    /// The widths of the inputs, each hidden layer, and the outputs.
    pub fn widths(&self) -> &[usize] {
        &self.widths
    }

    /// Each weight's location μ.
    pub fn locations(&self) -> &[f32] {
        &self.locations
    }

    /// Each weight's ln ς. The scales themselves may be too small for a float.
    pub fn ln_scales(&self) -> &[f32] {
        &self.ln_scales
    }

    /// The evidence bound, α E ln likelihood − KL, for the target in your own units. It is given
    /// one draw of the noise and the fitted learned scales, whose priors are not counted.
    pub fn bound(&self) -> f64 {
        self.bound
    }

    /// The mean of the bound over each stage of steps. Fixed scales are annealed in the first 20,
    /// so those are of another prior.
    pub fn trace(&self) -> &[f64] {
        &self.trace
    }

    /// Why the run stopped.
    pub fn stop(&self) -> Stop {
        self.stop
    }
}
