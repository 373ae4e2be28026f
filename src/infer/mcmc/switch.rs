//! Metropolis moves that wake and retire weights.
//!
//! Under tiny scales a weight is asleep, near σ, or awake, tens of orders of magnitude above. No
//! trajectory crosses between the two, so these moves jump:
//!
//! - **Retire** an awake weight, alone or with all that then lead nowhere, which may be a unit or a whole
//!   path. Each gets a draw from its prior.
//! - **Wake** m sleeping weights, chosen evenly, where m has the probability 2⁻ᵐ. Each gets a draw from a
//!   Cauchy law q of unit scale.
//!
//! Each undoes the other. With r and w the chances of choosing that set to retire and to wake, waking is
//! accepted by the ratio (likelihood′/likelihood) (r/w) Π prior(θ′)/q(θ′).

use std::f64::consts::{LN_2, PI};

use heavytail_kernels::{Backend, Density, MIN_LN_SCALE, Prior};

use crate::base::{Random, Result};
use crate::density::sinh;
use crate::model::{ASLEEP, Candidate, Place};

/// A weight is awake beyond this |u|, about 1,500 σ.
pub(super) const AWAKE: f64 = 8.0;

#[derive(Clone, Copy)]
pub(super) struct Switches<'a> {
    pub candidate: &'a Candidate,
    backend: Backend,
    /// A weight can sleep if its ln σ is below the first, and is awake if its |u| is above the second.
    limits: (f64, f64),
}

impl<'a> Switches<'a> {
    /// Unless no weight can both sleep and wake.
    pub fn new(candidate: &'a Candidate, backend: Backend) -> Option<Self> {
        let own = Switches { candidate, backend, limits: (ASLEEP, AWAKE) };
        let has_two_states = candidate.is_annealed && candidate.density != Density::Gaussian;
        (has_two_states && (0..candidate.ln_scales.len()).any(|k| own.can_sleep(k))).then_some(own)
    }

    pub fn can_sleep(&self, k: usize) -> bool {
        f64::from(self.candidate.ln_scales[k]) < self.limits.0
    }

    /// The weights that are awake, or those that are asleep.
    pub fn those(&self, awake: bool, position: &[f64]) -> Vec<usize> {
        let is_one = |&k: &usize| self.can_sleep(k) && (position[k].abs() > self.limits.1) == awake;
        (0..position.len()).filter(is_one).collect()
    }

    /// The log prior density of ln |θ| at an awake coordinate. It depends only on θ/σ, so take θ = 1.
    pub fn ln_prior(&self, coordinate: f64) -> Result<f64> {
        let prior =
            Prior::new(self.candidate.density, &[(-sinh::ln_ratio(coordinate)).max(MIN_LN_SCALE)])?;
        Ok(prior.log_density(self.backend, &[1.0], &mut [0.0])?)
    }

    /// Tries `count` moves. `log_likelihood` takes weights, and is tempered.
    pub fn run(
        &self,
        count: usize,
        position: &mut Vec<f64>,
        mut log_likelihood: impl FnMut(&[f32]) -> Result<f64>,
        random: &mut Random,
    ) -> Result<()> {
        let ln_scales = &self.candidate.ln_scales;
        let mut weights = sinh::to_weights(position, ln_scales);
        let mut current = log_likelihood(&weights)?;
        for _ in 0..count {
            let wakes = random.below(2) == 0;
            let Some((set, proposal)) = self.propose(wakes, position, random)? else { continue };
            let mut changed = weights.clone();
            set.iter().for_each(|&k| changed[k] = sinh::to_weight(proposal[k], ln_scales[k]));
            let ln_ratio = if wakes {
                self.ln_waking_ratio(&set, &proposal)?
            } else {
                -self.ln_waking_ratio(&set, position)?
            };
            let value = log_likelihood(&changed)?;
            if value.is_finite() && random.ln_uniform() < value - current + ln_ratio {
                (*position, weights, current) = (proposal, changed, value);
            }
        }
        Ok(())
    }

    /// A set of weights in ascending order, and the position with those switched.
    fn propose(
        &self,
        wakes: bool,
        position: &[f64],
        random: &mut Random,
    ) -> Result<Option<(Vec<usize>, Vec<f64>)>> {
        let mut choices = self.those(!wakes, position);
        let count = if wakes { 1 + (random.ln_uniform() / -LN_2) as usize } else { 1 };
        if count > choices.len() {
            return Ok(None);
        }
        let mut set: Vec<usize> =
            (0..count).map(|_| choices.swap_remove(random.below(choices.len()))).collect();
        set.sort_unstable();
        if !wakes && random.below(2) == 0 {
            set = self.lost_with(set[0], position);
        }
        let mut proposal = position.to_vec();
        for &k in &set {
            proposal[k] = if wakes {
                let weight = (PI * (random.uniform() - 0.5)).tan();
                sinh::from_ln_ratio(
                    weight.abs().ln() - f64::from(self.candidate.ln_scales[k]),
                    weight,
                )
            } else {
                let mut draw = [0.0];
                random.stream().fill(self.backend, self.candidate.density, &mut draw)?;
                f64::from(draw[0]).asinh()
            };
        }
        let has_switched = set.iter().all(|&k| (proposal[k].abs() > self.limits.1) == wakes);
        Ok(has_switched.then_some((set, proposal)))
    }

