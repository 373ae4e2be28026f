//! The mixture of logistic laws, from its distribution function alone.
//!
//! Probabilities are differences of that function, moments are sums over the grid or numerical
//! integrals, and every derivative comes from dual numbers.

use super::dual::Dual;
use super::{sigmoid, softplus};
use crate::error::Error;
use crate::likelihood::{LogisticMixture, MixtureFit, Support, Tail};

/// Moments count what is within this many scales of where a part is thickest.
const REACH: f64 = 50.0;
/// A grid with more points than this in reach counts as continuous in the moments.
const MOST_CELLS: f64 = 50_000.0;
/// Panels of three Gauss nodes across the reach.
const PANELS: u32 = 200;

/// One row of a [`LogisticMixture`].
///
/// It is accurate while no distance passes about 10⁹ scales, and no scale 10⁹ steps.
pub struct MixtureRow {
    support: Support,
    parts: [Part; 3],
}

/// A logistic law, which an open bound may truncate.
#[derive(Clone, Copy)]
struct Part {
    location: Dual,
    scale: Dual,
    /// The log of its probability, over the share of it that truncation leaves.
    ln_weight: Dual,
}

impl Part {
    /// The log of the untruncated probability on one side of `y`.
    fn ln_tail(self, y: f64, tail: Tail) -> Dual {
        let z = (-self.location + y) / self.scale;
        let z = if tail == Tail::Upper { z } else { -z };
        z.chain(-softplus(z.value), -sigmoid(z.value))
    }

    /// The log of its share of the probability between two points, which may be infinite.
    fn ln_between(self, from: f64, to: f64) -> Dual {
        let is_above = to == f64::INFINITY || from + to > 2.0 * self.location.value;
        let (near, far, tail) =
            if is_above { (from, to, Tail::Upper) } else { (to, from, Tail::Lower) };
        let ln_tail = self.ln_tail(near, tail);
        if far.is_infinite() {
            return self.ln_weight + ln_tail;
        }
        let fall = ln_tail - self.ln_tail(far, tail);
        let kept = fall.chain((-(-fall.value).exp_m1()).ln(), fall.value.exp_m1().recip());
        self.ln_weight + ln_tail + kept
    }

    /// The log of its share of the density.
    fn ln_density(self, y: f64) -> Dual {
        self.ln_weight + self.ln_tail(y, Tail::Lower) + self.ln_tail(y, Tail::Upper)
            - self.scale.ln()
    }
}

fn ln_sum(terms: [Dual; 3]) -> Dual {
    let largest = terms.iter().fold(f64::MIN, |largest, term| largest.max(term.value));
    let [a, b, c] = terms.map(|term| (term - largest).exp());
    (a + b + c).ln() + largest
}

impl MixtureRow {
    /// The law under one row's `outputs`.
    ///
    /// # Errors
    /// If there are not one, two or five outputs, or a setting is out of range.
    pub fn new(law: &LogisticMixture, outputs: &[f64]) -> Result<MixtureRow, Error> {
        law.prepare(outputs.len(), 1)?;
        let [f, g, a1, d, a2] = std::array::from_fn(|k| outputs.get(k).copied().unwrap_or(0.0));
        let [ln_shoulder, ln_tail] = law.widths.map(f64::ln);
        let [f, g, a1, d, a2, offset, ln_shoulder, ln_tail] =
            Dual::variables([f, g, a1, d, a2, law.offsets[1], ln_shoulder, ln_tail]);
        let (zero, support) = (Dual::from(0.0), law.support);
        let scale = (g + law.ln_scale).within(40.0).exp() + law.floor;
        let logits = [zero, (a1 + law.logits[0]).within(20.0), (a2 + law.logits[1]).within(20.0)];
        let offsets = [zero, (d + law.offsets[0]).within(1e15), offset];
        let parts = std::array::from_fn(|k| {
            let part = Part {
                location: f + scale * offsets[k],
                scale: scale * [zero, ln_shoulder, ln_tail][k].exp(),
                ln_weight: logits[k] - ln_sum(logits),
            };
            let ln_kept = match support.open {
                Some(Tail::Lower) => part.ln_tail(support.low, Tail::Upper),
                Some(Tail::Upper) => part.ln_tail(support.high, Tail::Lower),
                None => zero,
            };
            Part { ln_weight: part.ln_weight - ln_kept, ..part }
        });
        Ok(MixtureRow { support, parts })
    }

