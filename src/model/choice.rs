//! The only place where facts about the data choose a model.

use super::likelihood::{Family, NoiseParameters};
use super::scales::Plateau;
use super::{Density, Model, Noise, Scales};
use crate::encode::Basis;

/// One row in this many is held out.
pub(crate) const FOLDS: usize = 7;
const MAX_HELD_OUT: usize = 4096;
/// One value that holds this share of the targets is a spike.
const SPIKE: f64 = 0.2;
/// A gross outlier is this many standard deviations from the median.
const GROSS: f64 = 100.0;
/// The least learned noise scale, in standard deviations of the target. Below it, `f32` rounding in
/// the network would show in the likelihood.
const LEAST_NOISE: f64 = 1e-4;

/// All that the choice knows of the data. Sizes of the target are in the network's units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    /// The rows that were given, and those that are fitted.
    pub given_rows: usize,
    pub rows: usize,
    pub columns: usize,
    /// One unit of the network's, in the user's.
    pub target_unit: f64,
    pub target_sd: f64,
    /// The largest distance of a target from their median.
    pub target_reach: f64,
    /// The grid that the targets were rounded to, or 0.
    pub target_step: f64,
    /// In a sample of the targets: the count of the commonest value, and of all.
    pub mode_count: usize,
    pub sample_size: usize,
}

/// One network for a chain or a restart to fit.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Design {
    pub hidden: Vec<usize>,
    /// Whether a second output sets the noise scale.
    pub varying_noise: bool,
    /// Whether the network takes the ramps too.
    pub ramped: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Choice {
    /// How the columns are encoded, unless they are taken as given.
    pub basis: Option<Basis>,
    pub plateau: Plateau,
    /// The least number of a layer's units that start awake.
    pub awake: usize,
    /// Whether a sampler's warm-up learns a prior scale for each input.
    pub learns_input_scales: bool,
    /// The noise that a fit starts from.
    pub noise: NoiseParameters,
    /// Its family if it were learned.
    pub learned_family: Family,
    pub noise_may_vary: bool,
    pub noise_may_turn_gaussian: bool,
    /// The rows that a chain holds out during its warm-up.
    pub held_out: usize,
    /// The networks that a sampler's chains take in turn.
    pub rivals: Vec<Design>,
    /// Those that variational Bayes tries first, each with the noise scale that its start assumes.
    pub scouts: [(Design, f64); SCOUTS],
}

pub(crate) const SCOUTS: usize = 6;

/// The hidden layers, whether there are ramps, and the start's noise in standard deviations of the
/// target. A start under little noise uses more units, and keeps more.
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

