//! The elementwise steps of microcanonical dynamics, in the coordinates u with θ = σ sinh u.
//!
//! An active weight has |u| near −ln σ, which may be in the thousands and must still move by
//! thousandths. So u is kept as a whole number and a fraction, and neither sinh u nor σ is formed:
//! θ = exp(ln σ + excess) × sinh(u ∓ excess), where the excess is what |u| has beyond 40.

use crate::backend::{Backend, dispatch, dispatch_twice};
use crate::dist::{Density, Family, PreparedDensity, Stream, check_ln_scale};
use crate::error::{Error, check_length, check_range};
use crate::math::sweep;

/// sinh² of this is finite in `f32`, and on the asymptote of every density.
const LARGEST_ANGLE: f32 = 40.0;

/// Inner products of a particle's velocity v and preconditioned force f.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Products {
    /// v·v
    pub velocity: f64,
    /// v·f
    pub cross: f64,
    /// f·f
    pub force: f64,
}

/// The new velocity `velocity × v + force × f`.
///
/// Any number of kicks under one force is such a blend, so kicks cost no pass of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blend {
    /// The factor of v.
    pub velocity: f64,
    /// The factor of f.
    pub force: f64,
}

/// A point that moves under a heavy-tailed prior and an outside force on its weights.
///
/// A step is [`drift`](Particle::drift), [`weigh`](Particle::weigh), the caller's gradient in the
/// [`weights`](Particle::weights), and [`pull_back`](Particle::pull_back). None allocates.
#[derive(Debug)]
pub struct Particle {
    backend: Backend,
    density: PreparedDensity,
    /// All the vectors, so that `clone_from` is one copy. See [`Fields`].
    storage: Vec<f32>,
}

struct Fields<'a> {
    ln_scales: &'a mut [f32],
    /// The preconditioner P.
    metric: &'a mut [f32],
    whole: &'a mut [f32],
    fraction: &'a mut [f32],
    velocity: &'a mut [f32],
    force: &'a mut [f32],
    weights: &'a mut [f32],
    /// dθ/du
    jacobian: &'a mut [f32],
}

const FIELDS: usize = 8;

impl Clone for Particle {
    fn clone(&self) -> Self {
        Particle { storage: self.storage.clone(), ..*self }
    }

    fn clone_from(&mut self, source: &Self) {
        (self.backend, self.density) = (source.backend, source.density);
        self.storage.clone_from(&source.storage);
    }
}

impl Particle {
    /// A particle at `position`, with velocity v and diagonal preconditioner P (`metric`).
    ///
    /// # Errors
    /// If the density is invalid, the slices are empty or differ in length, or a log scale is
    /// outside [`MIN_LN_SCALE`](crate::MIN_LN_SCALE) to [`MAX_LN_SCALE`](crate::MAX_LN_SCALE).
    pub fn new(
        backend: Backend,
        density: Density,
        ln_scales: &[f32],
        position: &[f64],
        velocity: &[f32],
        metric: &[f32],
    ) -> Result<Particle, Error> {
        let len = ln_scales.len();
        check_range("the number of scales", len as f64, len > 0, "at least 1")?;
        check_length("position", position.len(), len)?;
        check_length("velocity", velocity.len(), len)?;
        check_length("metric", metric.len(), len)?;
        ln_scales.iter().try_for_each(|&ln_scale| check_ln_scale(ln_scale.into()))?;
        let storage = vec![0.0; FIELDS * len];
        let mut particle = Particle { backend, density: density.prepare()?, storage };
        let fields = particle.fields();
        fields.ln_scales.copy_from_slice(ln_scales);
        fields.velocity.copy_from_slice(velocity);
        fields.metric.copy_from_slice(metric);
        for ((whole, fraction), &u) in fields.whole.iter_mut().zip(fields.fraction).zip(position) {
            *whole = (u + 0.5f64.copysign(u)) as i32 as f32;
            *fraction = (u - f64::from(*whole)) as f32;
        }
        Ok(particle)
    }

    fn len(&self) -> usize {
        self.storage.len() / FIELDS
    }

