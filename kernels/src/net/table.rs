//! Inputs, stored once in the order that the network pass reads them.

use std::ops::Range;

use super::lookup::Positions;
use crate::backend::{Backend, dispatch};
use crate::error::{Error, check_length, check_range};
use crate::gemm::{Panel, STRIP, Strip, grown, pieces, strips_for};
use crate::limits::flush;
use crate::shape::Network;

/// A matrix of inputs, laid out for [`Workspace`](crate::Workspace).
#[derive(Clone, Debug)]
pub struct Table {
    strips: Vec<Strip>,
    columns: usize,
    /// For each group of rows, a strip for each position.
    position_strips: Vec<Strip>,
    positions: usize,
    rows: usize,
}

impl Table {
    /// The table of a row-major matrix.
    ///
    /// # Errors
    /// If `columns` is 0 or too many for a [`Network`], or does not divide the length of `matrix`.
    pub fn new(matrix: &[f32], columns: usize) -> Result<Table, Error> {
        let mut table = Table::with_positions(columns, 0)?;
        table.extend(matrix)?;
        Ok(table)
    }

    /// An empty table for a network with a [`Lookup`](crate::Lookup). Its rows, as
    /// [`extend`](Table::extend) takes them, are `columns` dense values and then `positions`
    /// positions. Each takes 4 bytes.
    ///
    /// # Errors
    /// If `columns` is 0, or either count is too large for a [`Network`].
    pub fn with_positions(columns: usize, positions: usize) -> Result<Table, Error> {
        let valid = (1..=Network::MAX_WIDTH).contains(&columns);
        check_range("columns", columns as f64, valid, "from 1 to 2^20")?;
        let valid = positions <= Network::MAX_WIDTH;
        check_range("positions", positions as f64, valid, "at most 2^20")?;
        Ok(Table { strips: Vec::new(), columns, position_strips: Vec::new(), positions, rows: 0 })
    }

    /// Makes room for `rows` rows in all, so that [`extend`](Table::extend) need not move the table.
    ///
    /// # Errors
    /// If there is not enough memory.
    pub fn reserve(&mut self, rows: usize) -> Result<(), Error> {
        let reserve = |strips: &mut Vec<Strip>, in_a_group: usize| {
            let wanted = rows.div_ceil(STRIP).saturating_mul(in_a_group);
            strips.try_reserve_exact(wanted.saturating_sub(strips.len())).is_ok()
        };
        let reserved = reserve(&mut self.strips, self.columns + 1)
            && reserve(&mut self.position_strips, self.positions);
        check_range("rows", rows as f64, reserved, "few enough to fit in memory")
    }

    /// Appends the rows of a row-major matrix, so that a large table can be built in parts.
    ///
    /// # Errors
    /// If `matrix` ends inside a row, or the table's rows so far are not a multiple of 64.
    pub fn extend(&mut self, matrix: &[f32]) -> Result<(), Error> {
        let (columns, width) = (self.columns, self.columns + self.positions);
        let added = matrix.len() / width;
        check_length("matrix", matrix.len(), added * width)?;
        check_range("rows", self.rows as f64, self.rows.is_multiple_of(STRIP), "a multiple of 64")?;
        if self.positions > 0 {
            matrix.chunks(STRIP * width).for_each(|group| self.push_group(group));
            return Ok(());
        }
        let used = strips_for(self.rows, columns);
        self.rows += added;
        let strips =
            &mut grown(&mut self.strips, strips_for(self.rows, columns), Strip::ZEROS)[used..];
        dispatch!(Backend::default(), |simd| {
            Panel::from_rows(simd, matrix, columns, strips);
        });
        Ok(())
    }

    /// Appends up to 64 rows that have positions. Those are kept as they are, however small.
    fn push_group(&mut self, matrix: &[f32]) {
        let width = self.columns + self.positions;
        let strip = |column: usize| {
            let (mut strip, rows) = (Strip::ZEROS, matrix.chunks_exact(width));
            strip.0.iter_mut().zip(rows).for_each(|(lane, row)| *lane = row[column]);
            strip
        };
        self.strips.push(Strip::ONES);
        self.strips.extend((0..self.columns).map(|column| Strip(strip(column).0.map(flush))));
        self.position_strips.extend((self.columns..width).map(strip));
        self.rows += matrix.len() / width;
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns, without the positions.
    pub fn columns(&self) -> usize {
        self.columns
    }

    pub(super) fn check(&self, network: &Network, rows: &Range<usize>) -> Result<(), Error> {
        check_length("a row of the table", self.columns, network.inputs())?;
        check_length("a row of positions", self.positions, network.positions())?;
        check_range("the first row", rows.start as f64, rows.start <= rows.end, "at most the end")?;
        check_range("the end row", rows.end as f64, rows.end <= self.rows, "inside the table")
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

    /// The positions of the panel that comes with `block`.
    #[inline]
    pub(super) fn positions(&self, block: &Range<usize>) -> Positions<'_> {
        let (group, columns) = (block.start / STRIP, self.positions);
        let strips = &self.position_strips[group * columns..];
        Positions { strips, columns, rows: block.end - group * STRIP }
    }

    /// The rows from the start of group `group` up to row `end`.
    #[inline(always)]
    fn panel(&self, group: usize, end: usize) -> Panel<'_> {
        let strips = &self.strips[group * (self.columns + 1)..];
        Panel { strips, units: self.columns, rows: end - group * STRIP }
    }
}
