//! The posterior's density, for another sampler to drive; and draws from the prior.

use std::fmt;

use heavytail_kernels::{Backend, Likelihood, Particle};

use crate::candidate::{ASLEEP, Candidate};
use crate::error::{Error, Result, check_length, check_range};
use crate::noise::{self, NoiseLaw};
use crate::objective::Objective;
use crate::posterior::{Chain, Method, Settings, State};
use crate::problem::Problem;
use crate::random::Random;
use crate::run::Run;
use crate::{Data, Model, Posterior, coordinates, mcmc, parallel, shifts};

/// A unit whose coordinates are as near to 0 as this moves no output, yet may have a large gradient.
const NEAR_ZERO: f64 = 1e-5;

/// The log density of a tempered posterior and its gradient, on all of ℝⁿ.
///
/// A position holds a coordinate u for each weight θ = σ sinh u, in the layout of
/// [`Draw::weights`](crate::Draw::weights) for the network of these [`widths`](Self::widths).
/// Learned noise adds three coordinates: the log of its scale above the floor, ln(ν − 2), and one
/// for the skew. The density includes the Jacobians and every constant, so its integral is the
/// tempered evidence in the network's units.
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
    model: Model,
    problem: Problem,
    candidate: Candidate,
    objective: Objective,
    noise: NoiseLaw,
    start: Vec<f64>,
}

impl Model {
    /// The log posterior given `data`. Where the model leaves the fit a choice, it is that of chain
    /// 0. No guard raises the floor of a learned noise, and the [`start`](LogPosterior::start) is
    /// untrained, so under tiny scales a sampler will not find the data from it.
    /// [`Posterior::log_posterior`] has both a guard and a trained start.
    ///
    /// # Errors
    /// If a setting is out of range, or the data cannot be scaled.
    pub fn log_posterior(&self, data: &Data) -> Result<LogPosterior> {
        let problem = Problem::new(self, data, 0)?;
        let noise = NoiseLaw::initial(self, &problem);
        let mut target = LogPosterior::new(self, problem, 0, noise)?;
        let weights =
            target.candidate.initial_weights(Backend::default(), &mut Random::new(0, 0, 0))?;
        target.start_at(&coordinates::of_weights(&weights, &target.candidate.annealed(0.0)));
        Ok(target)
    }

    /// Draws functions from the prior. `data` set only the number of inputs, any standardising,
    /// and the default architecture. A learned noise stays at its starting value.
    ///
    /// # Errors
    /// As for [`log_posterior`](Model::log_posterior), or if `draws` is 0 or would fill over 16 GiB.
    pub fn sample_prior(&self, data: &Data, draws: usize, seed: u64) -> Result<Posterior> {
        let mut target = self.log_posterior(data)?;
        check_range("the number of draws", draws as f64, draws > 0, "at least 1")?;
        target.candidate.check_draws(draws as f64)?;
        let mut weights = vec![0.0; target.candidate.network.weights()];
        let draw = |index| {
            let LogPosterior { problem, candidate, objective, noise, .. } = &mut target;
            Random::new(seed, 0, index).stream().fill(
                objective.backend(),
                candidate.density,
                &mut weights,
            )?;
            for (weight, &ln_scale) in weights.iter_mut().zip(&candidate.ln_scales) {
                *weight = (f64::from(*weight) * f64::from(ln_scale).exp()) as f32;
            }
            objective.sample(problem, &weights, *noise)
        };
        let chain = Chain::closed(0, (0..draws).map(draw).collect::<Result<_>>()?);
        Ok(target.assemble(seed, vec![chain]))
    }
}

impl Posterior {
    /// The log posterior that one of this fit's chains samples, with that chain's network, input
    /// scales and noise floor. Its [`start`](LogPosterior::start) is where the chain stopped.
    ///
    /// # Errors
    /// If `data` are not the fit's, or no chain of that number has finished its warm-up.
    pub fn log_posterior(&self, data: &Data, chain: usize) -> Result<LogPosterior> {
        let record = self.record();
        let warm = record.chains.iter().find(|own| own.number == chain && !own.samples.is_empty());
        let Some(Chain { state: State::Sampling(state), .. }) = warm else {
            return Err(Error::Mismatch(
                "the fit has no sampler's chain of that number past its warm-up",
            ));
        };
        let mut target = LogPosterior::new(&record.model, self.problem(data)?, chain, state.noise)?;
        check_length(
            "stored coordinates",
            state.position.len(),
            target.candidate.network.weights(),
        )?;
        let Candidate { network, ln_scales, .. } = &mut target.candidate;
        shifts::apply(&state.shifts, network, ln_scales);
        target.start_at(&state.position);
        Ok(target)
    }
}

