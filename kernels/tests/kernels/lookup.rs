//! The look-up layer, alone and beside a network's first layer.

use std::ops::Range;

use heavytail_kernels::Basis::{Hats, OneHot};
use heavytail_kernels::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::layer::{TOLERANCE, poisoned_workspaces};
use crate::network::{ranges, rows_of, snap};
use crate::support::*;

const ODD_POSITIONS: [f32; 12] = [
    f32::NAN,
    f32::INFINITY,
    f32::MIN,
    -1.0,
    -0.5,
    -0.25,
    -0.0,
    0.5,
    1e-40,
    -1e-30,
    8388609.0,
    3e9,
];

/// Sizes around the limit of packing, and counts around a tile and a vector.
pub fn lookups(hats: &'static [usize]) -> impl Strategy<Value = Lookup> {
    let basis = prop_oneof![
        select(&[0, 1, 2, 20, 64, 65, 130][..]).prop_map(OneHot),
        select(hats).prop_map(Hats)
    ];
    let bases = prop_oneof![vec(basis.clone(), 0..4), vec(basis, 15..36)];
    (bases, select(&[1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 32, 33][..]))
        .prop_map(|(bases, outputs)| Lookup::new(&bases, outputs).unwrap())
}

/// Rows of `dense` values and then positions, all multiples of ¼, with some odd positions.
pub fn rows(lookup: &Lookup, dense: usize, count: usize, source: &mut Source) -> Vec<f32> {
    let width = dense + lookup.bases().len();
    let [draws, kinds] = [(); 2].map(|()| source.uniform(count * width, 1.0));
    let value = |(index, (draw, kind)): (usize, (f32, f32))| {
        let Some(column) = (index % width).checked_sub(dense) else { return draw };
        let basis = lookup.bases()[column];
        let position = draw.abs() * (basis.lines() + 2) as f32;
        match basis {
            _ if kind > 0.8 => ODD_POSITIONS[(draw.abs() * 11.99) as usize],
            OneHot(_) => position.floor(),
            Hats(_) => (4.0 * position).round() / 4.0,
        }
    };
    snap(draws, 4.0).into_iter().zip(kinds).enumerate().map(value).collect()
}

/// Workspaces whose look-up scratch is full of NaN too.
fn workspaces() -> Vec<Workspace> {
    let lookup = Lookup::new(&[OneHot(64); 80], 48).unwrap();
    let positions: Vec<f32> = (0..256 * 80).map(|k| (k / 80 % 65) as f32).collect();
    let (mut weights, mut y) = (vec![f32::NAN; lookup.weights()], vec![0.0; 256 * 48]);
    let poison = |mut workspace| {
        lookup.forward(&mut workspace, &weights, &positions, &mut y).unwrap();
        lookup.backward(&mut workspace, &positions, &y, &mut weights).unwrap();
        workspace
    };
    poisoned_workspaces().into_iter().map(poison).collect()
}

fn plus_one(values: Vec<f64>) -> Vec<f64> {
    values.iter().map(|value| value + 1.0).collect()
}

