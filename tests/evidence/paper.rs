//! The paper's choices are what their equations say, and the presets add nothing.

use approx::assert_abs_diff_eq;
use heavytail::{Data, Density, Error, Model, Scales, paper};

use crate::support::*;

#[test]
fn sizes_and_scales_follow_the_equations() {
    let depths = [(2, 0.05), (1000, 0.05), (10_000, 0.05), (10_000, 0.25)];
    assert_eq!(depths.map(|(n, delta)| paper::depth(n, delta).unwrap()), [1, 8, 11, 17]);
    assert_eq!([2, 1096, 1097].map(|n| paper::log_depth(n).unwrap()), [1, 7, 8]);
    let widths = [(10_000, 0.5), (10_001, 0.5), (2000, 1.0), (1000, 2.0 / 3.0), (32, 0.8)];
    assert_eq!(widths.map(|(n, a)| paper::width(n, a).unwrap()), [100, 101, 2000, 100, 16]);

    let Ok(Scales::Constant(floor)) = paper::constant_scales(1000, 0.25) else { panic!() };
    assert_abs_diff_eq!(floor, -125.412943, epsilon = 1e-6);
    assert_eq!(paper::directed_scales(1000, 0.25), Ok(Scales::Directed { delta: 0.25, floor }));
}

#[test]
fn each_preset_is_the_model_of_its_theorem() {
    let presets = [paper::compositional, paper::low_dimensional, paper::anisotropic_besov];
    for (preset, (depth, width)) in presets.into_iter().zip([(12, 32), (7, 1000), (12, 1000)]) {
        let scales = paper::constant_scales(1000, 0.25).unwrap();
        let expected = plain(&vec![width; depth], Density::StudentT(3.0), scales, 1.0);
        assert_eq!(preset(1000, 0.25), Ok(expected.tempering(0.99)));
    }
}

#[test]
fn bad_settings_are_named() {
    let message = |result: Result<Model, Error>| result.unwrap_err().to_string();
    for delta in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(message(paper::compositional(100, delta)).contains("delta"));
    }
    assert!(message(paper::compositional(1, 0.05)).contains("rows"));
    assert!(message(paper::anisotropic_besov(1000, 9.0)).contains("depth"));
    assert!(message(paper::low_dimensional(1000, 9.0)).contains("log scale"));
    for exponent in [0.0, f64::NAN, 40.0] {
        assert!(paper::width(100, exponent).unwrap_err().to_string().contains("exponent"));
    }
}

/// Standardising would take these far from where they are.
#[test]
fn a_fit_of_a_preset_takes_the_data_as_given() {
    let x: Vec<f64> = (0..36).map(|row| 0.9 + f64::from(row) / 360.0).collect();
    let y: Vec<f64> = x.iter().map(|x| 50.0 * x).collect();
    let data = Data::new(&x, 1, &y).unwrap();
    let scales = paper::directed_scales(36, 0.05).unwrap();
    let model = paper::compositional(36, 0.05).unwrap().scales(scales);
    let posterior = model.sample(&data, &mcmc(1).chains(1).draws(8)).unwrap();

    let mut draw = posterior.draw(7).unwrap();
    assert_eq!((draw.target_scaling(), draw.features(&[0.25])), ((0.0, 1.0), Ok(vec![0.25])));
    let weights: Vec<f64> = draw.weights().iter().map(|&weight| weight.into()).collect();
    let expected = network(draw.widths(), &weights, &[0.95]);
    assert_abs_diff_eq!(draw.value(&[0.95]).unwrap(), expected, epsilon = 1e-3);
    assert_abs_diff_eq!(expected, 47.5, epsilon = 1.0);

    let single = posterior.thin(1).unwrap();
    let band = predict(&single, &[0.95]).predictive_interval(0.95).unwrap()[0];
    assert_abs_diff_eq!(band.high - band.low, 2.0 * 1.959964, epsilon = 1e-3);

    let mut targets = [model.log_posterior(&data), posterior.log_posterior(&data, 0)];
    let [unfitted, fitted] = targets.each_mut().map(|target| {
        let mut gradient = vec![0.0; places(&[1, 6, 6, 6, 6, 1]).count()];
        target.as_mut().unwrap().evaluate(&vec![0.1; gradient.len()], &mut gradient).unwrap()
    });
    assert_abs_diff_eq!(unfitted, fitted, epsilon = 0.1);
}

#[test]
fn clipping_cuts_each_draw_and_leaves_the_fit_alone() {
    let data = Data::new(&[-2.0, 0.0, 1.0, 3.0], 1, &[-3.0, 0.0, 2.0, 5.0]).unwrap();
    let (x, mcmc) = ([-2.0, 0.5, 0.9, 3.0], mcmc(1).chains(1).draws(50));
    for standardise in [false, true] {
        let model =
            plain(&[], Density::Cauchy, Scales::Constant(0.0), 1.0).standardise(standardise);
        let [free, clipped] =
            [model.clone(), model.clip(1.5)].map(|model| model.sample(&data, &mcmc).unwrap());
        let mut expected = predict(&free, &x).draws().unwrap();
        assert!(expected[0].iter().any(|&f| f < -1.5) && expected[3].iter().any(|&f| f > 1.5));
        expected.iter_mut().flatten().for_each(|value| *value = value.clamp(-1.5, 1.5));

        let prediction = predict(&clipped, &x);
        let found = prediction.draws().unwrap().concat();
        assert_abs_diff_eq!(found[..], expected.concat(), epsilon = 1e-6);
        let means: Vec<_> = expected.iter().map(|row| row.iter().sum::<f64>() / 50.0).collect();
        assert_abs_diff_eq!(prediction.mean().unwrap()[..], means, epsilon = 1e-5);
        let cut = expected[3].iter().position(|&f| f == 1.5).unwrap();
        assert_abs_diff_eq!(clipped.draw(cut).unwrap().value(&[3.0]).unwrap(), 1.5, epsilon = 1e-6);
    }
}

#[test]
fn prior_draws_depend_on_the_seed_and_not_on_the_targets() {
    let model = paper::compositional(100, 0.05).unwrap();
    let model = model.scales(paper::directed_scales(100, 0.05).unwrap());
    let draw = |y: f64, draws, base| {
        let posterior = model.sample_prior(&Data::new(&[0.5], 1, &[y])?, draws, seed(base))?;
        Ok::<_, Error>(predict(&posterior, &[0.3]).draws()?.concat())
    };
    assert_abs_diff_eq!(draw(0.0, 20, 1).unwrap()[..], draw(9.0, 20, 1).unwrap(), epsilon = 1e-4);
    assert_ne!(draw(0.0, 20, 1).unwrap(), draw(0.0, 20, 2).unwrap());
    for draws in [0, usize::MAX] {
        assert!(draw(0.0, draws, 1).unwrap_err().to_string().contains("draws"));
    }
}
