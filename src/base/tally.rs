//! A weighted sample, by its distinct values.

use super::coincide;

/// One value of a [`Tally`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Entry {
    pub value: f64,
    /// The number of items with that value, and their share of the whole weight.
    pub count: u32,
    pub share: f32,
}

/// Distinct values in ascending order. Those that differ only by rounding are one.
pub(crate) struct Tally {
    entries: Vec<Entry>,
    /// The whole weight.
    pub total: f64,
}

impl Tally {
    /// Takes each value with its weight, which is above 0.
    pub fn new(items: impl Iterator<Item = (f64, f32)>) -> Tally {
        let entry = |(value, share)| Entry { value, count: 1, share };
        let mut entries: Vec<Entry> = items.map(entry).collect();
        entries.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        let total: f64 = entries.iter().map(|entry| f64::from(entry.share)).sum();
        let (mut kept, mut start) = (0, 0);
        while let Some(&Entry { value, .. }) = entries.get(start) {
            let run = entries[start..].iter().take_while(|entry| coincide(value, entry.value));
            let (count, weight) =
                run.fold((0, 0.0), |(n, sum), own| (n + 1, sum + f64::from(own.share)));
            entries[kept] = Entry { value, count, share: (weight / total) as f32 };
            (kept, start) = (kept + 1, start + count as usize);
        }
        entries.truncate(kept);
        Tally { entries, total }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The first entry at which the shares reach `probability`.
    pub fn quantile_index(&self, probability: f64) -> usize {
        let mut below = 0.0;
        let reached = self.entries.iter().position(|entry| {
            below += f64::from(entry.share);
            below >= probability
        });
        reached.unwrap_or(self.entries.len() - 1)
    }

    pub fn quantile(&self, probability: f64) -> f64 {
        self.entries[self.quantile_index(probability)].value
    }

    pub fn mean_of(&self, function: impl Fn(f64) -> f64) -> f64 {
        self.entries.iter().map(|entry| f64::from(entry.share) * function(entry.value)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_count_and_rounding_does_not() {
        let tally = Tally::new([(5.0, 6.0), (0.3, 1.0), (0.1 + 0.2, 1.0)].into_iter());
        assert_eq!(tally.entries()[0], Entry { value: 0.3, count: 2, share: 0.25 });
        assert_eq!([0.25, 0.26, 1.0].map(|p| tally.quantile(p)), [0.3, 5.0, 5.0]);
        assert_eq!(tally.mean_of(f64::floor), 3.75);
    }
}
