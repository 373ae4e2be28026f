//! Many networks, and many laws, at one row.

use std::assert_matches;
use std::ops::Range;

use heavytail_kernels::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::layer::TOLERANCE;
use crate::logistic::{USUAL, supports};
use crate::lookup::{lookups, rows};
use crate::network::snap;
use crate::support::*;

const INPUTS: usize = 3;
const OUTPUTS: usize = 3;

/// Networks of several depths, with widths around a pair and a tile. The last has every input and output.
fn members() -> impl Strategy<Value = Vec<Network>> {
    let hidden = vec(select(&[1, 2, 3, 9, 10, 11, 21][..]), 0..3);
    let widths = vec((1..=INPUTS, hidden, 1..=OUTPUTS), 0..40);
    (widths, proptest::option::of(lookups(&[1, 2, 3, 7]))).prop_map(|(mut all, lookup)| {
        all.push((INPUTS, vec![4], OUTPUTS));
        let network = |(inputs, hidden, outputs): (_, Vec<_>, _)| {
            let dense = Network::new(&[&[inputs], &hidden[..], &[outputs]].concat()).unwrap();
            let Some(lookup) = &lookup else { return dense };
            let fed = lookup.outputs().min(dense.widths()[1]);
            dense.with_lookup(Lookup::new(lookup.bases(), fed).unwrap()).unwrap()
        };
        all.into_iter().map(network).collect()
    })
}

/// What a member sees of a row.
fn seen(network: &Network, row: &[f32]) -> Vec<f64> {
    widen(&[&row[..network.inputs()], &row[INPUTS..]].concat())
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn each_member_predicts_as_it_does_alone(
        networks in members(),
        count in select(&[1, 1, 2, 16][..]),
        mut source in sources(),
    ) {
        let none = Lookup::new(&[], 1).unwrap();
        let x = rows(networks[0].lookup().unwrap_or(&none), INPUTS, count, &mut source);
        // Every other one in 16 bits.
        let draw = |(member, network): (usize, &Network)| {
            let keep = [Ensemble::round, |weight| weight][member % 2];
            source.uniform(network.weights(), 1.0).into_iter().map(keep).collect()
        };
        let weights: Vec<Vec<f32>> = networks.iter().enumerate().map(draw).collect();
        let members: Vec<_> = networks.iter().zip(weights.iter().map(Vec::as_slice)).collect();
        for backend in backends() {
            let (ensemble, mut found) = (Ensemble::new(backend, &members)?, vec![f32::NAN; OUTPUTS * members.len()]);
            ensemble.predict(&mut Workspace::default(), &x, &mut found)?;
            for ((member, (network, weights)), row) in members.iter().enumerate().zip(x.chunks(x.len() / count).cycle()) {
                let (weights, mut row) = (widen(weights), seen(network, row));
                let mut expected = reference::predict(network, &weights, &row)?;
                row[..network.inputs()].fill(1.0);
                let mut sizes = reference::predict(network, &magnitudes(&weights), &row)?;
                expected.resize(OUTPUTS, 0.0);
                sizes.resize(OUTPUTS, 0.0);
                let own: Vec<f32> = found[member..].iter().step_by(members.len()).copied().collect();
                assert_all_near(&own, &expected, (TOLERANCE, &sizes), (backend, member));
            }
        }
    }

    /// Every value is a short binary fraction, so the sums are exact, and so is a difference on one side
    /// of every kink.
    #[test]
    fn the_gradient_is_that_of_the_reference(
        networks in members(),
        count in select(&[1, 3][..]),
        mut source in sources(),
    ) {
        let none = Lookup::new(&[], 1).unwrap();
        let x = rows(networks[0].lookup().unwrap_or(&none), INPUTS, count, &mut source);
        let (width, bases) = (x.len() / count, networks[0].lookup().unwrap_or(&none).bases());
        let mut draw = |len: usize| snap(source.uniform(len, 1.0), 4.0);
        let weights: Vec<_> = networks.iter().map(|network| draw(network.weights())).collect();
        let (deltas, mut expected) = (draw(OUTPUTS * networks.len()), vec![0.0; x.len()]);
        for (member, (network, weights)) in networks.iter().zip(&weights).enumerate() {
            // The same network on the values of the basis functions.
            let (row, inputs) = (&x[member % count * width..][..width], network.inputs());
            let lines = bases.iter().zip(INPUTS..).flat_map(|(basis, column)| {
                (0..basis.lines()).map(move |line| (column, basis.at(line, row[column])))
            });
            let terms: Vec<_> = (0..inputs).map(|column| (column, (row[column], 1.0))).chain(lines).collect();
            let (units, fed) = (network.widths()[1], network.lookup().map_or(1, Lookup::outputs));
            let (layers, lines) = weights.split_at(weights.len() - (terms.len() - inputs) * fed);
            let (first, later) = layers.split_at((1 + inputs) * units);
            let lines = lines.chunks(fed).flat_map(|line| [line, &vec![0.0; units - fed]].concat());
            let weights = widen(&[first, &lines.collect::<Vec<_>>(), later].concat());
            let dense = Network::new(&[&[terms.len()], &network.widths()[1..]].concat())?;
            let values: Vec<f64> = terms.iter().map(|&(_, (value, _))| value.into()).collect();
            let slopes: Vec<f32> = deltas[member..].iter().step_by(networks.len()).copied().collect();
            let (_, dx) = reference::backpropagate(&dense, &weights, &values, &widen(&slopes[..dense.outputs()]))?;
            for ((column, (_, slope)), delta) in terms.into_iter().zip(dx) {
                expected[member % count * width + column] += f64::from(slope) * delta;
            }
        }
        let members: Vec<_> = networks.iter().zip(weights.iter().map(Vec::as_slice)).collect();
        for backend in backends() {
            let mut loss = |rows: Range<usize>, outputs: &mut [f32]| {
                outputs.copy_from_slice(&deltas);
                rows.len() as f64
            };
            let (ensemble, mut found) = (Ensemble::new(backend, &members)?, vec![f32::NAN; x.len()]);
            let value = ensemble.backpropagate(&mut Workspace::default(), &x, &mut loss, &mut found)?;
            assert_eq!(value, members.len() as f64);
            assert_all_near(&found, &expected, (1e-4, &vec![1.0; x.len()]), backend);
        }
    }

    #[test]
    fn laws_in_lanes_are_the_laws(support in select(supports()), count in 1..40usize, mut source in sources()) {
        let law = |_| {
            let [a, b, c, d, e, f, g, h] = widen(&source.uniform(8, 1.0)).try_into().unwrap();
            let (offsets, widths, logits) = ([c, d], [2.0 + e, 9.0 + 7.0 * f], [g, h - 2.0]);
            LogisticMixture { ln_scale: a, floor: b.abs(), offsets, widths, logits, support }
        };
        let each: Vec<_> = (0..count).map(law).collect();
        let (laws, outputs) = (LogisticMixtures::new(&each)?, source.uniform(5 * count, 2.0));
        for backend in backends() {
            let (mut means, mut slopes, mut sums) = (vec![f32::NAN; count], outputs.clone(), [[0.0]; 2]);
            laws.means(backend, &outputs, &mut means)?;
            laws.differentiate_means(backend, &mut slopes)?;
            for (index, law) in each.iter().enumerate() {
                let own = |all: &[f32]| all[index..].iter().step_by(count).copied().collect::<Vec<_>>();
                let (mut outputs, mut mean, [mass, density]) = (own(&outputs), [0.0], &mut sums);
                law.means(backend, &outputs, &mut mean)?;
                law.add_tail(backend, &outputs, &[0.7], Tail::Upper, [mass, density])?;
                law.differentiate_means(backend, &mut outputs, 1)?;
                assert_eq!((means[index], own(&slopes)), (mean[0], outputs));
            }
            for (found, [sum]) in laws.tail(backend, &outputs, 0.7, Tail::Upper)?.into_iter().zip(sums) {
                assert_near(sum, found, 1e-5 * found, backend);
            }
        }
    }
}

