//! What the restarts fit, and for how long.
//!
//! A first round of scouts tries several networks with constant noise. The second round repeats the
//! best of them, with and without noise that depends on the input.

use crate::candidate::{Candidate, Design};
use crate::error::Result;
use crate::problem::Origin;
use crate::run::Run;
use crate::{Model, knob};

pub(super) const SCOUTS: usize = 6;

/// The hidden layers of a scout, and the noise scale that its start assumes, as a share of the
/// target's spread. A start under little noise uses more units, and the bound then keeps more.
fn scout(number: usize, rows: usize) -> (&'static [usize], f64) {
    // An idle unit costs a few nats to silence, so few rows are best served by few units.
    const FEW_ROWS: [(&[usize], f64); SCOUTS] =
        [(&[32], 0.03), (&[32], 0.1), (&[24, 24], 0.05), (&[48], 0.03), (&[8], 0.1), (&[], 0.3)];
    const MANY_ROWS: [(&[usize], f64); SCOUTS] = [
        (&[48], 0.1),
        (&[32, 32], 0.1),
        (&[32, 32], 0.3),
        (&[24, 24, 24], 0.2),
        (&[8], 0.1),
        (&[], 0.3),
    ];
    if number == 3 && knob("VALT", 0.0) > 0.0 { return (&[32], knob("VALT", 0.0)) }
    if rows <= 4096 { FEW_ROWS[number] } else { MANY_ROWS[number] }
}

/// What one restart fits.
pub(super) struct Plan {
    pub candidate: Candidate,
    /// The candidate's units that start awake, with one output. The start trains these.
    pub core: Candidate,
    pub first_noise: f64,
}

impl Plan {
    /// The plan of the scout with this `number`, within what `model` fixes.
    pub fn new(model: &Model, origin: &Origin, number: usize, varying_noise: bool) -> Result<Plan> {
        let (hidden, first_noise) = scout(number, origin.rows);
        let design = Design { hidden: hidden.to_vec(), varying_noise, ramped: false };
        let candidate = Candidate::new(model, origin, &model.constrain(vec![design])[0])?;
        let hidden = candidate.awake[1..candidate.awake.len() - 1].to_vec();
        let core =
            Candidate::new(model, origin, &Design { hidden, varying_noise: false, ramped: false })?;
        Ok(Plan { candidate, core, first_noise: first_noise * origin.spread })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Workload {
    /// The most rows in a step.
    pub batch: usize,
    pub stage_steps: usize,
    /// The restarts of the second round.
    pub repeats: usize,
}

impl Workload {
    pub fn new(run: &Run, origin: &Origin) -> Workload {
        // Together these grow a little faster than the root of the number of rows.
        let growth = (origin.rows as f64 / 1000.0).max(1.0);
        let batch = 64 * (2.0 * growth.powf(knob("VBG", 0.3))).round() as usize;
        // A step's cost grows with the inputs, so many of them get fewer steps.
        let thrift = (knob("VTHRIFT", 16.0) / origin.scaling.features.len() as f64).sqrt().clamp(0.25, 1.0);
        let steps = knob("VSTEPS", 200.0) * growth.powf(knob("VSG", 0.25)) * thrift;
        // Longer runs alone soon stop paying, so effort above 1 is shared with more restarts.
        let breadth = run.effort.max(1.0).powf(knob("VBREADTH", 0.5));
        Workload {
            batch: run.batch.unwrap_or(batch),
            stage_steps: (steps * run.effort / breadth).max(8.0) as usize,
            repeats: (10.0 * breadth).round() as usize - SCOUTS,
        }
    }
}
