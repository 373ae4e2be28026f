//! Encoded rows, laid out for the kernels.

use heavytail_kernels::Table;

use super::{Encoder, View};
use crate::base::Result;
use crate::data::Matrix;

/// Rows converted at a time: the 64 that a table grows by.
const CHUNK_ROWS: usize = 64;

impl Encoder {
    /// The table of `rows`, in that order, and the largest magnitude of each feature in it.
    pub fn table(
        &self,
        x: Matrix,
        mut rows: impl ExactSizeIterator<Item = usize>,
        view: View,
    ) -> Result<(Table, Vec<f32>)> {
        let mut table = Table::with_positions(view.inputs, self.bases().count())?;
        table.reserve(rows.len())?;
        let (mut chunk, mut reach) = (Vec::new(), vec![0f32; view.inputs]);
        while rows.len() > 0 {
            chunk.clear();
            for row in rows.by_ref().take(CHUNK_ROWS) {
                let start = chunk.len();
                self.push_row(x, row, view, &mut chunk)?;
                reach
                    .iter_mut()
                    .zip(&chunk[start..])
                    .for_each(|(most, x)| *most = most.max(x.abs()));
            }
            table.extend(&chunk)?;
        }
        Ok((table, reach))
    }
}
