//! From a draw's outputs to its function, the target's mean.

use heavytail_kernels::Backend;

use crate::base::{Error, Result};
use crate::model::likelihood::{Law, shape};

#[derive(Clone, Copy, Debug)]
pub(super) struct Readout {
    /// The bounds of every drawn function, in the network's units.
    pub clip: Option<(f32, f32)>,
    pub target_sd: f64,
}

impl Readout {
    /// Bounds the shape outputs, and writes each row's mean. Where that is clipped, the location
    /// moves with it. `scratch` saves an allocation.
    pub fn means(
        self,
        backend: Backend,
        law: &Law,
        outputs: &mut [f32],
        means: &mut [f32],
        scratch: &mut Vec<f32>,
    ) -> Result<()> {
        shape::soften(law, outputs, means.len(), scratch);
        self.means_of_softened(backend, law, outputs, means)
    }

    fn means_of_softened(
        self,
        backend: Backend,
        law: &Law,
        outputs: &mut [f32],
        means: &mut [f32],
    ) -> Result<()> {
        law.bound_shape(outputs, means.len(), self.target_sd);
        law.fade(outputs, means.len());
        law.means(backend, outputs, means)?;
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

    /// Replaces each output of one row by the derivative of the mean in it.
    pub fn differentiate(self, backend: Backend, law: &Law, outputs: &mut [f32]) -> Result<()> {
        let (mut slopes, mut mean) = (Vec::new(), [0.0]);
        shape::soften(law, outputs, 1, &mut slopes);
        let given = outputs.to_vec();
        self.means_of_softened(backend, law, &mut given.clone(), &mut mean)?;
        law.bound_shape(outputs, 1, self.target_sd);
        let is_free: Vec<bool> =
            given.iter().zip(&*outputs).map(|(before, after)| before == after).collect();
        let is_clipped = self.clip.is_some_and(|(low, high)| [low, high].contains(&mean[0]));
        law.differentiate_mean(backend, outputs)?;
        shape::pull_back(outputs, &slopes);
        for (slope, is_free) in outputs.iter_mut().zip(is_free) {
            *slope *= f32::from(is_free && !is_clipped);
        }
        Ok(())
    }
}
