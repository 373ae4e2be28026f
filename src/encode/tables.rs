//! The networks' inputs at some rows, laid out for the kernels.

use heavytail_kernels::{Network, Table};

use super::Encoder;
use crate::base::Result;
use crate::data::Matrix;

/// Rows converted at a time: a multiple of the 64 that a table grows by.
const CHUNK_ROWS: usize = 256;

pub(crate) struct Tables {
    plain: Table,
    /// The same features and then the ramps, if there are any.
    ramped: Option<Table>,
    /// The largest magnitude of each input.
    reach: Vec<f32>,
}

impl Tables {
    /// The inputs of `rows`, in that order, for networks of up to `inputs` inputs.
    pub fn new(
        encoder: &Encoder,
        inputs: usize,
        x: Matrix,
        mut rows: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Tables> {
        let features = encoder.features.len();
        let empty = |columns| {
            let mut table = Table::new(&[], columns)?;
            table.reserve(rows.len()).map(|()| table)
        };
        let (mut plain, mut ramped) =
            (empty(features)?, (inputs > features).then(|| empty(inputs)).transpose()?);
        let (mut chunk, mut leading, mut reach) = (Vec::new(), Vec::new(), vec![0f32; inputs]);
        while rows.len() > 0 {
            chunk.clear();
            leading.clear();
            for row in rows.by_ref().take(CHUNK_ROWS) {
                encoder.push_row(inputs, x, row, &mut chunk)?;
            }
            for row in chunk.chunks_exact(inputs) {
                reach.iter_mut().zip(row).for_each(|(most, value)| *most = most.max(value.abs()));
                leading.extend_from_slice(&row[..features]);
            }
            plain.extend(&leading)?;
            ramped.as_mut().map_or(Ok(()), |table| table.extend(&chunk))?;
        }
        Ok(Tables { plain, ramped, reach })
    }

    pub fn of(&self, network: &Network) -> &Table {
        self.ramped.as_ref().filter(|own| own.columns() == network.inputs()).unwrap_or(&self.plain)
    }

    /// The largest magnitude of each input of `network`.
    pub fn reach(&self, network: &Network) -> &[f32] {
        &self.reach[..network.inputs()]
    }
}
