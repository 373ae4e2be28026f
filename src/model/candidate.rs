//! One concrete network and prior for a chain to fit.
//!
//! Only the leading units of each layer are stored. The scales of the rest are so small that,
//! whatever the prior draws for them, they cannot move the output: their posterior is their prior.

use heavytail_kernels::{Density, Network};

use super::scales::{Place, Plateau};
use super::{Choice, Design, Model, Scales};
use crate::base::{Result, check_length, check_range};
use crate::encode::Encoder;

/// The most weights that a fit stores. A chain takes about 100 bytes for each.
pub(crate) const MAX_WEIGHTS: usize = 1 << 24;
/// Below this ln σ, a weight that is asleep never wakes by itself.
pub(crate) const ASLEEP: f64 = -8.0;
/// The chance that some weight which is left out exceeds its bound.
const FAILURE: f64 = 1e-6;

#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub network: Network,
    pub density: Density,
    pub ln_scales: Vec<f32>,
    /// For each layer of units, how many start awake. The others start from their prior.
    pub awake: Vec<usize>,
}

impl Candidate {
    pub fn new(
        model: &Model,
        choice: &Choice,
        encoder: &Encoder,
        design: &Design,
    ) -> Result<Candidate> {
        let outputs = 1 + usize::from(design.varying_noise);
        let named = [&[encoder.inputs(design.ramped)], &design.hidden[..], &[outputs]].concat();
        let density = model.density.kernel();
        let widest = design.hidden.iter().copied().fold(1, usize::max) as f64;
        // Below this ln σ, a whole layer of the largest draws adds less than 2⁻²⁰.
        let silent = -20.0 * 2f64.ln() - widest.ln() - ln_largest_draw(density, weights(&named));

        let (mut stored, mut awake) = (named.clone(), named.clone());
        for layer in 1..named.len() - 1 {
            let above =
                |ln_scale| units_above(&model.scales, choice.plateau, &named, layer, ln_scale);
            awake[layer] = above(ASLEEP).max(choice.awake).min(named[layer]);
            stored[layer] = above(silent).max(awake[layer]);
        }
        let count = weights(&stored);
        let valid = count <= MAX_WEIGHTS as f64;
        check_range("the number of weights that are not dormant", count, valid, "at most 2^24")?;
        let network = Network::new(&stored)?;

        let ln_scales = if let Scales::PerWeight(ln_scales) = &model.scales {
            check_length("log scales, one for each weight", ln_scales.len(), network.weights())?;
            ln_scales.iter().map(|&ln_scale| ln_scale as f32).collect()
        } else {
            let place = |place: Place| Place { inputs: named[place.layer], ..place };
            places(&network)
                .filter_map(|at| model.scales.at(choice.plateau, place(at)))
                .map(|ln_scale| ln_scale as f32)
                .collect()
        };
        Ok(Candidate { network, density, ln_scales, awake })
    }

    /// The candidates of the rivals that differ under `encoder`.
    pub fn rivals(model: &Model, choice: &Choice, encoder: &Encoder) -> Result<Vec<Candidate>> {
        let mut designs: Vec<Design> = Vec::new();
        for rival in &choice.rivals {
            let design =
                Design { ramped: rival.ramped && !encoder.ramps.is_empty(), ..rival.clone() };
            if !designs.contains(&design) {
                designs.push(design);
            }
        }
        designs.iter().map(|design| Candidate::new(model, choice, encoder, design)).collect()
    }

    /// Refuses a number of draws that could fill more than 16 GiB.
    pub fn check_draws(&self, draws: f64) -> Result<()> {
        // A draw's other fields take about as much as 128 weights.
        let values = draws * (self.network.weights() + 128) as f64;
        check_range(
            "the number of values in all draws",
            values,
            values <= 2f64.powi(32),
            "at most 2^32",
        )
    }

    /// Each weight's place, if it joins two units that start awake.
    pub fn awake_places(&self) -> impl Iterator<Item = Option<Place>> {
        places(&self.network).map(|place| {
            let awake =
                place.from <= self.awake[place.layer] && place.to <= self.awake[place.layer + 1];
            awake.then_some(Place { inputs: self.awake[place.layer], ..place })
        })
    }
}

/// Each weight's place, in storage order.
fn places(network: &Network) -> impl Iterator<Item = Place> {
    network.layers().enumerate().flat_map(|(layer, shape)| {
        let inputs = shape.inputs();
        (0..=inputs).flat_map(move |from| {
            (1..=shape.outputs()).map(move |to| Place { layer, inputs, from, to })
        })
    })
}

fn weights(widths: &[usize]) -> f64 {
    widths.windows(2).map(|pair| (pair[0] as f64 + 1.0) * pair[1] as f64).sum()
}

/// The number of units in a hidden layer that have some weight with ln σ above `ln_scale`.
fn units_above(
    scales: &Scales,
    plateau: Plateau,
    widths: &[usize],
    layer: usize,
    ln_scale: f64,
) -> usize {
    let is_above = |unit| {
        let bias = Place { layer: layer - 1, inputs: widths[layer - 1], from: 0, to: unit };
        let outgoing = Place { layer, inputs: widths[layer], from: unit, to: 1 };
        [bias, outgoing]
            .into_iter()
            .any(|place| scales.at(plateau, place).is_none_or(|own| own > ln_scale))
    };
    let (mut low, mut high) = (0, widths[layer]);
    while low < high {
        let middle = high - (high - low) / 2;
        if is_above(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

/// The log of a magnitude that `count` draws all stay under, but for a chance of [`FAILURE`].
pub(crate) fn ln_largest_draw(density: Density, count: f64) -> f64 {
    let rarity = (count / FAILURE).ln();
    let gaussian = (2.0 * rarity).sqrt();
    match density {
        // |T| is at most Bailey's radius R, and P(R² > ν(p^(−2/ν) − 1)) = p.
        Density::StudentT(dof) => 0.5 * (dof * (2.0 * rarity / dof).exp_m1()).ln(),
        Density::SinhNormal => gaussian,
        Density::Gaussian => gaussian.ln(),
    }
}