proptest! {
    #![proptest_config(cases(80))]

    #[test]
    fn the_layer_matches_the_reference(
        lookup in lookups(&[0, 1, 2, 3, 6, 12, 63, 100]),
        count in prop_oneof![Just(0), select(ROWS)],
        mut source in sources(),
    ) {
        let mut positions = rows(&lookup, 0, count, &mut source);
        // Some leave the grid, by a little or by one unit in the last place.
        positions.iter_mut().step_by(7).for_each(|position| *position *= 1.013);
        positions.iter_mut().step_by(11).for_each(|position| *position = position.next_down());
        let [weights, dy] = [lookup.weights(), count * lookup.outputs()].map(|len| source.uniform(len, 1.0));
        let (w, p, d) = (widen(&weights), widen(&positions), widen(&dy));
        let y = reference::lookup_forward(&lookup, &w, &p, count).unwrap();
        let y_sizes = plus_one(reference::lookup_forward(&lookup, &magnitudes(&w), &p, count).unwrap());
        let [gradient, sizes] =
            [&d, &magnitudes(&d)].map(|d| plus_one(reference::lookup_backward(&lookup, &p, d).unwrap()));
        for mut workspace in workspaces() {
            let (mut found, mut sums) = (vec![f32::NAN; y.len()], vec![1.0; w.len()]);
            lookup.forward(&mut workspace, &weights, &positions, &mut found).unwrap();
            assert_all_near(&found, &y, (TOLERANCE, &y_sizes), workspace.backend());
            lookup.backward(&mut workspace, &positions, &dy, &mut sums).unwrap();
            assert_all_near(&sums, &gradient, (TOLERANCE, &sizes), workspace.backend());
        }
    }

    /// Hats that halve evenly, on a coarse grid, keep hidden units exact, so that rounding switches
    /// none on or off.
    #[test]
    fn networks_match_the_reference(
        lookup in lookups(&[1, 3, 7, 31]),
        (inputs, spare) in (1..10usize, select(&[0, 1, 8, 113][..])),
        later in vec(1..8usize, 0..3),
        (count, ranges) in ranges(),
        mut source in sources(),
    ) {
        let widths = [vec![inputs, lookup.outputs() + spare], later].concat();
        let network = Network::new(&widths).unwrap().with_lookup(lookup.clone()).unwrap();
        let (width, outputs) = (inputs + lookup.bases().len(), network.outputs());
        let weights = snap(source.uniform(network.weights(), 0.5), 8.0);
        let x = rows(&lookup, inputs, count, &mut source);
        let mut table = Table::with_positions(inputs, lookup.bases().len()).unwrap();
        x.chunks(192 * width).try_for_each(|part| table.extend(part)).unwrap();

        let (w, chosen) = (widen(&weights), rows_of(&x, width, &ranges));
        let first = reference::predict(&network, &w, &rows_of(&x, width, &ranges[..1])).unwrap();
        let slope = |row: usize, output: usize| ((row * 7 + output * 3) % 5) as f32 - 2.0;
        let all_rows = || ranges.iter().cloned().flatten();
        let slopes: Vec<f64> =
            (0..outputs).flat_map(|output| all_rows().map(move |row| slope(row, output).into())).collect();
        let (gradient, dx) = reference::backpropagate(&network, &w, &chosen, &slopes).unwrap();
        let size = gradient.iter().fold(1.0, |most: f64, value| most.max(value.abs()));
        let gradient = plus_one(gradient);
        let mut loss = |rows: Range<usize>, values: &mut [f32]| {
            for (k, value) in values.iter_mut().enumerate() {
                *value = slope(rows.start + k % rows.len(), k / rows.len());
            }
            0.0
        };
        for mut workspace in workspaces() {
            let (backend, mut found) = (workspace.backend(), vec![f32::NAN; first.len()]);
            network.predict(&mut workspace, &weights, &table, ranges[0].clone(), &mut found).unwrap();
            assert_eq!(widen(&found), first, "{backend:?}");
            for (k, row) in ranges[0].clone().enumerate().take(20) {
                let mut alone = vec![f32::NAN; outputs];
                network.predict_row(&mut workspace, &weights, &x[row * width..][..width], &mut alone).unwrap();
                assert!(alone.iter().eq(found[k..].iter().step_by(ranges[0].len())), "{backend:?}");
            }
            let (mut sums, mut found) = (vec![1.0; w.len()], vec![f32::NAN; dx.len()]);
            let gradients = Gradients { weights: Some(&mut sums), inputs: Some(&mut found) };
            network.backpropagate(&mut workspace, &weights, &table, &ranges, &mut loss, gradients).unwrap();
            assert_all_near(&sums, &gradient, (TOLERANCE, &vec![size; w.len()]), backend);
            assert_eq!(widen(&found), dx, "{backend:?}");
        }
    }

    #[test]
    fn a_basis_gives_the_reference_values_and_their_slopes(
        basis in prop_oneof![(1..40usize).prop_map(Hats), (1..40usize).prop_map(OneHot)],
    ) {
        let lookup = Lookup::new(&[basis], 1).unwrap();
        let values = |position: f64| reference::lookup_backward(&lookup, &[position], &[1.0]).unwrap();
        for position in (-4..4 * 43).map(|k| k as f32 / 4.0).chain([f32::NAN, f32::INFINITY]) {
            let [here, right] = [0.0, 0.125].map(|step| values(f64::from(position) + step));
            for line in 0..basis.lines() {
                let (value, slope) = basis.at(line, position);
                let rise = if matches!(basis, Hats(_)) { right[line] - here[line] } else { 0.0 };
                assert_near(value, here[line], 1e-7, (line, position));
                assert_near(slope, 8.0 * rise, 1e-7, (line, position));
            }
            assert_eq!(basis.at(basis.lines(), position), (0.0, 0.0));
        }
    }
}

