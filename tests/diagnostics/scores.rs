//! The scores on unseen rows, the verdicts that rest on them, and the chains that are left out.

use heavytail::diagnostics::{Estimate, Verdict};
use heavytail::{Density, Model, Noise, Posterior, Scales};
use serde_json::Value;

use crate::common::*;

const WAVE: Task = Task {
    columns: 2,
    truth: |x| 30.0 * (6.0 * x[0]).sin() + 40.0 * x[1],
    observe: |_, f, source| f + 10.0 * source.normal(),
};

/// `posterior`, after `edit` has changed its stored chains.
fn edited(posterior: &Posterior, edit: impl FnOnce(&mut [Value])) -> Posterior {
    let mut stored = serde_json::to_value(posterior).unwrap();
    edit(stored["predictor"]["chains"].as_array_mut().unwrap());
    serde_json::from_value(stored).unwrap()
}

#[test]
fn the_scores_agree_with_new_rows_and_with_the_best_line_and_constant() {
    let Rows { x, y } = WAVE.new_rows();
    for (method, folds) in [(&mcmc(1) as &dyn Method, 4), (&vb(1), 5)] {
        let posterior = WAVE.fit(600, &Model::default(), method);
        let diagnostics = posterior.diagnostics();
        let scores = diagnostics.validation.as_ref().unwrap();
        let agrees = |own: Estimate, truth: f64| {
            assert!((own.value - truth).abs() < 4.0 * own.error, "{own:?} is not {truth}");
            assert!(own.error < 0.1 * truth, "{own:?}");
        };
        assert_eq!(scores.rows, 75 * folds);
        agrees(scores.fit.rmse, distance(&predict(&posterior, &x).mean().unwrap(), &y));
        agrees(scores.fit.coverage, WAVE.score(&posterior).coverage);
        assert!((scores.log_density.value + 3.75).abs() < 0.25, "{scores:?}");
        // The CRPS of a normal law is σ/√π.
        agrees(scores.fit.crps, 5.8);
        agrees(scores.line.rmse, 16.2);
        agrees(scores.constant.rmse, 26.6);
        assert!(
            diagnostics.passed() && diagnostics.to_string().contains("a line"),
            "{diagnostics}"
        );
    }
}

#[test]
fn only_a_whole_fit_under_learned_scales_has_scores() {
    let (rows, mcmc) = (WAVE.rows(50, 1), mcmc(1).effort(0.1));
    let has_scores = |posterior: &Posterior| posterior.diagnostics().validation.is_some();
    let posterior = rows.fit(&Model::default(), &mcmc);
    assert!(has_scores(&posterior) && !has_scores(&posterior.thin(20).unwrap()));
    assert!(!has_scores(&rows.fit(&Model::default().scales(Scales::Constant(-1.0)), &mcmc)));
}

#[test]
fn a_wrong_known_noise_fails() {
    let verdict = |sd: f64| {
        let model = Model::default().hidden_layers(&[8]).noise(Noise::Known(sd));
        WAVE.fit(1200, &model, &mcmc(1).effort(0.5)).diagnostics().verdict
    };
    assert_eq!(
        [3.0, 10.0, 70.0].map(verdict),
        [Verdict::Overconfident, Verdict::Stable, Verdict::Beaten]
    );
}

#[test]
fn predictions_that_do_not_add_up_fail() {
    let posterior = WAVE.fit(400, &Model::default(), &mcmc(1).effort(0.3));
    let shifted = edited(&posterior, |chains| {
        for row in chains.iter_mut().flat_map(|chain| chain["held_out"].as_array_mut().unwrap()) {
            row[1][0][0] = (row[1][0][0].as_f64().unwrap() + 0.5).into();
        }
    });
    assert_eq!(shifted.diagnostics().verdict, Verdict::Biased);
}

/// With one event, half of all seeds hold out none.
#[test]
fn a_rare_event_that_the_folds_miss_is_no_bias() {
    let x = Source::new(1).uniforms(200);
    let rows = Rows { x, y: (0..200).map(|row| f64::from(row == 0)).collect() };
    for seed in 1..6 {
        let diagnostics = rows.fit(&Model::default(), &mcmc(seed).effort(0.3)).diagnostics();
        assert_ne!(diagnostics.verdict, Verdict::Biased, "{diagnostics}");
    }
}

