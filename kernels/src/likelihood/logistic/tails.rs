//! Tails of the latent value. An observation rises with it, so has its quantiles, once they are
//! moved to the support.

use super::law::{LogisticMixture, Prepared};
use super::rows::Rows;
use super::truncation::Truncation;
use crate::backend::{Backend, dispatch};
use crate::error::{Error, check_length};
use crate::likelihood::Tail;
use crate::math::sweep;
use crate::simd::{Lanes, Simd};

impl LogisticMixture {
    /// Adds the probability that the latent value is beyond `at` to `mass`, and its density there
    /// to `density`. Of the support, only an open bound plays a part.
    pub fn add_tail(
        &self,
        backend: Backend,
        outputs: &[f32],
        at: &[f32],
        tail: Tail,
        [mass, density]: [&mut [f32]; 2],
    ) -> Result<(), Error> {
        check_length("a running sum", mass.len(), at.len())?;
        check_length("a running sum", density.len(), at.len())?;
        let law = self.prepare(outputs.len(), at.len())?;
        let [f, g, a1, d, a2] = law.split(outputs);
        dispatch!(backend, |simd| {
            sweep(
                simd,
                [at, f, g, a1, d, a2],
                [mass, density],
                #[inline(always)]
                |_, [at, outputs @ ..], [mass, density]| {
                    [*mass, *density] =
                        law.add_parts(&law.at(outputs), at, tail, [*mass, *density]);
                    []
                },
            )
        });
        Ok(())
    }
}

impl Prepared {
    #[cfg_attr(not(unoptimised), inline(always))]
    pub(super) fn add_parts<S: Simd>(
        &self,
        rows: &Rows<S>,
        at: Lanes<S>,
        tail: Tail,
        [mut mass, mut density]: [Lanes<S>; 2],
    ) -> [Lanes<S>; 2] {
        let sign = if tail == Tail::Upper { 1.0 } else { -1.0 };
        for part in 0..3 {
            let (own_mass, own_density) = self.tail(rows, part, at, sign);
            mass = own_mass.mul_add(rows.chances[part], mass);
            density = own_density.mul_add(rows.chances[part], density);
        }
        [mass, density]
    }

    /// One part's probability beyond `at` in the direction of `sign`, and its density there.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn tail<S: Simd>(
        &self,
        rows: &Rows<S>,
        part: usize,
        at: Lanes<S>,
        sign: f32,
    ) -> (Lanes<S>, Lanes<S>) {
        let inverse_scale = rows.inverse_scale * rows.inverse_widths[part];
        let z = (at - rows.location).mul_add(rows.inverse_scale, -rows.offsets[part])
            * rows.inverse_widths[part];
        let Some(open @ (bound, inward)) = self.open else {
            let [beyond, within] = logistic(z * sign);
            return (beyond, beyond * within * inverse_scale);
        };
        let (truncation, past_bound) =
            (Truncation::new(rows, part, open), (at - bound) * inverse_scale);
        let [inner, outer] = logistic(truncation.distance(z, past_bound, inward) * inward);
        let gain = truncation.gain();
        // (σ(z) − σ(−u))/σ(u) = σ(z) (1 − e^(−z − u)), which does not cancel near the bound.
        let to_bound = outer * -(-past_bound.abs()).at_least(-87.0).exp_m1();
        let (mass, outside) = if sign == inward { (inner * gain, 1.0) } else { (to_bound, 0.0) };
        let is_outside = (past_bound * inward).lt(0.0);
        let density = inner * outer * gain * inverse_scale;
        (is_outside.select(outside, mass.at_least(0.0).at_most(1.0)), is_outside.clear(density))
    }
}

/// σ(−z) and σ(z).
#[cfg_attr(not(unoptimised), inline(always))]
fn logistic<S: Simd>(z: Lanes<S>) -> [Lanes<S>; 2] {
    let fall = (-z.abs()).exp();
    let larger = (fall + 1.0).recip();
    [z.gt(0.0).select(fall * larger, larger), z.gt(0.0).select(larger, fall * larger)]
}
