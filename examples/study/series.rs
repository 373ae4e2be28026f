//! Functions of a known smoothness, which are equally rough everywhere.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

/// Enough that the terms left out are far below any error in the study.
const TERMS: u16 = 512;

/// Σⱼ j^−(β̃ + ½) cos(ωⱼ·u + φⱼ), with random phases and ωⱼᵢ of the order of j^(β̃/βᵢ), where
/// 1/β̃ = Σ 1/βᵢ.
///
/// Along input i it has every order of smoothness below βᵢ, and none above. Its first m terms leave
/// an L² error of the order of m^−β̃, which is the hardest case that this smoothness allows.
pub struct Series(Vec<Term>);

struct Term {
    amplitude: f64,
    frequencies: Vec<f64>,
    phase: f64,
}

impl Series {
    /// A function on the unit cube, with smoothness βᵢ along input i.
    pub fn new(smoothness: &[f64], seed: u64) -> Series {
        let harmonic = smoothness.iter().map(|beta| beta.recip()).sum::<f64>().recip();
        let mut random = Pcg64Dxsm::seed_from_u64(seed);
        let term = |j: f64| {
            let direction: Vec<f64> =
                smoothness.iter().map(|_| random.random_range(-1.0..1.0)).collect();
            let norm = direction.iter().copied().fold(0.0, f64::hypot);
            let frequencies = (direction.iter().zip(smoothness))
                .map(|(part, beta)| TAU * j.powf(harmonic / beta) * part / norm)
                .collect();
            let phase = random.random_range(0.0..TAU);
            Term { amplitude: j.powf(-harmonic - 0.5), frequencies, phase }
        };
        Series((1..=TERMS).map(f64::from).map(term).collect())
    }

    pub fn at(&self, point: &[f64]) -> f64 {
        let wave = |term: &Term| {
            let angle: f64 = term.frequencies.iter().zip(point).map(|(omega, u)| omega * u).sum();
            term.amplitude * (angle + term.phase).cos()
        };
        self.0.iter().map(wave).sum()
    }
}

/// A third difference at step h along input i should have a size of the order of h^βᵢ.
#[test]
fn a_series_is_as_rough_as_it_says() {
    for smoothness in [&[0.75][..], &[2.5], &[1.5, 1.5], &[1.2, 4.8, 4.8]] {
        let (series, mut random) = (Series::new(smoothness, 1), Pcg64Dxsm::seed_from_u64(2));
        let mut size = |step: f64| {
            let mut square = |_| {
                let point: Vec<f64> = smoothness.iter().map(|_| random.random()).collect();
                let at = |k: f64| series.at(&[&[point[0] + k * step], &point[1..]].concat());
                (at(3.0) - 3.0 * at(2.0) + 3.0 * at(1.0) - at(0.0)).powi(2)
            };
            (step, (0..400).map(&mut square).sum::<f64>().sqrt())
        };
        let slope = crate::summary::log_slope(&[0.025, 0.05, 0.1, 0.2].map(&mut size));
        assert!((slope - smoothness[0]).abs() < 0.35, "{smoothness:?}: {slope}");
    }
}