#[test]
fn rounding_goes_to_the_nearest_and_stays_finite() {
    let step = 1.0 / 128.0;
    let rounded = [0.4, 0.5, 0.6, 1.5].map(|share| Ensemble::round(1.0 + share * step));
    assert_eq!(rounded, [1.0, 1.0, 1.0 + step, 1.0 + 2.0 * step]);
    assert_eq!([f32::MIN, f32::INFINITY].map(Ensemble::round), [f32::MIN, f32::INFINITY]);
    assert!(Ensemble::round(f32::from_bits(u32::MAX)).is_nan());
}

#[test]
fn members_of_very_different_shapes_are_not_padded_to_one() {
    let [tall, wide] =
        [[1, 1 << 18, 1, 1], [1, 1, 1 << 18, 1]].map(|own| Network::new(&own).unwrap());
    let weights = [&tall, &wide].map(|network| vec![1.0; network.weights()]);
    let ensemble = Ensemble::new(Backend::default(), &[(&tall, &weights[0]), (&wide, &weights[1])]);
    let mut outputs = [0.0; 2];
    ensemble.unwrap().predict(&mut Workspace::default(), &[1.0], &mut outputs).unwrap();
    assert_eq!(outputs, [2.0 * 262_144.0 + 2.0, 3.0 * 262_144.0 + 1.0]);
}

#[test]
fn bad_members_and_rows_are_errors() {
    let (backend, line) = (Backend::default(), Network::new(&[2, 1]).unwrap());
    let other = line.clone().with_lookup(Lookup::new(&[Basis::OneHot(1)], 1).unwrap()).unwrap();
    assert_matches!(Ensemble::new(backend, &[]), Err(Error::Range { .. }));
    assert_matches!(Ensemble::new(backend, &[(&line, &[0.0])]), Err(Error::Length { .. }));
    let mixed = Ensemble::new(backend, &[(&line, &[0.0; 3]), (&other, &[0.0; 4])]);
    assert_matches!(mixed, Err(Error::Range { value: 1.0, .. }));

    let (ensemble, workspace) =
        (Ensemble::new(backend, &[(&line, &[0.0; 3])]).unwrap(), &mut Workspace::default());
    for (x, outputs) in [(0, 1), (3, 1), (2, 2)] {
        let outcome = ensemble.predict(workspace, &vec![0.0; x], &mut vec![0.0; outputs]);
        assert_matches!(outcome, Err(Error::Length { .. }));
    }
    let bounded = LogisticMixture { support: supports()[0], ..USUAL };
    assert_matches!(LogisticMixtures::new(&[]), Err(Error::Range { .. }));
    assert_matches!(LogisticMixtures::new(&[USUAL, bounded]), Err(Error::Range { value: 1.0, .. }));
    let short = LogisticMixtures::new(&[USUAL]).unwrap().means(backend, &[0.0; 4], &mut [0.0]);
    assert_matches!(short, Err(Error::Length { .. }));
}
