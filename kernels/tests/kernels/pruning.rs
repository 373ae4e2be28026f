//! Dropping dormant units.

use heavytail_kernels::{Backend, Network, Pruned, reference};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::*;

/// Weights whose scales differ by unit, so that some units matter and some do not.
fn sparse_weights(network: &Network, source: &mut Source) -> Vec<f32> {
    let mut weights = Vec::new();
    for layer in network.layers() {
        let [rows, columns] =
            [layer.inputs() + 1, layer.outputs()].map(|len| source.uniform(len, 16.0));
        let scales =
            rows.iter().flat_map(|i| columns.iter().map(move |j| (i.min(0.0) + j.min(0.0)).exp()));
        weights
            .extend(scales.zip(source.uniform(layer.weights(), 1.0)).map(|(scale, w)| scale * w));
    }
    weights
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn pruning_follows_the_reference_bound_and_keeps_the_outputs(
        widths in vec(1..40usize, 2..6),
        tolerance in (-16f32..0.0).prop_map(f32::exp),
        mut source in sources(),
    ) {
        let (network, inputs) = (Network::new(&widths).unwrap(), widths[0]);
        let [earlier, weights] = [(); 2].map(|()| sparse_weights(&network, &mut source));
        let reach: Vec<_> = source.uniform(inputs, 1.0).into_iter().map(f32::exp).collect();
        // Half of the values are on the faces of the box.
        let x = source.uniform(30 * inputs, 2.0).into_iter().zip(reach.iter().cycle());
        let x: Vec<_> = x.map(|(x, reach)| f64::from(x.clamp(-1.0, 1.0) * reach)).collect();
        let effects = reference::effects(&network, &widen(&weights), &widen(&reach)).unwrap();
        let allowance = f64::from(tolerance) / widths.iter().sum::<usize>() as f64;

        for backend in backends() {
            let mut pruned = Pruned::new(backend, &network);
            pruned.prune(&earlier, &reach, 1.0).unwrap();
            pruned.prune(&weights, &reach, tolerance).unwrap();
            for (effects, width) in effects.iter().zip(&pruned.network().widths()[1..]) {
                let above = |factor: f64| effects.iter().filter(|&&e| e > factor * allowance).count().max(1);
                assert!((above(1.0001)..=above(0.9999)).contains(width), "{backend:?}");
            }
            for stretch in [1.0, 10.0] {
                let x: Vec<_> = x.iter().map(|x| x * stretch).collect();
                let dense = reference::predict(&network, &widen(&weights), &x).unwrap();
                let sparse = reference::predict(pruned.network(), &widen(pruned.weights()), &x).unwrap();
                assert_eq!(sparse.len(), dense.len());
                for (sparse, dense) in sparse.into_iter().zip(dense) {
                    assert_near(sparse, dense, stretch * f64::from(tolerance), backend);
                }
            }

            // Scattering the kept weights onto their negatives must cancel each one in its place.
            let (mut kept, mut full): (_, Vec<_>) = (pruned.weights().to_vec(), weights.iter().map(|w| -w).collect());
            pruned.scatter(&mut kept, &mut full).unwrap();
            assert!(kept.iter().all(|&value| value == 0.0));
            assert_eq!(full.iter().filter(|&&value| value == 0.0).count(), kept.len());
        }
    }

    #[test]
    fn silencing_a_unit_moves_the_output_by_at_most_its_reference_effect(mut source in sources()) {
        let network = Network::new(&[2, 3, 3, 1]).unwrap();
        let [weights, x] = [network.weights(), 40].map(|len| widen(&source.uniform(len, 1.0)));
        let effects = reference::effects(&network, &weights, &[1.0; 2]).unwrap();
        let before = reference::predict(&network, &weights, &x).unwrap();
        let outgoing = [12..15, 15..18, 18..21, 22..23, 23..24, 24..25];
        for (outgoing, effect) in outgoing.into_iter().zip(effects.concat()) {
            let mut silenced = weights.clone();
            silenced[outgoing].fill(0.0);
            let after = reference::predict(&network, &silenced, &x).unwrap();
            for (after, &before) in after.into_iter().zip(&before) {
                assert_near(after, before, effect + 1e-14, "an output");
            }
        }
    }
}

#[test]
fn dead_layers_keep_one_unit_and_nan_is_kept() {
    let network = Network::new(&[2, 3, 3, 1]).unwrap();
    for backend in backends() {
        let mut pruned = Pruned::new(backend, &network);
        for (weight, widths) in [(0.0, [2, 1, 1, 1]), (f32::NAN, [2, 3, 3, 1])] {
            pruned.prune(&[weight; 25], &[1.0; 2], 1e-6).unwrap();
            assert_eq!(pruned.network(), &Network::new(&widths).unwrap());
        }
    }
}

#[test]
fn wrong_lengths_are_errors() {
    let mut pruned = Pruned::new(Backend::default(), &Network::new(&[2, 1]).unwrap());
    assert!(pruned.prune(&[0.0; 2], &[1.0; 2], 0.0).is_err());
    assert!(pruned.prune(&[0.0; 3], &[1.0; 3], 0.0).is_err());
    assert!(pruned.scatter(&mut [0.0; 2], &mut [0.0; 3]).is_err());
    assert!(pruned.scatter(&mut [0.0; 3], &mut [0.0; 2]).is_err());
}
