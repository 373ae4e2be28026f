//! The posterior's density, for another sampler to drive.

use std::fmt;
use std::sync::Arc;

use heavytail_kernels::{Backend, Particle};

use super::checkpoint::Resumable;
use crate::base::{Error, Random, Result, check_length, check_range, parallel};
use crate::data::Data;
use crate::density::{Batches, LogDensity, TrainingSet, sinh};
use crate::infer::Run;
use crate::infer::mcmc::Schedule;
use crate::infer::warmup::{Annealer, initial_weights};
use crate::model::likelihood::NoiseParameters;
use crate::model::{ASLEEP, Candidate, Model};
use crate::posterior::{Chain, Method, Posterior};

/// Beyond this, a weight overflows under any scale, and a noise has no prior mass.
const FAR: f64 = 1e6;
/// A unit whose coordinates are as near to 0 as this moves no output, yet may have a large gradient.
const NEAR_ZERO: f64 = 1e-5;

/// The log density of a tempered posterior and its gradient, on all of ℝⁿ.
///
/// A position holds a coordinate u for each weight θ = σ sinh u, in the layout of
/// [`Draw::weights`](crate::Draw::weights) for the network of these [`widths`](Self::widths).
/// Then come those of the look-up layer and of the learned scales, if the model has any, and last
/// those of the noise. A learned scale multiplies the θ of its group, and then the default
/// network's ties apply.
///
/// Student-t noise has three coordinates: the log of its scale above the floor, ln(ν − 2), and one
/// for the skew. The default mixture has seven: that log scale, and then two each for the widths,
/// locations and logits of its shoulder and tail. `docs/model.md` defines them all. The density
/// includes the Jacobians and every constant, so its integral is the tempered evidence in the
/// network's units.
///
/// ```
/// use heavytail::{Data, Model};
///
/// let data = Data::new(&[0.0, 1.0, 2.0, 3.0], 1, &[0.1, 0.9, 2.2, 2.9])?;
/// let mut target = Model::default().hidden_layers(&[4]).log_posterior(&data)?;
/// let position = target.start().to_vec();
/// let mut gradient = vec![0.0; position.len()];
/// assert!(target.evaluate(&position, &mut gradient)?.is_finite());
/// # Ok::<(), heavytail::Error>(())
/// ```
pub struct LogPosterior {
    candidate: Candidate,
    density: LogDensity,
    noise: NoiseParameters,
    start: Vec<f64>,
}

impl Model {
    /// The log posterior given `data`. Its [`start`](LogPosterior::start) is untrained, so under tiny
    /// scales a sampler will not find the data from it. [`Posterior::log_posterior`] has a trained one.
    ///
    /// # Errors
    /// If a setting is out of range, or the data cannot be scaled.
    pub fn log_posterior(&self, data: &Data) -> Result<LogPosterior> {
        let set = TrainingSet::new(self, data, 0)?;
        let candidate = set.candidate()?;
        let weights = initial_weights(&candidate, Backend::default(), &mut Random::new(0, 0, 0))?;
        let position = sinh::of_weights(&weights, &Annealer(&candidate).ln_scales(0.0));
        Ok(LogPosterior::new(&set, candidate, position, set.first_noise()))
    }
}

impl Posterior {
    /// The log posterior that this fit's chains sample. Its [`start`](LogPosterior::start) is where
    /// the chain of this number stopped.
    ///
    /// # Errors
    /// If `data` are not the fit's, or no chain of that number has finished its warm-up.
    pub fn log_posterior(&self, data: &Data, chain: usize) -> Result<LogPosterior> {
        let resumable = Resumable::of(self)?;
        let mut chains = self.chains.iter().zip(&resumable.progress);
        let warm = chains.find(|(own, _)| own.number == chain && !own.samples.is_empty());
        let Some((chain, Some(progress))) = warm else {
            return Err(Error::Mismatch("the fit has no chain of that number past its warm-up"));
        };
        let set = resumable.training_set(self, data)?;
        let (candidate, state) = (set.candidate()?, &progress.state);
        Schedule::new(self.report.settings, &set, &candidate).check(
            chain,
            Some(progress),
            &candidate,
        )?;
        Ok(LogPosterior::new(&set, candidate, state.position.clone(), state.noise))
    }
}

impl LogPosterior {
    fn new(
        set: &Arc<TrainingSet>,
        candidate: Candidate,
        mut start: Vec<f64>,
        noise: NoiseParameters,
    ) -> LogPosterior {
        let threads = parallel::available_threads();
        let density = LogDensity::new(set, &candidate, Backend::default(), threads);
        start.extend(&noise.coordinates[..set.choice.family.dimension()]);
        LogPosterior { candidate, density, noise, start }
    }

