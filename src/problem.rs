//! The data as a fit sees them: scaled, shuffled and laid out for the kernels.

use crate::column::{Affine, Sorted};
use crate::error::{Error, Result};
use crate::order::{drop_copies, shuffle};
use crate::scaling::Scaling;
use crate::tables::Tables;
use crate::{Data, Model, Noise, lopsided, signal};

/// Rows that quantiles and the test for a signal are taken from.
pub(crate) const SAMPLE_ROWS: usize = 4096;
/// Rows at which each draw is recorded for the diagnostics. The stored format fixes this.
pub(crate) const PROBE_ROWS: usize = 32;
/// The least learned noise scale, as a share of the target's spread. Below it, `f32` rounding in
/// the network would show in the likelihood.
const LEAST_NOISE: f64 = 1e-4;

/// What a posterior remembers of its data.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Origin {
    /// The rows that were fitted.
    pub rows: usize,
    /// A hash of every value and its place.
    pub fingerprint: u64,
    pub scaling: Scaling,
    /// The target's spread in the network's units: 1 unless the data are taken as given.
    #[cfg_attr(feature = "serde", serde(with = "crate::decimal"))]
    pub spread: f64,
    /// A variance of the targets that some single input clearly explains, or 0.
    #[cfg_attr(feature = "serde", serde(with = "crate::decimal"))]
    pub signal: f64,
}

pub(crate) struct Problem {
    pub origin: Origin,
    pub tables: Tables,
    pub targets: Vec<f32>,
    /// The least scale that learned noise may have.
    pub least_noise: f64,
    /// See [`lopsided::has_spike`].
    pub has_spike: bool,
}

impl Problem {
    pub fn new(model: &Model, data: &Data, seed: u64) -> Result<Problem> {
        model.check()?;
        let (mut order, fingerprint) = shuffle(data, seed);
        if model.standardise && !matches!(model.noise, Noise::Known(_)) {
            drop_copies(data, &mut order);
        }
        let sample = &order[..order.len().min(SAMPLE_ROWS)];
        let mut scaling = if model.standardise {
            Scaling::standard(data, sample, model.hidden.is_none())
        } else {
            Scaling::identity(data.columns())
        };
        let rows = || order.iter().map(|&row| row as usize);
        if let (true, Noise::Known(noise)) = (model.standardise, model.noise) {
            scaling.target.spread = scaling.target.spread.max(noise);
        }
        let tables = Tables::new(&scaling, scaling.inputs(true), data.x, rows())?;
        let targets = scaling.targets(data.y, rows())?;

        let spread = Affine::of(targets.iter().map(|&y| y.into())).spread;
        let spread = match model.noise {
            Noise::Known(noise) if !model.standardise => spread.max(noise),
            Noise::Adaptive | Noise::Constant if spread == 0.0 => {
                return Err(Error::ConstantTarget);
            }
            _ if model.standardise => 1.0,
            _ => spread,
        };
        // Rounding to a grid is noise with the variance of a uniform over one step.
        let step = Sorted::new(targets[..sample.len()].iter().map(|&y| y.into())).rounding_step();
        let least_noise = (step / 12f64.sqrt()).max(LEAST_NOISE * spread);
        let signal = signal::explained_variance(data.x, sample, &targets[..sample.len()]);
        let origin = Origin { rows: order.len(), fingerprint, scaling, spread, signal };
        let has_spike = lopsided::has_spike(&targets, spread);
        Ok(Problem { origin, tables, targets, least_noise, has_spike })
    }

    pub fn rows(&self) -> usize {
        self.targets.len()
    }

    pub fn probes(&self) -> std::ops::Range<usize> {
        0..self.rows().min(PROBE_ROWS)
    }
}
