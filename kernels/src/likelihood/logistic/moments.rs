//! The mean and the variance of an observation.
//!
//! Places are measured from the *base*, the point of the support nearest to f. So a small scale
//! keeps its accuracy beside a large f, and so does a small chance of leaving a bound.

use super::law::{LogisticMixture, Prepared};
use super::rows::Rows;
use super::side::Side;
use super::truncation::Truncation;
use crate::backend::{Backend, dispatch};
use crate::error::Error;
use crate::math::sweep;
use crate::simd::{Lanes, Simd};

/// f counts as no larger than this, so that differences of places are finite.
const FARTHEST: f32 = 1e37;

impl LogisticMixture {
    /// Writes the mean of each row's observation. It is within the bounds.
    pub fn means(&self, backend: Backend, outputs: &[f32], means: &mut [f32]) -> Result<(), Error> {
        let law = self.prepare(outputs.len(), means.len())?;
        dispatch!(backend, |simd| {
            sweep(
                simd,
                law.split(outputs),
                [means],
                #[inline(always)]
                |_, outputs, [mean]| {
                    *mean = law.mean(&law.at(outputs));
                    []
                },
            )
        });
        Ok(())
    }

    /// Writes the variance of each row's observation. It is `f32::MAX` if that of a part, or the
    /// square of its distance from the mean, overflows.
    pub fn variances(
        &self,
        backend: Backend,
        outputs: &[f32],
        variances: &mut [f32],
    ) -> Result<(), Error> {
        let law = self.prepare(outputs.len(), variances.len())?;
        dispatch!(backend, |simd| {
            sweep(
                simd,
                law.split(outputs),
                [variances],
                #[inline(always)]
                |_, outputs, [variance]| {
                    *variance = law.variance(&law.at(outputs));
                    []
                },
            )
        });
        Ok(())
    }

    /// Replaces each output of `rows` rows by the derivative of its row's mean in it.
    pub fn differentiate_means(
        &self,
        backend: Backend,
        outputs: &mut [f32],
        rows: usize,
    ) -> Result<(), Error> {
        let law = self.prepare(outputs.len(), rows)?;
        law.for_each_block(outputs, |_, outputs| {
            dispatch!(backend, |simd| {
                sweep(
                    simd,
                    [],
                    outputs,
                    #[inline(always)]
                    |_, [], outputs| {
                        *outputs = law.mean_slopes(&law.at(*outputs));
                        []
                    },
                )
            });
        });
        Ok(())
    }
}

/// Each kernel is inlined, and computes only the fields that it reads.
struct Moments<S: Simd> {
    base: Lanes<S>,
    mean: Lanes<S>,
    parts: [Part<S>; 3],
}

/// The moments of one part, and the derivatives of its mean.
#[derive(Clone, Copy)]
struct Part<S: Simd> {
    /// The mean is their sum.
    centre: Lanes<S>,
    shift: Lanes<S>,
    variance: Lanes<S>,
    by_location: Lanes<S>,
    by_ln_scale: Lanes<S>,
}

impl<S: Simd> Part<S> {
    #[cfg_attr(not(unoptimised), inline(always))]
    fn mean(&self) -> Lanes<S> {
        self.centre + self.shift
    }

    /// Censoring puts what is cut off on the bound, so about that bound the truncated moments are
    /// the censored ones over σ(u). `per_scale` is ∂u/∂location.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn truncated(self, truncation: Truncation<S>, bound: Lanes<S>, per_scale: Lanes<S>) -> Self {
        let (Truncation { depth, is_raised, lost, .. }, gain) = (truncation, truncation.gain());
        let distance = (self.centre - bound) + self.shift;
        let moved = distance * lost;
        Part {
            centre: self.centre,
            shift: moved.mul_add(gain, self.shift),
            variance: (self.variance - moved * gain * distance) * gain,
            by_location: is_raised.clear((self.by_location - moved * per_scale) * gain),
            by_ln_scale: moved.mul_add(depth, self.by_ln_scale) * gain,
        }
    }
}

