//! The noise's parameters and their prior, in the network's units.

use heavytail_kernels as kernels;

use crate::error::Result;
use crate::objective::Objective;
use crate::problem::{Origin, Problem};
use crate::{Model, Noise};

/// The largest skew: one side of the noise is then e³ times as wide as the other.
const MAX_SKEW: f64 = 1.5;

/// One draw's noise, as it is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum NoiseLaw {
    /// Gaussian, with this standard deviation.
    Known(#[cfg_attr(feature = "serde", serde(with = "crate::decimal"))] f64),
    /// Two-piece Student-t with a scale of at least `floor`. The free coordinates are the log of
    /// the rest of the scale, ln(ν − 2), and a number whose tanh is the share of the largest skew.
    Learned {
        #[cfg_attr(feature = "serde", serde(with = "crate::decimal"))]
        floor: f64,
        #[cfg_attr(feature = "serde", serde(with = "crate::decimal"))]
        free: [f64; 3],
        /// If set, the law is Gaussian, whatever the last two coordinates are.
        gaussian: bool,
    },
}

impl NoiseLaw {
    /// The law that a fit starts from: wide and heavy-tailed, so that outliers cannot steer it.
    pub fn initial(model: &Model, problem: &Problem) -> NoiseLaw {
        match model.noise {
            Noise::Known(scale) => NoiseLaw::Known(scale / problem.origin.scaling.target.spread),
            Noise::Adaptive | Noise::Constant => {
                let ln_scale = (0.25 * problem.origin.spread).ln();
                NoiseLaw::Learned {
                    floor: problem.least_noise,
                    free: [ln_scale, 1.0, 0.0],
                    gaussian: problem.has_spike,
                }
            }
        }
    }

    /// Makes a learned law Gaussian, if under it the network of `weights` misses the targets' mean.
    pub fn review(
        &mut self,
        problem: &Problem,
        objective: &mut Objective,
        weights: &[f32],
    ) -> Result<()> {
        if let NoiseLaw::Learned { gaussian: gaussian @ false, free, .. } = self
            && objective.misses_the_mean(problem, weights)?
        {
            // The tail that it had left out now counts towards the scale.
            (*gaussian, free[0]) = (true, free[0] + 1.0);
        }
        Ok(())
    }

    pub fn kernel(self) -> kernels::Noise {
        match self {
            NoiseLaw::Known(scale) => kernels::Noise::gaussian(scale),
            NoiseLaw::Learned { floor, free: [ln_scale, tail, skew], gaussian } => kernels::Noise {
                ln_scale: ln_scale.clamp(-40.0, 40.0),
                floor,
                dof: if gaussian { f64::INFINITY } else { 2.0 + tail.min(13.0).exp() },
                skew: if gaussian { 0.0 } else { MAX_SKEW * skew.tanh() },
            },
        }
    }

    /// The gradient in the free coordinates, from that of a likelihood in the kernel's settings.
    pub fn pull_back(self, [by_ln_scale, by_dof, by_skew]: [f64; 3]) -> [f64; 3] {
        let kernels::Noise { dof, skew, .. } = self.kernel();
        if dof.is_infinite() {
            return [by_ln_scale, 0.0, 0.0];
        }
        [by_ln_scale, by_dof * (dof - 2.0), by_skew * (MAX_SKEW - skew * skew / MAX_SKEW)]
    }
}

/// The log prior density of the free coordinates, which are independent normals, and its gradient.
pub(crate) fn log_prior(origin: &Origin, free: [f64; 3]) -> (f64, [f64; 3]) {
    let laws = [(origin.spread.ln() - 1.0, 2.0), (1.5, 1.5), (0.0, 0.15)];
    let mut value = 0.0;
    let gradient = std::array::from_fn(|k| {
        let (mean, sd): (f64, f64) = laws[k];
        let z = (free[k] - mean) / sd;
        value -= 0.5 * (z * z + (std::f64::consts::TAU * sd * sd).ln());
        -z / sd
    });
    (value, gradient)
}
