//! What a chain does when. Each stage has a [`Phase`], and all but the start's are one window of steps.

use crate::density::TrainingSet;
use crate::model::Candidate;
use crate::model::likelihood::Family;
use crate::posterior::{Method, Settings};

/// The windows in a round of the trial.
pub(super) const ROUND: usize = 16;
/// Each round has twice the steps of the last.
pub(super) const MOST_ROUNDS: usize = 4;
/// The share of the annealing in which the noise is only its bulk.
const CONVEX: f64 = 0.3;
/// Beyond this many rows, minibatches predict better than full gradients in the same time.
const MOST_FULL_ROWS: usize = 1536;
/// The most multiply-adds in a stage of the start, so that progress shows within a second.
const START_WORK: f64 = 5e9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    /// Adam trains a network. Of this many stages, this is the one at `index`.
    Start { index: usize, count: usize },
    /// The prior's floor falls. Both shares of the annealing are from 0 to 1: that of the stage before,
    /// and this one's. Under learned scales there is no floor and both are 0, so the noise stays its bulk.
    Anneal { from: f64, to: f64 },
    /// The chain predicts its fold, and finds how long a window must be. This is a window of a round.
    Trial { index: usize },
    /// The chain has its true prior and all the rows, and forgets its warm-up.
    Settle,
    /// The stage ends in a draw.
    Draw { index: usize },
}

impl Phase {
    /// Whether the noise is still only its bulk. Under the whole mixture, a start that has followed
    /// some rows too closely would keep them, and take the rest for outliers.
    pub fn is_convex(self) -> bool {
        self.annealed() < CONVEX
    }

    /// The share of the annealing that is done.
    pub fn annealed(self) -> f64 {
        match self {
            Phase::Start { .. } => 0.0,
            Phase::Anneal { to, .. } => to,
            _ => 1.0,
        }
    }
}

pub(crate) struct Schedule {
    pub(super) family: Family,
    pub(super) seed: u64,
    pub(super) effort: f64,
    pub(super) exact: bool,
    pub(super) adam_steps: usize,
    /// The most rows in a gradient.
    pub(super) batch: usize,
    /// The steps in a window, before any doubling.
    window: f64,
    /// The stages of each phase in turn.
    lengths: [usize; 5],
}

impl Schedule {
    pub fn new(settings: Settings, set: &TrainingSet, candidate: &Candidate) -> Schedule {
        let (rows, exact) = (set.rows(), settings.method == Method::Adjusted);
        let usual = match rows {
            _ if rows <= MOST_FULL_ROWS => rows,
            _ if rows <= 1 << 16 => 256,
            _ => 512,
        };
        let batch = if exact { rows } else { settings.batch.unwrap_or(usual).min(rows) };
        let weights: usize = candidate.network.layers().map(|layer| layer.weights()).sum();
        let (adam_steps, window) = usual_steps(rows as f64, batch as f64, weights as f64);
        let adam_steps = ((adam_steps * settings.effort) as usize).clamp(7, 50_000);
        // The elementwise passes cost about as much as 64 rows.
        let start_work = adam_steps as f64 * (batch + 64) as f64 * weights as f64;
        let starts = ((start_work / START_WORK).ceil() as usize).clamp(1, adam_steps);
        let (window, [anneals, trials, settles]) = if candidate.is_annealed {
            (4.0 * window, [36, 0, 16])
        } else {
            (window, [10, MOST_ROUNDS * ROUND, 10])
        };
        Schedule {
            family: set.choice.family,
            seed: settings.seed,
            effort: settings.effort,
            exact,
            adam_steps,
            batch,
            window: window * settings.effort,
            lengths: [starts, anneals, trials, settles, settings.draws],
        }
    }

    pub fn stages(&self) -> usize {
        self.lengths.iter().sum()
    }

    pub(super) fn phase(&self, stage: usize) -> Phase {
        let (mut phase, mut index) = (0, stage);
        while phase < 4 && index >= self.lengths[phase] {
            (phase, index) = (phase + 1, index - self.lengths[phase]);
        }
        let count = self.lengths[phase];
        let share = |index: usize| if self.has_trial() { 0.0 } else { index as f64 / count as f64 };
        match phase {
            0 => Phase::Start { index, count },
            1 => Phase::Anneal { from: share(index), to: share(index + 1) },
            2 => Phase::Trial { index: index % ROUND },
            3 => Phase::Settle,
            _ => Phase::Draw { index },
        }
    }

    /// Whether a chain holds its fold out until it has predicted it. Annealing needs all the rows,
    /// since a weight that has gone to sleep stays so.
    pub(super) fn has_trial(&self) -> bool {
        self.lengths[2] > 0
    }

    /// The first stage after the trial.
    pub fn tried(&self) -> usize {
        self.lengths[..3].iter().sum()
    }

    /// The first stage that ends in a draw.
    pub fn settled(&self) -> usize {
        self.tried() + self.lengths[3]
    }

    /// The number of draws that a chain has after so many stages.
    pub(super) fn draws_after(&self, stages: usize) -> usize {
        stages.saturating_sub(self.settled())
    }

    /// The steps in a window that has doubled so often.
    pub(super) fn window(&self, doublings: usize) -> usize {
        (self.window * 2f64.powi(doublings as i32)).ceil() as usize
    }

    /// A batch size that cuts `rows` into nearly equal batches, in whole groups of 64 if possible.
    pub(super) fn batch_size(&self, rows: usize) -> usize {
        rows.div_ceil(rows.div_ceil(self.batch)).next_multiple_of(64).min(self.batch)
    }
}

/// The steps of the start and of a first window, at an effort of 1.
fn usual_steps(rows: f64, batch: f64, weights: f64) -> (f64, f64) {
    if batch == rows {
        // Where steps are cheap, a window takes more of them.
        return (700.0, (3.5e7 / (rows * weights)).clamp(14.0, 20.0));
    }
    // The rows that a window visits grow far more slowly than the data.
    let visited = 10.0 * rows.min(1280.0) * (rows / 2048.0).max(1.0).powf(0.3);
    let steps = (visited / batch).clamp(12.0, 125.0);
    (150.0 * steps, steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(lengths: [usize; 5]) -> Schedule {
        let (family, effort, window) = (Family::Student, 1.0, 2.5);
        Schedule { family, seed: 0, effort, exact: false, adam_steps: 9, batch: 1, window, lengths }
    }

    #[test]
    fn the_phases_follow_each_other() {
        let annealed = schedule([1, 2, 0, 1, 2]);
        let (start, first) = (Phase::Start { index: 0, count: 1 }, Phase::Draw { index: 0 });
        let [early, late] = [0.0, 0.5].map(|from| Phase::Anneal { from, to: from + 0.5 });
        let phases = [0, 1, 2, 3, 4].map(|stage| annealed.phase(stage));
        assert_eq!(phases, [start, early, late, Phase::Settle, first]);
        assert_eq!([4, 5, 6].map(|stages| annealed.draws_after(stages)), [0, 1, 2]);
    }

    #[test]
    fn a_trial_goes_in_rounds_whose_windows_double() {
        let tried = schedule([1, 2, 2 * ROUND, 1, 2]);
        assert!(tried.phase(2).is_convex() && !tried.phase(3).is_convex());
        assert_eq!(tried.phase(4 + ROUND), Phase::Trial { index: 1 });
        assert_eq!(tried.phase(tried.tried()), Phase::Settle);
        assert_eq!([0, 1, 2].map(|doublings| tried.window(doublings)), [3, 5, 10]);
    }
}