impl Prepared {
    #[cfg_attr(not(unoptimised), inline(always))]
    fn moments<S: Simd>(&self, rows: &Rows<S>) -> Moments<S> {
        let (location, zero) = (rows.location.within(FARTHEST), rows.scale.simd.splat(0.0));
        let base = self.inside(self.on_grid(location, self.origin));
        let blank = Part {
            centre: zero,
            shift: zero,
            variance: zero,
            by_location: zero,
            by_ln_scale: zero,
        };
        let (mut mean, mut parts) = (zero, [blank; 3]);
        for (k, part) in parts.iter_mut().enumerate() {
            *part = self.part(rows, k, rows.offsets[k].mul_add(rows.scale, location - base), base);
            mean = part.mean().mul_add(rows.chances[k], mean);
        }
        Moments { base, mean, parts }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub(super) fn mean<S: Simd>(&self, rows: &Rows<S>) -> Lanes<S> {
        let Moments { base, mean, .. } = self.moments(rows);
        self.inside(base + mean)
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn variance<S: Simd>(&self, rows: &Rows<S>) -> Lanes<S> {
        let Moments { mean, parts, .. } = self.moments(rows);
        let mut sum = mean.simd.splat(0.0);
        for (part, &chance) in parts.iter().zip(&rows.chances) {
            let apart = part.mean() - mean;
            sum = apart.mul_add(apart, part.variance).mul_add(chance, sum);
        }
        // An overflow may have left NaN, but only a NaN among the outputs reaches the mean.
        sum.abs().lt(f32::MAX).select(sum.at_least(0.0), mean.mul_add(0.0, f32::MAX))
    }

    /// The mean's derivative in each of the five outputs.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(super) fn mean_slopes<S: Simd>(&self, rows: &Rows<S>) -> [Lanes<S>; 5] {
        let (Moments { mean, parts, .. }, zero) = (self.moments(rows), rows.scale.simd.splat(0.0));
        let (mut by_f, mut by_ln_scale) = (zero, zero);
        for (k, part) in parts.iter().enumerate() {
            by_f = part.by_location.mul_add(rows.chances[k], by_f);
            let own = part.by_location.mul_add(rows.offsets[k] * rows.scale, part.by_ln_scale);
            by_ln_scale = own.mul_add(rows.chances[k], by_ln_scale);
        }
        let by_d = parts[1].by_location * rows.scale * rows.chances[1];
        let by_a1 = (parts[1].mean() - mean) * rows.chances[1];
        let by_a2 = (parts[2].mean() - mean) * rows.chances[2];
        rows.in_outputs([by_f, by_ln_scale, by_a1, by_d, by_a2])
    }

    /// Part `k`, whose location is measured from `base`.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn part<S: Simd>(
        &self,
        rows: &Rows<S>,
        k: usize,
        location: Lanes<S>,
        base: Lanes<S>,
    ) -> Part<S> {
        let (low, high) = (-base + self.bounds[0], -base + self.bounds[1]);
        let scale = rows.scale * rows.widths[k];
        let inverse_scale = rows.inverse_scale * rows.inverse_widths[k];
        let mut centre = self.on_grid(location, 0.0).at_least(low).at_most(high);
        let (mut gap, mut open) = (location - centre, None);
        if let Some((bound, sign)) = self.open {
            let (truncation, bound) = (Truncation::new(rows, k, (bound, sign)), -base + bound);
            // A location outside is taken from u, so that any error in u cancels against the gain.
            let is_outside = truncation.depth.lt(0.0);
            centre = is_outside.select(bound, centre);
            gap = is_outside.select(truncation.depth * scale * sign, gap);
            open = Some((truncation, bound, inverse_scale * sign));
        }
        let [has_low, has_high] = [self.bounds[0].is_finite(), self.bounds[1].is_finite()];
        let up = Side { gap, room: has_high.then_some(high - centre), scale, inverse_scale };
        let down = Side { gap: -gap, room: has_low.then_some(centre - low), ..up };
        let (up, down) = (up.terms(self), down.terms(self));
        let shift = up[0] - down[0];
        let censored = Part {
            centre,
            shift,
            variance: up[1] + down[1] - shift * shift,
            by_location: up[2] + down[2],
            by_ln_scale: up[3] - down[3],
        };
        match open {
            Some((truncation, bound, per_scale)) => {
                censored.truncated(truncation, bound, per_scale)
            }
            None => censored,
        }
    }

    /// The nearest point of the grid through `origin`, if there is a grid.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn on_grid<S: Simd>(&self, place: Lanes<S>, origin: f32) -> Lanes<S> {
        if self.step == 0.0 {
            return place;
        }
        let steps = (place - origin) * self.step.recip();
        // Further out, an `f32` has no fraction to round away.
        steps.abs().lt(4e6).select(steps.round().mul_add(self.step, origin), place)
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn inside<S: Simd>(&self, place: Lanes<S>) -> Lanes<S> {
        place.at_least(self.bounds[0]).at_most(self.bounds[1])
    }
}
