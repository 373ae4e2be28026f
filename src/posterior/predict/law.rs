//! What a block says of a new observation: the mixture of every draw's law.

use std::sync::Arc;

use heavytail_kernels::Tail;

use super::Interval;
use super::block::Block;
use crate::base::{Random, Result};
use crate::model::likelihood::Component;
use crate::posterior::quantile::{self, Search};

/// Beyond any latent value, and finite in units of the least noise.
const FAR: f64 = 1e20;

impl Block<'_> {
    /// Var y = E Var(y | draw) + Var E(y | draw)
    pub fn sds(&self) -> Result<Vec<f64>> {
        let (centres, mut variances) = (self.centres(), vec![0.0; self.rows.len()]);
        let mut sums = vec![0.0; self.rows.len()];
        for ((sample, outputs), means) in
            self.posterior.samples().zip(self.outputs()).zip(self.drawn_means())
        {
            sample.law.variances(self.backend(), outputs, &mut variances)?;
            for (row, sum) in sums.iter_mut().enumerate() {
                *sum += f64::from(variances[row]) + (f64::from(means[row]) - centres[row]).powi(2);
            }
        }
        let draws = self.posterior.draws() as f64;
        Ok(sums.into_iter().map(|sum| self.target().map.scale * (sum / draws).sqrt()).collect())
    }

    /// `values` are those of this block's rows, in the user's units.
    pub fn cdfs(&self, values: impl Iterator<Item = f64>) -> Result<Vec<f64>> {
        let latents: Vec<f64> = values.map(|value| self.target().latent_above(value)).collect();
        let at: Vec<f32> = latents.iter().map(|latent| latent.clamp(-FAR, FAR) as f32).collect();
        let [masses, _] = self.tails(Tail::Lower, &at)?;
        let cdf = |(latent, mass): (f64, f64)| {
            if latent.is_finite() { mass.min(1.0) } else { f64::from(latent > 0.0) }
        };
        Ok(latents.into_iter().zip(masses).map(cdf).collect())
    }

    /// The latent value's probability beyond each of `at`, and its density there.
    fn tails(&self, tail: Tail, at: &[f32]) -> Result<[Vec<f64>; 2]> {
        let (mut masses, mut densities) = (vec![0.0; at.len()], vec![0.0; at.len()]);
        for (component, outputs) in self.posterior.components()?.iter().zip(self.outputs()) {
            component.add_tail(self.backend(), outputs, at, tail, [&mut masses, &mut densities])?;
        }
        let draws = self.posterior.draws() as f64;
        Ok([masses, densities]
            .map(|sums| sums.into_iter().map(|sum| f64::from(sum) / draws).collect()))
    }

    pub fn predictive_quantiles(&self, probability: f64) -> Result<Vec<f64>> {
        let tail = if probability < 0.5 { Tail::Lower } else { Tail::Upper };
        self.tail_points(tail, &vec![probability.min(1.0 - probability); self.rows.len()])
    }

    pub fn predictive_intervals(&self, level: f64) -> Result<Vec<Interval>> {
        let end = |tail| self.tail_points(tail, &vec![(1.0 - level) / 2.0; self.rows.len()]);
        let ends = end(Tail::Lower)?.into_iter().zip(end(Tail::Upper)?);
        Ok(ends.map(|(low, high)| Interval { low, high: high.max(low) }).collect())
    }

    /// For each row, the observation beyond which `tail` has the probability in `goals`.
    fn tail_points(&self, tail: Tail, goals: &[f64]) -> Result<Vec<f64>> {
        let draws: Vec<_> = self.posterior.samples().zip(self.outputs()).collect();
        let start = |(row, &goal): (usize, &f64)| {
            let rough = quantile::rough_moments(self.target(), draws.len(), |draw| {
                let (sample, outputs) = draws[draw];
                (outputs[row], sample.law.scale(*outputs.get(goals.len() + row).unwrap_or(&0.0)))
            });
            Search::new(tail, goal, rough)
        };
        let mut searches: Vec<Search> = goals.iter().enumerate().map(start).collect();
        while !searches.iter().all(Search::is_done) {
            let at: Vec<f32> = searches.iter().map(Search::at).collect();
            let [masses, densities] = self.tails(tail, &at)?;
            for (row, search) in searches.iter_mut().enumerate().filter(|(_, own)| !own.is_done()) {
                search.update([masses[row], densities[row]]);
            }
        }
        Ok(searches.iter().map(|search| self.target().decode_latent(search.at().into())).collect())
    }

    /// The quantile at a random probability, which depends only on the seed and the row's number.
    pub fn observations(&self, seed: u64) -> Result<Vec<f64>> {
        let mut randoms: Vec<Random> =
            self.rows.clone().map(|row| Random::new(seed, 0, row)).collect();
        let masses: Vec<f64> =
            randoms.iter_mut().map(|random| (1.0 - random.uniform()) / 2.0).collect();
        let ends = self
            .tail_points(Tail::Lower, &masses)?
            .into_iter()
            .zip(self.tail_points(Tail::Upper, &masses)?);
        Ok(ends
            .zip(&mut randoms)
            .map(|((low, high), random)| [low, high][random.below(2)])
            .collect())
    }

    /// `targets` are those of all rows, in the network's units.
    pub fn log_densities(&self, targets: &[f32]) -> Result<Vec<f64>> {
        let draws = self.posterior.components()?.iter().zip(self.outputs());
        self.log_mean_density(draws, &targets[self.rows.clone()])
    }

    /// The same under each draw alone, row by row.
    pub fn draw_log_densities(&self, targets: &[f32]) -> Result<Vec<Vec<f64>>> {
        let mut rows = vec![Vec::with_capacity(self.posterior.draws()); self.rows.len()];
        for draw in self.posterior.components()?.iter().zip(self.outputs()) {
            let values = self.log_mean_density([draw].into_iter(), &targets[self.rows.clone()])?;
            rows.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
        }
        Ok(rows)
    }

    fn log_mean_density<'b>(
        &self,
        draws: impl Iterator<Item = (&'b Arc<dyn Component>, &'b [f32])>,
        targets: &[f32],
    ) -> Result<Vec<f64>> {
        let (mut peaks, mut totals, mut count) =
            (vec![f32::MIN; targets.len()], vec![0.0; targets.len()], 0f64);
        for (component, outputs) in draws {
            component.add_density(self.backend(), outputs, targets, [&mut peaks, &mut totals])?;
            count += 1.0;
        }
        // A density changes with the units, and a probability does not.
        let (support, ln_unit) = (self.target().encoded_support(), self.target().map.scale.ln());
        let of_row = |((peak, total), &y): ((f32, f32), &f32)| {
            let constant = count.ln() + if support.is_atom(y) { 0.0 } else { ln_unit };
            f64::from(peak) + f64::from(total).ln() - constant
        };
        Ok(peaks.into_iter().zip(totals).zip(targets).map(of_row).collect())
    }
}
