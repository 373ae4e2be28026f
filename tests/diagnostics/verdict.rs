use std::ops::ControlFlow;
use std::sync::LazyLock;

use heavytail::diagnostics::Verdict;
use heavytail::{Data, Density, Model, Noise, Posterior, Scales};
use serde_json::Value;

use crate::common::*;

const WAVE: Task = Task {
    columns: 2,
    truth: |x| (6.0 * x[0] - 3.0).sin() + x[1] - 0.5,
    observe: |_, f, source| f + 0.2 * source.normal(),
};
const FLAT: Task = Task { columns: 2, truth: |_| 0.0, observe: |_, _, source| source.normal() };

static ROWS: LazyLock<Rows> = LazyLock::new(|| WAVE.rows(120, 1));
static FIT: LazyLock<Posterior> = LazyLock::new(|| ROWS.fit(&small(), &mcmc(1)));

fn small() -> Model {
    Model::default().hidden_layers(&[8])
}

#[track_caller]
fn assert_verdict(posterior: &Posterior, expected: Verdict) {
    let diagnostics = posterior.diagnostics();
    assert_eq!(diagnostics.verdict, expected, "{diagnostics}");
    assert_eq!(diagnostics.passed(), expected == Verdict::Stable);
}

/// Chains of the constant function `level(chain, draw)`, for 50 rows of unit noise around 0.
fn given(chains: u32, draws: u32, level: impl Fn(f64, f64) -> f64) -> Posterior {
    let model = Model::default().hidden_layers(&[]).scales(Scales::Constant(0.0));
    let model = model.noise(Noise::Known(1.0)).standardise(false);
    let mut target = model.log_posterior(&FLAT.rows(50, 1).data()).unwrap();
    let position = |chain: u32, draw: u32| [level(chain.into(), draw.into()).asinh(), 0.0, 0.0];
    let chain = |chain| (0..draws).flat_map(|draw| position(chain, draw)).collect();
    let chains: Vec<Vec<f64>> = (0..chains).map(chain).collect();
    target.posterior(&chains.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap()
}

fn jitter(chain: f64, draw: f64) -> f64 {
    0.2 * (chain + draw * draw).sin()
}

/// `posterior`, as if every chain had recorded `count` under each of `names`.
fn with_counts(posterior: &Posterior, names: &[&str], count: usize) -> Posterior {
    fn set(value: &mut Value, name: &str, count: usize) {
        match value {
            Value::Object(fields) if fields.contains_key(name) => fields[name] = count.into(),
            Value::Object(fields) => fields.values_mut().for_each(|own| set(own, name, count)),
            Value::Array(items) => items.iter_mut().for_each(|own| set(own, name, count)),
            _ => {}
        }
    }
    let mut stored = serde_json::to_value(posterior).unwrap();
    names.iter().for_each(|name| set(&mut stored, name, count));
    serde_json::from_value(stored).unwrap()
}

#[test]
fn default_fits_pass() {
    let tables = [&*ROWS, &FLAT.rows(60, 1), &Task { observe: |_, f, _| f, ..WAVE }.rows(60, 1)];
    for table in tables {
        assert_verdict(&table.fit(&Model::default(), &mcmc(2)), Verdict::Stable);
        assert_verdict(&table.fit(&Model::default(), &vb(2)), Verdict::Stable);
    }
}

#[test]
fn the_summary_has_the_verdict_and_every_quantity() {
    let summary = FIT.diagnostics().to_string();
    assert!(summary.starts_with("Verdict: stable"), "{summary}");
    for word in ["blow-ups", "R-hat", "tail ESS", "function", "noise", "log likelihood"] {
        assert!(summary.contains(word), "{summary}");
    }
    assert!(summary.lines().count() < 16 && !summary.contains("NaN"), "{summary}");
}

#[test]
fn the_exact_sampler_mixes_on_a_linear_model() {
    let model = Model::default().hidden_layers(&[]).density(Density::Gaussian);
    let mcmc = mcmc(3).exact().chains(4).draws(200);
    let diagnostics = ROWS.fit(&model.noise(Noise::Known(0.5)), &mcmc).diagnostics();
    let function = diagnostics.function.unwrap();
    assert!(diagnostics.passed() && diagnostics.noise.is_none(), "{diagnostics}");
    assert!(function.r_hat < 1.03 && function.bulk_ess > 200.0, "{diagnostics}");
    assert!(diagnostics.acceptance.unwrap() > 0.3, "{diagnostics}");
}

#[test]
fn stuck_chains_never_pass() {
    assert_verdict(&given(4, 100, jitter), Verdict::Stable);
    assert_verdict(&given(4, 100, |_, _| 0.0), Verdict::Stuck);
    assert_verdict(&given(4, 100, |chain, _| chain), Verdict::Stuck);
    assert_verdict(
        &given(4, 100, |chain, draw| chain + 1e-3 * jitter(chain, draw)),
        Verdict::Stuck,
    );
    assert_verdict(
        &given(4, 100, |chain, draw| (chain % 2.0) * jitter(chain, draw)),
        Verdict::Stuck,
    );
    assert_verdict(&with_counts(&FIT, &["rejections", "trajectories"], 500), Verdict::Stuck);
}

#[test]
fn many_near_modes_pass_but_few_or_distant_ones_do_not() {
    let modes = |chains, gap: f64| {
        given(chains, 100, |chain, draw| gap * (chain % 2.0) + jitter(chain, draw))
    };
    assert!(modes(8, 2.0).diagnostics().function.unwrap().r_hat > 1.5);
    assert_verdict(&modes(8, 2.0), Verdict::Stable);
    assert_verdict(&modes(8, 4.0), Verdict::Unstable);
    assert_verdict(&modes(2, 2.0), Verdict::Unstable);
    // Means of 0 and 2 have a standard error of 1, as large as the noise.
    assert!((modes(2, 2.0).diagnostics().error.unwrap() - 1.0).abs() < 0.03);
}

#[test]
fn a_posterior_that_tiny_scales_hold_at_zero_is_not_stuck() {
    let (flat, model) = (FLAT.rows(100, 1), heavytail::paper::compositional(100, 0.05));
    let mcmc = mcmc(1).chains(4).draws(16);
    assert_verdict(&flat.fit(&model.unwrap(), &mcmc), Verdict::Stable);
}

#[test]
fn chains_that_move_together_are_unstable() {
    let arriving = given(8, 100, |chain, draw| 2.0 - draw / 50.0 + jitter(chain, draw));
    assert!(arriving.diagnostics().climb.unwrap() > 0.5);
    assert_verdict(&arriving, Verdict::Unstable);
    let crossing = given(8, 100, |chain, draw| draw / 10.0 - 4.95 + jitter(chain, draw));
    assert!(crossing.diagnostics().drift.unwrap() > 0.7);
    assert_verdict(&crossing, Verdict::Unstable);
}

#[test]
fn blow_ups_are_counted_and_many_fail() {
    assert_verdict(&with_counts(&FIT, &["blow_ups"], 1), Verdict::Stable);
    let blown = with_counts(&FIT, &["blow_ups"], 1000);
    assert_verdict(&blown, Verdict::BlownUp);
    assert!(blown.diagnostics().blow_ups >= 2000);
    assert!(!blown.thin(100).unwrap().diagnostics().passed());
}

#[test]
fn cancelled_runs_never_pass() {
    for share in [0.0, 0.5, 0.9] {
        let stop = move |done| {
            if done > share { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let sampled = ROWS.fit(&small(), &mcmc(1).effort(0.2).progress(stop));
        let approximated = ROWS.fit(&small(), &vb(1).effort(0.2).progress(stop));
        for posterior in [sampled, approximated] {
            assert_verdict(&posterior, Verdict::Cancelled);
            assert!(!posterior.thin(50).unwrap().diagnostics().passed());
        }
    }
}

#[test]
fn a_constant_has_collapsed_only_if_there_is_a_signal() {
    let model = small().density(Density::Gaussian).scales(Scales::Constant(-6.0));
    let (signal, flat) = (WAVE.rows(300, 1), FLAT.rows(300, 1));
    let vb = vb(1).effort(0.2);
    assert_verdict(&signal.fit(&model, &vb), Verdict::Collapsed);
    assert_verdict(&signal.fit(&model, &vb).thin(9).unwrap(), Verdict::Collapsed);
    assert_verdict(&signal.fit(&model, &mcmc(1).effort(0.2)), Verdict::Collapsed);
    assert_verdict(&flat.fit(&model, &vb), Verdict::Stable);
}

/// The probe rows miss the few rows that have the signal more often than not.
#[test]
fn a_rare_signal_is_no_collapse() {
    let table =
        Task { columns: 2, truth: |x| 400.0 * (x[0] - 0.975).max(0.0), ..SINE }.rows(4000, 1);
    let model = Model::default().hidden_layers(&[1]).scales(Scales::Constant(0.0));
    let model = model.noise(Noise::Known(0.1)).standardise(false);
    for rows in (3990..4000).map(|rows| Data::new(&table.x[..2 * rows], 2, &table.y[..rows])) {
        let truth =
            |draw: i32| [-0.975, 1.0, 0.0, 0.01 * f64::from(draw).sin(), 400.0].map(f64::asinh);
        let chain: Vec<f64> = (0..20).flat_map(truth).collect();
        let mut target = model.log_posterior(&rows.unwrap()).unwrap();
        assert_verdict(&target.posterior(&[&chain, &chain]).unwrap(), Verdict::Stable);
    }
}

#[test]
fn too_little_evidence_does_not_pass() {
    assert_verdict(&small().sample_prior(&ROWS.data(), 100, seed(1)).unwrap(), Verdict::Undecided);
    assert_verdict(&ROWS.fit(&small(), &mcmc(1).chains(1)), Verdict::Undecided);
    assert_verdict(&given(8, 3, jitter), Verdict::Undecided);
    assert_verdict(&FIT.thin(1).unwrap(), Verdict::Undecided);
    assert_verdict(&FIT.thin(100).unwrap(), Verdict::Thinned);
}
