//! What the restarts fit, and for how long.
//!
//! A first round of scouts tries several networks with constant noise. The second round repeats the
//! best of them, with and without noise that depends on the input.

use crate::Model;
use crate::candidate::{Candidate, Design};
use crate::error::Result;
use crate::problem::Origin;
use crate::run::Run;

pub(super) const SCOUTS: usize = 6;

/// A scout's hidden layers, whether it takes the ramps, and the noise scale that its start assumes,
/// as a share of the target's spread. A start under little noise uses more units, and keeps more.
type Scout = (&'static [usize], bool, f64);

/// Mean-field factors pay for each layer, and some nats to silence each idle unit. So depth needs
/// many rows, and a handful are best served by few units or none.
const FEW_ROWS: [Scout; SCOUTS] = [
    (&[32], false, 0.03),
    (&[32], false, 0.1),
    (&[24, 24], false, 0.05),
    (&[40], false, 0.02),
    (&[8], true, 0.05),
    (&[], false, 0.3),
];
const MANY_ROWS: [Scout; SCOUTS] = [
    (&[48], false, 0.1),
    (&[32, 32], false, 0.1),
    (&[32, 32], false, 0.3),
    (&[24, 24, 24], false, 0.2),
    (&[12, 12], true, 0.1),
    (&[], false, 0.3),
];

/// From when a second output lets the noise depend on the input. It never does while the prior is
/// annealed, when it would explain a hard part of the function away as noise.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Varying {
    Never,
    /// In time for the hidden units to serve it.
    Early,
    /// Only in the cooling, which leaves the function much as it is.
    Late,
}

/// The second round in turn: the rank of the scout to follow, and its noise.
pub(super) const REPEATS: [(usize, Varying); 4] =
    [(0, Varying::Early), (0, Varying::Never), (0, Varying::Late), (1, Varying::Never)];

/// What one restart fits.
pub(super) struct Plan {
    pub candidate: Candidate,
    /// The candidate's units that start awake, with one output. The start trains these.
    pub core: Candidate,
    pub first_noise: f64,
    pub varying: Varying,
}

impl Plan {
    /// The plan of the scout with this `number`, within what `model` fixes.
    pub fn new(model: &Model, origin: &Origin, number: usize, varying: Varying) -> Result<Plan> {
        let scouts = if origin.rows < 4096 { FEW_ROWS } else { MANY_ROWS };
        let (hidden, ramped, first_noise) = scouts[number];
        let design =
            Design { hidden: hidden.to_vec(), varying_noise: varying != Varying::Never, ramped };
        let candidate = Candidate::new(model, origin, &model.constrain(vec![design])[0])?;
        let hidden = candidate.awake[1..candidate.awake.len() - 1].to_vec();
        let core = Candidate::new(model, origin, &Design { hidden, varying_noise: false, ramped })?;
        Ok(Plan { candidate, core, first_noise: first_noise * origin.spread, varying })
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
        let batch = 64 * (2.0 * growth.powf(0.3)).round() as usize;
        // A step's cost grows with the inputs, so many of them get fewer steps.
        let thrift = (16.0 / origin.scaling.features.len() as f64).sqrt().clamp(0.25, 1.0);
        let steps = 200.0 * growth.powf(0.25) * thrift;
        // Longer runs alone soon stop paying, so effort above 1 is shared with more restarts.
        let breadth = run.effort.max(1.0).sqrt();
        Workload {
            batch: run.batch.unwrap_or(batch),
            stage_steps: (steps * run.effort / breadth).max(8.0) as usize,
            repeats: ((SCOUTS + REPEATS.len()) as f64 * breadth).round() as usize - SCOUTS,
        }
    }
}
