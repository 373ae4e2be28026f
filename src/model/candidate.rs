//! One concrete network and prior for a method to fit.
//!
//! Only the leading units of each layer are stored. The scales of the rest are so small that,
//! whatever the prior draws for them, they cannot move the output: their posterior is their prior.

use std::iter::repeat_n;

use heavytail_kernels::{Basis, Density, Lookup, Network};

use super::hierarchy::Hierarchy;
use super::scales::{Place, Plateau};
use super::{Choice, Model, Scales};
use crate::base::{Error, Result, check_length, check_range};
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
    pub hierarchy: Hierarchy,
    pub has_stream: bool,
    /// Whether a warm-up starts under wider scales. Learned ones widen by themselves.
    pub is_annealed: bool,
    pub density: Density,
    /// Of each parameter: the network's weights, and then the hierarchy's factors.
    pub ln_scales: Vec<f32>,
    /// For each layer of units, how many start awake. The others start from their prior.
    pub awake: Vec<usize>,
}

/// What a parameter is to a fit that starts.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// A weight between two units that are awake.
    Awake(Place),
    Asleep,
    /// A weight of the look-up layer, into this unit.
    Line {
        to: usize,
    },
    Factor,
}

impl Candidate {
    pub fn new(model: &Model, choice: &Choice, encoder: &Encoder) -> Result<Candidate> {
        let hidden = &choice.hidden[..];
        let named = [&[encoder.features.len()], hidden, &[choice.outputs]].concat();
        let density = model.density.kernel();
        let widest = hidden.iter().copied().fold(1, usize::max) as f64;
        // Below this ln σ, a whole layer of the largest draws adds less than 2⁻²⁰.
        let silent = -20.0 * 2f64.ln() - widest.ln() - ln_largest_draw(density, weights(&named));

        let (mut stored, mut awake) = (named.clone(), named.clone());
        for layer in 1..named.len() - 1 {
            let above =
                |ln_scale| units_above(&model.scales, choice.plateau, &named, layer, ln_scale);
            awake[layer] = above(ASLEEP).max(choice.awake).min(named[layer]);
            stored[layer] = above(silent).max(awake[layer]);
        }
        let bases: Vec<Basis> = encoder.bases().map(|(_, basis)| basis).collect();
        let (lines, width) =
            (bases.iter().map(|own| own.lines() as f64), choice.lookup_width.min(awake[1]));
        let count = weights(&stored) + lines.sum::<f64>() * width as f64;
        let valid = count <= MAX_WEIGHTS as f64;
        check_range("the number of weights that are not dormant", count, valid, "at most 2^24")?;
        let mut network = Network::new(&stored)?;
        if !bases.is_empty() {
            network = network.with_lookup(Lookup::new(&bases, width)?)?;
        }

        let mut ln_scales: Vec<f32> = if let Scales::PerWeight(ln_scales) = &model.scales {
            if !bases.is_empty() {
                return Err(Error::Mismatch("scales for each weight need columns of numbers only"));
            }
            check_length("log scales, one for each weight", ln_scales.len(), network.weights())?;
            ln_scales.iter().map(|&ln_scale| ln_scale as f32).collect()
        } else {
            // All the lines of a basis count as one more input.
            let line = |from| (1..=width).map(move |to| Place { layer: 0, inputs: 0, from, to });
            let lines = bases
                .iter()
                .zip(named[0] + 1..)
                .flat_map(|(basis, from)| (0..basis.lines()).flat_map(move |_| line(from)));
            let inputs = |layer: usize| named[layer] + if layer == 0 { bases.len() } else { 0 };
            let at = |place: Place| {
                model.scales.at(choice.plateau, Place { inputs: inputs(place.layer), ..place })
            };
            places(&network).chain(lines).filter_map(at).map(|ln_scale| ln_scale as f32).collect()
        };
        let hierarchy = if choice.learns_scales {
            Hierarchy::new(encoder, &network, choice.has_stream, &mut ln_scales)
        } else {
            Hierarchy::default()
        };
        ln_scales.resize(network.weights() + hierarchy.factors(), 0.0);
        let (has_stream, is_annealed) = (choice.has_stream, !choice.learns_scales);
        Ok(Candidate { network, hierarchy, has_stream, is_annealed, density, ln_scales, awake })
    }

    /// The candidate whose learned scales are fixed where `parameters` have them, and its parameters.
    pub fn given_scales(&self, parameters: &[f32]) -> (Candidate, Vec<f32>) {
        let count = self.network.weights();
        let (mut weights, mut ln_scales) = (vec![0.0; count], self.ln_scales[..count].to_vec());
        let scratch = &mut Default::default();
        self.hierarchy.push_forward(parameters, scratch, &mut weights);
        self.hierarchy.add_ln_scales(scratch, &mut ln_scales);
        (Candidate { hierarchy: Hierarchy::default(), ln_scales, ..self.clone() }, weights)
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

    /// One of these widths, with one scale for every weight and all units awake.
    #[cfg(test)]
    pub fn plain(widths: &[usize], density: Density, ln_scale: f32) -> Candidate {
        let (network, hierarchy) = (Network::new(widths).unwrap(), Hierarchy::default());
        let (ln_scales, awake) = (vec![ln_scale; network.weights()], widths.to_vec());
        Candidate {
            network,
            hierarchy,
            has_stream: false,
            is_annealed: true,
            density,
            ln_scales,
            awake,
        }
    }

    /// The place of each weight of the dense layers.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        places(&self.network)
    }

    /// The index of the first output's bias.
    pub fn output_bias(&self) -> usize {
        let hidden = self.network.layers().take(self.network.layers().len() - 1);
        hidden.map(|layer| layer.weights()).sum()
    }

    /// The role of each parameter.
    pub fn roles(&self) -> impl Iterator<Item = Role> {
        let layers = places(&self.network).map(|place| {
            let [inputs, outputs] = [self.awake[place.layer], self.awake[place.layer + 1]];
            let awake = place.from <= inputs && place.to <= outputs;
            if awake { Role::Awake(Place { inputs, ..place }) } else { Role::Asleep }
        });
        let lines = self.network.lookup().into_iter().flat_map(|lookup| {
            (0..lookup.weights()).map(|k| Role::Line { to: 1 + k % lookup.outputs() })
        });
        layers.chain(lines).chain(repeat_n(Role::Factor, self.hierarchy.factors()))
    }
}

/// The place of each weight of the dense layers, in storage order.
fn places(network: &Network) -> impl Iterator<Item = Place> {
    network.layers().enumerate().flat_map(|(layer, shape)| {
        let inputs = shape.inputs();
        (0..=inputs).flat_map(move |from| {
            (1..=shape.outputs()).map(move |to| Place { layer, inputs, from, to })
        })
    })
}

fn weights(widths: &[usize]) -> f64 {
    widths.array_windows().map(|&[inputs, outputs]| (inputs as f64 + 1.0) * outputs as f64).sum()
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
