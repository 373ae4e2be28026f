//! The standard densities h that weights and noise are scaled from.

use super::student;
use crate::error::{Error, check_range};
use crate::simd::{Lanes, Simd};

/// A symmetric density of unit scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Density {
    /// Student's t with these degrees of freedom, from 1 (Cauchy) to 10¹⁵.
    StudentT(f64),
    /// The law of sinh Z, for a standard normal Z.
    SinhNormal,
    /// The standard normal.
    Gaussian,
}

impl Density {
    pub(crate) fn prepare(self) -> Result<PreparedDensity, Error> {
        let (family, dof) = match self {
            Density::StudentT(dof) => {
                let valid = (1.0..=1e15).contains(&dof);
                check_range("the degrees of freedom", dof, valid, "from 1 to 1e15")?;
                let (power, inverse_dof) = ((dof + 1.0) as f32, dof.recip() as f32);
                (Family::Student { power, inverse_dof }, dof)
            }
            Density::SinhNormal => (Family::SinhNormal, f64::INFINITY),
            Density::Gaussian => (Family::Gaussian, f64::INFINITY),
        };
        let (ln_peak, ln_peak_slope) = student::ln_peak(dof);
        Ok(PreparedDensity { family, ln_peak, ln_peak_slope })
    }
}

/// A checked density.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PreparedDensity {
    pub family: Family,
    /// ln h(0), and its derivative in the degrees of freedom.
    pub ln_peak: f64,
    pub ln_peak_slope: f64,
}

/// What a kernel evaluates, ln h(z) − ln h(0):
///
/// ```text
/// Student      −(ν + 1)/2 × ln(1 + z²/ν), where `power` is ν + 1
/// SinhNormal   −(asinh² z + ln(1 + z²))/2
/// Gaussian     −z²/2
/// ```
#[derive(Clone, Copy, Debug)]
pub(crate) enum Family {
    Student { power: f32, inverse_dof: f32 },
    SinhNormal,
    Gaussian,
}

impl Family {
    /// Evaluates the density at `z × exp(excess)`, a number that may be far outside `f32`.
    ///
    /// Returns ln h − ln h(0), and its derivative in `z`. |z| must be below 10¹⁸, and where
    /// `excess` is not 0, so large that h is on its asymptote. There a Gaussian gives −∞.
    #[inline(always)]
    pub fn at<S: Simd>(self, z: Lanes<S>, excess: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        match self {
            Family::Student { power, inverse_dof } => {
                let shrunk = z * inverse_dof;
                let ratio = shrunk * z;
                (ratio.ln_1p().mul_add(0.5, excess) * -power, shrunk * -power / (ratio + 1.0))
            }
            Family::SinhNormal => {
                let square = z * z;
                let cosh = (square + 1.0).sqrt();
                let angle = (z.abs() + square / (cosh + 1.0)).ln_1p() + excess;
                let value = angle.mul_add(angle, square.ln_1p()).mul_add(-0.5, -excess);
                (value, -(angle.times_sign(z) + z / cosh) / cosh)
            }
            Family::Gaussian => (excess.gt(0.0).select(f32::NEG_INFINITY, z * z * -0.5), -z),
        }
    }
}
