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
    fn rows(&self) -> usize {
        self.rows[0].len() + self.rows[1].len()
    }

    /// The number of rows in every batch but the last.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn count(&self) -> usize {
        self.rows().div_ceil(self.size)
    }

    /// The next batch. Each stands for the whole cycle, so a step takes the whole prior.
    pub fn next(&mut self) -> Minibatch {
        let start = self.next * self.size;
        self.next = (self.next + 1) % self.count();
        let end = self.rows().min(start + self.size);
        let (split, skip) = (self.rows[0].end, self.rows[1].start - self.rows[0].end);
        let runs =
            [start.min(split)..end.min(split), start.max(split) + skip..end.max(split) + skip];
        Minibatch { runs, scale: (self.count(), 1) }
    }

    /// The next batch, scaled as if it were full, and the share of the prior that goes with it.
    pub fn next_with_share(&mut self) -> (Minibatch, f64) {
        let runs = self.next().runs;
        let share = (runs[0].len() + runs[1].len()) as f64 / self.size as f64;
        (Minibatch { runs, scale: (self.rows(), self.size) }, share)
    }
}

pub(crate) struct Minibatch {
    runs: [Range<usize>; 2],
    /// The rows that each of its own stands for, as a fraction.
    scale: (usize, usize),
}

impl Minibatch {
    /// Its one or two runs of rows.
    pub fn runs(&self) -> &[Range<usize>] {
        &self.runs[usize::from(self.runs[0].is_empty())..2 - usize::from(self.runs[1].is_empty())]
    }

    /// The power that its likelihood is raised to.
    pub fn power(&self, tempering: f64) -> f64 {
        tempering * self.scale.0 as f64 / self.scale.1 as f64
    }
}

#[cfg(test)]
mod tests {
    use super::Batches;

    #[test]
    fn a_cycle_has_each_fitted_row_once() {
        let mut batches = Batches::new(10, 4..6, 3, 1);
        let cycle =
            [(); 4].map(|()| batches.next().runs().iter().cloned().flatten().collect::<Vec<_>>());
        assert_eq!(cycle, [&[3, 6, 7][..], &[8, 9], &[0, 1, 2], &[3, 6, 7]]);
    }

    #[test]
    fn a_short_batch_takes_less_of_the_prior() {
        let (batch, share) = Batches::new(10, 10..10, 4, 2).next_with_share();
        assert_eq!((batch.power(1.0), share), (2.5, 0.5));
    }
}
