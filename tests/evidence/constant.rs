//! What the samplers miss under the constant scales (14), where a weight is either asleep or awake.
//!
//! These tests print the tables of docs/evidence.md, and hold the samplers to what it concludes.

use std::f64::consts::TAU;

use heavytail::{Density, Scales, paper};

use crate::support::*;

const ROWS: usize = 500;
const DATA_SETS: u64 = 4;

/// A flat fit scores 3.5.
const TALL_SINE: Task = Task { columns: 1, truth: |x| 5.0 * (TAU * x[0]).sin(), ..FRIEDMAN };

/// Prints a row of the table, and returns the mean scores of one chain and of eight.
fn single_and_pooled(name: &str, task: Task) -> [Scores; 2] {
    let model = paper::compositional(ROWS, 0.05).unwrap();
    let [single, pooled] = [1, 8]
        .map(|chains| task.trials(DATA_SETS, ROWS, &model, &mcmc(1).threads(1).chains(chains)));
    let cell = |all: &[Scores], score: fn(&Scores) -> f64| {
        let (mean, error) = mean_and_error(all.iter().map(score));
        format!("{mean:.2} ± {error:.2}")
    };
    let cells = [
        cell(&single, |own| own.band_coverage),
        cell(&pooled, |own| own.band_coverage),
        cell(&pooled, |own| own.band_width),
        cell(&pooled, |own| own.rmse),
    ];
    println!("| {name} | {} |", cells.join(" | "));
    [single, pooled].map(|all| Scores::average(&all))
}

#[test]
#[ignore = "long"]
fn pooling_mends_most_of_the_coverage_that_one_chain_lacks() {
    let both = [("sine", TALL_SINE, 0.9), ("Friedman", FRIEDMAN, 1.5)].map(|(name, task, rmse)| {
        let [single, pooled] = single_and_pooled(name, task);
        // Bands that covered by their width alone would be of no use. Honest ones span 3.3 RMSEs.
        assert!(pooled.rmse < rmse && pooled.band_width < 8.0 * pooled.rmse, "{name}: {pooled:?}");
        [single, pooled]
    });
    // The mean over both functions has an error of about 0.06. Chains that all kept the same weights
    // would lack as much pooled as alone.
    let [alone, pooled] = [0, 1].map(|k| 0.9 - mean(both.iter().map(|own| own[k].band_coverage)));
    assert!(alone > 0.2 && pooled < alone / 2.0, "one chain lacks {alone}, and eight {pooled}");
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
fn the_warm_up_keeps_a_weight_that_the_posterior_would_not() {
    // A sampler that crossed freely would have shares equal to the probabilities. Each of the 32
    // chains counts once, so a share of 0.9 has an error of 0.05.
    for (errors, expected, shares) in [
        (4.0, 0.0, 0.0..=0.15),
        (6.0, 0.0, 0.6..=1.0),
        (9.0, 0.0, 1.0..=1.0),
        (12.0, 0.05, 1.0..=1.0),
        (15.0, 1.0, 1.0..=1.0),
    ] {
        let (probability, awake) = (Line(errors).probability(), Line(errors).sample());
        let share = mean(awake.iter().copied());
        println!("| {errors} | {probability:.2} | {share:.2} |");
        assert!((probability - expected).abs() < 0.005, "{errors} errors: {probability}");
        assert!(shares.contains(&share), "{errors} errors: {share}");

        let wakes = |chain: &[bool]| chain.windows(2).any(|pair| pair == [false, true]);
        assert!(!awake.chunks(Line::DRAWS).any(wakes), "{errors} errors: a slope woke");
    }
}
