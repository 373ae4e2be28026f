//! Microcanonical dynamics (Robnik, De Luca, Silverstein and Seljak, 2023), adjusted or not.
//!
//! The velocity has unit length, and the force only turns it. A step is a half kick, a drift and a
//! half kick. Its change in energy would be zero in exact dynamics, so it measures the step's error.

use heavytail_kernels::{Blend, Likelihood, Particle, Products};

use crate::batches::Batches;
use crate::error::Result;
use crate::objective::Objective;
use crate::problem::Problem;
use crate::random::Random;

/// Steps between partial refreshes of the velocity. Drawing the noise costs as much as a step's
/// other elementwise work, and the velocity barely decays in this time.
const REFRESH_INTERVAL: usize = 8;
/// The mean number of steps in an adjusted trajectory.
pub(super) const TRAJECTORY: usize = 16;
/// The steps over which the velocity forgets itself between adjusted trajectories. Rejections
/// reverse it sooner than this, so the value matters little.
const ADJUSTED_MEMORY: f64 = 400.0;

/// What a stage reports for tuning.
#[derive(Default)]
pub(super) struct Report {
    /// Whether the gradients were of minibatches.
    pub noisy: bool,
    /// The mean squared energy error of a step, divided by the dimension.
    pub energy_error: f64,
    /// The number of gradients behind [`Dynamics::squares`].
    pub gradients: usize,
    pub rejections: usize,
    pub trajectories: usize,
    /// Adjusted trajectories whose energy was not finite.
    pub blow_ups: usize,
}

/// Everything that a rejection must restore.
#[derive(Clone)]
struct Point {
    particle: Particle,
    /// The true velocity, in terms of the particle's and its force.
    blend: Blend,
    products: Products,
    log_density: f64,
}

impl Point {
    fn copy(&mut self, from: &Point) {
        self.particle.clone_from(&from.particle);
        (self.blend, self.products, self.log_density) =
            (from.blend, from.products, from.log_density);
    }
}

pub(super) struct Dynamics<'a> {
    problem: &'a Problem,
    objective: &'a mut Objective,
    likelihood: Likelihood,
    batches: Batches,
    point: Point,
    /// The force at which a coordinate is slowed down. Under the Metropolis rule it must be infinite.
    limit: f32,
    gradient: Vec<f32>,
    /// The sum of each squared gradient.
    pub squares: Vec<f32>,
}

const UNBLENDED: Blend = Blend { velocity: 1.0, force: 0.0 };
const REVERSED: Blend = Blend { velocity: -1.0, force: 0.0 };

impl<'a> Dynamics<'a> {
    pub fn new(
        problem: &'a Problem,
        objective: &'a mut Objective,
        likelihood: Likelihood,
        batches: Batches,
        mut particle: Particle,
        limit: f32,
    ) -> Result<Self> {
        particle.weigh();
        objective.review(problem, particle.weights(), batches.size())?;
        let zeros = vec![0.0; particle.weights().len()];
        let mut dynamics = Dynamics {
            problem,
            objective,
            likelihood: Likelihood {
                weight: likelihood.weight * batches.count() as f64,
                ..likelihood
            },
            batches,
            point: Point {
                particle,
                blend: UNBLENDED,
                products: Products::default(),
                log_density: 0.0,
            },
            limit,
            gradient: zeros.clone(),
            squares: zeros,
        };
        dynamics.evaluate()?;
        Ok(dynamics)
    }

    /// The particle, with its true velocity.
    pub fn finish(mut self) -> (Particle, Vec<f32>) {
        let blend = self.unit_blend();
        self.point.particle.drift(blend, 0.0);
        (self.point.particle, self.squares)
    }

    /// Takes unadjusted steps, while the velocity forgets itself over `memory` steps.
    pub fn glide(
        &mut self,
        steps: usize,
        size: f64,
        memory: f64,
        random: &mut Random,
    ) -> Result<Report> {
        let mut squared_error = 0.0;
        for step in 0..steps {
            if step % REFRESH_INTERVAL == 0 {
                self.refresh(REFRESH_INTERVAL as f64 / memory, random);
            }
            squared_error += self.step(size)?.powi(2);
        }
        let energy_error = squared_error / (steps as f64 * self.dimension());
        let noisy = self.batches.count() > 1;
        Ok(Report { noisy, energy_error, gradients: steps + 1, ..Report::default() })
    }