#[test]
fn a_chain_that_has_lost_is_left_out_and_the_fit_passes() {
    let (rows, mcmc) = (WAVE.rows(200, 1), mcmc(1).effort(0.3));
    let sound = rows.fit(&Model::default(), &mcmc.clone().chains(3));
    let last = rows.fit(&Model::default(), &mcmc.chains(1).first_chain(3));
    let shares = |last: &Posterior| {
        let diagnostics = sound.merge(last).unwrap().diagnostics();
        assert!(diagnostics.passed(), "{diagnostics}");
        diagnostics.contributions.iter().map(|own| own.share).collect::<Vec<_>>()
    };
    let trailing = |log_density: f64| {
        edited(&last, |chains| {
            let draws = chains[0]["draws"].as_array_mut().unwrap();
            draws.iter_mut().for_each(|draw| draw["log_likelihood"] = "-1000".into());
            let rows = chains[0]["held_out"].as_array_mut().unwrap();
            rows.iter_mut().for_each(|row| row[2] = log_density.into());
        })
    };
    assert_eq!(shares(&trailing(-9.0)), [1.0 / 3.0, 1.0 / 3.0, 1.0 / 3.0, 0.0]);
    // It may trail only because the others have learned the noise.
    assert_eq!(shares(&trailing(-3.0)), [0.25; 4]);

    let wild = edited(&last, |chains| chains[0]["held_out"][0][1][0][1] = 1000.into());
    assert_eq!(shares(&wild), [1.0 / 3.0, 1.0 / 3.0, 1.0 / 3.0, 0.0]);
}

/// A fit is bad if new rows show an RMSE over 1.3 times a sound fit's, or a coverage under 0.8. Each spoiled
/// fit is judged by that, since spoiling may do no harm.
#[test]
#[ignore = "takes a minute; docs/measurements/evidence.md has its counts"]
fn few_verdicts_are_wrong() {
    let skewed = Task { observe: |_, f, source| f + 15.0 * (source.exponential() - 1.0), ..WAVE };
    let tasks = [(WAVE, 10.0), (skewed, 15.0), (SINE, 0.1), (FRIEDMAN, 1.0)];
    let (mut bad, mut good) = (Vec::new(), Vec::new());
    for ((task, sd), rows) in tasks.into_iter().flat_map(|task| [(task, 150), (task, 600)]) {
        let (new, sound) = (task.new_rows(), Model::default());
        let models = [
            sound.clone(),
            sound.clone().noise(Noise::Known(sd / 4.0)),
            sound.clone().noise(Noise::Known(sd * 30.0)),
            sound.clone().tempering(0.002),
            sound.clone().clip(sd / 2.0),
            sound
                .clone()
                .hidden_layers(&[8])
                .density(Density::Gaussian)
                .scales(Scales::Constant(-6.0)),
        ];
        for method in [&mcmc(1) as &dyn Method, &vb(1)] {
            let mut best = None;
            for (index, model) in models.iter().enumerate() {
                let posterior = task.fit(rows, model, method);
                let rmse = distance(&predict(&posterior, &new.x).mean().unwrap(), &new.y);
                let is_bad =
                    rmse > 1.3 * *best.get_or_insert(rmse) || task.score(&posterior).coverage < 0.8;
                let verdict = posterior.diagnostics().verdict;
                if is_bad { &mut bad } else { &mut good }.push((index, rows, verdict));
            }
        }
    }
    let misses: Vec<_> = bad.iter().filter(|own| own.2 == Verdict::Stable).collect();
    let alarms: Vec<_> = good.iter().filter(|own| own.2 != Verdict::Stable).collect();
    println!("{} bad fits, of which these pass: {misses:?}", bad.len());
    println!("{} good fits, of which these fail: {alarms:?}", good.len());
    assert!(10 * misses.len() < bad.len() && 10 * alarms.len() < good.len());
}
