//! The rows that each gradient is taken over.

use std::ops::Range;

/// A cycle through the rows that are being fitted, which are already in random order.
pub(crate) struct Batches {
    /// The rows before and after those that are held out.
    rows: [Range<usize>; 2],
    size: usize,
    next: usize,
}

impl Batches {
    /// Batches of at most `size` of the rows in `0..rows` outside `held_out`, from the one numbered
    /// `first` on.
    pub fn new(rows: usize, held_out: Range<usize>, size: usize, first: usize) -> Batches {
        let size = size.min(rows - held_out.len());
        let mut batches = Batches { rows: [0..held_out.start, held_out.end..rows], size, next: 0 };
        batches.next = first % batches.count();
        batches
    }

    /// The number of rows in the whole cycle.
    pub fn rows(&self) -> usize {
        self.rows[0].len() + self.rows[1].len()
    }

    /// The number of rows in every batch but the last.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn count(&self) -> usize {
        self.rows().div_ceil(self.size)
    }

    /// The next batch, as one or two runs of rows.
    pub fn next(&mut self) -> Runs {
        let start = self.next * self.size;
        self.next = (self.next + 1) % self.count();
        let end = self.rows().min(start + self.size);
        let (split, skip) = (self.rows[0].end, self.rows[1].start - self.rows[0].end);
        Runs([start.min(split)..end.min(split), start.max(split) + skip..end.max(split) + skip])
    }
}

pub(crate) struct Runs([Range<usize>; 2]);

impl Runs {
    pub fn as_slice(&self) -> &[Range<usize>] {
        &self.0[usize::from(self.0[0].is_empty())..2 - usize::from(self.0[1].is_empty())]
    }

    pub fn rows(&self) -> usize {
        self.0[0].len() + self.0[1].len()
    }
}
