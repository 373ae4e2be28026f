//! How targets scatter around a network's outputs, in the network's units.
//!
//! A [`Law`] is a likelihood in natural parameters: what a draw keeps, and predicts with.
//! [`NoiseParameters`] are the unconstrained coordinates that a fit moves. Outputs are laid out as
//! the kernels write them: the first of every row, then the second of every row, and so on. The first
//! is a location, the second moves the log of the scale, and it and any others are *shape outputs*.

mod limits;
mod mixture;
mod parameters;
pub(crate) mod shape;
mod student;

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use heavytail_kernels::{Backend, Observations, Tail};

use crate::base::Result;

pub(crate) use limits::{Limits, Outputs, Slopes};
pub(crate) use mixture::Mixture;
pub(crate) use parameters::{Coordinates, Family, NoiseParameters};
pub(crate) use student::Student;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Law {
    Student(Student),
    Mixture(Mixture),
}

impl std::ops::Deref for Law {
    type Target = dyn Likelihood;

    fn deref(&self) -> &Self::Target {
        match self {
            Law::Student(student) => student,
            Law::Mixture(mixture) => mixture,
        }
    }
}

impl Law {
    /// The law of a draw whose network gives `outputs` at the training rows of `targets`.
    pub fn of_draw(mut self, outputs: &[f32], targets: &[f32]) -> Law {
        if let Law::Mixture(mixture) = &mut self {
            mixture.confine_to(outputs, targets);
        }
        self
    }

    /// The law without the parts of a mixture that could pass a row off as an outlier.
    pub fn bulk(self) -> Law {
        if let Law::Mixture(mixture) = self { Law::Mixture(mixture.bulk()) } else { self }
    }
}

/// A log likelihood, and its gradient in the natural parameters of its law.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fit {
    pub log_likelihood: f64,
    pub gradient: Coordinates,
}

impl std::ops::AddAssign for Fit {
    fn add_assign(&mut self, other: Fit) {
        self.log_likelihood += other.log_likelihood;
        self.gradient.iter_mut().zip(other.gradient).for_each(|(sum, part)| *sum += part);
    }
}

pub(crate) trait Likelihood {
    /// Whether the parameters are in range, and suit a network of so many outputs.
    fn is_valid(&self, outputs: usize) -> bool;

    /// Replaces each output by the derivative of the log likelihood in it.
    fn differentiate(
        &self,
        backend: Backend,
        outputs: &mut [f32],
        observations: Observations,
    ) -> std::result::Result<Fit, heavytail_kernels::Error>;

    /// Writes the target's mean at each row.
    fn means(&self, backend: Backend, outputs: &[f32], means: &mut [f32]) -> Result<()>;

    /// Writes the target's variance at each row.
    fn variances(&self, backend: Backend, outputs: &[f32], variances: &mut [f32]) -> Result<()>;

    /// Replaces each output of one row by the derivative of the mean in it.
    fn differentiate_mean(&self, backend: Backend, outputs: &mut [f32]) -> Result<()>;

    /// About the standard deviation of most of the noise, where the second output is `g`.
    fn scale(&self, g: f32) -> f64;

    /// The values that a shape output may take in a prediction.
    fn shape_range(&self, output: usize, target_sd: f64) -> [f32; 2];

    fn component(&self) -> Result<Arc<dyn Component>>;
}

/// A law as one term of a predictive mixture. Both methods are those of the kernels' `Component`.
pub(crate) trait Component: Send + Sync + RefUnwindSafe {
    /// Of the latent value, before it is moved to the support.
    fn add_tail(
        &self,
        backend: Backend,
        outputs: &[f32],
        at: &[f32],
        tail: Tail,
        sums: Sums,
    ) -> Result<()>;

    fn add_density(&self, backend: Backend, outputs: &[f32], at: &[f32], sums: Sums) -> Result<()>;
}

type Sums<'a> = [&'a mut [f32]; 2];

/// Implements [`Component`] by a kernel's methods of the same names.
macro_rules! impl_component {
    ($kernel:ty) => {
        impl Component for $kernel {
            fn add_tail(
                &self,
                backend: Backend,
                outputs: &[f32],
                at: &[f32],
                tail: Tail,
                sums: [&mut [f32]; 2],
            ) -> Result<()> {
                Ok(self.add_tail(backend, outputs, at, tail, sums)?)
            }

            fn add_density(
                &self,
                backend: Backend,
                outputs: &[f32],
                at: &[f32],
                sums: [&mut [f32]; 2],
            ) -> Result<()> {
                Ok(self.add_density(backend, outputs, at, sums)?)
            }
        }
    };
}
use impl_component;
