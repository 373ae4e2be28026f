//! How targets scatter around a network's outputs, in the network's units.
//!
//! A [`Law`] is a likelihood in natural parameters: what a draw keeps, and predicts with.
//! [`NoiseParameters`] are the unconstrained coordinates that a fit moves. Outputs are laid out as
//! the kernels write them: the first of every row, then the second of every row, and so on.

mod parameters;
mod student;

use heavytail_kernels::{Backend, Batch, Component, Fit, Network, Workspace};

use crate::base::Result;

pub(crate) use parameters::{Family, NoiseParameters};
pub(crate) use student::Student;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Law {
    Student(Student),
}

impl std::ops::Deref for Law {
    type Target = dyn Likelihood;

    fn deref(&self) -> &Self::Target {
        match self {
            Law::Student(student) => student,
        }
    }
}

pub(crate) trait Likelihood {
    /// Whether the parameters are in range, and suit a network of so many outputs.
    fn is_valid(&self, outputs: usize) -> bool;

    /// Returns `power` × the log likelihood of a batch, and adds its gradient in the weights.
    fn gradient(
        &self,
        network: (&Network, &[f32]),
        workspace: &mut Workspace,
        batch: Batch,
        power: f64,
        gradient: &mut [f32],
    ) -> Result<Fit>;

    /// Returns `power` × the log likelihood of `targets`, and overwrites `outputs`.
    fn log_likelihood(
        &self,
        backend: Backend,
        outputs: &mut [f32],
        targets: &[f32],
        power: f64,
    ) -> Result<f64>;

    /// The target's mean at each of `rows` rows.
    fn means<'a>(&self, outputs: &'a [f32], rows: usize) -> &'a [f32];

    /// Returns the mean at one row, and replaces each of its outputs by the derivative in it.
    fn differentiate_mean(&self, outputs: &mut [f32]) -> f32;

    /// The scale of the noise at each of `rows` rows.
    fn scales(&self, outputs: &[f32], rows: usize) -> Vec<f64>;

    /// Bounds the outputs that shape the noise, which far from the data grow without limit.
    fn bound_shape(&self, outputs: &mut [f32], rows: usize, target_sd: f64);

    /// The law, prepared for tails and densities.
    fn component(&self) -> Result<Component>;
}