    /// The log likelihood of `y` and its derivatives, in the settings and in the five outputs.
    pub fn log_likelihood(&self, y: f64) -> (MixtureFit, [f64; 5]) {
        let Dual { value, slopes: [f, g, a1, d, a2, offset, ln_shoulder, ln_tail] } =
            ln_sum(self.parts.map(|part| self.ln_share(part, y)));
        let gradient = [g, d, offset, ln_shoulder, ln_tail, a1, a2];
        (MixtureFit { log_likelihood: value, gradient }, [f, g, a1, d, a2])
    }

    /// The probability that the latent value is beyond `at`, and its density there.
    pub fn tail(&self, at: f64, tail: Tail) -> (f64, f64) {
        let [least, most] = self.latent_range();
        let (from, to) =
            if tail == Tail::Upper { (at.max(least), most) } else { (least, at.min(most)) };
        let total = |share: &dyn Fn(Part) -> Dual| ln_sum(self.parts.map(share)).value.exp();
        let mass = if from < to { total(&|part| part.ln_between(from, to)) } else { 0.0 };
        (mass, if (least..=most).contains(&at) { total(&|part| part.ln_density(at)) } else { 0.0 })
    }

    /// The mean of the observation, its variance, and the mean's derivatives in the five outputs.
    pub fn moments(&self) -> (f64, f64, [f64; 5]) {
        let points: Vec<_> = self.parts.iter().flat_map(|&part| self.points(part)).collect();
        let expect = |of: &dyn Fn(f64) -> f64| {
            points.iter().fold(Dual::from(0.0), |sum, &(y, chance)| sum + chance * of(y))
        };
        let mean = expect(&|y| y).value / expect(&|_| 1.0).value;
        let [f, g, a1, d, a2, ..] = expect(&|y| y - mean).slopes;
        (mean, expect(&|y| (y - mean).powi(2)).value, [f, g, a1, d, a2])
    }

    fn latent_range(&self) -> [f64; 2] {
        let Support { low, high, open, .. } = self.support;
        let least = if open == Some(Tail::Lower) { low } else { f64::NEG_INFINITY };
        [least, if open == Some(Tail::Upper) { high } else { f64::INFINITY }]
    }

    /// The log of one part's share of the likelihood of `y`.
    fn ln_share(&self, part: Part, y: f64) -> Dual {
        let (Support { low, high, step, .. }, [least, most]) = (self.support, self.latent_range());
        let y = y.clamp(low, high);
        let (from, to) = (y - step / 2.0, y + step / 2.0);
        if from <= low && least < low {
            part.ln_between(least, to)
        } else if to >= high && most > high {
            part.ln_between(from, most)
        } else if step > 0.0 {
            part.ln_between(from, to)
        } else {
            part.ln_density(y)
        }
    }

    /// Values with their probabilities, which stand for one part in a sum.
    fn points(&self, part: Part) -> Vec<(f64, Dual)> {
        let (Support { low, high, step, origin, .. }, [least, most]) =
            (self.support, self.latent_range());
        let (thickest, reach) = (part.location.value.clamp(low, high), REACH * part.scale.value);
        let (from, to) = (low.max(thickest - reach), high.min(thickest + reach));
        if to - from < MOST_CELLS * step {
            let (first, last) = ((from - origin) / step, (to - origin) / step);
            let grid = (first.floor() as i64 - 1..=last.ceil() as i64 + 1)
                .map(|k| origin + k as f64 * step)
                .filter(|&y| y > low - step / 2.0 && y < high + step / 2.0);
            return grid.map(|y| (y, self.ln_share(part, y).exp())).collect();
        }
        let mut points = Vec::new();
        for (bound, from, to) in [(low, least, low), (high, high, most)] {
            if from < to {
                points.push((bound, part.ln_between(from, to).exp()));
            }
        }
        let (width, node) = ((to - from) / f64::from(PANELS), 0.15f64.sqrt());
        for panel in 0..PANELS {
            for (at, weight) in [(0.5 - node, 5.0), (0.5, 8.0), (0.5 + node, 5.0)] {
                let y = from + (f64::from(panel) + at) * width;
                points.push((y, part.ln_density(y).exp() * (width * weight / 18.0)));
            }
        }
        points
    }
}
