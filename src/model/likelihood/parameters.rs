//! The noise in the unconstrained coordinates that a fit moves, and their prior.

use std::f64::consts::TAU;

use heavytail_kernels::Noise;

use super::{Law, Student};
use crate::base::pack::Pack;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Family {
    /// Gaussian, with this standard deviation.
    Known(f64),
    Student,
    /// Gaussian, whatever the shape coordinates are.
    Gaussian,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct NoiseParameters {
    pub family: Family,
    /// The scale is `floor` + exp(`coordinates[0]`).
    pub floor: f64,
    /// That log scale, and then the family's shape.
    pub coordinates: [f64; 3],
}

impl NoiseParameters {
    /// Noise so wide and heavy-tailed that outliers cannot steer a start.
    pub fn wide(family: Family, floor: f64, target_sd: f64) -> NoiseParameters {
        NoiseParameters { family, floor, coordinates: [(0.25 * target_sd).ln(), 1.0, 0.0] }
    }

    /// The number of coordinates that are learned.
    pub fn dimension(&self) -> usize {
        match self.family {
            Family::Known(_) => 0,
            Family::Student | Family::Gaussian => 3,
        }
    }

    pub fn law(&self) -> Law {
        Law::Student(match self.family {
            Family::Known(sd) => Student(Noise::gaussian(sd)),
            Family::Student => Student::new(self.floor, self.coordinates),
            Family::Gaussian => Student::gaussian(self.floor, self.coordinates[0]),
        })
    }

    /// The gradient in the coordinates, from that in the law's natural parameters.
    pub fn pull_back(&self, natural: [f64; 3]) -> [f64; 3] {
        match self.family {
            Family::Known(_) => [0.0; 3],
            Family::Student => Student::new(self.floor, self.coordinates).pull_back(natural),
            Family::Gaussian => [natural[0], 0.0, 0.0],
        }
    }

    /// The log prior density and its gradient. The coordinates are independent normals, and the
    /// first is N(ln `target_sd` − 1, 2²).
    pub fn log_prior(&self, target_sd: f64) -> (f64, [f64; 3]) {
        let [tail, skew] = Student::SHAPE_PRIORS;
        let priors = [(target_sd.ln() - 1.0, 2.0), tail, skew];
        let (mut value, mut gradient) = (0.0, [0.0; 3]);
        for (k, (mean, sd)) in priors.into_iter().enumerate().take(self.dimension()) {
            let z = (self.coordinates[k] - mean) / sd;
            value -= 0.5 * (z * z + (TAU * sd * sd).ln());
            gradient[k] = -z / sd;
        }
        (value, gradient)
    }
}

impl Pack for NoiseParameters {
    fn pack(&self, words: &mut Vec<u32>) {
        let (tag, sd) = match self.family {
            Family::Known(sd) => (0, sd),
            Family::Student => (1, 0.0),
            Family::Gaussian => (2, 0.0),
        };
        words.push(tag);
        [sd, self.floor].iter().chain(&self.coordinates).for_each(|value| value.pack(words));
    }

    fn unpack(words: &mut &[u32]) -> Option<Self> {
        let tag = *words.split_off_first()?;
        let mut next = || f64::unpack(words);
        let family =
            *[Family::Known(next()?), Family::Student, Family::Gaussian].get(tag as usize)?;
        Some(NoiseParameters { family, floor: next()?, coordinates: [next()?, next()?, next()?] })
    }
}
