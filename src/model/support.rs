//! The support that the targets show.

use heavytail_kernels::Tail;

use crate::base::{Entry, Tally};
use crate::data::Support;
use crate::encode::tidy;

/// An extreme value is a bound if this many rows, and this share of the weight, are on it.
const PILE: (f64, f32) = (5.0, 0.01);
/// A grid counts if two targets are equal this often, as they are if a normal law's standard
/// deviation is 17 steps. A finer one changes nothing that a density would not show.
const TIES: f64 = 1.0 / 60.0;

/// Bounds where the targets pile up, or else at 0 if they have one sign; and any coarse grid that they
/// are all on. There are at least two values.
pub(crate) fn find_support(targets: &Tally) -> Support {
    let entries = targets.entries();
    let (least, greatest) = (entries[0], entries[entries.len() - 1]);
    if entries.len() == 2 && (targets.total >= 10.0 || [least.value, greatest.value] == [0.0, 1.0])
    {
        let step = greatest.value - least.value;
        return Support { low: Some(least.value), high: Some(greatest.value), step: Some(step) };
    }

    let step = grid_step(entries).filter(|_| {
        let tied =
            entries.iter().filter(|entry| entry.count > 1).map(|entry| f64::from(entry.share));
        // One tied value is only a spike, and a few rows are on some grid by chance.
        let (values, share, ties) =
            tied.fold((0, 0.0, 0.0), |(n, a, b), own| (n + 1, a + own, b + own * own));
        values > 1 && share > 0.5 && ties > TIES
    });
    let is_pile = |entry: &Entry| {
        // Off a grid, equal rows are copies, and count once.
        let rows = step.map_or(entry.count.into(), |_| f64::from(entry.share) * targets.total);
        rows.round() >= PILE.0 && entry.share >= PILE.1
    };
    let pile = |entry: Entry| is_pile(&entry).then_some(entry.value);
    // The point of the grid that is nearest to 0 on the targets' side.
    let zero = |edge: f64| match step {
        Some(step) => tidy(edge - edge.signum() * step * (edge.abs() / step + 1e-3).floor(), step),
        None => 0.0,
    };
    Support {
        low: pile(least).or((least.value >= 0.0).then(|| zero(least.value))),
        high: pile(greatest).or((greatest.value <= 0.0).then(|| zero(greatest.value))),
        step,
    }
}

/// The first bound, if there is no grid, that under a hundredth of the targets are on.
pub(crate) fn open_bound(support: Support, targets: &Tally) -> Option<Tail> {
    let is_open = |bound: Option<f64>, extreme: Option<&Entry>| {
        bound.is_some() && extreme.is_some_and(|own| Some(own.value) != bound || own.share < PILE.1)
    };
    let lower = is_open(support.low, targets.entries().first()).then_some(Tail::Lower);
    let upper = is_open(support.high, targets.entries().last()).then_some(Tail::Upper);
    lower.or(upper).filter(|_| support.step.is_none())
}

/// The least gap, or a simple part of it, if every value is a whole number of those from the first.
fn grid_step(entries: &[Entry]) -> Option<f64> {
    let gap = entries.array_windows().map(|[low, high]| high.value - low.value).reduce(f64::min)?;
    let (origin, range) = (entries[0].value, entries[entries.len() - 1].value - entries[0].value);
    (1..=5).find_map(|parts| {
        let step = range / (f64::from(parts) * range / gap).round();
        let grid = Support { step: Some(tidy(step, step)), ..Support::default() };
        grid.step.filter(|_| entries.iter().all(|entry| grid.contains(entry.value, origin)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(values: impl IntoIterator<Item = f64>) -> String {
        find_support(&Tally::new(values.into_iter().map(|value| (value, 1.0)))).to_string()
    }

    fn waves() -> impl Iterator<Item = f64> {
        (0..200).map(|k| f64::from(k).sin() + f64::from(k * k).cos())
    }

    #[test]
    fn a_sign_or_a_pile_is_a_bound() {
        assert_eq!(found(waves()), "unbounded");
        assert_eq!(found(waves().map(f64::exp)), "from 0 up");
        assert_eq!(found(waves().map(|y| -y.exp())), "up to 0");
        assert_eq!(found(waves().map(|y| y.clamp(-1.0, 1.5))), "from -1 to 1.5");
    }

    #[test]
    fn two_values_are_both_bounds_however_rare_one_is() {
        assert_eq!(found([0.0; 999].into_iter().chain([1.0])), "from 0 to 1, in steps of 1");
        assert_eq!(found(waves().map(f64::signum)), "from -1 to 1, in steps of 2");
        assert_eq!(found([2.0, 3.5]), "from 0 up");
    }

    #[test]
    fn merged_rows_count_by_their_weight() {
        let found = |values: &[f64]| {
            find_support(&Tally::new(values.iter().map(|&value| (value, 50.0)))).to_string()
        };
        assert_eq!(found(&[1.0, 2.0]), "from 1 to 2, in steps of 1");
        assert_eq!(found(&[0.0, 10.0, 25.0].repeat(2)), "from 0 to 25, in steps of 5");
    }

    #[test]
    fn a_grid_needs_ties() {
        let tenths = waves().map(|y| (3.0 * y).exp().round() / 10.0);
        assert_eq!(found(tenths), "from 0 up, in steps of 0.1");
        assert_eq!(found((1..200).map(f64::from)), "from 0 up");
        assert_eq!(found(waves().map(|y| (1e3 * y).round())), "unbounded");
    }
}
