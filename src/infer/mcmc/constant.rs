//! The best constant, as the rival of a chain whose output bias can sleep.
//!
//! Under such scales a weak signal does not repay its weights. A chain that has lost its function may have
//! lost its level with it, and no trajectory wakes the bias to restore that.

use std::f64::consts::{E, TAU};

use super::state::State;
use super::switch::Switches;
use crate::base::{Random, Result};
use crate::density::{LogDensity, SAMPLE_ROWS, sinh};
use crate::infer::noise;
use crate::posterior::Sparsity;

/// The sweeps that fit the noise to a constant.
const SWEEPS: usize = 8;

pub(super) struct Constant<'a> {
    switches: Switches<'a>,
    /// At the targets' mean, with every other weight at 0.
    pub state: State,
    /// Untempered, and from the same rows as that of a draw.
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
            noise::redraw(&mut noise, density, &weights, SAMPLE_ROWS, random)?;
        }
        let (law, alpha) = (set.law(&noise), set.model.tempering);
        let position = sinh::of_weights(&weights, &candidate.ln_scales);
        let log_likelihood = density.log_likelihood(&weights, &law, SAMPLE_ROWS)?;
        let mut log_mass =
            alpha * density.log_likelihood(&vec![0.0; weights.len()], &law, SAMPLE_ROWS)?;
        if switches.those(true, &position).contains(&bias) {
            // Laplace's method in ln |θ|. Draws are half a nat below the peak.
            let precision = alpha * total * (f64::from(weights[bias]) / law.scale(0.0)).powi(2);
            log_mass = log_mass.max(
                alpha * log_likelihood - 0.5
                    + switches.ln_prior(position[bias])?
                    + ln_width(precision),
            );
        }
        let state = State { velocity: vec![0.0; position.len()], position, noise };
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
            Ok(self.switches.ln_prior(position[k])? + ln_width(mean_squares[k].into()))
        };
        let log_mass = tempered_log_likelihood
            + awake.iter().map(of_weight).sum::<Result<f64>>()?
            - self.log_mass;
        Ok(Sparsity { awake: awake.len(), log_mass, constant: self.log_likelihood })
    }
}

/// The entropy of a normal law of this precision, or of 1 if that is more.
fn ln_width(precision: f64) -> f64 {
    0.5 * (TAU * E / precision.max(1.0)).ln()
}
