//! Which rows are fitted, with what weights, and in what order.
//!
//! Equal rows are first merged into one of their whole weight. All that follows sees only those, so
//! a weight of 3 and three copies give the same fit.

use std::iter::successors;

use crate::base::{Tally, mix};
use crate::data::{Data, canonical};

/// Rows of equal inputs stay adjacent in the order, unless there are more than this. Then they are
/// much of what is known at those inputs, and no batch may take them all.
const TOGETHER: usize = 8;
/// Beyond its distinct rows, a fit deals at most about this many repeats into rows of their own.
const REPEATS: f64 = 4096.0;
/// No row has over this many times the mean weight, or one minibatch would outweigh the others.
const HEAVIEST: f64 = 8.0;

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// Of its inputs, and later its place in the order.
    hash: u64,
    pub index: u32,
    pub weight: f32,
}

impl Row {
    /// Its weight times `factor`, which rounding does not make 0.
    fn scaled(&self, factor: f64) -> f32 {
        ((f64::from(self.weight) * factor) as f32).max(f32::MIN_POSITIVE)
    }
}

/// The distinct rows of positive weight, with those of equal inputs adjacent.
pub(super) struct Distinct<'a> {
    data: &'a Data<'a>,
    rows: Vec<Row>,
}

impl<'a> Distinct<'a> {
    pub fn new(data: &'a Data) -> Self {
        let row = |index: usize| {
            let inputs =
                (0..data.columns()).map(|column| canonical(data.x.get(index, column)).to_bits());
            let hash = inputs.fold(0, |hash, bits| mix(hash ^ bits));
            Row { hash, index: index as u32, weight: data.weight(index) as f32 }
        };
        let mut rows = Vec::with_capacity(data.rows());
        rows.extend((0..data.rows()).map(row).filter(|row| row.weight > 0.0));
        let target = |row: &Row| canonical(data.y.get(row.index as usize)).to_bits();
        rows.sort_unstable_by(|a, b| {
            a.hash.cmp(&b.hash).then_with(|| (target(a), a.index).cmp(&(target(b), b.index)))
        });
        let mut total = None;
        rows.dedup_by(|copy, first| {
            let same = copy.hash == first.hash && target(copy) == target(first);
            // Past 2²⁴ copies, a sum in `f32` would stand still.
            total = same.then(|| total.unwrap_or(first.weight.into()) + f64::from(copy.weight));
            first.weight = total.map_or(first.weight, |total: f64| total as f32);
            same
        });
        Distinct { data, rows }
    }

    fn target(&self, row: &Row) -> f64 {
        self.data.y.get(row.index as usize)
    }

    /// Each row's number in the data, in ascending order.
    pub fn indices(&self) -> Vec<u32> {
        let mut indices: Vec<u32> = self.rows.iter().map(|row| row.index).collect();
        indices.sort_unstable();
        indices
    }

    pub fn targets(&self) -> Tally {
        Tally::new(self.rows.iter().map(|row| (self.target(row), row.weight)))
    }

    pub fn fingerprint(&self) -> u64 {
        let words = |row: &Row| [row.hash, self.target(row).to_bits(), row.weight.to_bits().into()];
        self.rows
            .iter()
            .flat_map(words)
            .fold(self.data.columns() as u64, |hash, word| mix(hash ^ word))
    }

