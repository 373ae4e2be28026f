//! The falling floor under the prior's scales, and what becomes of the weights as it falls.

use heavytail_kernels::Density;

use crate::model::{ASLEEP, Candidate, Role};

/// The first floor on ln σ.
const FIRST_FLOOR: f64 = -2.3;
/// The share of the annealing in which the floor falls to [`ASLEEP`]. The data decide there.
const SLOW_SHARE: f64 = 0.8;
/// The data claim a weight that is this many standard errors from 0. Nearer, a tail like that of t₃ leaves
/// it no mode of its own. Its size says nothing, since a ReLU's weights in and out can trade theirs.
pub(crate) const CLAIMED: f64 = 4.5;

#[derive(Clone, Copy)]
pub(crate) struct Annealer<'a>(pub &'a Candidate);

impl Annealer<'_> {
    /// max(ln σ, floor) for each weight that starts awake, when this share of the annealing is
    /// done. From 1 on, they are the true scales.
    pub fn ln_scales(self, progress: f64) -> Vec<f32> {
        let ln_scales = &self.0.ln_scales;
        if progress >= 1.0 || !self.0.is_annealed {
            return ln_scales.clone();
        }
        let lowest = ln_scales.iter().fold(ASLEEP, |lowest, &own| lowest.min(own.into()));
        let floor = if progress <= SLOW_SHARE {
            FIRST_FLOOR + (ASLEEP - FIRST_FLOOR) * progress / SLOW_SHARE
        } else {
            ASLEEP + (lowest - ASLEEP) * (progress - SLOW_SHARE) / (1.0 - SLOW_SHARE)
        };
        let raised = |(&own, role): (&f32, Role)| match role {
            Role::Awake(_) | Role::Line { .. } => own.max(floor as f32),
            Role::Asleep | Role::Factor => own,
        };
        ln_scales.iter().zip(self.0.roles()).map(raised).collect()
    }

    /// Whether a weight can stay far above its scale, as no Gaussian one can.
    pub fn has_tails(self) -> bool {
        self.0.density != Density::Gaussian
    }

    /// Whether a weight that is so many standard `errors` from 0 goes to sleep at `ln_scale`, or keeps
    /// its value.
    pub fn puts_to_sleep(self, errors: f64, ln_scale: f32) -> bool {
        f64::from(ln_scale) < ASLEEP && (errors < CLAIMED || !self.has_tails())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One input and two hidden units, of which the second starts asleep.
    fn candidate(density: Density) -> Candidate {
        Candidate { awake: vec![1, 1, 1], ..Candidate::plain(&[1, 2, 1], density, -50.0) }
    }

    #[test]
    fn the_floor_falls_to_the_true_scales_and_spares_sleeping_units() {
        let candidate = candidate(Density::StudentT(3.0));
        let at = |progress| Annealer(&candidate).ln_scales(progress);
        assert_eq!(at(0.0), [-2.3, -50.0, -2.3, -50.0, -2.3, -2.3, -50.0]);
        assert_eq!([0.8, 0.9, 1.0].map(|progress| at(progress)[0]), [-8.0, -29.0, -50.0]);
    }

    #[test]
    fn only_a_claimed_weight_with_a_tail_stays_awake() {
        let [student, gaussian] = [Density::StudentT(3.0), Density::Gaussian].map(candidate);
        assert!(!Annealer(&student).puts_to_sleep(9.0, -9.0));
        assert!(!Annealer(&student).puts_to_sleep(1.0, -7.0));
        assert!(Annealer(&student).puts_to_sleep(1.0, -9.0));
        assert!(Annealer(&gaussian).puts_to_sleep(9.0, -9.0));
    }
}
