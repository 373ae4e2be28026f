//! Architectures and priors run as they are named.

use heavytail::{Data, Density, Error, Model, Noise, Scales, paper};

use crate::support::*;

/// Plain to see through the paper's unit noise. A flat fit is 2.9 from it.
const KINK: Task = Task {
    columns: 1,
    truth: |x| 20.0 * (x[0] - 0.5).abs(),
    observe: |_, f, source| f + source.normal(),
};

#[test]
fn a_density_with_no_variance_is_refused_by_naming_those_that_work() {
    let data = Data::new(&[0.0, 1.0], 1, &[0.0, 1.0]).unwrap();
    for density in [Density::Cauchy, Density::StudentT(1.0), Density::StudentT(2.0)] {
        let error =
            Model::default().density(density).approximate(&data, &at_effort(1.0)).unwrap_err();
        assert_eq!(error, Error::NoVariance);
        for name in ["Student-t", "sinh-normal", "Gaussian"] {
            assert!(error.to_string().contains(name), "{error}");
        }
    }
}

#[test]
fn every_density_with_a_variance_fits() {
    for density in [Density::StudentT(2.5), Density::SinhNormal, Density::Gaussian] {
        let model = Model::default().density(density);
        let scores = KINK.score(&KINK.fit(200, &model, &at_effort(0.1)));
        assert!(scores.rmse < 0.8, "{density:?}: {scores:?}");
    }
}

#[test]
fn named_layers_are_the_ones_fitted() {
    for hidden in [&[][..], &[5], &[7, 3, 4], &[8, 110], &[110, 2]] {
        let model = Model::default().hidden_layers(hidden).noise(Noise::Constant);
        let posterior = SINE.fit(50, &model, &at_effort(0.02));
        let inputs = posterior.draw(0).unwrap().features(&[0.5]).unwrap().len();
        let widths = [&[inputs], hidden, &[1]].concat();
        let weights: usize = widths.array_windows().map(|[from, to]| (from + 1) * to).sum();
        for fit in approximations(&posterior) {
            assert_eq!(fit.widths(), widths);
            assert_eq!((fit.locations().len(), fit.ln_scales().len()), (weights, weights));
        }
    }
}

#[test]
fn a_weight_that_the_data_do_not_use_keeps_its_own_scale() {
    let model = Model::default().hidden_layers(&[]).scales(Scales::PerWeight(vec![0.0, -300.0]));
    let noise = Task { truth: |_| 0.0, ..KINK };
    let posterior = noise.fit(50, &model, &at_effort(0.2));
    for fit in approximations(&posterior) {
        assert_eq!(fit.locations()[1], 0.0);
        assert!((fit.ln_scales()[1] + 300.0).abs() < 0.5, "{fit:?}");
    }
}

#[test]
fn the_papers_directed_scales_fit_at_the_papers_depth() {
    let (rows, delta) = (200, 0.05);
    let scales = paper::directed_scales(rows, delta).unwrap();
    let model = paper::compositional(rows, delta).unwrap().scales(scales);
    let posterior = KINK.fit(rows, &model, &at_effort(0.3));
    for fit in approximations(&posterior) {
        assert_eq!(fit.widths(), [1, 15, 15, 15, 15, 15, 15, 1]);
    }
    let scores = KINK.score(&posterior);
    assert!(scores.rmse < 1.0, "{scores:?}");
}

/// Each weight that wakes under (14) costs some 100 nats, so the signal has to be strong.
#[test]
fn the_model_of_theorem_5_fits_and_leaves_most_weights_at_their_prior() {
    let (rows, delta) = (200, 0.05);
    let steep = Task { truth: |x| 40.0 * x[0], ..KINK };
    let posterior = steep.fit(rows, &paper::compositional(rows, delta).unwrap(), &at_effort(0.3));
    let ln_scale = -(rows as f32).ln().powf(2.1);
    for fit in approximations(&posterior) {
        assert_eq!(fit.widths(), [1, 15, 15, 15, 15, 15, 15, 1]);
        let asleep = fit.ln_scales().iter().filter(|own| (*own - ln_scale).abs() < 1.0).count();
        assert!(asleep > fit.ln_scales().len() * 9 / 10, "{asleep} asleep");
    }
    let scores = steep.score(&posterior);
    assert!(scores.rmse < 1.0, "{scores:?}");
}

#[test]
fn dormant_units_are_not_stored() {
    let model = Model::default().hidden_layers(&[1_000_000; 2]);
    let posterior = SINE.fit(50, &model.scales(Scales::Constant(-60.0)), &at_effort(0.02));
    assert!(approximations(&posterior).all(|fit| fit.locations().len() < 5000));
}
