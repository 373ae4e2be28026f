//! The noise in the unconstrained coordinates that a fit moves, and their prior.

use std::f64::consts::TAU;

use heavytail_kernels::{Noise, Support};

use super::{Law, Mixture, Student};
use crate::base::pack::pack_fields;

/// The log of the scale above its floor, and then a family's shape. A family may use only the first few.
pub(crate) type Coordinates = [f64; 7];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct NoiseParameters {
    pub floor: f64,
    pub coordinates: Coordinates,
}

pack_fields!(NoiseParameters { floor, coordinates });

impl NoiseParameters {
    /// With its scale above the floor multiplied by `factor`.
    pub fn widened(mut self, factor: f64) -> NoiseParameters {
        self.coordinates[0] += factor.ln();
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Family {
    /// Gaussian, with this standard deviation.
    Known(f64),
    Student,
    Mixture(Support),
}

impl Family {
    /// The number of coordinates that are learned.
    pub fn dimension(self) -> usize {
        match self {
            Family::Known(_) => 0,
            Family::Student => 3,
            Family::Mixture(_) => 7,
        }
    }

    /// Noise of about this scale, in a typical shape.
    pub fn typical(self, floor: f64, scale: f64) -> NoiseParameters {
        let coordinates = match self {
            Family::Known(_) | Family::Student => Student::symmetric(scale.ln(), 1.0),
            Family::Mixture(_) => Mixture::typical(scale.ln()),
        };
        NoiseParameters { floor, coordinates }
    }

    pub fn law(self, &NoiseParameters { floor, coordinates }: &NoiseParameters) -> Law {
        match self {
            Family::Known(sd) => Law::Student(Student(Noise::gaussian(sd))),
            Family::Student => Law::Student(Student::new(floor, coordinates)),
            Family::Mixture(support) => Law::Mixture(Mixture::new(floor, coordinates, support)),
        }
    }

    /// The law that a start is trained under, if it assumes this noise scale. A fit lets go of an
    /// outlier that it has followed, but does not find a signal that it took for outliers.
    pub fn starting_law(self, floor: f64, scale: f64) -> Law {
        match self.law(&self.typical(floor, scale)) {
            law @ Law::Mixture(_) => law.bulk(),
            // At a small scale, even ν = 57 lets gross outliers go.
            Law::Student(_) => {
                Law::Student(Student::new(floor, Student::symmetric(scale.ln(), 4.0)))
            }
        }
    }

    /// The gradient in the coordinates, from that in the law's natural parameters.
    pub fn pull_back(self, noise: &NoiseParameters, natural: Coordinates) -> Coordinates {
        match self {
            Family::Known(_) => Coordinates::default(),
            Family::Student => Student::pull_back(noise.coordinates, natural),
            Family::Mixture(_) => Mixture::pull_back(noise.floor, noise.coordinates, natural),
        }
    }

    /// The log prior density, under which the first coordinate is N(ln `target_sd` − 1, 2²). Adds its
    /// gradient to `gradient`.
    pub fn log_prior(
        self,
        noise: &NoiseParameters,
        target_sd: f64,
        gradient: &mut Coordinates,
    ) -> f64 {
        let of_shape = match self {
            Family::Known(_) => return 0.0,
            Family::Student => Student::log_prior(noise.coordinates, gradient),
            Family::Mixture(_) => Mixture::log_prior(noise.floor, noise.coordinates, gradient),
        };
        of_shape + normal(noise.coordinates[0], (target_sd.ln() - 1.0, 2.0), &mut gradient[0])
    }
}

/// The coordinates, each cut to the magnitude of its limit.
pub(super) fn cut(at: Coordinates, limits: Coordinates) -> Coordinates {
    std::array::from_fn(|k| at[k].clamp(-limits[k], limits[k]))
}

/// The gradient, with 0 for each coordinate that [`cut`] holds still.
pub(super) fn flatten_beyond(
    gradient: Coordinates,
    at: Coordinates,
    limits: Coordinates,
) -> Coordinates {
    std::array::from_fn(|k| if at[k].abs() > limits[k] { 0.0 } else { gradient[k] })
}

/// The normal log density at `x`. Adds its derivative to `slope`.
pub(super) fn normal(x: f64, (mean, sd): (f64, f64), slope: &mut f64) -> f64 {
    let z = (x - mean) / sd;
    *slope -= z / sd;
    -0.5 * (z * z + (TAU * sd * sd).ln())
}
