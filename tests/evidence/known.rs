//! Both samplers against answers in closed form: a conjugate posterior, and the prior itself.

use heavytail::{Data, Density, Model, Posterior, Scales};

use crate::support::*;

const NORMAL_95: f64 = 1.644853627;
/// Each density with the median and the 95% quantile of its magnitude.
const MAGNITUDES: [(Density, [f64; 2]); 5] = [
    (Density::Cauchy, [1.0, 12.706204736]),
    (Density::StudentT(3.0), [0.764892328, 3.182446305]),
    (Density::StudentT(1.5), [0.872594663, 6.016663104]),
    (Density::SinhNormal, [0.726807400, 3.479103945]),
    (Density::Gaussian, [0.674489750, 1.959963985]),
];
const LN_SCALES: [f64; 4] = [0.0, 2.0, -5.0, -30.0];

/// The function is one constant with a standard normal prior, seen as 1, 2, 3 and 4 in unit noise.
fn conjugate(sampler: Sampler, batches: &[usize], draws: usize) {
    let data = Data::new(&[0.0; 4], 1, &[1.0, 2.0, 3.0, 4.0]).unwrap();
    for (alpha, mean, sd) in [(1.0, 2.0, 0.447214), (0.5, 1.666667, 0.577350)] {
        let model = plain(&[], Density::Gaussian, Scales::Constant(0.0), 1.0).tempering(alpha);
        let values = [mean, mean - NORMAL_95 * sd, mean + NORMAL_95 * sd];
        let truth = [Estimate { values, errors: [0.0; 3], sd }];
        for &batch in batches {
            let posterior = model.sample(&data, &sampler.mcmc(3, draws).batch(batch)).unwrap();
            let gaps = Gaps::between(&Estimate::of_function(&posterior, &[0.0]), &truth);
            gaps.check(&format!("constant, α = {alpha}, batches of {batch}"), sampler);
        }
    }
}

/// A linear model whose likelihood is flat, and its data.
fn without_likelihood(density: Density) -> (Model, Data<'static>) {
    let model = plain(&[], density, Scales::PerWeight(LN_SCALES.to_vec()), 1.0);
    (model.tempering(f64::MIN_POSITIVE), Data::new(&[1.0; 3], 3, &[0.0]).unwrap())
}

/// Checks the shares of weights beyond the two magnitudes, which may be off by `bias`.
fn check_tails(case: &str, posterior: &Posterior, magnitudes: [f64; 2], bias: f64) {
    let draws: Vec<_> = (0..posterior.draws()).map(|k| posterior.draw(k).unwrap()).collect();
    let found = [(magnitudes[0], 0.5), (magnitudes[1], 0.05)].map(|(magnitude, expected)| {
        let share = |weights: &[usize]| {
            mean_and_error(draws.chunks(draws.len() / GROUPS).map(|group| {
                let beyond = |&k: &usize| {
                    let ratios = group.iter().map(|draw| f64::from(draw.weights()[k]));
                    ratios.filter(|weight| weight.abs() > magnitude * LN_SCALES[k].exp()).count()
                };
                let count: usize = weights.iter().map(beyond).sum();
                count as f64 / (group.len() * weights.len()) as f64
            }))
        };
        for weights in [&[0][..], &[1], &[2], &[3], &[0, 1, 2, 3]] {
            let (share, error) = share(weights);
            let allowed = bias + CHANCE * error;
            assert!((share - expected).abs() < allowed, "{case}, {weights:?}: {share} ± {error}");
        }
        let (share, error) = share(&[0, 1, 2, 3]);
        format!("{share:.4} ± {error:.4}")
    });
    println!("| {case} | {} |", found.join(" | "));
}

fn prior(cases: &[(Density, [f64; 2])], draws: usize) {
    for &(density, magnitudes) in cases {
        let (model, data) = without_likelihood(density);
        for (sampler, bias) in [(Sampler::Default, 0.005), (Sampler::Exact, 0.0)] {
            let posterior = model.sample(&data, &sampler.mcmc(4, draws)).unwrap();
            check_tails(&format!("{density:?} | {sampler:?}"), &posterior, magnitudes, bias);
        }
    }
}

#[test]
fn both_samplers_match_a_conjugate_posterior() {
    conjugate(Sampler::Default, &[1, 3, 4], 150);
    conjugate(Sampler::Exact, &[4], 150);
}

#[test]
fn the_exact_sampler_ignores_the_batch_size() {
    let (model, data) = (Model::default(), Data::new(&[0.0, 1.0], 1, &[1.0, 2.0]).unwrap());
    let [whole, cut] = [2, 1].map(|batch| {
        let mcmc = mcmc(1).chains(1).draws(4).exact().batch(batch);
        let posterior = model.clone().hidden_layers(&[2]).sample(&data, &mcmc).unwrap();
        predict(&posterior, &[0.5]).draws().unwrap()
    });
    assert_eq!(whole, cut);
}

#[test]
fn with_no_likelihood_both_samplers_draw_from_the_prior() {
    prior(&MAGNITUDES[..2], 200);
}

#[test]
fn direct_draws_follow_each_prior() {
    for (density, magnitudes) in MAGNITUDES {
        let (model, data) = without_likelihood(density);
        let posterior = model.sample_prior(&data, GROUPS * 500, seed(5)).unwrap();
        check_tails(&format!("{density:?}"), &posterior, magnitudes, 0.0);
    }
}

#[test]
#[ignore = "long"]
fn long() {
    conjugate(Sampler::Default, &[1, 3, 4], 2000);
    conjugate(Sampler::Exact, &[4], 2000);
    prior(&MAGNITUDES, 2000);
}
