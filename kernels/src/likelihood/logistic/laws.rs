//! Many laws at one row, with a law in each lane.

use super::law::{LogisticMixture, Prepared, SETTINGS};
use crate::backend::{Backend, dispatch};
use crate::error::{Error, check_length, check_range};
use crate::likelihood::Tail;
use crate::math::sweep;

/// A [`LogisticMixture`] for each member of an [`Ensemble`](crate::Ensemble).
///
/// Each method takes `outputs` as [`Ensemble::predict`](crate::Ensemble::predict) writes them, five for
/// each law, and gives what the laws' own methods give. It fails if a slice has the wrong length.
#[derive(Clone, Debug)]
pub struct LogisticMixtures {
    /// The first law, for its support.
    first: Prepared,
    settings: [Vec<f32>; SETTINGS],
}

impl LogisticMixtures {
    /// Lays out the settings of `laws`.
    ///
    /// # Errors
    /// If there are none, a setting is out of range, or they differ in their supports.
    pub fn new(laws: &[LogisticMixture]) -> Result<LogisticMixtures, Error> {
        check_range("the number of laws", 0.0, !laws.is_empty(), "at least 1")?;
        let mut settings = [const { Vec::new() }; SETTINGS];
        for (index, law) in laws.iter().enumerate() {
            let own = law.prepare(LogisticMixture::OUTPUTS, 1)?.settings;
            let range = "one with the first law's support";
            check_range("a law", index as f64, law.support == laws[0].support, range)?;
            settings.iter_mut().zip(own).for_each(|(all, own)| all.push(own));
        }
        Ok(LogisticMixtures { first: laws[0].prepare(LogisticMixture::OUTPUTS, 1)?, settings })
    }

    /// Writes each law's mean.
    pub fn means(&self, backend: Backend, outputs: &[f32], means: &mut [f32]) -> Result<(), Error> {
        check_length("means", means.len(), self.len())?;
        let (law, reads) = (&self.first, self.beside(outputs)?);
        dispatch!(backend, |simd| {
            sweep(
                simd,
                reads,
                [means],
                #[inline(always)]
                |_, [f, g, a1, d, a2, settings @ ..], [mean]| {
                    *mean = law.mean(&law.under(settings, [f, g, a1, d, a2]));
                    []
                },
            )
        });
        Ok(())
    }

    /// Replaces each output by the derivative of its law's mean in it.
    pub fn differentiate_means(&self, backend: Backend, outputs: &mut [f32]) -> Result<(), Error> {
        self.beside(outputs)?;
        let (law, mut parts) = (&self.first, outputs.chunks_exact_mut(self.len()));
        let outputs = [(); 5].map(|()| parts.next().unwrap_or_default());
        let settings = self.settings.each_ref().map(Vec::as_slice);
        dispatch!(backend, |simd| {
            sweep(
                simd,
                settings,
                outputs,
                #[inline(always)]
                |_, settings, outputs| {
                    *outputs = law.mean_slopes(&law.under(settings, *outputs));
                    []
                },
            )
        });
        Ok(())
    }

    /// The sums over the laws of the latent value's probability beyond `at`, and of its density there.
    pub fn tail(
        &self,
        backend: Backend,
        outputs: &[f32],
        at: f32,
        tail: Tail,
    ) -> Result<[f64; 2], Error> {
        let (law, reads) = (&self.first, self.beside(outputs)?);
        Ok(dispatch!(backend, |simd| {
            sweep(
                simd,
                reads,
                [],
                #[inline(always)]
                |_, [f, g, a1, d, a2, settings @ ..], []| {
                    let rows = law.under(settings, [f, g, a1, d, a2]);
                    law.add_parts(&rows, simd.splat(at), tail, [simd.splat(0.0); 2])
                },
            )
        }))
    }

    fn len(&self) -> usize {
        self.settings[0].len()
    }

    /// A slice for each output, and then one for each setting.
    fn beside<'a>(&'a self, outputs: &'a [f32]) -> Result<[&'a [f32]; 5 + SETTINGS], Error> {
        check_length("outputs", outputs.len(), LogisticMixture::OUTPUTS * self.len())?;
        let mut all =
            outputs.chunks_exact(self.len()).chain(self.settings.iter().map(Vec::as_slice));
        Ok([(); _].map(|()| all.next().unwrap_or_default()))
    }
}