    /// ln((r/w) Π prior/q), at a position where `set` is awake.
    fn ln_waking_ratio(&self, set: &[usize], position: &[f64]) -> Result<f64> {
        let ways = set.iter().filter(|&&k| self.lost_with(k, position) == set).count();
        let retire = (ways + usize::from(set.len() == 1)) as f64
            / 2.0
            / self.those(true, position).len() as f64;
        // w = 2⁻ᵐ/C(s + m, m), where s others sleep.
        let others = self.those(false, position).len();
        let ln_wake: f64 =
            (1..=set.len()).map(|j| (j as f64 / (2 * (others + j)) as f64).ln()).sum();
        // In ln |θ|, q is 1/(2π cosh ln |θ|).
        let of_weight = |&k: &usize| {
            let size = (sinh::ln_ratio(position[k]) + f64::from(self.candidate.ln_scales[k])).abs();
            Ok(self.ln_prior(position[k])? + PI.ln() + size + (-2.0 * size).exp().ln_1p())
        };
        Ok(retire.ln() - ln_wake + set.iter().map(of_weight).sum::<Result<f64>>()?)
    }

    /// The weight `cut`, and every awake one that without it is on no path from an input or a bias to an output.
    fn lost_with(&self, cut: usize, position: &[f64]) -> Vec<usize> {
        let is_on =
            |&(k, _): &(usize, Place)| !self.can_sleep(k) || position[k].abs() > self.limits.1;
        let edges: Vec<_> =
            self.candidate.places().enumerate().filter(is_on).filter(|own| own.0 != cut).collect();
        let widths = self.candidate.network.widths();
        let flags = |set: usize| -> Vec<Vec<bool>> {
            widths.iter().enumerate().map(|(layer, &width)| vec![layer == set; 1 + width]).collect()
        };
        let (mut fed, mut felt) = (flags(0), flags(widths.len() - 1));
        fed.iter_mut().for_each(|layer| layer[0] = true);
        for (_, Place { layer, from, to, .. }) in &edges {
            fed[layer + 1][*to] |= fed[*layer][*from];
        }
        for (_, Place { layer, from, to, .. }) in edges.iter().rev() {
            felt[*layer][*from] |= felt[layer + 1][*to];
        }
        let is_lost = |(k, own): &&(usize, Place)| {
            self.can_sleep(*k) && !(fed[own.layer][own.from] && felt[own.layer + 1][own.to])
        };
        let mut lost: Vec<usize> =
            edges.iter().filter(is_lost).map(|own| own.0).chain([cut]).collect();
        lost.sort_unstable();
        lost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The weights are b₁, b₂, w₁, w₂ into two hidden units, and then b, v₁, v₂ into the output.
    fn candidate() -> Candidate {
        Candidate::plain(&[1, 2, 1], Density::StudentT(1.0), -1.0)
    }

    /// Under these limits, half of the prior is awake.
    fn switches(candidate: &Candidate) -> Switches<'_> {
        Switches { candidate, backend: Backend::default(), limits: (0.0, 1f64.asinh()) }
    }

    #[test]
    fn a_unit_goes_with_its_only_way_out() {
        let (candidate, all) = (candidate(), [9.0; 7]);
        assert_eq!(switches(&candidate).lost_with(5, &all), [0, 2, 5]);
        assert_eq!(switches(&candidate).lost_with(2, &all), [2]);
        assert_eq!(switches(&candidate).lost_with(2, &[0.0, 9.0, 9.0, 9.0, 9.0, 9.0, 9.0]), [2, 5]);
    }

    /// The likelihood triples the odds that the first weight is awake, and ignores the others.
    #[test]
    fn the_moves_leave_the_posterior_invariant() {
        let (candidate, mut random) = (candidate(), Random::new(1, 0, 0));
        let (switches, mut position, mut shares) = (switches(&candidate), vec![0.0; 7], [0.0; 7]);
        let log_likelihood =
            |weights: &[f32]| Ok(if weights[0].abs() > (-1f32).exp() { 3f64.ln() } else { 0.0 });
        for _ in 0..20_000 {
            switches.run(10, &mut position, log_likelihood, &mut random).unwrap();
            switches.those(true, &position).into_iter().for_each(|k| shares[k] += 1.0 / 20_000.0);
        }
        approx::assert_abs_diff_eq!(
            shares[..],
            [0.75, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5],
            epsilon = 0.025
        );
    }
}