    /// The rows to fit, in random order. `chance(y)` is how readily a new observation at the same
    /// inputs would equal y: from 0 if only a copy could, to 1.
    ///
    /// Repeats that are observations of their own become rows of their own again, which batches
    /// may part. Copies stay one row.
    pub fn deal(&self, seed: u64, chance: impl Fn(f64) -> f64) -> Vec<Row> {
        let (count, salt) = (self.rows.len() as f64, mix(seed));
        let total: f64 = self.rows.iter().map(|row| f64::from(row.weight)).sum();
        let (grain, power) = ((total / (count + REPEATS)).max(1.0), self.power(&chance));
        let pieces = |row: &Row| {
            let per_weight = (chance(self.target(row)) / grain).max(count / (HEAVIEST * total));
            (f64::from(row.weight) * per_weight).round().max(1.0) as usize
        };
        let mut dealt = Vec::with_capacity(self.rows.len());
        for group in self.groups() {
            let start = dealt.len();
            for (row, pieces) in group.iter().map(|row| (row, pieces(row))) {
                let weight = row.scaled(power / pieces as f64);
                dealt.extend(std::iter::repeat_n(Row { weight, ..*row }, pieces));
            }
            let apart = u64::from(dealt.len() - start > TOGETHER);
            for (row, piece) in dealt[start..].iter_mut().zip(0..) {
                row.hash = mix(mix(row.hash ^ salt) ^ (apart * piece));
            }
        }
        dealt.sort_unstable_by_key(|row| (row.hash, row.index));
        dealt
    }

    fn groups(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| a.hash == b.hash)
    }

    fn copies(&self, chance: impl Fn(f64) -> f64) -> impl Iterator<Item = Copies> {
        self.groups().map(move |group| Copies::of(group, self.data, &chance))
    }

    /// What multiplies every weight, so that copies do not pass for proof that there is no noise.
    ///
    /// Observations that are each seen r times have the information of Σr, but a score whose variance is
    /// that of Σr². The power is their ratio over those that could be copies, whose weights then add up
    /// to Kish's effective number of rows. It is one number for all rows, so it moves no mean.
    fn power(&self, chance: impl Fn(f64) -> f64) -> f64 {
        let add = |(a, b), own: Copies| (a + own.continuous, b + own.continuous * own.times);
        let (sum, squares) = self.copies(chance).fold((0.0, 0.0), add);
        if sum > 0.0 { sum / squares } else { 1.0 }
    }

    /// Lets no observation's copies hold over 1/√G of all the weight, among G distinct inputs (Ionides,
    /// 2008). A few would otherwise be all that a fit knows. Returns whether there were such copies.
    pub fn truncate(&mut self, chance: impl Fn(f64) -> f64) -> bool {
        let root = (self.groups().count() as f64).sqrt();
        let total: f64 = self.rows.iter().map(|row| f64::from(row.weight)).sum();
        if self.copies(chance).all(|own| own.times <= (total / root).max(1.0)) {
            return false;
        }
        // Heavy ties are then cut too. A cut that went by the target would move the mean.
        let never = |_| 0.0;
        // Newton's method, from above, on c √G = Σ min(r, c).
        let next = |&most: &f64| {
            let (mut whole, mut cut) = (0.0, 0.0);
            for own in self.copies(never) {
                if own.times > most { cut += own.weight / own.times } else { whole += own.weight }
            }
            Some((whole / (root - cut)).max(1.0)).filter(|&next| next < most)
        };
        let most = successors(Some(f64::MAX), next).fold(f64::MAX, f64::min);
        for group in self.rows.chunk_by_mut(|a, b| a.hash == b.hash) {
            let share = (most / Copies::of(group, self.data, never).times).min(1.0);
            group.iter_mut().for_each(|row| row.weight = row.scaled(share));
        }
        true
    }
}

/// The rows of equal inputs, as some observations that are each seen so many `times`.
struct Copies {
    weight: f64,
    /// The part of that weight whose ties are not by chance.
    continuous: f64,
    times: f64,
}

