//! What a chain does when. Stage 0 trains the start, and each later one has a [`Phase`].

use crate::density::TrainingSet;
use crate::model::Candidate;
use crate::model::likelihood::Family;
use crate::posterior::{Method, Settings};

/// The last stage of the annealing, and the first that keeps a draw.
const ANNEALED: usize = 36;
const DRAWING: usize = 52;
/// Beyond this many rows, minibatches predict better than full gradients in the same time.
const MOST_FULL_ROWS: usize = 1536;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    /// The prior's floor falls. Both shares of the annealing are from 0 to 1: that of the stage before,
    /// and this one's.
    Anneal { from: f64, to: f64 },
    /// The chain has its true prior, and forgets its start.
    Settle,
    /// The stage ends in a draw.
    Draw { index: usize },
}

impl Phase {
    pub fn of(stage: usize) -> Phase {
        match stage {
            DRAWING.. => Phase::Draw { index: stage - DRAWING },
            _ if stage > ANNEALED => Phase::Settle,
            _ => Phase::Anneal {
                from: (stage - 1) as f64 / ANNEALED as f64,
                to: stage as f64 / ANNEALED as f64,
            },
        }
    }

    /// The share of the annealing that is done.
    pub fn annealed(self) -> f64 {
        if let Phase::Anneal { to, .. } = self { to } else { 1.0 }
    }
}

pub(crate) struct Schedule {
    pub(super) family: Family,
    pub(super) seed: u64,
    pub(super) exact: bool,
    pub(super) adam_steps: usize,
    pub(super) stage_steps: usize,
    /// The most rows in a gradient.
    pub(super) batch: usize,
    draws: usize,
}

impl Schedule {
    pub fn new(settings: Settings, set: &TrainingSet, candidate: &Candidate) -> Schedule {
        let (rows, exact) = (set.rows(), settings.method == Method::Adjusted);
        let usual = match rows {
            ..=MOST_FULL_ROWS => rows,
            _ if rows <= 1 << 16 => 256,
            _ => 512,
        };
        let batch = if exact { rows } else { settings.batch.unwrap_or(usual).min(rows) };
        let weights: usize = candidate.network.layers().map(|layer| layer.weights()).sum();
        let (adam_steps, stage_steps) = usual_steps(rows as f64, batch as f64, weights as f64);
        let steps = |usual: f64| (usual * settings.effort).ceil() as usize;
        Schedule {
            family: set.choice.family,
            seed: settings.seed,
            exact,
            adam_steps: steps(adam_steps).clamp(200, 50_000),
            stage_steps: steps(stage_steps).max(8),
            batch,
            draws: settings.draws,
        }
    }

    pub fn stages(&self) -> usize {
        DRAWING + self.draws
    }

    /// The number of draws that a chain has after so many stages.
    pub(super) fn draws_after(stages: usize) -> usize {
        stages.saturating_sub(DRAWING)
    }

    /// A batch size that cuts `rows` into nearly equal batches, in whole groups of 64 if possible.
    pub(super) fn batch_size(&self, rows: usize) -> usize {
        rows.div_ceil(rows.div_ceil(self.batch)).next_multiple_of(64).min(self.batch)
    }
}

/// The steps of the start and of each stage, at an effort of 1.
fn usual_steps(rows: f64, batch: f64, weights: f64) -> (f64, f64) {
    if batch == rows {
        // Where steps are cheap, a stage takes more of them.
        return (1000.0, (1.4e8 / (rows * weights)).clamp(56.0, 80.0));
    }
    // The rows that a stage visits grow far more slowly than the data.
    let visited = 40.0 * rows.min(1280.0) * (rows / 16_384.0).max(1.0).powf(0.3);
    let steps = (visited / batch).clamp(48.0, 500.0);
    (30.0 * steps, steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_phases_follow_each_other() {
        assert!(matches!(Phase::of(1), Phase::Anneal { from: 0.0, .. }));
        assert!(matches!(Phase::of(ANNEALED), Phase::Anneal { to: 1.0, .. }));
        let later = [ANNEALED + 1, DRAWING - 1, DRAWING].map(Phase::of);
        assert_eq!(later, [Phase::Settle, Phase::Settle, Phase::Draw { index: 0 }]);
    }
}
