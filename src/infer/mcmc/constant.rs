//! The best constant, as the rival of a chain whose output bias can sleep.
//!
//! Under such scales a weak signal does not repay its weights. A chain that has lost its function may have
//! lost its level with it, and no trajectory wakes the bias to restore that.

use std::f64::consts::{E, TAU};

use super::state::State;
use super::switch::Switches;
use crate::base::{Random, Result};
use crate::density::{LogDensity, sinh};
use crate::infer::noise;
use crate::posterior::Sparsity;

/// The sweeps that fit the noise to a constant.
const SWEEPS: usize = 8;

pub(super) struct Constant<'a> {
    switches: Switches<'a>,
    /// At the targets' mean, with every other weight at 0.
    pub state: State,
    /// Untempered.
    pub log_likelihood: f64,
    log_mass: f64,
}

impl<'a> Constant<'a> {
    /// Unless the output bias cannot sleep.
    pub fn new(switches: Switches<'a>, density: &mut LogDensity) -> Result<Option<Self>> {
        let (candidate, bias) = (switches.candidate, switches.candidate.output_bias());
        if !switches.can_sleep(bias) {
            return Ok(None);
        }
        let (set, mut weights) = (density.set.clone(), vec![0.0; candidate.ln_scales.len()]);
        let sum = |of: fn(f64) -> f64| -> f64 {
            set.targets.iter().zip(&set.weights).map(|(&y, &w)| f64::from(w) * of(y.into())).sum()
        };
        let (total, mut noise, random) =
            (sum(|_| 1.0), set.first_noise(), &mut Random::new(0, 0, 0));
        weights[bias] = (sum(|y| y) / total) as f32;
        for _ in 0..SWEEPS {
            noise::redraw(&mut noise, density, &weights, set.rows(), random)?;
        }
        let (law, alpha) = (set.law(&noise), set.model.tempering);
        let log_likelihood = density.log_likelihood(&weights, &law)?;
        let asleep = alpha * density.log_likelihood(&vec![0.0; weights.len()], &law)?;
        let awake = alpha * log_likelihood
            + switches.ln_prior(bias, weights[bias])?
            + ln_width(law.scale(0.0).powi(2) / (alpha * total))
            - 0.5;
        let position = sinh::of_weights(&weights, &candidate.ln_scales);
        let state = State { velocity: vec![0.0; position.len()], position, noise };
        // Near 0 the prior is far too narrow for Laplace's method.
        let is_awake = switches.those(true, &state.position).contains(&bias);
        let log_mass = if is_awake { awake.max(asleep) } else { asleep };
        Ok(Some(Constant { switches, state, log_likelihood, log_mass }))
    }

    /// How a chain at `position` compares. Its mass is that of independent normals on the awake u, whose
    /// precisions are the mean squares of their gradients; the sleeping weights' is 1.
    pub fn compare(
        &self,
        position: &[f64],
        tempered_log_likelihood: f64,
        mean_squares: &[f32],
    ) -> Result<Sparsity> {
        let awake = self.switches.those(true, position);
        let of_weight = |&k: &usize| {
            let weight = sinh::to_weight(position[k], self.switches.candidate.ln_scales[k]);
            let weight = weight.abs().clamp(f32::MIN_POSITIVE, f32::MAX);
            let variance = f64::from(weight).powi(2) / f64::from(mean_squares[k].max(1.0));
            Ok(self.switches.ln_prior(k, weight)? + ln_width(variance))
        };
        let log_mass = tempered_log_likelihood
            + awake.iter().map(of_weight).sum::<Result<f64>>()?
            - self.log_mass;
        Ok(Sparsity { awake: awake.len(), log_mass, constant: self.log_likelihood })
    }
}

/// The entropy of a normal law.
fn ln_width(variance: f64) -> f64 {
    0.5 * (TAU * E * variance).ln()
}
