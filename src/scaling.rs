//! The map between the user's units and the network's.

use crate::column::{Affine, Sorted};
use crate::data::{Data, Matrix, Values};
use crate::error::{Error, Result};
use crate::feature::{Bend, Feature};

/// The largest input or target in the network's units. It leaves `f32` room for squares.
const MAX_SCALED: f64 = 1e12;

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Scaling {
    pub columns: usize,
    /// Each column in order, and then a warped copy of each that is far from evenly spread.
    pub features: Vec<Feature>,
    /// Further inputs, which some networks take after the features. They come column by column.
    pub ramps: Vec<Feature>,
    pub target: Affine,
}

impl Scaling {
    pub fn identity(columns: usize) -> Scaling {
        let feature = |column| Feature { column, bend: Bend::None, standard: Affine::IDENTITY };
        let features = (0..columns).map(feature).collect();
        Scaling { columns, features, ramps: Vec::new(), target: Affine::IDENTITY }
    }

    /// Standardises every column, and if `bends`, adds warps and ramps. Quantiles come from the
    /// rows in `sample`.
    pub fn standard(data: &Data, sample: &[u32], bends: bool) -> Scaling {
        let mut scaling = Scaling::identity(data.columns());
        let sample = || sample.iter().map(|&row| row as usize);
        for column in 0..data.columns() {
            let values = (0..data.rows()).map(|row| data.x.get(row, column));
            let sampled = sample().map(|row| data.x.get(row, column));
            let sorted = Sorted::new(sampled.clone());
            scaling.features[column].standard = despite_outliers(values, &sorted);
            if !bends {
                continue;
            }
            let bent = |bend: Bend| Feature {
                column,
                bend,
                standard: Affine::of(sampled.clone().map(|x| bend.apply(x))),
            };
            scaling.features.extend(sorted.warp().map(Bend::Warp).map(bent));
            for ramp in sorted.ramps(ramps_per_column(data)) {
                // A ramp is a detail, so it counts for less than its column.
                let ramp = bent(Bend::Ramp(ramp));
                scaling
                    .ramps
                    .push(Feature { standard: Affine { spread: 2.0, ..ramp.standard }, ..ramp });
            }
        }
        let (low, high) = Sorted::new(sample().map(|row| data.y.get(row))).fences();
        scaling.target = Affine::of((0..data.rows()).map(|row| data.y.get(row).clamp(low, high)));
        scaling
    }

    /// The number of inputs of a network with or without the ramps.
    pub fn inputs(&self, ramped: bool) -> usize {
        self.features.len() + if ramped { self.ramps.len() } else { 0 }
    }

    /// The inputs of a network that has `inputs` of them.
    pub fn leading(&self, inputs: usize) -> impl Iterator<Item = &Feature> {
        self.features.iter().chain(&self.ramps).take(inputs)
    }

    /// Appends the first `inputs` inputs of one row to `out`.
    #[inline]
    pub fn push_row(&self, inputs: usize, x: Matrix, row: usize, out: &mut Vec<f32>) -> Result<()> {
        self.leading(inputs).try_for_each(|feature| {
            let value = narrow(feature.apply(x.get(row, feature.column)));
            out.push(value.ok_or_else(|| x.refuse(row, feature.column))?);
            Ok(())
        })
    }

    /// The targets of `rows`, in that order.
    pub fn targets(&self, y: Values, rows: impl Iterator<Item = usize>) -> Result<Vec<f32>> {
        let refuse = |row| Error::Value { row, column: None, value: y.get(row) };
        rows.map(|row| narrow(self.target.apply(y.get(row))).ok_or_else(|| refuse(row))).collect()
    }
}

/// The mean and standard deviation, unless a few gross outliers would squeeze the rest into a point.
fn despite_outliers(values: impl Iterator<Item = f64> + Clone, sample: &Sorted) -> Affine {
    let (low, high) = sample.fences();
    let (plain, fenced) =
        (Affine::of(values.clone()), Affine::of(values.map(|x| x.clamp(low, high))));
    if plain.spread <= 10.0 * fenced.spread {
        return plain;
    }
    // The outliers must stay below `MAX_SCALED`.
    Affine { spread: fenced.spread.max(1e-7 * plain.spread), ..fenced }
}

/// More rows support more ramps. There are none where they would be too few to add detail, or would
/// take most of the time, or over 64 MiB.
fn ramps_per_column(data: &Data) -> usize {
    let affordable = 160.min((1 << 24) / data.rows()) / data.columns();
    let count = (data.rows() / 128).clamp(8, 40).min(affordable);
    if count >= 6 && data.rows() >= 64 { count } else { 0 }
}

#[inline]
fn narrow(value: f64) -> Option<f32> {
    (value.abs() <= MAX_SCALED).then_some(value as f32)
}
