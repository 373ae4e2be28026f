//! Fits that leave out dormant units, against the dense network with prior draws in their place.

use heavytail::{Data, Density, Draw, Noise, Scales, paper};

use crate::support::*;

/// The pruning bound of docs/inference.md, for a target whose spread is 1.
const TOLERANCE: f64 = 1.0 / (1 << 24) as f64;
/// Rows in the unit square, and the factor by which each is outside it.
const PROBES: [([f64; 2], f64); 5] = [
    ([0.0, 0.0], 1.0),
    ([1.0, 1.0], 1.0),
    ([0.3, 0.8], 1.0),
    ([-1.0, 1.0], 1.0),
    ([100.0, -40.0], 100.0),
];

/// The weights of the network of `full` widths, with those of `widths` in its leading units.
fn widen(
    (widths, weights): (&[usize], &[f64]),
    full: &[usize],
    mut other: impl FnMut(usize, usize) -> f64,
) -> Vec<f64> {
    let mut given = weights.iter();
    let weight = |(layer, i, j): (usize, _, _)| {
        if j <= widths[layer] && i <= widths[layer + 1] {
            *given.next().unwrap()
        } else {
            other(i, j)
        }
    };
    places(full).map(weight).collect()
}

/// A draw of Student's t with 3 degrees of freedom.
fn student(source: &mut Source) -> f64 {
    let [z, a, b, c] = [(); 4].map(|()| source.normal());
    z / ((a * a + b * b + c * c) / 3.0).sqrt()
}

fn weights(draw: &Draw) -> Vec<f64> {
    draw.weights().iter().map(|&weight| weight.into()).collect()
}

#[test]
fn a_pruned_draw_is_the_dense_network_under_directed_scales() {
    let (full, mut source) = ([2, 400, 400, 400, 1], Source::new(1));
    let scales = paper::directed_scales(2000, 0.05).unwrap();
    let model = plain(&full[1..4], Density::StudentT(3.0), scales, 1.0);
    let data = Data::new(&[1.0, 1.0], 2, &[0.0]).unwrap();
    let mut target = model.log_posterior(&data).unwrap();
    let stored = target.widths().to_vec();
    assert!(stored[1..4].iter().all(|&width| width < 400));

    for _ in 0..4 {
        // The library holds each weight in `f32`, so its own values go into the dense network.
        let ratios: Vec<_> = places(&stored).map(|_| student(&mut source)).collect();
        let position: Vec<_> = ratios.iter().map(|ratio| ratio.asinh()).collect();
        let draw = target.posterior(&[&position]).unwrap().draw(0).unwrap();
        assert!(4 * draw.weights().len() < position.len());
        let mut held = weights(&draw);
        held.sort_unstable_by(f64::total_cmp);
        let as_held = |weight: f64| {
            let near = held.partition_point(|&own| own < weight - 2e-6 * weight.abs());
            held.get(near).copied().filter(|own| own - weight < 2e-6 * weight.abs())
        };
        let exact = places(&stored).zip(ratios).map(|((_, i, j), z)| directed(i, j).exp() * z);
        let leading: Vec<_> = exact.map(|weight| as_held(weight).unwrap_or(weight)).collect();
        let prior = |i, j| directed(i, j).exp() * student(&mut source);
        let dense = widen((&stored, &leading), &full, prior);
        for (x, factor) in PROBES {
            let gap = network(&full, &dense, &x) - network(draw.widths(), &weights(&draw), &x);
            assert!(gap.abs() < factor * TOLERANCE, "{gap:e} at {x:?}");
        }
    }
}

#[test]
fn prior_draws_in_the_dormant_units_do_not_move_a_fit_under_constant_scales() {
    let (full, mut source) = ([2, 500, 500, 1], Source::new(2));
    let rows = Task {
        columns: 2,
        truth: |x| 60.0 * (x[0] - x[1]).abs(),
        observe: |_, f, source| f + source.normal(),
    }
    .rows(200, 1);
    let model = plain(&full[1..3], Density::StudentT(3.0), Scales::Constant(-35.0), 1.0);
    let fits = [
        rows.fit(&model, &mcmc(1).threads(1).chains(1).draws(4)),
        rows.fit(&model, &vb(1).threads(1).effort(0.2)),
    ];
    for posterior in fits {
        let mut draw = posterior.draw(posterior.draws() - 1).unwrap();
        assert!((draw.value(&[0.8, 0.2]).unwrap() - 36.0).abs() < 6.0);
        assert!(draw.widths().iter().all(|&width| width <= 64));
        let prior = |_, _| (-35f64).exp() * student(&mut source);
        let dense = widen((draw.widths(), &weights(&draw)), &full, prior);
        for (x, factor) in PROBES {
            let gap = network(&full, &dense, &x) - network(draw.widths(), &weights(&draw), &x);
            assert!(gap.abs() < factor * TOLERANCE, "{gap:e} at {x:?}");
        }
    }
}

/// The outputs that shape the noise are not in the target's units, so its spread is no measure of them.
#[test]
fn a_large_target_prunes_no_unit_that_shapes_the_noise() {
    let data = Data::new(&[0.0, 0.5, 1.0], 1, &[-1e9, 0.0, 2e9]).unwrap();
    let model = plain(&[2], Density::Gaussian, Scales::Constant(0.0), 1.0).noise(Noise::Adaptive);
    let mut target = model.log_posterior(&data).unwrap();
    let mut position = target.start().to_vec();
    position[..places(target.widths()).count()].fill(0.5);
    assert_eq!(target.posterior(&[&position]).unwrap().draw(0).unwrap().widths(), [1, 2, 5]);
}

#[test]
fn a_width_of_n_stores_no_more_than_a_narrow_network() {
    let data = Data::new(&[0.5; 10], 10, &[0.0]).unwrap();
    let stored = |rows, scales: fn(usize, f64) -> _| {
        let scales: Result<Scales, _> = scales(rows, 0.05);
        let model = paper::anisotropic_besov(rows, 0.05).unwrap().scales(scales.unwrap());
        model.log_posterior(&data).unwrap().widths()[1]
    };
    for rows in [2000, 1_000_000] {
        assert!(stored(rows, paper::constant_scales) <= 64);
        assert!(stored(rows, paper::directed_scales) <= 400);
    }
}
