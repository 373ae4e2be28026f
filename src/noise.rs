//! The noise's parameters and their prior, in the network's units.

use heavytail_kernels as kernels;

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
    },
}

impl NoiseLaw {
    /// The law that a fit starts from: wide and heavy-tailed, so that outliers cannot steer it.
    pub fn initial(model: &Model, problem: &Problem) -> NoiseLaw {
        match model.noise {
            Noise::Known(scale) => NoiseLaw::Known(scale / problem.origin.scaling.target.spread),
            Noise::Adaptive | Noise::Constant => {
                let ln_scale = (0.25 * problem.origin.spread).ln();
                NoiseLaw::Learned { floor: problem.least_noise, free: [ln_scale, 1.0, 0.0] }
            }
        }
    }

    pub fn kernel(self) -> kernels::Noise {
        match self {
            NoiseLaw::Known(scale) => kernels::Noise::gaussian(scale),
            NoiseLaw::Learned { floor, free: [ln_scale, tail, skew] } => kernels::Noise {
                ln_scale: ln_scale.clamp(-40.0, 40.0),
                floor,
                dof: 2.0 + tail.min(13.0).exp(),
                skew: MAX_SKEW * skew.tanh(),
            },
        }
    }

    /// The gradient in the free coordinates, from that of a likelihood in the kernel's settings.
    pub fn pull_back(self, [by_ln_scale, by_dof, by_skew]: [f64; 3]) -> [f64; 3] {
        let kernels::Noise { dof, skew, .. } = self.kernel();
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
