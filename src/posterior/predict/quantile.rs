//! Quantiles of the predictive mixture, by Newton's method inside a bracket.

use heavytail_kernels::Tail;

use super::block::Block;
use crate::base::Result;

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
    /// For each row, the point beyond which `tail` has probability `goal`, in the network's units.
    pub(super) fn tail_points(&self, tail: Tail, goal: f64) -> Result<Vec<f64>> {
        let sign = if tail == Tail::Upper { 1.0 } else { -1.0 };
        let (rows, draws) = (self.rows.len(), self.posterior.draws() as f64);
        // A logistic's quantile, in standard deviations.
        let reach = 0.55 * ((1.0 - goal) / goal).ln();
        let start = |(centre, stride): (f64, f64)| Search {
            at: f64::from((sign * centre + reach * stride) as f32),
            inner: f64::NEG_INFINITY,
            outer: f64::INFINITY,
            stride,
            done: false,
        };
        let centres = self.centres();
        let mut searches: Vec<Search> =
            centres.iter().copied().zip(self.rough_sds(&centres)).map(start).collect();
        for _ in 0..MAX_PASSES {
            let at: Vec<f32> = searches.iter().map(|search| (sign * search.at) as f32).collect();
            let (mut masses, mut densities) = (vec![0.0; rows], vec![0.0; rows]);
            for (component, outputs) in self.posterior.components()?.iter().zip(self.outputs()) {
                component.add_tail(
                    self.backend(),
                    outputs,
                    &at,
                    tail,
                    [&mut masses, &mut densities],
                )?;
            }
            for ((search, mass), density) in searches.iter_mut().zip(masses).zip(densities) {
                if !search.done {
                    search.update(f64::from(mass) / draws, f64::from(density) / draws, goal);
                }
            }
            if searches.iter().all(|search| search.done) {
                break;
            }
        }
        Ok(searches.into_iter().map(|search| sign * search.at).collect())
    }

    /// About the predictive standard deviation of each row, from a few draws.
    fn rough_sds(&self, centres: &[f64]) -> Vec<f64> {
        let (rows, mut sums, mut count) = (centres.len(), vec![0.0; centres.len()], 0.0);
        let draws = self.posterior.samples().zip(self.outputs());
        for (sample, outputs) in draws.step_by(self.posterior.draws().div_ceil(16)) {
            let (means, scales) =
                (sample.law.means(outputs, rows), sample.law.scales(outputs, rows));
            for (row, sum) in sums.iter_mut().enumerate() {
                *sum += (f64::from(means[row]) - centres[row]).powi(2) + scales[row] * scales[row];
            }
            count += 1.0;
        }
        sums.into_iter().map(|sum: f64| (sum / count).sqrt().max(1e-20)).collect()
    }
}
