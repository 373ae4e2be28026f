//! Quantiles of the predictive mixture, by Newton's method inside a bracket.

use heavytail_kernels::{Support, Tail};

use super::block::Block;
use crate::base::{Result, mean, variance};

/// The relative error in the tail's probability at which a Newton step ends the search. The step
/// squares it, to about the accuracy of the tails themselves.
const CLOSE: f64 = 2e-3;
/// Enough to reach any `f32` by quadrupling, and then to bisect down to its last bit.
const MAX_PASSES: usize = 200;

/// One row's search. Positions run outwards along the tail, so its mass falls as they grow.
struct Search {
    at: f64,
    inner: f64,
    outer: f64,
    /// The longest step while one side of the bracket is open.
    stride: f64,
    done: bool,
}

impl Search {
    fn update(&mut self, mass: f64, density: f64, goal: f64) {
        let excess = (mass / goal).ln();
        *(if excess > 0.0 { &mut self.inner } else { &mut self.outer }) = self.at;
        let newton = self.at + excess * mass / density;
        let open = self.inner.is_infinite() || self.outer.is_infinite();
        let next = if (self.inner..=self.outer).contains(&newton)
            && !(open && (newton - self.at).abs() > self.stride)
        {
            self.done = excess.abs() < CLOSE;
            newton
        } else if open {
            self.stride *= 4.0;
            self.at + (self.stride / 4.0).copysign(excess)
        } else {
            (self.inner + self.outer) / 2.0
        };
        self.done |= excess == 0.0 || (!open && next as f32 == self.at as f32);
        if excess != 0.0 {
            self.at = f64::from(next as f32);
        }
    }
}

impl Block<'_> {
    /// For each row, the observation beyond which `tail` has the probability in `goals`.
    pub(super) fn tail_points(&self, tail: Tail, goals: &[f64]) -> Result<Vec<f64>> {
        let sign = if tail == Tail::Upper { 1.0 } else { -1.0 };
        let start = |((centre, stride), goal): ((f64, f64), &f64)| {
            // A logistic's quantile, in standard deviations.
            let reach = 0.55 * ((1.0 - goal) / goal).ln();
            let at = f64::from((sign * centre + reach * stride) as f32);
            Search { at, inner: f64::NEG_INFINITY, outer: f64::INFINITY, stride, done: false }
        };
        let mut searches: Vec<Search> = self.rough_moments().zip(goals).map(start).collect();
        for _ in 0..MAX_PASSES {
            let at: Vec<f32> = searches.iter().map(|search| (sign * search.at) as f32).collect();
            let [masses, densities] = self.tails(tail, &at)?;
            for (row, search) in searches.iter_mut().enumerate().filter(|(_, search)| !search.done)
            {
                search.update(masses[row], densities[row], goals[row]);
            }
            if searches.iter().all(|search| search.done) {
                break;
            }
        }
        Ok(searches
            .into_iter()
            .map(|search| self.target().decode_latent(sign * search.at))
            .collect())
    }

    /// About the centre and the standard deviation of each row's latent value, from a few draws.
    fn rough_moments(&self) -> impl Iterator<Item = (f64, f64)> {
        let draws = self.posterior.samples().zip(self.outputs());
        let draws: Vec<_> = draws.step_by(self.posterior.draws().div_ceil(16)).collect();
        let Support { low, high, .. } = self.target().encoded_support();
        (0..self.rows.len()).map(move |row| {
            let locations =
                draws.iter().map(|(_, outputs)| f64::from(outputs[row]).clamp(low, high));
            let g = |outputs: &[f32]| outputs.get(self.rows.len() + row).copied().unwrap_or(0.0);
            let noise =
                mean(draws.iter().map(|(sample, outputs)| sample.law.scale(g(outputs)).powi(2)));
            (mean(locations.clone()), (variance(locations) + noise).sqrt().max(1e-20))
        })
    }
}
