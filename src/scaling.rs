//! The map between the user's units and the network's.

use heavytail_kernels::Table;

use crate::column::{Affine, Sorted};
use crate::data::{Data, Matrix, Values};
use crate::error::{Error, Result};

/// The largest input or target in the network's units. It leaves `f32` room for squares.
const MAX_SCALED: f64 = 1e12;
/// Rows converted at a time: a multiple of the 64 that a table grows by.
const CHUNK_ROWS: usize = 256;

/// One input of the network.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Feature {
    pub column: usize,
    /// If present, the column first goes through this and asinh.
    pub warp: Option<Affine>,
    pub standard: Affine,
}

impl Feature {
    #[inline]
    fn apply(&self, x: f64) -> f64 {
        self.standard.apply(self.warp.map_or(x, |warp| warp.apply(x).asinh()))
    }

    /// The derivative of the feature in its column, at `x`.
    pub fn slope(&self, x: f64) -> f64 {
        let inner = self.warp.map_or(1.0, |warp| 1.0 / (warp.spread * warp.apply(x).hypot(1.0)));
        if self.standard.spread == 0.0 { 0.0 } else { inner / self.standard.spread }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Scaling {
    pub columns: usize,
    /// Each column in order, and then a warped copy of each that is far from evenly spread.
    pub features: Vec<Feature>,
    pub target: Affine,
}

impl Scaling {
    pub fn identity(columns: usize) -> Scaling {
        let feature = |column| Feature { column, warp: None, standard: Affine::IDENTITY };
        Scaling { columns, features: (0..columns).map(feature).collect(), target: Affine::IDENTITY }
    }

    /// Standardises every column. Quantiles come from the rows in `sample`.
    pub fn standard(data: &Data, sample: &[u32], warps: bool) -> Scaling {
        let mut scaling = Scaling::identity(data.columns());
        let sample = || sample.iter().map(|&row| row as usize);
        for column in 0..data.columns() {
            let values = (0..data.rows()).map(|row| data.x.get(row, column));
            scaling.features[column].standard = Affine::of(values);
            let sampled = sample().map(|row| data.x.get(row, column));
            if warps && let Some(warp) = Sorted::new(sampled.clone()).warp() {
                let standard = Affine::of(sampled.map(|x| warp.apply(x).asinh()));
                scaling.features.push(Feature { column, warp: Some(warp), standard });
            }
        }
        let (low, high) = Sorted::new(sample().map(|row| data.y.get(row))).fences();
        scaling.target = Affine::of((0..data.rows()).map(|row| data.y.get(row).clamp(low, high)));
        scaling
    }

    /// Appends one row's features to `out`.
    #[inline]
    pub fn push_row(&self, x: Matrix, row: usize, out: &mut Vec<f32>) -> Result<()> {
        for feature in &self.features {
            let value = narrow(feature.apply(x.get(row, feature.column)));
            out.push(value.ok_or_else(|| x.refuse(row, feature.column))?);
        }
        Ok(())
    }

    /// The features of `rows`, in that order, and the largest magnitude of each.
    pub fn table(
        &self,
        x: Matrix,
        mut rows: impl ExactSizeIterator<Item = usize>,
    ) -> Result<(Table, Vec<f32>)> {
        let mut table = Table::new(&[], self.features.len())?;
        table.reserve(rows.len())?;
        let (mut chunk, mut reach) = (Vec::new(), vec![0f32; self.features.len()]);
        while rows.len() > 0 {
            chunk.clear();
            rows.by_ref().take(CHUNK_ROWS).try_for_each(|row| self.push_row(x, row, &mut chunk))?;
            for row in chunk.chunks_exact(reach.len()) {
                reach
                    .iter_mut()
                    .zip(row)
                    .for_each(|(reach, value)| *reach = reach.max(value.abs()));
            }
            table.extend(&chunk)?;
        }
        Ok((table, reach))
    }

    /// The targets of `rows`, in that order.
    pub fn targets(&self, y: Values, rows: impl Iterator<Item = usize>) -> Result<Vec<f32>> {
        let refuse = |row| Error::Value { row, column: None, value: y.get(row) };
        rows.map(|row| narrow(self.target.apply(y.get(row))).ok_or_else(|| refuse(row))).collect()
    }
}

#[inline]
fn narrow(value: f64) -> Option<f32> {
    (value.abs() <= MAX_SCALED).then_some(value as f32)
}