/// Fills in whatever `model` leaves open.
pub(crate) fn choose(model: &Model, facts: Facts) -> Choice {
    let Facts { given_rows, rows, columns, target_sd, .. } = facts;

    // More rows support more ramps. There are none where they would be too few to add detail, or
    // would take most of the time, or over 64 MiB.
    let ramps = (given_rows / 128).clamp(8, 40).min(160.min((1 << 24) / given_rows) / columns);
    let basis = match model.hidden {
        None => Basis { warp: true, ramps: if ramps >= 6 && given_rows >= 64 { ramps } else { 0 } },
        Some(_) => Basis { warp: false, ramps: 0 },
    };

    // Student-t noise follows the bulk of the targets, so misses the mean beside a spike. Gaussian
    // noise finds the mean of any law, but follows gross outliers too.
    let no_outliers = facts.target_reach < GROSS * target_sd;
    let spike =
        no_outliers && facts.mode_count as f64 > (SPIKE * facts.sample_size as f64).max(2.0);
    let learned_family = if spike { Family::Gaussian } else { Family::Student };
    let family = match model.noise {
        Noise::Known(sd) => Family::Known(sd / facts.target_unit),
        Noise::Adaptive | Noise::Constant => learned_family,
    };
    // Rounding to a grid is noise of variance step²/12.
    let floor = (facts.target_step / 12f64.sqrt()).max(LEAST_NOISE * target_sd);
    let noise_may_vary =
        model.noise == Noise::Adaptive && !matches!(model.scales, Scales::PerWeight(_));
    let spares_rows = rows >= 4 * FOLDS;

    let design = |hidden: &[usize], varying_noise, ramped| Design {
        hidden: model.hidden.as_deref().unwrap_or(hidden).to_vec(),
        varying_noise: varying_noise && noise_may_vary,
        ramped,
    };
    let hidden: &[usize] = match rows {
        ..64 => &[24; 2],
        64..4096 => &[24; 4],
        4096..16_384 => &[36; 4],
        _ => &[64; 4],
    };
    let rivals = [(false, false), (true, true), (false, true), (true, false)].into_iter();
    // Without held-out rows, nothing would tell whether the noise varies.
    let rivals = rivals.take(if spares_rows { 4 } else { 1 });
    let scouts = if rows < 4096 { FEW_ROWS } else { MANY_ROWS };

    Choice {
        basis: model.standardise.then_some(basis),
        plateau: Plateau {
            units: (rows as f64).cbrt().clamp(8.0, 32.0),
            input_factor: 0.3 * (8.0 / columns as f64).sqrt().min(1.0),
        },
        // Sparse priors use few units, and a wider start only leaves more to anneal away.
        awake: if rows > 4096 { 48 } else { 32 },
        // With fewer rows the scales wander, and a chain may end up with no use of its inputs.
        learns_input_scales: rows >= 64
            && model.scales == Scales::Plateau
            && matches!(model.density, Density::StudentT(_) | Density::Cauchy),
        noise: NoiseParameters::wide(family, floor, target_sd),
        learned_family,
        noise_may_vary,
        noise_may_turn_gaussian: no_outliers,
        held_out: match family {
            Family::Student | Family::Gaussian if spares_rows => (rows / FOLDS).min(MAX_HELD_OUT),
            _ => 0,
        },
        // Constant Gaussian noise would make the function chase the long tail beside a spike.
        rivals: rivals.map(|(varying, ramped)| design(hidden, varying || spike, ramped)).collect(),
        scouts: scouts.map(|(hidden, ramped, sd)| (design(hidden, false, ramped), sd * target_sd)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts(rows: usize, columns: usize) -> Facts {
        Facts {
            given_rows: rows,
            rows,
            columns,
            target_unit: 10.0,
            target_sd: 1.0,
            target_reach: 3.0,
            target_step: 0.0,
            mode_count: 1,
            sample_size: rows,
        }
    }

    fn default(facts: Facts) -> Choice {
        choose(&Model::default(), facts)
    }

    #[test]
    fn the_network_grows_with_the_rows() {
        let hidden = |rows| default(facts(rows, 3)).rivals.remove(0).hidden;
        assert_eq!([63, 64].map(hidden), [&[24; 2][..], &[24; 4]]);
        assert_eq!([4095, 4096, 16_383, 16_384].map(|rows| hidden(rows)[0]), [24, 36, 36, 64]);
    }

    #[test]
    fn ramps_need_rows_and_room() {
        let ramps = |(rows, columns)| default(facts(rows, columns)).basis.unwrap().ramps;
        let sizes = [(63, 1), (64, 1), (10_000, 1), (1000, 26), (1000, 27), (1 << 20, 3)];
        assert_eq!(sizes.map(ramps), [0, 8, 40, 6, 0, 0]);
    }

    #[test]
    fn rivals_need_rows_to_hold_out() {
        let counts = |choice: Choice| (choice.rivals.len(), choice.held_out);
        let found = [27, 28, 1 << 20].map(|rows| counts(default(facts(rows, 3))));
        assert_eq!(found, [(1, 0), (4, 4), (4, 4096)]);
    }

    #[test]
    fn a_spike_makes_the_noise_gaussian_unless_there_are_outliers() {
        let family = |mode_count, target_reach| {
            default(Facts { mode_count, target_reach, ..facts(100, 3) }).noise.family
        };
        assert_eq!([family(20, 3.0), family(21, 100.0)], [Family::Student; 2]);
        assert_eq!(family(21, 3.0), Family::Gaussian);
    }

    #[test]
    fn what_the_model_fixes_is_kept() {
        let model = Model::default().hidden_layers(&[5]).noise(Noise::Known(2.0));
        let choice = choose(&model, facts(1000, 3));
        let scouts = choice.scouts.iter().map(|(design, _)| design);
        assert!(scouts.chain(&choice.rivals).all(|own| own.hidden == [5] && !own.varying_noise));
        assert_eq!(choice.basis, Some(Basis { warp: false, ramps: 0 }));
        assert_eq!((choice.noise.family, choice.held_out), (Family::Known(0.2), 0));
        assert_eq!(choose(&model.standardise(false), facts(1000, 3)).basis, None);
    }
}
