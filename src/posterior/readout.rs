//! From a draw's outputs to its function, the target's mean.

use heavytail_kernels::Backend;

use crate::base::{Error, Result};
use crate::model::likelihood::{Law, Limits, Outputs};

#[derive(Clone, Copy, Debug)]
pub(super) struct Readout {
    /// The bounds of every drawn function, in the network's units.
    pub clip: Option<(f32, f32)>,
    pub target_sd: f64,
}

impl Readout {
    /// Limits the outputs, and writes each row's mean.
    pub fn means(
        self,
        backend: Backend,
        law: &Law,
        outputs: &mut [f32],
        means: &mut [f32],
    ) -> Result<()> {
        let rows = means.len();
        Limits::new(law, outputs.len() / rows, self.target_sd).apply_to_rows(outputs, rows);
        law.means(backend, outputs, means)?;
        self.clip(outputs, means)
    }

    /// Clips the means, and moves the locations with them. Checks that all are finite.
    pub fn clip(self, outputs: &mut [f32], means: &mut [f32]) -> Result<()> {
        if let Some((low, high)) = self.clip {
            for (mean, location) in means.iter_mut().zip(&mut *outputs) {
                let clipped = mean.clamp(low, high);
                if clipped != *mean {
                    (*location, *mean) = (clipped + (*location - *mean), clipped);
                }
            }
        }
        let are_finite = |values: &[f32]| values.iter().fold(true, |all, x| all & (x.abs() < 1e30));
        if are_finite(outputs) && are_finite(means) {
            Ok(())
        } else {
            Err(Error::Overflow("in a draw, at a row far outside the data"))
        }
    }

    /// The slope of the clipping, at a mean that has been through it.
    pub fn slope(self, mean: f32) -> f32 {
        f32::from(self.clip.is_none_or(|(low, high)| low < mean && mean < high))
    }

    /// Replaces each output of one row by the derivative of the mean in it.
    pub fn differentiate(self, backend: Backend, law: &Law, outputs: &mut [f32]) -> Result<()> {
        let (count, mut given, mut mean) = (outputs.len(), Outputs::default(), [0.0]);
        given[..count].copy_from_slice(outputs);
        let (mut limited, slopes) = Limits::new(law, count, self.target_sd).apply(given);
        law.means(backend, &limited[..count], &mut mean)?;
        self.clip(&mut limited[..count], &mut mean)?;
        law.differentiate_mean(backend, &mut limited[..count])?;
        for (output, slope) in outputs.iter_mut().zip(slopes.pull_back(limited)) {
            *output = slope * self.slope(mean[0]);
        }
        Ok(())
    }
}
