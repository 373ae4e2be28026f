//! The samplers under the constant scales (14), where a weight is either asleep or awake.
//!
//! These tests print the tables of docs/measurements/evidence.md.

use std::f64::consts::TAU;

use heavytail::{Density, Error, Model, Scales, paper};

use crate::support::*;

const ROWS: usize = 500;

type Preset = fn(usize, f64) -> Result<Model, Error>;
const PRESETS: [(&str, Preset); 3] = [
    ("compositional", paper::compositional),
    ("low_dimensional", paper::low_dimensional),
    ("anisotropic_besov", paper::anisotropic_besov),
];

/// All have unit noise.
const KINKS: Task = Task {
    columns: 1,
    truth: |x| 32.0 * (x[0] - 0.3).abs() - 24.0 * (x[0] - 0.7).abs(),
    ..FRIEDMAN
};
const TALL_SINE: Task = Task { truth: |x| 5.0 * (TAU * x[0]).sin(), ..KINKS };
const RIDGE: Task =
    Task { columns: 4, truth: |x| 24.0 * (x[0] + x[1] - 1.0).abs() + 12.0 * x[2], ..KINKS };
const LOW_KINK: Task = Task { truth: |x| 8.0 * (x[0] - 0.5).abs(), ..KINKS };
const RIPPLE: Task = Task { columns: 3, truth: |x| 2.0 + 0.7 * (9.0 * x[0]).sin(), ..KINKS };

fn strong_signals(presets: &[(&str, Preset)], tasks: &[(&str, Task)], sets: u64, coverage: f64) {
    for (preset, model) in presets.iter().map(|(name, own)| (name, own(ROWS, 0.05).unwrap())) {
        for (name, task) in tasks {
            let [sampled, approximated] = [&mcmc(1) as &dyn Method, &vb(1)]
                .map(|method| Scores::average(&task.trials(sets, ROWS, &model, method)));
            let Scores { rmse, band_coverage, band_width, .. } = sampled;
            println!(
                "| {preset} | {name} | {rmse:.2} | {:.2} | {band_coverage:.2} |",
                approximated.rmse
            );
            assert!(rmse < 1.2 * approximated.rmse && band_coverage > coverage, "{sampled:?}");
            // Bands that covered by their width alone would be of no use. Honest ones span 3.3 RMSEs.
            assert!(band_width < 8.0 * rmse, "{sampled:?}");
        }
    }
}

fn weak_signals(presets: &[(&str, Preset)], sets: u64) {
    for (preset, model) in presets.iter().map(|(name, own)| (name, own(ROWS, 0.05).unwrap())) {
        for (name, task) in [("low kink", LOW_KINK), ("ripple", RIPPLE)] {
            let truths = task.truths(&task.new_rows().x);
            let flat = distance(&truths, &vec![mean(truths.iter().copied()); truths.len()]);
            let trials = task.trials(sets, ROWS, &model, &mcmc(1));
            let worst = trials.iter().map(|own| own.rmse / flat).fold(0.0, f64::max);
            println!("| {preset} | {name} | {worst:.2} |");
            assert!(worst < 1.05, "{trials:?}");
        }
    }
}

#[test]
fn a_preset_finds_a_strong_signal_and_is_no_worse_than_a_constant_on_a_weak_one() {
    strong_signals(&PRESETS[..1], &[("sine", TALL_SINE)], 2, 0.6);
    weak_signals(&PRESETS[..1], 1);
}

#[test]
#[ignore = "long"]
fn every_preset_samples_soundly() {
    let tasks = [("kinks", KINKS), ("sine", TALL_SINE), ("ridge", RIDGE), ("Friedman", FRIEDMAN)];
    strong_signals(&PRESETS, &tasks, 5, 0.75);
    weak_signals(&PRESETS, 5);
}

