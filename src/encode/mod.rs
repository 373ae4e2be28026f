//! The map between the user's units and the network's.

mod affine;
mod feature;
mod numeric;
mod tables;

use crate::base::{Error, Result, Sorted};
use crate::data::{Data, Matrix, Values};

pub(crate) use affine::Affine;
pub(crate) use feature::{Feature, Transform};
pub(crate) use numeric::Basis;
pub(crate) use tables::Tables;

/// The largest input or target in the network's units. It leaves `f32` room for squares.
const MAX_SCALED: f64 = 1e12;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Encoder {
    pub columns: usize,
    /// Each column in order, and then a warped copy of each that is far from evenly spread.
    pub features: Vec<Feature>,
    /// Further inputs, which some networks take after the features. They come column by column.
    pub ramps: Vec<Feature>,
    pub target: Affine,
}

impl Encoder {
    /// Encodes each column in `basis`, or as it is given if there is none. Quantiles come from the
    /// rows in `sample`.
    pub fn new(x: Matrix, sample: &[u32], basis: Option<Basis>, target: Affine) -> Encoder {
        let plain =
            |column| Feature { column, transform: Transform::Identity, standard: Affine::IDENTITY };
        let (columns, features) = (x.columns, (0..x.columns).map(plain).collect());
        let mut encoder = Encoder { columns, features, ramps: Vec::new(), target };
        let Some(basis) = basis else { return encoder };
        for column in 0..columns {
            let block = numeric::Block::new(x, column, sample, basis);
            encoder.features[column].standard = block.standard;
            encoder.features.extend(block.warp);
            encoder.ramps.extend(block.ramps);
        }
        encoder
    }

    /// The number of inputs of a network with or without the ramps.
    pub fn inputs(&self, ramped: bool) -> usize {
        self.features.len() + if ramped { self.ramps.len() } else { 0 }
    }

    /// The inputs of a network that has `inputs` of them.
    pub fn leading(&self, inputs: usize) -> impl Iterator<Item = &Feature> {
        self.features.iter().chain(&self.ramps).take(inputs)
    }

    /// The sizes of the runs of inputs that share a prior scale, for each kind of input in turn.
    pub fn scale_groups(&self) -> [Vec<usize>; 2] {
        let ramps = self.ramps.chunk_by(|a, b| a.column == b.column).map(<[_]>::len);
        [vec![1; self.features.len()], ramps.collect()]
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
}

/// The mean and standard deviation of the targets, winsorised at the fences of those in `sample`.
pub(crate) fn standardise_target(data: &Data, sample: &[u32]) -> Affine {
    let (low, high) = Sorted::new(sample.iter().map(|&row| data.y.get(row as usize))).fences();
    Affine::standardising((0..data.rows()).map(|row| data.y.get(row).clamp(low, high)))
}

/// The targets of `rows`, in that order and in the network's units.
pub(crate) fn encode_targets(
    map: Affine,
    y: Values,
    rows: impl Iterator<Item = usize>,
) -> Result<Vec<f32>> {
    let refuse = |row| Error::Value { row, column: None, value: y.get(row) };
    rows.map(|row| narrow(map.apply(y.get(row))).ok_or_else(|| refuse(row))).collect()
}

#[inline]
fn narrow(value: f64) -> Option<f32> {
    (value.abs() <= MAX_SCALED).then_some(value as f32)
}