impl LogPosterior {
    fn new(model: &Model, problem: Problem, chain: usize, noise: NoiseLaw) -> Result<LogPosterior> {
        let mut candidates = mcmc::candidates(model, &problem)?;
        let candidate = candidates.swap_remove(chain % candidates.len());
        let objective =
            Objective::new(&candidate.network, Backend::default(), parallel::available_threads());
        Ok(LogPosterior {
            model: model.clone(),
            problem,
            candidate,
            objective,
            noise,
            start: Vec::new(),
        })
    }

    fn start_at(&mut self, coordinates: &[f64]) {
        self.start = coordinates.to_vec();
        if let NoiseLaw::Learned { free, .. } = self.noise {
            self.start.extend(free);
        }
    }

    /// Sets the most threads that share a large gradient. The default is all that the process may
    /// use. The results do not depend on it.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.objective = Objective::new(&self.candidate.network, self.objective.backend(), threads);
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
    /// the log density is −∞ and the gradient is zero.
    ///
    /// # Errors
    /// If a slice has the wrong length, or a coordinate is not finite.
    pub fn evaluate(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64> {
        check_length("values in the gradient", gradient.len(), self.start.len())?;
        let (mut particle, log_prior, noise) = self.unpack(position)?;
        let likelihood = Likelihood { noise: noise.kernel(), weight: self.model.tempering };
        let (rows, count) = (0..self.problem.rows(), particle.weights().len());
        let (mut by_weight, mut squares) = (vec![0.0; count], vec![0.0; count]);
        let mut scaled = position.iter().zip(&self.candidate.ln_scales);
        let dense = scaled.any(|(u, &ln_scale)| u.abs() < NEAR_ZERO && ln_scale > ASLEEP as f32);
        let pruned_rows = if dense { 0 } else { rows.len() };
        self.objective.review(&self.problem, particle.weights(), pruned_rows)?;
        let fit = self.objective.gradient(
            &self.problem,
            particle.weights(),
            &[rows],
            &likelihood,
            &mut by_weight,
        )?;
        particle.pull_back(&mut by_weight, &mut squares, f32::INFINITY)?;
        gradient.iter_mut().zip(particle.force()).for_each(|(slot, &force)| *slot = force.into());

        let mut value = log_prior + fit.log_likelihood;
        if let NoiseLaw::Learned { free, .. } = noise {
            let (log_prior, by_prior) = noise::log_prior(&self.problem.origin, free);
            let by_likelihood = noise.pull_back(fit.noise_gradient);
            (0..free.len()).for_each(|k| gradient[count + k] = by_prior[k] + by_likelihood[k]);
            value += log_prior;
        }
        if value.is_finite() && gradient.iter().all(|slope| slope.is_finite()) {
            return Ok(value);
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
                let (particle, _, noise) = self.unpack(position)?;
                self.objective.sample(&self.problem, particle.weights(), noise)
            });
            Ok(Chain::closed(number, samples.collect::<Result<_>>()?))
        };
        let chains = chains.iter().enumerate().map(&mut convert).collect::<Result<_>>()?;
        Ok(self.assemble(0, chains))
    }

    fn assemble(&self, seed: u64, chains: Vec<Chain>) -> Posterior {
        let draws = chains.iter().map(|chain| chain.samples.len()).fold(0, usize::max);
        let settings = Settings::new(Method::Given, &Run::seeded(seed), draws);
        Posterior::assemble(&self.model, &self.problem.origin, settings, 1, chains)
    }

    /// The weights at a position, their log prior, and the noise.
    fn unpack(&self, position: &[f64]) -> Result<(Particle, f64, NoiseLaw)> {
        check_length("coordinates", position.len(), self.start.len())?;
        if let Some(&bad) = position.iter().find(|value| !(-1e6..=1e6).contains(*value)) {
            check_range("a coordinate", bad, false, "from -1e6 to 1e6")?;
        }
        let Candidate { density, ln_scales, .. } = &self.candidate;
        let (coordinates, rest) = position.split_at(ln_scales.len());
        let ones = vec![1.0; ln_scales.len()];
        let mut particle = Particle::new(
            self.objective.backend(),
            *density,
            ln_scales,
            coordinates,
            &ones,
            &ones,
        )?;
        let noise = match (self.noise, rest.try_into()) {
            (NoiseLaw::Learned { floor, gaussian, .. }, Ok(free)) => {
                NoiseLaw::Learned { floor, free, gaussian }
            }
            _ => self.noise,
        };
        let log_prior = particle.weigh();
        Ok((particle, log_prior, noise))
    }
}

impl fmt::Debug for LogPosterior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogPosterior")
            .field("model", &self.model)
            .field("dimension", &self.start.len())
            .finish_non_exhaustive()
    }
}