impl Copies {
    /// What all runs of equal targets share is copying: they count in units of the lightest. A longer
    /// run is copies as far as it is all of the group, since many rows tie by chance too.
    fn of(group: &[Row], data: &Data, chance: impl Fn(f64) -> f64) -> Copies {
        let runs = || group.iter().map(|row| f64::from(row.weight));
        let (weight, unit) = (runs().sum::<f64>(), runs().fold(f64::MAX, f64::min).max(1.0));
        let (mut continuous, mut observations) = (0.0, 0.0);
        for (row, run) in group.iter().zip(runs()) {
            let (tie, share) = (chance(data.y.get(row.index as usize)), run / weight);
            let own = (run / unit * (1.0 - share) + share).min(run / unit);
            continuous += (1.0 - tie) * run;
            observations += tie * run + (1.0 - tie) * own;
        }
        Copies { weight, continuous, times: weight / observations }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    /// The weights of the rows that are dealt, in the order of the data.
    fn dealt(x: &[f64], y: &[f64], chance: f64) -> Vec<f32> {
        let mut rows = Distinct::new(&Data::new(x, 1, y).unwrap()).deal(1, |_| chance);
        rows.sort_by_key(|row| row.index);
        rows.iter().map(|row| row.weight).collect()
    }

    #[test]
    fn a_table_pasted_thrice_counts_once_unless_its_ties_may_be_chance() {
        let (x, y) = ([1.0, 2.0].repeat(3), [0.3, 0.7].repeat(3));
        assert_relative_eq!(dealt(&x, &y, 0.0)[..], [1.0; 2]);
        assert_eq!(dealt(&x, &y, 1.0), [1.0; 6]);
    }

    #[test]
    fn copies_keep_their_relative_weights() {
        assert_relative_eq!(
            dealt(&[1.0, 2.0, 2.0, 2.0, 2.0], &[0.3, 0.7, 0.7, 0.7, 0.7], 0.0)[..],
            [5.0 / 17.0, 20.0 / 17.0]
        );
    }

    #[test]
    fn copies_are_cut_to_their_share_and_chance_ties_are_not() {
        let values: Vec<f64> = (0..16).map(f64::from).collect();
        let weights = [&[1e9, 100.0][..], &[1.0; 14]].concat();
        let data = Data::new(&values, 1, &values).unwrap().weights(&weights).unwrap();
        let mut distinct = Distinct::new(&data);
        assert!(!distinct.truncate(|_| 1.0) && distinct.truncate(|_| 0.0));
        distinct.rows.sort_by_key(|row| row.index);
        // Each of the two has a quarter of 28.
        assert_relative_eq!([0, 1, 2].map(|k| distinct.rows[k].weight)[..], [7.0, 7.0, 1.0]);
    }

    #[test]
    fn a_huge_count_of_copies_still_counts_once() {
        let (values, weights) = (vec![1.0; 100_000], vec![1e12; 100_000]);
        let data = Data::new(&values, 1, &values).unwrap().weights(&weights).unwrap();
        assert_relative_eq!(Distinct::new(&data).deal(1, |_| 0.0)[0].weight, 1.0);
    }

    #[test]
    fn equal_weights_add_no_evidence_to_replicates_or_beside_zeros() {
        let (x, y) = ([1.0, 1.0, 2.0, 2.0, 3.0], [0.3, 0.7, 0.2, 0.9, 0.0]);
        let data = Data::new(&x, 1, &y).unwrap().weights(&[100.0; 5]).unwrap();
        assert_relative_eq!(Distinct::new(&data).power(|y| f64::from(y == 0.0)), 0.01);
    }

    #[test]
    fn heavy_zeros_are_cut_with_heavy_copies() {
        let values: Vec<f64> = (0..16).map(f64::from).collect();
        let weights = [&[1e4, 1e4][..], &[1.0; 14]].concat();
        let data = Data::new(&values, 1, &values).unwrap().weights(&weights).unwrap();
        let mut distinct = Distinct::new(&data);
        assert!(distinct.truncate(|y| f64::from(y == 0.0)));
        assert_eq!(distinct.rows.iter().filter(|row| row.weight.round() == 7.0).count(), 2);
    }

    #[test]
    fn repeats_that_differ_count_in_full() {
        assert_eq!(dealt(&[1.0; 3], &[0.1, 0.2, 0.3], 0.0), [1.0; 3]);
    }
}