    fn fields(&mut self) -> Fields<'_> {
        let len = self.len();
        let mut parts = self.storage.chunks_exact_mut(len);
        let [ln_scales, metric, whole, fraction, velocity, force, weights, jacobian] =
            [(); FIELDS].map(|()| parts.next().unwrap_or_default());
        Fields { ln_scales, metric, whole, fraction, velocity, force, weights, jacobian }
    }

    /// The field with this index in [`Fields`].
    fn field(&self, index: usize) -> &[f32] {
        &self.storage[index * self.len()..][..self.len()]
    }

    /// The coordinates u.
    pub fn position(&self) -> impl ExactSizeIterator<Item = f64> {
        let parts = self.field(2).iter().zip(self.field(3));
        parts.map(|(&whole, &fraction)| f64::from(whole) + f64::from(fraction))
    }

    /// The preconditioner P.
    pub fn metric(&self) -> &[f32] {
        self.field(1)
    }

    /// The velocity v.
    pub fn velocity(&self) -> &[f32] {
        self.field(4)
    }

    /// The force f, as of the last [`pull_back`](Particle::pull_back).
    pub fn force(&self) -> &[f32] {
        self.field(5)
    }

    /// The weights θ, as of the last [`weigh`](Particle::weigh). Negligible ones are zero.
    pub fn weights(&self) -> &[f32] {
        self.field(6)
    }

    /// Sets v to `blend`, and then adds `step × P v` to u.
    pub fn drift(&mut self, blend: Blend, step: f64) {
        let (keep, pull, step) = (blend.velocity as f32, blend.force as f32, step as f32);
        let backend = self.backend;
        let Fields { metric, whole, fraction, velocity, force, .. } = self.fields();
        dispatch!(backend, |simd| {
            sweep(
                simd,
                [metric, force],
                [velocity, whole, fraction],
                #[inline(always)]
                |_, [metric, force], [velocity, whole, fraction]| {
                    *velocity = velocity.mul_add(keep, force * pull);
                    let moved = velocity.mul_add(metric * step, *fraction);
                    let carry = moved.round();
                    (*whole, *fraction) = (*whole + carry, moved - carry);
                    []
                },
            )
        });
    }

    /// Computes the weights at u, and returns the log prior density of u: Σ ln h(sinh u) + ln cosh u.
    pub fn weigh(&mut self) -> f64 {
        let (backend, PreparedDensity { family, ln_peak, .. }) = (self.backend, self.density);
        let Fields { ln_scales, whole, fraction, force, weights, jacobian, .. } = self.fields();
        let [sum] = dispatch_twice!(backend, |simd| {
            sweep(
                simd,
                [ln_scales, whole, fraction],
                [weights, jacobian, force],
                #[inline(always)]
                |_, [ln_scale, whole, fraction], [weight, jacobian, force]| {
                    let excess = (whole.abs() - LARGEST_ANGLE).at_least(0.0);
                    let (sinh, cosh) = (whole.within(LARGEST_ANGLE) + fraction).sinh_cosh();
                    let scale = (ln_scale + excess).exp();
                    *jacobian = (scale * cosh).flush();
                    *weight = (scale * sinh).flush();
                    if let Family::SinhNormal = family {
                        *force = -(whole + fraction);
                        return [*force * *force * -0.5];
                    }
                    let (value, slope) = family.at(sinh, excess);
                    // d/du (ln h(sinh u) + ln cosh u) = (ln h)′ cosh u + tanh u
                    *force = slope.mul_add(cosh, sinh / cosh);
                    [value + cosh.ln() + excess]
                },
            )
        });
        sum + self.len() as f64 * ln_peak
    }

    /// Finishes the force after [`weigh`](Particle::weigh): f = P g, where g is the gradient in u
    /// of the log prior plus that of a function whose gradient in θ is `gradient`.
    ///
    /// Where |f| would pass `limit`, which may be infinite, P is first lowered to prevent that.
    /// It adds g² to `squares`, and zeroes `gradient` for the next step.
    ///
    /// # Errors
    /// If a slice does not have one value for each weight.
    pub fn pull_back(
        &mut self,
        gradient: &mut [f32],
        squares: &mut [f32],
        limit: f32,
    ) -> Result<Products, Error> {
        check_length("gradient", gradient.len(), self.len())?;
        check_length("squares", squares.len(), self.len())?;
        let backend = self.backend;
        let Fields { metric, velocity, force, jacobian, .. } = self.fields();
        let [velocity, cross, force] = dispatch!(backend, |simd| {
            sweep(
                simd,
                [velocity, jacobian],
                [force, metric, gradient, squares],
                #[inline(always)]
                |_, [velocity, jacobian], [force, metric, gradient, square]| {
                    let total = gradient.mul_add(jacobian, *force);
                    *metric = metric.at_most(simd.splat(limit) / total.abs());
                    (*force, *gradient) = (total * *metric, simd.splat(0.0));
                    *square = total.mul_add(total, *square);
                    [velocity * velocity, velocity * *force, *force * *force]
                },
            )
        });
        Ok(Products { velocity, cross, force })
    }

    /// Sets v to `blend` plus `noise` times the Gaussian draws of `stream`.
    pub fn refresh(&mut self, blend: Blend, noise: f64, stream: Stream) -> Products {
        let (keep, pull, noise) = (blend.velocity as f32, blend.force as f32, noise as f32);
        let backend = self.backend;
        let Fields { velocity, force, .. } = self.fields();
        let [velocity, cross, force] = dispatch_twice!(backend, |simd| {
            sweep(
                simd,
                [force],
                [velocity],
                #[inline(always)]
                |index, [force], [velocity]| {
                    let draw = stream.draw(simd, Family::Gaussian, index);
                    *velocity = draw.mul_add(noise, velocity.mul_add(keep, force * pull));
                    [*velocity * *velocity, *velocity * force, force * force]
                },
            )
        });
        Products { velocity, cross, force }
    }
}
