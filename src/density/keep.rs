//! The draws that a fit keeps: pruned, probed, and in 16 bits where that is precise enough.

use heavytail_kernels::{Ensemble, Network, Workspace};

use super::{LogDensity, SAMPLE_ROWS};
use crate::base::{Error, Result};
use crate::model::likelihood::{Law, Limits};
use crate::posterior::{PROBE_ROWS, Sample};

/// The most that rounding may move a draw, over its distance from a neighbour. That is about a seventh of
/// the standard deviation of the draws, so it adds about 2% to their variance at most.
const ROUNDING: f64 = 0.1;

impl LogDensity {
    /// The draw for these parameters. Its log likelihood is estimated from a sample of rows.
    pub fn sample(&mut self, parameters: &[f32], law: Law) -> Result<Sample> {
        let (rows, scored) = (self.set.rows(), self.set.rows().min(SAMPLE_ROWS));
        let mut outputs = self.outputs(parameters, 0..scored)?;
        let drawn = law.of_draw(&outputs, &self.set.targets[..scored]);
        let (power, scratch) = (rows as f64 / scored as f64, &mut Vec::new());
        let observations = self.set.observations_without(0..scored, power, &self.held_out, scratch);
        let log_likelihood =
            law.differentiate(self.backend(), &mut outputs, observations)?.log_likelihood;
        let (network, weights) = self.evaluator.pruned();
        let probes = self.probes(network, weights, &drawn)?;
        if !(log_likelihood.is_finite() && weights.iter().chain(&probes).all(|x| x.is_finite())) {
            return Err(Error::Overflow("in a drawn network"));
        }
        Ok(Sample {
            network: network.clone(),
            weights: weights.to_vec(),
            law: drawn,
            log_likelihood,
            probes,
        })
    }

    /// Appends a draw to those of its chain, and rounds it if it is far enough from the one before. The
    /// first waits for the second. So once there are two, none depends on how many follow.
    pub fn keep(&self, sample: Sample, samples: &mut Vec<Sample>) -> Result<()> {
        samples.push(sample);
        let is_second = samples.len() == 2;
        if let [.., before, last] = &mut samples[..] {
            self.round(last, before)?;
            if is_second {
                self.round(before, last)?;
            }
        }
        Ok(())
    }

    fn round(&self, sample: &mut Sample, neighbour: &Sample) -> Result<()> {
        let weights: Vec<f32> = sample.weights.iter().copied().map(Ensemble::round).collect();
        let probes = self.probes(&sample.network, &weights, &sample.law)?;
        if sample.distance(&probes) <= ROUNDING * sample.distance(&neighbour.probes) {
            (sample.weights, sample.probes) = (weights, probes);
        }
        Ok(())
    }

    fn probes(&self, network: &Network, weights: &[f32], law: &Law) -> Result<Vec<f32>> {
        let (backend, rows) = (self.backend(), self.set.rows().min(PROBE_ROWS));
        let (mut outputs, mut probes) = (vec![0.0; network.outputs() * rows], vec![0.0; 2 * rows]);
        network.predict(
            &mut Workspace::new(backend),
            weights,
            &self.set.table,
            0..rows,
            &mut outputs,
        )?;
        Limits::new(law, network.outputs(), self.set.summary.target_sd)
            .apply_to_rows(&mut outputs, rows);
        let (means, sds) = probes.split_at_mut(rows);
        law.means(backend, &outputs, means)?;
        law.variances(backend, &outputs, sds)?;
        sds.iter_mut().for_each(|sd| *sd = sd.clamp(f32::MIN_POSITIVE, f32::MAX).sqrt());
        Ok(probes)
    }
}
