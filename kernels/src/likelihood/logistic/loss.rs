//! The log likelihood of the mixture, and its derivatives.
//!
//! The largest exponent of the three parts is taken out before they are added, so nothing
//! underflows, and a row needs one logarithm.

use super::LN_TINY;
use super::law::{LogisticMixture, Prepared};
use super::probability::{Censoring, Probability};
use super::rows::Rows;
use super::truncation::Truncation;
use crate::backend::{Backend, dispatch, dispatch_twice};
use crate::error::{Error, check_length};
use crate::likelihood::Observations;
use crate::likelihood::mixture::add_exp;
use crate::math::sweep;
use crate::simd::{Lanes, Simd};

/// A target counts as no more than this many s away, so that no distance is infinite.
const FARTHEST: f32 = 1e30;

/// A weighted log likelihood, and its derivatives in the settings of a [`LogisticMixture`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MixtureFit {
    /// The weighted log likelihood.
    pub log_likelihood: f64,
    /// The derivatives in `ln_scale`, both `offsets`, the logarithms of both `widths`, and both `logits`.
    pub gradient: [f64; 7],
}

/// Evaluates `$body` with constants that tell the kind of support, so that each has a loop of its
/// own, free of branches.
macro_rules! with_support {
    ($law:expr, |$GRID:ident, $OPEN:ident| $body:block) => {
        match ($law.step > 0.0, $law.open.is_some()) {
            (true, _) => with_support!(@ $GRID = true, $OPEN = false, $body),
            (_, true) => with_support!(@ $GRID = false, $OPEN = true, $body),
            _ => with_support!(@ $GRID = false, $OPEN = false, $body),
        }
    };
    (@ $($name:ident = $value:literal,)* $body:block) => {{
        $(const $name: bool = $value;)*
        $body
    }};
}

impl LogisticMixture {
    /// Returns the log likelihood, and replaces each output by the derivative in it.
    ///
    /// A target's likelihood is a probability on a grid or at a bound, and otherwise a density. One
    /// that is beyond a bound counts as at it. One that is off the grid gets a cell around itself.
    pub fn differentiate(
        &self,
        backend: Backend,
        outputs: &mut [f32],
        observations: Observations,
    ) -> Result<MixtureFit, Error> {
        let Observations { targets, weights, power } = observations;
        observations.check()?;
        let (law, mut totals) = (self.prepare(outputs.len(), targets.len())?, [0.0; 8]);
        law.for_each_block(outputs, |rows, outputs| {
            let reads = [&targets[rows.clone()], &weights[rows]];
            let sums = with_support!(law, |GRID, OPEN| {
                law.differentiate_block::<GRID, OPEN>(backend, reads, power as f32, outputs)
            });
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += power * sum);
        });
        let [log_likelihood, gradient @ ..] = totals;
        Ok(MixtureFit { log_likelihood, gradient })
    }

    /// Adds the likelihood of `at` to a sum that is kept as `total × exp(peak)`, so cannot
    /// underflow. An empty sum is a `peak` of `f32::MIN` and a `total` of 0.
    pub fn add_density(
        &self,
        backend: Backend,
        outputs: &[f32],
        at: &[f32],
        sums: [&mut [f32]; 2],
    ) -> Result<(), Error> {
        sums.iter().try_for_each(|sum| check_length("a running sum", sum.len(), at.len()))?;
        let law = self.prepare(outputs.len(), at.len())?;
        let [f, g, a1, d, a2] = law.split(outputs);
        with_support!(law, |GRID, OPEN| {
            law.add_density::<GRID, OPEN>(backend, [at, f, g, a1, d, a2], sums)
        });
        Ok(())
    }
}

/// The derivatives of a row's ln P in one part's offset and log width, and the part's share of P.
#[derive(Clone, Copy)]
struct Slopes<S: Simd> {
    offset: Lanes<S>,
    ln_width: Lanes<S>,
    share: Lanes<S>,
}

impl Prepared {
    fn differentiate_block<const GRID: bool, const OPEN: bool>(
        &self,
        backend: Backend,
        reads: [&[f32]; 2],
        power: f32,
        outputs: [&mut [f32]; 5],
    ) -> [f64; 8] {
        dispatch_twice!(backend, |simd| {
            sweep(
                simd,
                reads,
                outputs,
                #[inline(always)]
                |_, [y, weight], outputs| {
                    self.differentiate::<_, GRID, OPEN>(y, weight, power, outputs)
                },
            )
        })
    }

    fn add_density<const GRID: bool, const OPEN: bool>(
        &self,
        backend: Backend,
        reads: [&[f32]; 6],
        sums: [&mut [f32]; 2],
    ) {
        dispatch!(backend, |simd| {
            sweep(
                simd,
                reads,
                sums,
                #[inline(always)]
                |_, [y, outputs @ ..], [peak, total]| {
                    add_exp(self.observe::<_, GRID, OPEN>(&self.at(outputs), y).0, peak, total);
                    []
                },
            )
        });
    }

