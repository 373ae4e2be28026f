//! The only place where facts about the data choose a model. Every size is a power of the data's, so
//! one more row or column changes little.

use heavytail_kernels::{LogisticMixture, Support};

use super::likelihood::Family;
use super::scales::Plateau;
use super::{Model, Noise, Scales};

/// The least learned noise scale, in standard deviations of the target. Below it, `f32` rounding in
/// the network would show in the likelihood.
const LEAST_NOISE: f64 = 1e-4;

/// All that the choice knows of the data. Sizes of the target are in the network's units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    pub rows: usize,
    /// The columns of each kind that are not constant, and the levels of all categories.
    pub numbers: usize,
    pub categories: usize,
    pub levels: usize,
    /// One unit of the network's, in the user's.
    pub target_unit: f64,
    pub target_sd: f64,
    pub support: Support,
    /// Whether the support was stated, or some targets are on a bound or a grid of it.
    pub support_matters: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Choice {
    /// The most hats of a column of numbers.
    pub hats: usize,
    /// The most units of the first layer that the look-up layer feeds.
    pub lookup_width: usize,
    pub hidden: Vec<usize>,
    /// Any after the first shape the noise.
    pub outputs: usize,
    pub plateau: Plateau,
    /// The least number of a layer's units that start awake.
    pub awake: usize,
    pub learns_scales: bool,
    /// Whether two units of each hidden layer carry the stream of [`Wiring`](super::wiring::Wiring).
    pub has_stream: bool,
    pub family: Family,
    /// The least scale that learned noise may have.
    pub noise_floor: f64,
}

/// Fills in whatever `model` leaves open.
pub(crate) fn choose(model: &Model, facts: Facts) -> Choice {
    let (rows, numbers) = (facts.rows as f64, facts.numbers.max(1) as f64);
    let growth = (rows / 2000.0).max(1.0);

    let width = (24.0 * (rows / 1500.0).powf(0.28)).clamp(20.0, 64.0);
    let depth = rows.log10().round().clamp(2.0, 4.0) as usize;
    let hidden = model.hidden.clone().unwrap_or_else(|| vec![width.round() as usize; depth]);
    // Hats and the stream are parts of the default prior, and both live in hidden layers.
    let learns_scales = model.scales == Scales::Plateau;
    let has_hats = learns_scales && !hidden.is_empty();
    let has_stream = has_hats && hidden.iter().all(|&width| width > 2);

    // The columns share the resolution. A few rows still get hats between them, where the curve is unsure.
    let hats = (160.0 * growth.powf(0.15) / numbers.powf(0.7))
        .min((0.6 * rows + 24.0 / numbers) / numbers.sqrt());
    let hats = if has_hats { hats as usize } else { 0 };
    // Many lines are narrower, so that they do not take most of the time and the memory.
    let lines = (hats * facts.numbers + facts.levels).max(1) as f64;
    let lookup_width =
        (6000.0 * growth.powf(0.2) / lines).min(width - 8.0).clamp(2.0, 16.0) as usize;

    let family = match model.noise {
        Noise::Known(sd) => Family::Known(sd / facts.target_unit),
        Noise::Constant if !facts.support_matters => Family::Student,
        Noise::Adaptive | Noise::Constant => Family::Mixture(facts.support),
    };
    let noise_varies =
        model.noise == Noise::Adaptive && !matches!(model.scales, Scales::PerWeight(_));

    Choice {
        hats,
        lookup_width,
        hidden,
        outputs: if noise_varies { LogisticMixture::OUTPUTS } else { 1 },
        plateau: Plateau {
            units: rows.cbrt().clamp(8.0, 32.0),
            input_factor: 0.3 * (8.0 / (facts.numbers + facts.categories) as f64).sqrt().min(1.0),
        },
        // Sparse priors use few units, and a wider start only leaves more to anneal away.
        awake: (32.0 * growth.powf(0.33)).min(48.0) as usize,
        learns_scales,
        has_stream,
        family,
        noise_floor: LEAST_NOISE * facts.target_sd,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: Support =
        Support { low: f64::NEG_INFINITY, high: f64::INFINITY, step: 0.0, origin: 0.0, open: None };

    fn facts(rows: usize, numbers: usize) -> Facts {
        let (categories, levels, support) = (1, 5, LINE);
        let (target_unit, target_sd, support_matters) = (2.0, 1.0, false);
        Facts {
            rows,
            numbers,
            categories,
            levels,
            target_unit,
            target_sd,
            support,
            support_matters,
        }
    }

    #[test]
    fn one_more_row_changes_no_size_by_more_than_one() {
        let sizes = |rows, numbers| {
            let own = choose(&Model::default(), facts(rows, numbers));
            [own.hats, own.lookup_width, own.hidden[0], own.hidden.len()]
        };
        for (rows, numbers) in (2..20_000).flat_map(|rows| [(rows, 1), (rows, 30)]) {
            let mut pairs = sizes(rows, numbers).into_iter().zip(sizes(rows + 1, numbers));
            assert!(pairs.all(|(before, after)| before.abs_diff(after) <= 1), "{rows} rows");
        }
    }

    #[test]
    fn layers_and_units_change_nothing_else() {
        let choice = |model: Model| choose(&model, facts(1000, 3));
        let default = choice(Model::default());
        assert_eq!(choice(Model::default().standardise(false)), default);
        let stated = choice(Model::default().hidden_layers(&[7]));
        assert_eq!(stated, Choice { hidden: vec![7], ..default });
    }

    #[test]
    fn constant_noise_is_a_mixture_only_where_the_support_matters() {
        let model = Model::default().noise(Noise::Constant);
        let family =
            |support_matters| choose(&model, Facts { support_matters, ..facts(50, 1) }).family;
        assert_eq!([false, true].map(family), [Family::Student, Family::Mixture(LINE)]);
    }
}