#[test]
fn bisection_rounds_down() {
    let levels =
        |basis: Basis| (0..basis.lines()).map(|line| basis.level(line)).collect::<Vec<_>>();
    assert_eq!(levels(Hats(7)), [2, 1, 2, 0, 2, 1, 2]);
    assert_eq!(levels(Hats(4)), [1, 0, 1, 2]);
    assert_eq!(levels(OneHot(3)), [0; 3]);
    assert_eq!(Hats(4).at(2, 4.5), (0.25, -0.5));
}

#[test]
fn a_row_predicts_the_same_alone_and_in_any_batch() {
    let lookup = Lookup::new(&[OneHot(70), Hats(12), OneHot(5), Hats(100)], 19).unwrap();
    let network = Network::new(&[3, 24, 2]).unwrap().with_lookup(lookup.clone()).unwrap();
    let mut source = Source::new(1);
    let (weights, x) = (source.uniform(network.weights(), 1.0), rows(&lookup, 3, 300, &mut source));
    let mut table = Table::with_positions(3, 4).unwrap();
    table.extend(&x).unwrap();
    for mut workspace in workspaces() {
        let mut all = [0.0; 600];
        network.predict(&mut workspace, &weights, &table, 0..300, &mut all).unwrap();
        for (row, x) in x.chunks(7).enumerate() {
            let (mut one, mut alone) = ([0.0; 2], [0.0; 2]);
            network.predict(&mut workspace, &weights, &table, row..row + 1, &mut one).unwrap();
            network.predict_row(&mut workspace, &weights, x, &mut alone).unwrap();
            assert_eq!([one, alone], [[all[row], all[300 + row]]; 2]);
        }
    }
}

/// Adding 0 to −0 would clear its sign, so the signs show which lines were visited.
#[test]
fn a_large_basis_touches_only_the_lines_that_are_picked() {
    let (lines, last) = (Basis::MAX_LINES, Basis::MAX_LINES - 1);
    let lookup = Lookup::new(&[OneHot(lines)], 1).unwrap();
    let positions = [last as f32, 7.0, lines as f32, last as f32 - 0.5, 7.0];
    for backend in backends() {
        let (workspace, mut y) = (&mut Workspace::new(backend), [f32::NAN; 5]);
        let mut sums = vec![-0.0; lines];
        lookup.backward(workspace, &positions, &[1.0, 2.0, 4.0, 8.0, 16.0], &mut sums).unwrap();
        assert_eq!(sums.iter().filter(|sum| sum.is_sign_positive()).count(), 2);
        lookup.forward(workspace, &sums, &positions, &mut y).unwrap();
        assert_eq!(y, [1.0, 18.0, 0.0, 0.0, 18.0]);
    }
}

