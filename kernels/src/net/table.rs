//! Inputs, stored once in the order that the network pass reads them.

use std::ops::Range;

use crate::backend::{Backend, dispatch};
use crate::error::{Error, check_length, check_range};
use crate::gemm::{Panel, STRIP, Strip, grown, pieces, strips_for};
use crate::shape::Network;

/// A matrix of inputs, laid out for [`Workspace`](crate::Workspace).
#[derive(Clone, Debug)]
pub struct Table {
    strips: Vec<Strip>,
    columns: usize,
    rows: usize,
}

impl Table {
    /// The table of a row-major matrix.
    ///
    /// # Errors
    /// If `columns` is 0 or too many for a [`Network`], or does not divide the length of `matrix`.
    pub fn new(matrix: &[f32], columns: usize) -> Result<Table, Error> {
        let valid = (1..=Network::MAX_WIDTH).contains(&columns);
        check_range("columns", columns as f64, valid, "from 1 to 2^20")?;
        let mut table = Table { strips: Vec::new(), columns, rows: 0 };
        table.extend(matrix)?;
        Ok(table)
    }

    /// Makes room for `rows` rows in all, so that [`extend`](Table::extend) need not move the table.
    ///
    /// # Errors
    /// If there is not enough memory.
    pub fn reserve(&mut self, rows: usize) -> Result<(), Error> {
        let strips = rows.div_ceil(STRIP).saturating_mul(self.columns + 1);
        let reserved = self.strips.try_reserve_exact(strips.saturating_sub(self.strips.len()));
        check_range("rows", rows as f64, reserved.is_ok(), "few enough to fit in memory")
    }

    /// Appends the rows of a row-major matrix, so that a large table can be built in parts.
    ///
    /// # Errors
    /// If `matrix` ends inside a row, or the table's rows so far are not a multiple of 64.
    pub fn extend(&mut self, matrix: &[f32]) -> Result<(), Error> {
        let (columns, added) = (self.columns, matrix.len() / self.columns);
        check_length("matrix", matrix.len(), added * columns)?;
        check_range("rows", self.rows as f64, self.rows.is_multiple_of(STRIP), "a multiple of 64")?;
        let used = strips_for(self.rows, columns);
        self.rows += added;
        let strips =
            &mut grown(&mut self.strips, strips_for(self.rows, columns), Strip::ZEROS)[used..];
        dispatch!(Backend::default(), |simd| {
            Panel::from_rows(simd, matrix, columns, strips);
        });
        Ok(())
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    pub(super) fn check(&self, network: &Network, rows: &Range<usize>) -> Result<(), Error> {
        check_length("a row of the table", self.columns, network.inputs())?;
        check_range("the first row", rows.start as f64, rows.start <= rows.end, "at most the end")?;
        check_range("the end row", rows.end as f64, rows.end <= self.rows, "inside the table")
    }

    /// Copies some rows to the start of a row-major matrix.
    pub(super) fn read_rows(&self, rows: Range<usize>, to: &mut [f32]) {
        self.panel(0, self.rows).read_rows(rows, to);
    }

    /// Cuts `rows` into blocks of at most `groups` groups. A block's panel starts on a group, so it
    /// may hold some rows before the wanted ones, which come with it.
    #[inline(always)]
    pub(super) fn blocks<'a>(
        &'a self,
        rows: &Range<usize>,
        groups: usize,
    ) -> impl Iterator<Item = (Panel<'a>, Range<usize>)> + use<'a> {
        let Range { start, end } = *rows;
        let all = if start < end { start / STRIP..end.div_ceil(STRIP) } else { 0..0 };
        pieces(all, groups).map(move |groups| {
            let rows = start.max(groups.start * STRIP)..end.min(groups.end * STRIP);
            (self.panel(groups.start, rows.end), rows)
        })
    }

    /// The rows from the start of group `group` up to row `end`.
    #[inline(always)]
    fn panel(&self, group: usize, end: usize) -> Panel<'_> {
        let strips = &self.strips[group * (self.columns + 1)..];
        Panel { strips, units: self.columns, rows: end - group * STRIP }
    }
}