    /// Replaces `outputs` by their derivatives, and returns the terms of a [`MixtureFit`].
    #[cfg_attr(not(unoptimised), inline(always))]
    fn differentiate<S: Simd, const GRID: bool, const OPEN: bool>(
        &self,
        y: Lanes<S>,
        weight: Lanes<S>,
        power: f32,
        outputs: &mut [Lanes<S>; 5],
    ) -> [Lanes<S>; 8] {
        let (rows, y) = (self.at(*outputs), weight.abs().gt(0.0).select(y, 0.0));
        let (value, [bulk, shoulder, tail]) = self.observe::<S, GRID, OPEN>(&rows, y);
        // s multiplies each part's width, and its offset.
        let by_offsets = shoulder.offset.mul_add(rows.offsets[1], tail.offset * rows.offsets[2]);
        let slopes = rows.in_outputs([
            (bulk.offset + shoulder.offset + tail.offset) * rows.inverse_scale,
            bulk.ln_width + shoulder.ln_width + tail.ln_width + by_offsets,
            shoulder.share - rows.chances[1],
            shoulder.offset,
            tail.share - rows.chances[2],
        ]);
        for (output, &slope) in outputs.iter_mut().zip(&slopes) {
            *output = (slope * (weight * power)).flush();
        }
        let [_, g, a1, d, a2] = slopes;
        let mut terms = [value, g, d, tail.offset, shoulder.ln_width, tail.ln_width, a1, a2];
        for term in &mut terms {
            *term = *term * weight;
        }
        terms
    }

    /// ln P(y), and its derivatives in each part.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn observe<S: Simd, const GRID: bool, const OPEN: bool>(
        &self,
        rows: &Rows<S>,
        y: Lanes<S>,
    ) -> (Lanes<S>, [Slopes<S>; 3]) {
        let censoring = Censoring::new(self, y);
        let y = y.at_least(self.bounds[0]).at_most(self.bounds[1]);
        let parts = [
            self.probability::<S, GRID, OPEN>(rows, 0, y, censoring),
            self.probability::<S, GRID, OPEN>(rows, 1, y, censoring),
            self.probability::<S, GRID, OPEN>(rows, 2, y, censoring),
        ];
        let exponents = [
            parts[0].exponent,
            parts[1].exponent + rows.logits[1],
            parts[2].exponent + rows.logits[2],
        ];
        let largest = exponents[0].at_least(exponents[1]).at_least(exponents[2]);
        // A narrow part's factor may be larger than a wide one's by the ratio of their widths.
        let least = LN_TINY - self.ln_widest;
        let terms = [
            (exponents[0] - largest).exp_from(least) * parts[0].factor,
            (exponents[1] - largest).exp_from(least) * parts[1].factor,
            (exponents[2] - largest).exp_from(least) * parts[2].factor,
        ];
        let total = terms[0] + terms[1] + terms[2];
        let inverse_total = total.recip();
        let mut slopes = [Slopes { offset: total, ln_width: total, share: total }; 3];
        for k in 0..3 {
            let share = terms[k] * inverse_total;
            let offset = parts[k].by_location * rows.inverse_widths[k] * share;
            slopes[k] = Slopes { offset, ln_width: parts[k].by_ln_width * share, share };
        }
        // Times 2⁴⁰, even the product of the least of each factor is a normal number.
        let chance = total * (1u64 << 40) as f32 * rows.chances[0];
        let chance = if GRID {
            chance
        } else {
            censoring.at_either.select(chance, chance * rows.inverse_scale)
        };
        // The logarithm would lose a NaN, which 0 × the total keeps.
        (total.mul_add(0.0, largest) + chance.ln_over_power_of_two(40), slopes)
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn probability<S: Simd, const GRID: bool, const OPEN: bool>(
        &self,
        rows: &Rows<S>,
        part: usize,
        y: Lanes<S>,
        censoring: Censoring<S>,
    ) -> Probability<S> {
        let inverse_width = rows.inverse_widths[part];
        let residual = ((y - rows.location) * rows.inverse_scale).within(FARTHEST);
        let z = (residual - rows.offsets[part]) * inverse_width;
        match self.open {
            _ if GRID => {
                let eta = rows.inverse_scale * (inverse_width * (self.step / 2.0));
                Probability::of_cell(z, eta, censoring)
            }
            open if OPEN => {
                let open @ (bound, sign) = open.unwrap_or_default();
                let truncation = Truncation::new(rows, part, open);
                let past_bound = ((y - bound) * rows.inverse_scale).within(FARTHEST);
                let z = truncation.distance(z, past_bound * inverse_width, sign);
                Probability::of_point(z, inverse_width, censoring).truncated(truncation, sign)
            }
            _ => Probability::of_point(z, inverse_width, censoring),
        }
    }
}
