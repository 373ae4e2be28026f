//! The look-up layer alone, on row-major matrices.

use super::Scratch;
use super::plane::Plane;
use super::positions::Positions;
use crate::backend::dispatch;
use crate::error::{Error, check_length};
use crate::gemm::{STRIP, Strip, grown, transpose};
use crate::net::workspace::Workspace;
use crate::shape::Lookup;
use crate::simd::{Isa, Lanes, MAX_LANES};

/// Rows at a time. A plane of their sums takes 16 KiB.
const BLOCK_ROWS: usize = 4 * STRIP;

impl Lookup {
    /// Writes y = Σ basis value × line. `positions` has one column for each basis. It and `y` are
    /// row-major, with any number of rows.
    ///
    /// # Errors
    /// If a slice has the wrong length.
    pub fn forward(
        &self,
        workspace: &mut Workspace,
        weights: &[f32],
        positions: &[f32],
        y: &mut [f32],
    ) -> Result<(), Error> {
        check_length("weights", weights.len(), self.weights())?;
        self.check_rows(positions, y)?;
        let Workspace { backend, strips, lookup: scratch, .. } = workspace;
        self.pack(*backend, scratch, weights);
        dispatch!(backend, |simd| {
            for (block, y) in y.chunks_mut(BLOCK_ROWS * self.outputs()).enumerate() {
                let positions = self.read_block(simd, positions, (block, y.len()), strips);
                self.forward_block(simd, scratch, weights, positions, y);
            }
        });
        Ok(())
    }

    /// Takes `dy`, the gradient of some scalar in y, and adds that in the weights to `dweights`.
    ///
    /// # Errors
    /// If a slice has the wrong length.
    pub fn backward(
        &self,
        workspace: &mut Workspace,
        positions: &[f32],
        dy: &[f32],
        dweights: &mut [f32],
    ) -> Result<(), Error> {
        check_length("dweights", dweights.len(), self.weights())?;
        self.check_rows(positions, dy)?;
        let Workspace { backend, strips, lookup: scratch, .. } = workspace;
        self.clear_gradient(*backend, scratch);
        dispatch!(backend, |simd| {
            for (block, dy) in dy.chunks(BLOCK_ROWS * self.outputs()).enumerate() {
                let positions = self.read_block(simd, positions, (block, dy.len()), strips);
                self.backward_block(simd, scratch, positions, dy, dweights);
            }
        });
        self.unpack_gradient(*backend, scratch, dweights);
        Ok(())
    }

    fn check_rows(&self, positions: &[f32], y: &[f32]) -> Result<(), Error> {
        let columns = self.bases().len();
        let rows = positions.len().checked_div(columns).unwrap_or(y.len() / self.outputs());
        check_length("positions", positions.len(), rows * columns)?;
        check_length("the output matrix", y.len(), rows.saturating_mul(self.outputs()))
    }

    /// Transposes the positions of a block that has `values` outputs in all.
    #[inline(always)]
    fn read_block<'a, S: Isa>(
        &self,
        simd: S,
        matrix: &[f32],
        (block, values): (usize, usize),
        strips: &'a mut Vec<Strip>,
    ) -> Positions<'a> {
        let (rows, columns) = (values / self.outputs(), self.bases().len());
        let matrix = &matrix[block * BLOCK_ROWS * columns..];
        let strips = grown(strips, rows.div_ceil(STRIP) * columns, Strip::ZEROS);
        for row in (0..rows).step_by(S::LANES) {
            for index in 0..Plane::<S>::count(columns) {
                let plane = Plane::new(simd, columns, index);
                let mut square = [simd.broadcast(0.0); MAX_LANES];
                for (k, vector) in square[..S::LANES].iter_mut().enumerate() {
                    if row + k < rows {
                        *vector = plane.load(matrix, row + k).raw;
                    }
                }
                let strips =
                    &mut strips[row / STRIP * columns + plane.first_column()..][..plane.width];
                for (k, &vector) in transpose(simd, square)[..S::LANES].iter().enumerate() {
                    if let Some(strip) = strips.get_mut(k) {
                        simd.write(vector, &mut strip.0[row % STRIP / S::LANES * S::LANES..]);
                    }
                }
            }
        }
        Positions { strips, columns, rows }
    }

    #[inline(always)]
    fn forward_block<S: Isa>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        weights: &[f32],
        positions: Positions,
        y: &mut [f32],
    ) {
        for index in 0..Plane::<S>::count(self.outputs()) {
            let plane = Plane::new(simd, self.outputs(), index);
            let sums = self.gather(plane, scratch, weights, positions);
            for (row, &sum) in sums[..positions.rows].iter().enumerate() {
                plane.store(Lanes::new(simd, sum), y, row);
            }
        }
    }

    #[inline(always)]
    fn backward_block<S: Isa>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        positions: Positions,
        dy: &[f32],
        dweights: &mut [f32],
    ) {
        for index in 0..Plane::<S>::count(self.outputs()) {
            let plane = Plane::new(simd, self.outputs(), index);
            let deltas = scratch.rows.grown::<S::Raw>(positions.rows.next_multiple_of(S::LANES));
            let (deltas, spare) = deltas.split_at_mut(positions.rows);
            for (row, delta) in deltas.iter_mut().enumerate() {
                *delta = plane.load(dy, row).flush().raw;
            }
            spare.fill(simd.broadcast(0.0));
            self.scatter(plane, scratch, positions, dweights);
        }
    }
}