    /// Runs about `steps` steps as trajectories of random length and step size, each accepted by the
    /// Metropolis rule (Robnik, Cohn-Gordon and Seljak, 2025). The velocity carries over from one to
    /// the next, which is valid because a rejection reverses it (Horowitz, 1991).
    pub fn leap(&mut self, steps: usize, size: f64, random: &mut Random) -> Result<Report> {
        let trajectories = steps.div_ceil(TRAJECTORY);
        let mut report = Report { gradients: 1, trajectories, ..Report::default() };
        let mut saved = self.point.clone();
        for _ in 0..trajectories {
            self.refresh(TRAJECTORY as f64 / ADJUSTED_MEMORY, random);
            saved.copy(&self.point);
            // Now and then a much shorter step gets the chain out of a narrow region.
            let (length, size) =
                (1 + random.below(2 * TRAJECTORY - 1), size * 1.5 * (1.0 - random.uniform()));
            let error = (0..length).map(|_| self.step(size)).sum::<Result<f64>>()?;
            report.gradients += length;
            report.blow_ups += usize::from(!error.is_finite());
            if !accepts(error, random.ln_uniform()) {
                self.point.copy(&saved);
                self.point.blend = REVERSED;
                report.rejections += 1;
            }
        }
        Ok(report)
    }

    fn dimension(&self) -> f64 {
        self.gradient.len() as f64
    }

    /// Returns the change in energy.
    fn step(&mut self, size: f64) -> Result<f64> {
        let before = self.point.log_density;
        let first = self.kick(size / 2.0);
        self.point.particle.drift(self.point.blend, size);
        self.evaluate()?;
        Ok(first + self.kick(size / 2.0) + (before - self.point.log_density))
    }

    fn evaluate(&mut self) -> Result<()> {
        let Point { particle, blend, products, log_density } = &mut self.point;
        let (log_prior, rows) = (particle.weigh(), self.batches.next());
        let fit = self.objective.gradient(
            self.problem,
            particle.weights(),
            rows.as_slice(),
            &self.likelihood,
            &mut self.gradient,
        )?;
        *products = particle.pull_back(&mut self.gradient, &mut self.squares, self.limit)?;
        (*blend, *log_density) = (UNBLENDED, log_prior + fit.log_likelihood);
        Ok(())
    }

    /// Adds noise to the velocity, which keeps a correlation of about exp(−`decay`) with what it was.
    fn refresh(&mut self, decay: f64, random: &mut Random) {
        let (kept, noise) = (self.unit_blend(), ((2.0 * decay).exp_m1() / self.dimension()).sqrt());
        self.point.products = self.point.particle.refresh(kept, noise, random.stream());
        self.point.blend = UNBLENDED;
    }

    /// The blend, scaled so that the velocity has unit length.
    fn unit_blend(&self) -> Blend {
        let (Blend { velocity: a, force: b }, products) = (self.point.blend, self.point.products);
        let length =
            (a * a * products.velocity + 2.0 * a * b * products.cross + b * b * products.force)
                .sqrt();
        if length == 0.0 { UNBLENDED } else { Blend { velocity: a / length, force: b / length } }
    }

    /// Turns the velocity towards the force for a time `duration`. Returns the kinetic energy gained.
    fn kick(&mut self, duration: f64) -> f64 {
        let (Blend { velocity: a, force: b }, products) = (self.unit_blend(), self.point.products);
        let (force, freedom) = (products.force.sqrt(), self.dimension() - 1.0);
        if force == 0.0 {
            self.point.blend = Blend { velocity: a, force: b };
            return 0.0;
        }
        let cosine = ((a * products.cross + b * products.force) / force).clamp(-1.0, 1.0);
        let turn = duration * force / freedom;
        let lost = -(-turn).exp_m1();
        let kept = 1.0 - lost;
        let growth = -(1.0 - cosine) * lost * (1.0 + kept) / 2.0;
        let along = lost * (1.0 + kept + cosine * lost) / (2.0 * force);
        self.point.blend = Blend {
            velocity: kept * a / (1.0 + growth),
            force: (kept * b + along) / (1.0 + growth),
        };
        freedom * (turn + growth.ln_1p())
    }
}

/// The Metropolis rule, which rejects an energy error that is not finite.
fn accepts(energy_error: f64, ln_uniform: f64) -> bool {
    energy_error.is_finite() && ln_uniform < -energy_error
}

#[cfg(test)]
mod tests {
    use super::accepts;

    #[test]
    fn an_energy_that_is_not_finite_is_rejected() {
        for error in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            assert!(!accepts(error, -30.0));
        }
        assert!(accepts(1.0, -1.1) && !accepts(1.0, -0.9));
    }
}
