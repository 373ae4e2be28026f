//! Every draw's law at one row. Outputs are five for each draw, as an ensemble writes them.

use std::sync::Arc;

use heavytail_kernels::{Backend, LogisticMixtures, Tail};

use crate::base::Result;
use crate::model::likelihood::{Component, Law, Outputs};
use crate::posterior::Posterior;

pub(super) struct Laws {
    backend: Backend,
    /// Each with its number of outputs.
    pub each: Vec<(Law, usize)>,
    components: Vec<Arc<dyn Component>>,
    /// All at once, if all are mixtures.
    in_lanes: Option<LogisticMixtures>,
}

/// The outputs of one draw.
#[inline]
pub(super) fn read(outputs: &[f32], draw: usize) -> Outputs {
    let draws = outputs.len() / Outputs::default().len();
    std::array::from_fn(|k| outputs[k * draws + draw])
}

#[inline]
pub(super) fn write(outputs: &mut [f32], draw: usize, own: Outputs) {
    let draws = outputs.len() / own.len();
    own.into_iter().enumerate().for_each(|(k, value)| outputs[k * draws + draw] = value);
}

impl Laws {
    pub fn new(posterior: &Posterior, backend: Backend) -> Result<Laws> {
        let each: Vec<_> =
            posterior.samples().map(|own| (own.law, own.network.outputs())).collect();
        let mixture = |(law, _): &(Law, usize)| match law {
            Law::Mixture(mixture) => Some(mixture.law),
            Law::Student(_) => None,
        };
        let mixtures: Option<Vec<_>> = each.iter().map(mixture).collect();
        let in_lanes = mixtures.as_deref().map(LogisticMixtures::new).transpose()?;
        Ok(Laws { backend, each, components: posterior.components()?.to_vec(), in_lanes })
    }

    pub fn means(&self, outputs: &[f32], means: &mut [f32]) -> Result<()> {
        if let Some(laws) = &self.in_lanes {
            return Ok(laws.means(self.backend, outputs, means)?);
        }
        for (draw, ((law, count), mean)) in self.each.iter().zip(means.chunks_mut(1)).enumerate() {
            law.means(self.backend, &read(outputs, draw)[..*count], mean)?;
        }
        Ok(())
    }

    /// Replaces each output by the derivative of its draw's mean in it.
    pub fn differentiate_means(&self, outputs: &mut [f32]) -> Result<()> {
        if let Some(laws) = &self.in_lanes {
            return Ok(laws.differentiate_means(self.backend, outputs)?);
        }
        for (draw, (law, count)) in self.each.iter().enumerate() {
            let mut own = read(outputs, draw);
            law.differentiate_mean(self.backend, &mut own[..*count])?;
            write(outputs, draw, own);
        }
        Ok(())
    }

    /// The latent value's probability beyond `at`, and its density there.
    pub fn tail(&self, outputs: &[f32], at: f32, tail: Tail) -> Result<[f64; 2]> {
        let sums = if let Some(laws) = &self.in_lanes {
            laws.tail(self.backend, outputs, at, tail)?
        } else {
            let (mut mass, mut density) = ([0.0], [0.0]);
            for (draw, (component, (_, count))) in
                self.components.iter().zip(&self.each).enumerate()
            {
                let (own, sums) = (read(outputs, draw), [&mut mass[..], &mut density]);
                component.add_tail(self.backend, &own[..*count], &[at], tail, sums)?;
            }
            [mass[0].into(), density[0].into()]
        };
        Ok(sums.map(|sum| sum / self.each.len() as f64))
    }
}
