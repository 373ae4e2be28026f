//! The default likelihood: a bulk, a shoulder and a tail, censored at the target's bounds and rounded
//! to its grid. [`LogisticMixture`] has the formulas.
//!
//! Its seven coordinates are b₀ to b₂, v₁, v₂, a₁ and a₂. With s = floor + exp b₀, part k has the
//! standard deviation sₖ = s (1 + exp bₖ), the location cₖ = ε sinh vₖ, and the logit aₖ. The data pin
//! down cₖ and sₖ apart, so coordinates of that kind can move one at a time. The bulk has the standard
//! deviation s, and its location and logit are 0.

use std::f64::consts::PI;
use std::sync::Arc;

use heavytail_kernels::{Backend, LogisticMixture, Observations, Support, Tail};

use super::parameters::{Coordinates, cut, flatten_beyond, normal};
use super::{Component, Fit, Likelihood};
use crate::base::{Result, mean};

/// A logistic law's scale, in standard deviations: √3/π.
const LOGISTIC: f64 = 0.551_328_895_421_792;
/// ε, in floors of the noise: a tenth of the target's spread. Were it far below the prior's scale of
/// c, the density of v would have a gap at 0, and a chain would keep the sign that it first took.
const OFFSET_UNIT: f64 = 1e3;
/// How far outside an open bound the location is reflected, in floors: four of the target's spreads.
const MIRROR: f64 = 4e4;
/// How far beyond its range in the data a shape output may go.
const MARGIN: f32 = 0.5;
const NO_SHAPE: [[f32; 2]; 4] = [[0.0; 2]; 4];
/// The power by which a part's weight falls beyond the span.
pub(super) const FADING: f32 = 2.0;
/// The magnitudes at which each coordinate, and an offset, are cut to suit the kernel.
const LIMITS: Coordinates = [39.0, 27.0, 27.0, 700.0, 700.0, 20.0, 20.0];
const FARTHEST: f64 = 1e12;

/// The priors of the shoulder and of the tail.
struct Part {
    /// The mean and standard deviation of b, and of a.
    width: (f64, f64),
    logit: (f64, f64),
    /// The scale of the Cauchy prior on cₖ/√(s sₖ). It is small beside a wide part, so that stays centred
    /// unless its rows are clearly to one side, and symmetric outliers do not move the mean.
    offset: f64,
}