#[test]
fn negligible_weights_and_deltas_count_as_zero() {
    let lookup = Lookup::new(&[OneHot(2), OneHot(100), Hats(3)], 1).unwrap();
    for backend in backends() {
        let (workspace, mut y, mut sums) = (&mut Workspace::new(backend), [1.0], [0.0; 105]);
        lookup.forward(workspace, &[NEGLIGIBLE / 2.0; 105], &[1.0; 3], &mut y).unwrap();
        lookup.backward(workspace, &[1.0; 3], &[NEGLIGIBLE / 2.0], &mut sums).unwrap();
        assert_eq!((y, sums), ([0.0], [0.0; 105]));
    }
}

#[test]
fn pruning_keeps_a_lookup_and_follows_what_it_feeds() {
    let lookup = Lookup::new(&[Hats(1)], 2).unwrap();
    let network = Network::new(&[1, 3, 2, 1]).unwrap().with_lookup(lookup).unwrap();
    // Only the hat wakes a unit. That one wakes the second of the next layer.
    let (first, last, line) = ([0.0; 6], [0.5, 1.0, 2.0], [3.0, 0.0]);
    let second = [0.0, 0.0, 0.0, 4.0, 5.0, 0.0, 6.0, 0.0];
    let weights = [&first[..], &second, &last, &line].concat();
    for backend in backends() {
        let mut pruned = Pruned::new(backend, &network);
        pruned.prune(&weights, &[1.0], 1e-6).unwrap();
        assert_eq!(pruned.network().widths(), [1, 2, 1, 1]);
        assert_eq!(pruned.weights(), [0.0, 0.0, 0.0, 0.0, 0.0, 4.0, 0.0, 0.5, 2.0, 3.0, 0.0]);
        let mut full = [0.0; 19];
        pruned.scatter(&mut pruned.weights().to_vec(), &mut full).unwrap();
        assert_eq!(full[6..], [0.0, 0.0, 0.0, 4.0, 0.0, 0.0, 0.0, 0.0, 0.5, 0.0, 2.0, 3.0, 0.0]);
    }
}

#[test]
fn bad_shapes_are_errors() {
    let name = |result: Result<(), Error>| match result {
        Err(Error::Length { name, .. } | Error::Range { name, .. }) => name,
        other => panic!("{other:?}"),
    };
    let new = |bases: &[Basis], outputs| Lookup::new(bases, outputs).map(drop);
    assert_eq!(name(new(&[Hats(1)], 0)), "a width");
    assert_eq!(name(new(&[Hats(usize::MAX)], 1)), "the lines of a basis");
    assert_eq!(name(new(&[OneHot(1 << 22)], 65)), "the number of weights");

    let lookup = Lookup::new(&[OneHot(2), Hats(1)], 2).unwrap();
    let (workspace, zeros, out) = (&mut Workspace::default(), [0.0; 10], &mut [0.0; 6]);
    let mut forward = |w, p, y| lookup.forward(workspace, &zeros[..w], &zeros[..p], &mut out[..y]);
    assert_eq!(name(forward(5, 2, 2)), "weights");
    assert_eq!(name(forward(6, 3, 2)), "positions");
    assert_eq!(name(forward(6, 2, 4)), "the output matrix");
    assert_eq!(name(lookup.backward(workspace, &[], &[], &mut out[..5])), "dweights");

    let attach = |widths: &[usize]| Network::new(widths).unwrap().with_lookup(lookup.clone());
    assert_eq!(name(attach(&[3, 1, 3]).map(drop)), "the look-up's width");
    let (network, table) = (attach(&[1, 2]).unwrap(), Table::new(&[], 1).unwrap());
    assert_eq!(network.clone().with_lookup(lookup.clone()).unwrap().weights(), 10);
    let refused = network.predict(workspace, &zeros, &table, 0..0, &mut []);
    assert_eq!(name(refused), "a row of positions");
    assert_eq!(name(network.predict_row(workspace, &zeros, &[0.0], &mut out[..2])), "the row");
    assert_eq!(name(Table::with_positions(1, 2).unwrap().extend(&zeros)), "matrix");
}