    /// Sets the most threads that share a large gradient. The default is all that the process may
    /// use. The results do not depend on it.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        let (set, backend) = (&self.density.set, self.density.backend());
        self.density = LogDensity::new(set, &self.candidate, backend, threads);
        self
    }

    /// A position to start from. Its length is the dimension.
    pub fn start(&self) -> &[f64] {
        &self.start
    }

    /// The widths of the inputs, the hidden layers and the outputs. A hidden layer is narrower than
    /// the model's where its last units are dormant.
    pub fn widths(&self) -> &[usize] {
        self.candidate.network.widths()
    }

    /// Returns the log density at `position`, and writes its gradient. Where the network overflows,
    /// or a coordinate is beyond ±10⁶, the log density is −∞ and the gradient is zero.
    ///
    /// # Errors
    /// If a slice has the wrong length, or a coordinate is NaN.
    pub fn evaluate(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64> {
        check_length("values in the gradient", gradient.len(), self.start.len())?;
        if let Some((mut point, noise)) = self.unpack(position)? {
            let mut scaled = position.iter().zip(&self.candidate.ln_scales);
            let dense =
                scaled.any(|(u, &ln_scale)| u.abs() < NEAR_ZERO && ln_scale > ASLEEP as f32);
            let rows = self.density.set.rows();
            self.density.plan_pruning(point.particle.weights(), if dense { 0 } else { rows })?;
            let all = Batches::new(rows, rows, 0).next();
            let evaluation =
                self.density.evaluate(&mut point, &self.density.set.law(&noise), &all)?;
            let (noise_prior, by_noise) = self.density.noise_terms(&noise, &evaluation);

            let slopes = point.particle.force().iter().map(|&force| force.into()).chain(by_noise);
            gradient.iter_mut().zip(slopes).for_each(|(slot, slope)| *slot = slope);
            let value = evaluation.value() + noise_prior;
            if value.is_finite() && gradient.iter().all(|slope| slope.is_finite()) {
                return Ok(value);
            }
        }
        gradient.fill(0.0);
        Ok(f64::NEG_INFINITY)
    }

    /// The posterior whose draws are another sampler's. Each chain is its positions, end to end.
    ///
    /// # Errors
    /// If there is no chain, one is empty or ends inside a position, or a position is not finite
    /// or overflows.
    pub fn posterior(&mut self, chains: &[&[f64]]) -> Result<Posterior> {
        let shortest = chains.iter().map(|chain| chain.len()).min().unwrap_or(0);
        check_range("the length of a chain", 0.0, shortest > 0, "at least one position")?;
        let dimension = self.start.len();
        let mut convert = |(number, positions): (usize, &&[f64])| {
            let samples = positions.chunks(dimension).map(|position| {
                let (point, noise) =
                    self.unpack(position)?.ok_or(Error::Overflow("in a position"))?;
                self.density.sample(point.particle.weights(), self.density.set.law(&noise))
            });
            Ok(Chain::bare(number, samples.collect::<Result<_>>()?))
        };
        let chains: Vec<Chain> =
            chains.iter().enumerate().map(&mut convert).collect::<Result<_>>()?;
        let draws = chains.iter().map(|chain| chain.samples.len()).fold(0, usize::max);
        Ok(self.density.set.posterior(Run::seeded(0).settings(Method::Given, draws), true, chains))
    }

    /// The weights and the noise at a position, unless it is beyond [`FAR`].
    fn unpack(&self, position: &[f64]) -> Result<Option<(sinh::Point, NoiseParameters)>> {
        check_length("coordinates", position.len(), self.start.len())?;
        check_range("a coordinate", f64::NAN, !position.iter().any(|u| u.is_nan()), "a number")?;
        if position.iter().any(|u| u.abs() > FAR) {
            return Ok(None);
        }
        let (Candidate { density: prior, ln_scales, .. }, mut noise) =
            (&self.candidate, self.noise);
        let (of_weights, of_noise) = position.split_at(ln_scales.len());
        noise.coordinates[..of_noise.len()].copy_from_slice(of_noise);
        let (backend, ones) = (self.density.backend(), vec![1.0; ln_scales.len()]);
        let particle = Particle::new(backend, *prior, ln_scales, of_weights, &ones, &ones)?;
        Ok(Some((sinh::Point::new(particle, f32::INFINITY), noise)))
    }
}

impl fmt::Debug for LogPosterior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogPosterior")
            .field("model", &self.density.set.model)
            .field("dimension", &self.start.len())
            .finish_non_exhaustive()
    }
}
