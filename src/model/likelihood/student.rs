//! Two-piece Student-t noise, centred so that the first output is the mean. A second output, if
//! there is one, moves the log of its scale. [`Noise`] has the formulas.

use heavytail_kernels::{
    self as kernels, Backend, Batch, Component, Fit, Network, Noise, Workspace,
};

use super::Likelihood;
use crate::base::Result;

/// The largest skew: one side of the noise is then e³ times as wide as the other.
const MAX_SKEW: f64 = 1.5;
/// The most that varying noise adds to its floor, in standard deviations of the target.
const WIDEST: f64 = 100.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Student(pub Noise);

impl Student {
    /// The means and standard deviations of the normal priors of the two shape coordinates.
    pub(super) const SHAPE_PRIORS: [(f64, f64); 2] = [(1.5, 1.5), (0.0, 0.15)];

    /// The law with ν = 2 + exp(`tail`) and a skew of 1.5 tanh(`skew`).
    pub fn new(floor: f64, [ln_scale, tail, skew]: [f64; 3]) -> Student {
        let (dof, skew) = (2.0 + tail.min(13.0).exp(), MAX_SKEW * skew.tanh());
        Student(Noise { dof, skew, ..Student::gaussian(floor, ln_scale).0 })
    }

    /// The limit ν = ∞, without skew.
    pub fn gaussian(floor: f64, ln_scale: f64) -> Student {
        Student(Noise {
            ln_scale: ln_scale.clamp(-40.0, 40.0),
            floor,
            dof: f64::INFINITY,
            skew: 0.0,
        })
    }

    /// The gradient in the arguments of [`new`](Student::new), from that in the kernel's settings.
    pub(super) fn pull_back(self, [by_ln_scale, by_dof, by_skew]: [f64; 3]) -> [f64; 3] {
        let Noise { dof, skew, .. } = self.0;
        [by_ln_scale, by_dof * (dof - 2.0), by_skew * (MAX_SKEW - skew * skew / MAX_SKEW)]
    }

    fn raised_to(self, power: f64) -> kernels::Likelihood {
        kernels::Likelihood { noise: self.0, weight: power }
    }
}

impl Likelihood for Student {
    fn is_valid(&self, outputs: usize) -> bool {
        outputs <= 2 && self.log_likelihood(Backend::default(), &mut [], &[], 1.0).is_ok()
    }

    fn gradient(
        &self,
        (network, weights): (&Network, &[f32]),
        workspace: &mut Workspace,
        batch: Batch,
        power: f64,
        gradient: &mut [f32],
    ) -> Result<Fit> {
        Ok(network.gradient(workspace, weights, batch, &self.raised_to(power), gradient)?)
    }

    fn log_likelihood(
        &self,
        backend: Backend,
        outputs: &mut [f32],
        targets: &[f32],
        power: f64,
    ) -> Result<f64> {
        Ok(self.raised_to(power).differentiate(backend, outputs, targets)?.log_likelihood)
    }

    fn means<'a>(&self, outputs: &'a [f32], rows: usize) -> &'a [f32] {
        &outputs[..rows]
    }

    fn differentiate_mean(&self, outputs: &mut [f32]) -> f32 {
        outputs[1..].fill(0.0);
        std::mem::replace(&mut outputs[0], 1.0)
    }

    fn scales(&self, outputs: &[f32], rows: usize) -> Vec<f64> {
        let rest = self.0.ln_scale.exp();
        let scale = |g: f32| self.0.floor + rest * f64::from(g.min(40.0).exp());
        match &outputs[rows..] {
            [] => vec![scale(0.0); rows],
            ln_factors => ln_factors.iter().copied().map(scale).collect(),
        }
    }

    fn bound_shape(&self, outputs: &mut [f32], rows: usize, target_sd: f64) {
        if outputs.len() > rows {
            let most = ((WIDEST * target_sd).ln() - self.0.ln_scale) as f32;
            outputs[rows..].iter_mut().for_each(|g| *g = g.clamp(f32::MIN, most));
        }
    }

    fn component(&self) -> Result<Component> {
        Ok(Component::new(self.0)?)
    }
}