const PARTS: [Part; 2] = [
    Part { width: (0.5, 1.5), logit: (-2.5, 1.5), offset: 0.15 },
    Part { width: (2.0, 2.0), logit: (-5.0, 1.5), offset: 0.03 },
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Mixture {
    pub law: LogisticMixture,
    /// The least and greatest value of each shape output.
    pub ranges: [[f32; 2]; 4],
    /// The scale, and the distance from the location, up to which the data vouch for a part: see
    /// [`fades`](Mixture::fades).
    pub spans: [f32; 2],
}

impl Mixture {
    pub fn new(floor: f64, coordinates: Coordinates, support: Support) -> Mixture {
        let [ln_scale, b1, b2, v1, v2, a1, a2] = cut(coordinates, LIMITS);
        let scale = LOGISTIC * (floor + ln_scale.exp());
        let law = LogisticMixture {
            ln_scale: ln_scale + LOGISTIC.ln(),
            floor: LOGISTIC * floor,
            offsets: [v1, v2]
                .map(|v| (OFFSET_UNIT * floor * v.sinh() / scale).clamp(-FARTHEST, FARTHEST)),
            widths: [b1, b2].map(|b| 1.0 + b.exp()),
            logits: [a1, a2],
            support,
        };
        Mixture { law, ranges: [[f32::MIN, f32::MAX]; 4], spans: [f32::MAX; 2] }
    }

    /// The prior's centre, at this log scale.
    pub(super) fn typical(ln_scale: f64) -> Coordinates {
        let [shoulder, tail] = PARTS;
        [ln_scale, shoulder.width.0, tail.width.0, 0.0, 0.0, shoulder.logit.0, tail.logit.0]
    }

    /// The bulk alone, with no shape outputs. Its loss is convex, so no row that the inputs explain is given
    /// up as an outlier, and no outlier is learned by heart as a place of wide noise.
    pub fn bulk(self) -> Mixture {
        let (offsets, widths, logits) = ([0.0; 2], [1.0; 2], [-20.0; 2]);
        Mixture {
            law: LogisticMixture { offsets, widths, logits, ..self.law },
            ranges: NO_SHAPE,
            ..self
        }
    }

    pub(super) fn is_bulk(&self) -> bool {
        self.ranges == NO_SHAPE
    }

    /// Where the location is reflected, if a bound is open, and the sign of the way inwards.
    pub(super) fn mirror(&self) -> Option<(f32, f32)> {
        let (support, depth) = (self.law.support, MIRROR * self.law.floor / LOGISTIC);
        support.open.map(|side| match side {
            Tail::Lower => ((support.low - depth) as f32, 1.0),
            Tail::Upper => ((support.high + depth) as f32, -1.0),
        })
    }

    /// Confines predictions to what the data show, given the `outputs` at the rows of `targets`.
    pub fn confine_to(&mut self, outputs: &[f32], targets: &[f32]) {
        let extremes = |values: &[f32]| {
            values.iter().fold((f32::MAX, f32::MIN), |(a, b), &x| (a.min(x), b.max(x)))
        };
        for (range, values) in self.ranges.iter_mut().zip(outputs.chunks(targets.len()).skip(1)) {
            let (low, high) = extremes(values);
            *range = [low - MARGIN, high + MARGIN];
        }
        let Support { low: least, high: greatest, open, .. } = self.law.support;
        let (low, high) = extremes(targets);
        let farthest = |distance: &dyn Fn(f32, f32) -> f32| {
            let distances = targets.iter().zip(outputs).map(|(&y, &f)| distance(y, f));
            distances.fold(high - low, f32::max).clamp(f32::MIN_POSITIVE, f32::MAX)
        };
        // Beyond a bound a location can be anywhere, and its distance shows nothing of the noise's
        // scale. But from beyond a closed one, some part must lie as far off as the rows inside.
        let inside = |y: f32, f: f32| (y - f.clamp(least as f32, greatest as f32)).abs();
        let is_across = |y: f32| open.is_none() && least as f32 != y && greatest as f32 != y;
        let across = |y, f: f32| if is_across(y) { (y - f).abs() } else { inside(y, f) };
        // Between two bounds, no part can carry the mean away.
        if (greatest - least).is_infinite() {
            self.spans = [farthest(&inside), farthest(&across)];
        }
        if let Some(g) = outputs.chunks(targets.len()).nth(1) {
            // The bulk cannot fade, so it stops at the span. Few rows can leave all of it wider.
            let at_span = (LOGISTIC * f64::from(self.spans[0])).ln() - self.law.ln_scale;
            let typical = mean(g.iter().map(|&g| g.into())) as f32 + MARGIN;
            self.ranges[0][1] = self.ranges[0][1].min(typical.max(at_span as f32));
        } else {
            let fades = self.fades();
            for (logit, onset) in self.law.logits.iter_mut().zip(fades) {
                *logit = (*logit + f64::from(FADING * onset.min(0.0))).max(-LIMITS[5]);
            }
        }
    }

    /// For the shoulder and the tail, the g at which its reach is 1: its scale and its offset, each over its span.
    ///
    /// No row lies so far out, so the likelihood cannot tell a part there from one a thousand times
    /// further, and yet it would rule the mean. In predictions its weight falls as 1/reach².
    pub(super) fn fades(&self) -> [f32; 2] {
        let LogisticMixture { ln_scale, offsets, widths, support, .. } = self.law;
        let spans = self.spans.map(f64::from);
        [0, 1].map(|k| {
            let [width, offset] = [widths[k] / spans[0], offsets[k].abs() / spans[1]];
            let bound = if offsets[k] < 0.0 { support.low } else { support.high };
            // A bound stops a part that lies towards it. Only its inner tail reaches anywhere, and
            // that has all the weight if the bound is open.
            let ln_reach = match (bound.is_finite(), support.open) {
                (false, _) => (offset + width).ln(),
                (true, Some(_)) => width.ln(),
                (true, None) => width.ln() - offsets[k].abs() / widths[k],
            };
            -(ln_reach + ln_scale) as f32
        })
    }

    /// The gradient in the coordinates, from that in the kernel's settings.
    pub(super) fn pull_back(
        floor: f64,
        coordinates: Coordinates,
        natural: Coordinates,
    ) -> Coordinates {
        let [by_ln_scale, by_offset1, by_offset2, by_width1, by_width2, by_a1, by_a2] = natural;
        let [ln_scale, b1, b2, v1, v2, ..] = cut(coordinates, LIMITS);
        // The kernel's offsets are c/s.
        let unit = OFFSET_UNIT * floor / (LOGISTIC * (floor + ln_scale.exp()));
        let [by_offset1, by_offset2] = [(by_offset1, v1), (by_offset2, v2)]
            .map(|(slope, v)| if (unit * v.sinh()).abs() > FARTHEST { 0.0 } else { slope });
        let by_s = -unit * (by_offset1 * v1.sinh() + by_offset2 * v2.sinh());
        let by_b0 = by_ln_scale + by_s * share(ln_scale, floor);
        let (by_b1, by_b2) = (by_width1 * share(b1, 1.0), by_width2 * share(b2, 1.0));
        let (by_v1, by_v2) = (by_offset1 * unit * v1.cosh(), by_offset2 * unit * v2.cosh());
        flatten_beyond([by_b0, by_b1, by_b2, by_v1, by_v2, by_a1, by_a2], coordinates, LIMITS)
    }

    /// The log prior of all coordinates but b₀, given that one. Adds its gradient to `gradient`.
    pub(super) fn log_prior(floor: f64, at: Coordinates, gradient: &mut Coordinates) -> f64 {
        let mut value = 0.0;
        for (k, part) in PARTS.iter().enumerate() {
            let (b, v, a) = (1 + k, 3 + k, 5 + k);
            value += normal(at[b], part.width, &mut gradient[b])
                + normal(at[a], part.logit, &mut gradient[a]);
            // p(v) = (dz/dv)/(π (1 + z²)), where z = c/(offset × √(s sₖ)).
            let scale = part.offset * (floor + at[0].exp()) * (1.0 + at[b].exp()).sqrt();
            let unit = OFFSET_UNIT * floor / scale;
            let (z, by_v) = (unit * at[v].sinh(), unit * at[v].cosh());
            value += (by_v / (PI * (1.0 + z * z))).ln();
            gradient[v] += at[v].tanh() - 2.0 * z * by_v / (1.0 + z * z);
            let by_ln_sd = (z * z - 1.0) / (z * z + 1.0);
            gradient[0] += by_ln_sd * share(at[0], floor);
            gradient[b] += 0.5 * by_ln_sd * share(at[b], 1.0);
        }
        value
    }
}

/// ∂ ln(`floor` + eˣ)/∂x
fn share(x: f64, floor: f64) -> f64 {
    (1.0 + floor * (-x).exp()).recip()
}

impl Likelihood for Mixture {
    fn is_valid(&self, outputs: usize) -> bool {
        self.ranges.iter().all(|[low, high]| f32::MIN <= *low && low <= high && *high <= f32::MAX)
            && self.spans.iter().all(|span| *span > 0.0 && span.is_finite())
            && outputs <= LogisticMixture::OUTPUTS
            && self
                .means(Backend::default(), &[0.0; LogisticMixture::OUTPUTS][..outputs], &mut [0.0])
                .is_ok()
    }

    fn differentiate(
        &self,
        backend: Backend,
        outputs: &mut [f32],
        observations: Observations,
    ) -> std::result::Result<Fit, heavytail_kernels::Error> {
        let fit = self.law.differentiate(backend, outputs, observations)?;
        Ok(Fit { log_likelihood: fit.log_likelihood, gradient: fit.gradient })
    }

    fn means(&self, backend: Backend, outputs: &[f32], means: &mut [f32]) -> Result<()> {
        Ok(self.law.means(backend, outputs, means)?)
    }

    fn variances(&self, backend: Backend, outputs: &[f32], variances: &mut [f32]) -> Result<()> {
        Ok(self.law.variances(backend, outputs, variances)?)
    }

    fn differentiate_mean(&self, backend: Backend, outputs: &mut [f32]) -> Result<()> {
        Ok(self.law.differentiate_means(backend, outputs, 1)?)
    }

    fn scale(&self, g: f32) -> f64 {
        (self.law.floor + (self.law.ln_scale + f64::from(g)).min(40.0).exp()) / LOGISTIC
    }

    fn shape_range(&self, output: usize, _: f64) -> [f32; 2] {
        self.ranges[output - 1]
    }

    fn component(&self) -> Result<Arc<dyn Component>> {
        Ok(Arc::new(self.law))
    }
}

super::impl_component!(LogisticMixture);

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    const TARGETS: [f32; 4] = [0.0, 0.0, 1.0, 3.0];

    /// Censored at 0, with a bulk whose sd is exp g.
    fn confined(locations: [f32; 4], g: [f32; 4]) -> Mixture {
        let support = Support { low: 0.0, ..Support::REAL };
        let mut mixture = Mixture::new(1e-4, Mixture::typical(0.0), support);
        let outputs = [locations, g, [0.0; 4], [0.0; 4], [0.0; 4]];
        mixture.confine_to(outputs.as_flattened(), &TARGETS);
        mixture
    }

    #[test]
    fn a_location_far_beyond_a_bound_does_not_widen_the_span() {
        assert_eq!(confined([-100.0, -1.0, 1.0, 3.0], [0.0; 4]).spans, [3.0; 2]);
        assert_eq!(confined([100.0, -1.0, 1.0, 3.0], [0.0; 4]).spans, [100.0; 2]);
    }

    #[test]
    fn a_row_that_is_reached_from_beyond_a_bound_lets_a_part_lie_that_far() {
        assert_eq!(confined([-100.0, -1.0, -20.0, 3.0], [0.0; 4]).spans, [3.0, 21.0]);
    }

    #[test]
    fn a_part_that_a_bound_stops_does_not_fade() {
        let onset = |offset| {
            let mut mixture = confined(TARGETS, [0.0; 4]);
            mixture.law.offsets[0] = offset;
            mixture.fades()[0]
        };
        assert!(onset(-100.0) > 4.0 && onset(100.0) < -2.0);
    }

    #[test]
    fn the_bulk_stops_at_the_span_unless_it_is_that_wide_throughout() {
        assert_relative_eq!(confined(TARGETS, [-4.0, -4.0, -4.0, 4.0]).ranges[0][1], 3f32.ln());
        assert_eq!(confined(TARGETS, [3.0; 4]).ranges[0][1], 3.5);
        assert_eq!(confined(TARGETS, [-3.0; 4]).ranges[0][1], -2.5);
    }
}
