//! Isokinetic dynamics: the velocity v has unit length, and the force f only turns it.
//!
//! A step is a half kick, a drift and a half kick. Its change in energy ΔE would be zero in exact
//! dynamics, so it measures the step's error.

use heavytail_kernels::{Blend, Particle, Products};

use crate::base::{Random, Result};
use crate::density::sinh::Point;
use crate::density::{Batches, LogDensity};
use crate::model::likelihood::Law;

const UNBLENDED: Blend = Blend { velocity: 1.0, force: 0.0 };
const REVERSED: Blend = Blend { velocity: -1.0, force: 0.0 };

pub(super) struct Integrator<'a> {
    density: &'a mut LogDensity,
    law: Law,
    batches: Batches,
    point: Point,
    /// The true velocity, in terms of the particle's and its force.
    blend: Blend,
    log_density: f64,
}

/// Everything that a rejection restores.
pub(super) struct Snapshot {
    particle: Particle,
    products: Products,
    log_density: f64,
}

impl<'a> Integrator<'a> {
    pub fn new(
        density: &'a mut LogDensity,
        law: Law,
        batches: Batches,
        point: Point,
    ) -> Result<Self> {
        density.plan_pruning(point.particle.weights(), batches.size())?;
        let mut integrator =
            Integrator { density, law, batches, point, blend: UNBLENDED, log_density: 0.0 };
        integrator.evaluate()?;
        Ok(integrator)
    }

    /// The point, with its true velocity.
    pub fn finish(mut self) -> Point {
        let blend = self.unit_blend();
        self.point.particle.drift(blend, 0.0);
        self.point
    }

    pub fn dimension(&self) -> f64 {
        self.point.squares.len() as f64
    }

    /// Whether the gradients are of minibatches.
    pub fn is_noisy(&self) -> bool {
        self.batches.count() > 1
    }

    pub fn snapshot(&self) -> Snapshot {
        let Point { particle, products, .. } = &self.point;
        Snapshot { particle: particle.clone(), products: *products, log_density: self.log_density }
    }

    /// Overwrites a snapshot, without allocating. Call it straight after a [`refresh`](Self::refresh).
    pub fn save(&self, to: &mut Snapshot) {
        to.particle.clone_from(&self.point.particle);
        (to.products, to.log_density) = (self.point.products, self.log_density);
    }

    pub fn restore_reversed(&mut self, from: &Snapshot) {
        self.point.particle.clone_from(&from.particle);
        (self.point.products, self.log_density) = (from.products, from.log_density);
        self.blend = REVERSED;
    }

    /// Returns ΔE.
    pub fn step(&mut self, size: f64) -> Result<f64> {
        let before = self.log_density;
        let first = self.kick(size / 2.0);
        self.point.particle.drift(self.blend, size);
        self.evaluate()?;
        Ok(first + self.kick(size / 2.0) + (before - self.log_density))
    }

    /// v ← v + √((e^(2 `decay`) − 1)/d) z, which leaves a correlation of about e^(−`decay`).
    pub fn refresh(&mut self, decay: f64, random: &mut Random) {
        let (kept, noise) = (self.unit_blend(), ((2.0 * decay).exp_m1() / self.dimension()).sqrt());
        self.point.products = self.point.particle.refresh(kept, noise, random.stream());
        self.blend = UNBLENDED;
    }

    fn evaluate(&mut self) -> Result<()> {
        let evaluation = self.density.evaluate(&mut self.point, &self.law, &self.batches.next())?;
        (self.blend, self.log_density) = (UNBLENDED, evaluation.value());
        Ok(())
    }

    /// The blend, scaled so that the velocity has unit length.
    fn unit_blend(&self) -> Blend {
        let Blend { velocity: a, force: b } = self.blend;
        let Products { velocity, cross, force } = self.point.products;
        let length = (a * a * velocity + 2.0 * a * b * cross + b * b * force).sqrt();
        if length == 0.0 { UNBLENDED } else { Blend { velocity: a / length, force: b / length } }
    }

    /// v ← (v + e (sinh δ + c (cosh δ − 1)))/(cosh δ + c sinh δ), where e = f/|f|, c = e·v and
    /// δ = `duration` |f|/(d − 1). Returns the kinetic energy gained, (d − 1) ln(cosh δ + c sinh δ).
    /// Both are written in e^(−δ), which cannot overflow.
    fn kick(&mut self, duration: f64) -> f64 {
        let (Blend { velocity: a, force: b }, products) = (self.unit_blend(), self.point.products);
        let (force, freedom) = (products.force.sqrt(), self.dimension() - 1.0);
        if force == 0.0 {
            self.blend = Blend { velocity: a, force: b };
            return 0.0;
        }
        let cosine = ((a * products.cross + b * products.force) / force).clamp(-1.0, 1.0);
        let delta = duration * force / freedom;
        let lost = -(-delta).exp_m1();
        let kept = 1.0 - lost;
        let growth = -(1.0 - cosine) * lost * (1.0 + kept) / 2.0;
        let along = lost * (1.0 + kept + cosine * lost) / (2.0 * force);
        self.blend = Blend {
            velocity: kept * a / (1.0 + growth),
            force: (kept * b + along) / (1.0 + growth),
        };
        freedom * (delta + growth.ln_1p())
    }
}