/// The kink is worth about 330 nats, and each of its weights costs 139.
#[test]
fn the_exact_sampler_finds_the_constant_and_the_default_says_why() {
    let model = paper::compositional(ROWS, 0.05).unwrap();
    let exact = LOW_KINK.fit(ROWS, &model, &mcmc(1).exact());
    for mean in predict(&exact, &[0.0, 0.5]).mean().unwrap() {
        assert!((mean - 2.0).abs() < 0.3, "{mean}");
    }
    for own in exact.diagnostics().contributions.iter().filter(|own| own.share > 0.0) {
        assert!(own.awake_weights == Some(1) && own.log_mass.unwrap().abs() < 5.0, "{own:?}");
    }

    let diagnostics = LOW_KINK.fit(ROWS, &model, &mcmc(1)).diagnostics();
    let dear = |own: &&heavytail::diagnostics::Contribution| {
        own.share > 0.0 && own.awake_weights > Some(7) && own.log_mass < Some(-300.0)
    };
    assert!(diagnostics.contributions.iter().find(dear).is_some(), "{diagnostics}");
    assert!(diagnostics.to_string().contains("awake weights"), "{diagnostics}");
}

/// A line through the origin, whose slope 100 rows put this many standard errors from 0.
struct Line(f64);

impl Line {
    const DENSITY: Density = Density::StudentT(3.0);
    const DRAWS: usize = 64;

    fn slope(&self) -> f64 {
        self.0 / 10.0
    }

    fn scales() -> Scales {
        paper::constant_scales(100, 0.05).unwrap()
    }

    /// The posterior probability that the slope is awake, by quadrature.
    fn probability(&self) -> f64 {
        let Scales::Constant(ln_scale) = Line::scales() else { unreachable!() };
        // Asleep, the prior's mass is 1 and the likelihood is that at 0.
        let awake = |weight: f64| {
            let gain = 50.0 * (self.slope().powi(2) - (weight - self.slope()).powi(2));
            (gain + ln_density(Line::DENSITY, weight / ln_scale.exp()) - ln_scale).exp()
        };
        let odds: f64 = (1..3000).map(|step| awake(f64::from(step) / 1000.0) / 1000.0).sum();
        odds / (1.0 + odds)
    }

    /// Whether the slope is awake in each draw of the exact sampler, chain by chain.
    fn sample(&self) -> Vec<bool> {
        let rows = Rows { x: [1.0, -1.0].repeat(50), y: [self.slope(), -self.slope()].repeat(50) };
        let model = plain(&[], Line::DENSITY, Line::scales(), 1.0);
        let posterior = rows.fit(&model, &Sampler::Exact.mcmc(1, Line::DRAWS));
        predict(&posterior, &[1.0]).draws().unwrap()[0].iter().map(|f| f.abs() > 1e-3).collect()
    }
}

#[test]
fn the_exact_sampler_wakes_a_slope_as_often_as_the_posterior_does() {
    for (errors, expected) in [(6.0, 0.0), (9.0, 0.0), (12.0, 0.05), (12.3, 0.64), (15.0, 1.0)] {
        let (probability, awake) = (Line(errors).probability(), Line(errors).sample());
        let chains = awake.chunks(Line::DRAWS).map(|chain| mean(chain.iter().copied()));
        let (share, error) = mean_and_error(chains);
        println!("| {errors} | {probability:.2} | {share:.2} ± {error:.2} |");
        assert!((probability - expected).abs() < 0.03, "{errors} errors: {probability}");
        assert!(
            (share - probability).abs() < 0.01 + 4.0 * error && error < 0.04,
            "{errors} errors: {share}"
        );
    }
}

/// A draw's likelihood is estimated from some of so many rows, and the constant's must be too.
#[test]
fn on_many_rows_a_constant_has_the_mass_of_the_constant() {
    let (task, model) =
        (Task { truth: |_| 2.0, ..KINKS }, paper::compositional(ROWS, 0.05).unwrap());
    let posterior = task.fit(
        20_000,
        &model.hidden_layers(&[]),
        &mcmc(1).chains(2).batch(usize::MAX).effort(0.3),
    );
    for own in posterior.diagnostics().contributions {
        assert!(own.awake_weights == Some(1) && own.log_mass.unwrap().abs() < 10.0, "{own:?}");
    }
}
