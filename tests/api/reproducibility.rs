//! Seeds, threads and backends.

use std::thread;

use heavytail::*;

use crate::support::*;

#[test]
fn threads_change_no_bit_of_a_fit() -> Result<(), Error> {
    let (rows, model) = (Rows::smooth(257), Model::default());
    let fit = |threads| -> Result<_, Error> {
        let sampled = model.sample(&rows.data(), &brief_mcmc().threads(threads))?;
        let approximated = model.approximate(&rows.data(), &brief_vb().threads(threads))?;
        Ok([bytes(&sampled), bytes(&approximated)])
    };
    let alone = fit(1)?;
    for threads in [2, 3, 8] {
        assert!(fit(threads)? == alone, "{threads} threads");
    }
    Ok(())
}

#[test]
fn threads_change_no_bit_of_a_gradient_that_they_share() -> Result<(), Error> {
    let (rows, model) = (Rows::smooth(20_001), Model::default().hidden_layers(&[96, 96]));
    let evaluate = |threads| -> Result<Vec<u64>, Error> {
        let model = model.clone().scales(Scales::FanIn);
        let mut target = model.log_posterior(&rows.data())?.threads(threads);
        let position: Vec<f64> = uniform(target.start().len(), 3).iter().map(|u| u - 0.5).collect();
        let mut gradient = position.clone();
        let value = target.evaluate(&position, &mut gradient)?;
        assert!(value.is_finite());
        Ok(gradient.into_iter().chain([value]).map(f64::to_bits).collect())
    };
    assert!(evaluate(1)? == evaluate(3)? && evaluate(2)? == evaluate(8)?);
    Ok(())
}

#[test]
fn no_two_chains_of_neighbouring_seeds_are_the_same() -> Result<(), Error> {
    let (rows, mut last_draws) = (Rows::smooth(257), Vec::new());
    let model = small_model().noise(Noise::Constant);
    for (seed, chain) in [42, 43].into_iter().flat_map(|seed| (0..4).map(move |k| (seed, k))) {
        let mcmc = mcmc(seed).effort(0.01).draws(1).first_chain(chain).chains(1);
        let weights = model.sample(&rows.data(), &mcmc)?.draw(0)?.weights().to_vec();
        assert!(!last_draws.contains(&weights), "seed {seed}, chain {chain}");
        last_draws.push(weights);
    }
    Ok(())
}

#[test]
fn many_threads_predict_from_one_posterior() -> Result<(), Error> {
    let (rows, x) = (Rows::smooth(40), uniform(2 * 1500, 3));
    let posterior = small_model().sample(&rows.data(), &brief_mcmc())?;
    let summarise =
        |threads| predict(&posterior, &x).threads(threads).summary(0.9, Some(&x[..1500]));
    let summaries = thread::scope(|scope| {
        let handles = [1, 1, 2, 3, 8].map(|threads| scope.spawn(move || summarise(threads)));
        handles.map(|handle| handle.join().unwrap())
    });
    let alone = Ok(summarise(1)?);
    assert!(summaries.iter().all(|summary| *summary == alone));
    Ok(())
}

#[test]
fn public_types_cross_threads() {
    fn crosses<T: Send + Sync>() {}
    crosses::<(Posterior, Prediction, Draw, Approximation, LogPosterior)>();
    crosses::<(Model, Data, Mcmc, Vb, Backend, Error)>();
}

#[test]
fn backends_predict_alike_from_one_posterior() -> Result<(), Error> {
    let rows = Rows::smooth(100);
    let posterior = Model::default().sample(&rows.data(), &short_mcmc(1))?;
    let summarise =
        |backend| posterior.predict(&rows.x)?.backend(backend).summary(0.9, Some(&rows.y));
    let (fastest, (_, spread)) =
        (summarise(Backend::default())?, posterior.draw(0)?.target_scaling());
    for backend in Backend::available() {
        for (a, b) in summarise(backend)?.iter().zip(&fastest) {
            let [ours, theirs] = [a, b].map(|&Summary { mean, credible, predictive, .. }| {
                [mean, credible.low, credible.high, predictive.low, predictive.high]
            });
            approx::assert_abs_diff_eq!(ours[..], theirs[..], epsilon = 1e-5 * spread);
            assert!((a.log_density.unwrap() - b.log_density.unwrap()).abs() < 1e-4, "{backend:?}");
        }
    }
    Ok(())
}

/// Rounding sends chains apart, so fits on two backends differ as fits from two seeds do.
#[test]
fn backends_fit_alike_within_monte_carlo_error() -> Result<(), Error> {
    let (rows, model) = (Rows::smooth(100), Model::default().hidden_layers(&[8]));
    let fit = |seed, backend| -> Result<_, Error> {
        let sampled = model.sample(&rows.data(), &short_mcmc(seed).backend(backend))?;
        let approximated = model.approximate(&rows.data(), &short_vb(seed).backend(backend))?;
        Ok([means(&sampled, &rows.x), means(&approximated, &rows.x)])
    };
    let reseeded = fit(2, backend())?;
    // Two flat fits would be alike too.
    assert!(reseeded.iter().all(|means| distance(means, &SMOOTH.truths(&rows.x)) < NOISE));
    for backend in Backend::available() {
        for (own, other) in fit(1, backend)?.iter().zip(&reseeded) {
            assert!(distance(own, other) < NOISE / 2.0, "{backend:?}: {}", distance(own, other));
        }
    }
    Ok(())
}

#[test]
fn a_missing_backend_is_an_error() {
    assert_refused(Backend::named("sse9").map_err(Error::from), &["sse9", "portable"]);
}
