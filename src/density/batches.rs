//! The rows that each gradient is taken over.

use std::ops::Range;

/// A cycle through the training rows, which are already in random order.
pub(crate) struct Batches {
    rows: usize,
    size: usize,
    next: usize,
}

impl Batches {
    /// Batches of at most `size` of the rows, from the one numbered `first` on.
    pub fn new(rows: usize, size: usize, first: usize) -> Batches {
        let size = size.min(rows);
        Batches { rows, size, next: first % rows.div_ceil(size) }
    }

    /// The number of rows in every batch but the last.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn count(&self) -> usize {
        self.rows.div_ceil(self.size)
    }

    /// The next batch. Each stands for the whole cycle, so a step takes the whole prior.
    pub fn next(&mut self) -> Minibatch {
        let start = self.next * self.size;
        self.next = (self.next + 1) % self.count();
        Minibatch { rows: start..self.rows.min(start + self.size), scale: self.count() as f64 }
    }

    /// The next batch, scaled as if it were full, and the share of the prior that goes with it.
    pub fn next_with_share(&mut self) -> (Minibatch, f64) {
        let (rows, size) = (self.next().rows, self.size as f64);
        let share = rows.len() as f64 / size;
        (Minibatch { rows, scale: self.rows as f64 / size }, share)
    }
}

pub(crate) struct Minibatch {
    pub rows: Range<usize>,
    /// The number of rows that each of its own stands for.
    pub scale: f64,
}

#[cfg(test)]
mod tests {
    use super::Batches;

    #[test]
    fn a_cycle_has_each_row_once() {
        let mut batches = Batches::new(8, 3, 1);
        assert_eq!([(); 4].map(|()| batches.next().rows), [3..6, 6..8, 0..3, 3..6]);
    }

    #[test]
    fn a_short_batch_takes_less_of_the_prior() {
        let (batch, share) = Batches::new(10, 4, 2).next_with_share();
        assert_eq!((batch.scale, share), (2.5, 0.5));
    }
}
