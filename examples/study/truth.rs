//! The true functions and their designs. They were fixed before any of them was fitted.

use std::f64::consts::{PI, TAU};
use std::fmt;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;
use serde::{Deserialize, Serialize};

use crate::series::Series;

/// The standard deviation of every function over its design. The noise has 1, as in the paper.
const SIGNAL: f64 = 3.0;
const ROUGH: f64 = 0.75;
const SMOOTH: f64 = 2.5;
/// The smoothness of the functions on a curve, a fractal and a surface.
const GEOMETRIC: f64 = 1.5;
/// The Besov function's smoothness along each input. Then β̃ = 0.8, above 1/p for p = 1.5.
const ANISOTROPIC: [f64; 3] = [1.2, 4.8, 4.8];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Truth {
    Rough10,
    Rough50,
    Smooth10,
    Smooth50,
    Curve,
    Fractal,
    Surface,
    Besov,
}

/// The kinds of structure that the paper's theorems adapt to.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Compositional,
    LowDimensional,
    AnisotropicBesov,
}

/// Rows of a design, with the function's values and noisy observations of them.
#[derive(Default)]
pub struct Sample {
    pub x: Vec<f64>,
    pub f: Vec<f64>,
    pub y: Vec<f64>,
}

/// Draws a row of inputs, and the function there before it is scaled.
type Law = Box<dyn Fn(&mut Pcg64Dxsm) -> (Vec<f64>, f64)>;

use Truth::*;

impl Truth {
    pub const ALL: [Truth; 8] =
        [Rough10, Rough50, Smooth10, Smooth50, Curve, Fractal, Surface, Besov];

    pub fn class(self) -> Class {
        match self {
            Rough10 | Rough50 | Smooth10 | Smooth50 => Class::Compositional,
            Curve | Fractal | Surface => Class::LowDimensional,
            Besov => Class::AnisotropicBesov,
        }
    }

    pub fn inputs(self) -> usize {
        match self {
            Rough10 | Smooth10 => 10,
            Rough50 | Smooth50 => 50,
            Curve | Fractal | Surface => 20,
            Besov => ANISOTROPIC.len(),
        }
    }

    /// The smoothness in the roughest direction.
    pub fn smoothness(self) -> f64 {
        match self {
            Rough10 | Rough50 => ROUGH,
            Smooth10 | Smooth50 => SMOOTH,
            Curve | Fractal | Surface => GEOMETRIC,
            Besov => ANISOTROPIC[0],
        }
    }

    /// The t for which the minimax rate is n^(−β/(2β + t)), with β the [`Truth::smoothness`].
    pub fn intrinsic_dimension(self) -> f64 {
        match self {
            Rough10 | Rough50 | Smooth10 | Smooth50 | Curve => 1.0,
            Fractal => 3f64.log2(),
            Surface => 2.0,
            Besov => ANISOTROPIC.iter().map(|beta| self.smoothness() / beta).sum(),
        }
    }

    /// Independent rows. For one seed, a smaller sample is the start of a larger one.
    pub fn sample(self, rows: usize, seed: u64) -> Sample {
        let law = match self {
            Rough10 | Rough50 | Smooth10 | Smooth50 => {
                composition(self.smoothness(), self.inputs())
            }
            Curve => embedded(1, |random| uniform(1, random)),
            Fractal => embedded(2, sierpinski),
            Surface => embedded(2, |random| uniform(2, random)),
            Besov => besov(),
        };
        let (centre, spread) = moments(&law);
        let (mut sample, mut random) = (Sample::default(), Pcg64Dxsm::seed_from_u64(seed));
        for _ in 0..rows {
            let (x, raw) = law(&mut random);
            let f = SIGNAL * (raw - centre) / spread;
            sample.x.extend(x);
            sample.f.push(f);
            sample.y.push(f + gaussian(&mut random));
        }
        sample
    }
}

impl fmt::Display for Truth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Rough10 | Rough50 => "rough",
            Smooth10 | Smooth50 => "smooth",
            Curve => "curve",
            Fractal => "fractal",
            Surface => "surface",
            Besov => "besov",
        };
        write!(f, "{name}-{}", self.inputs())
    }
}

/// h₁h₂ + h₃, where each h is a series in one input. The three inputs are spread over the columns.
fn composition(smoothness: f64, inputs: usize) -> Law {
    let inner = [1, 2, 3].map(|seed| Series::new(&[smoothness], seed));
    let columns = [inputs / 5 - 1, inputs / 2 - 1, inputs - 1];
    Box::new(move |random| {
        let x = uniform(inputs, random);
        let [a, b, c] = [0, 1, 2].map(|k| inner[k].at(&[x[columns[k]]]));
        (x, a * b + c)
    })
}

/// A series in a hidden point, of which the inputs show only the sines and cosines of ten waves.
///
/// The slowest waves turn less than once, so this map is smooth with a smooth inverse. It keeps
/// the dimension of the set and the smoothness of the function.
fn embedded(dimension: usize, hidden: fn(&mut Pcg64Dxsm) -> Vec<f64>) -> Law {
    let series = Series::new(&vec![GEOMETRIC; dimension], 4);
    Box::new(move |random| {
        let point = hidden(random);
        let wave = |k: f64| {
            let direction = if dimension == 1 { [1.0, 0.0] } else { [k.cos(), k.sin()] };
            let along: f64 = point.iter().zip(direction).map(|(u, part)| u * part).sum();
            let (sin, cos) = ((2.0 + 0.5 * k) * along + k).sin_cos();
            [0.5 + 0.5 * sin, 0.5 + 0.5 * cos]
        };
        ((0..10).map(f64::from).flat_map(wave).collect(), series.at(&point))
    })
}

/// A point of Sierpiński's triangle: no binary place has a 1 in both coordinates.
fn sierpinski(random: &mut Pcg64Dxsm) -> Vec<f64> {
    let halve = |point: [f64; 2], _| {
        let corner = random.random_range(0..3u8);
        [(point[0] + f64::from(corner == 1)) / 2.0, (point[1] + f64::from(corner == 2)) / 2.0]
    };
    (0..f64::MANTISSA_DIGITS).fold([0.0; 2], halve).to_vec()
}

/// An anisotropic series that fades out along the first input, and a cusp where it has faded.
///
/// The cusp has the series' smoothness when measured in Lᵖ for p = 1.5, but not for p = 2.
fn besov() -> Law {
    let series = Series::new(&ANISOTROPIC, 5);
    Box::new(move |random| {
        let x = uniform(ANISOTROPIC.len(), random);
        let envelope = (0.5 * PI * x[0]).cos().powi(2);
        let squared = (x[0] - 0.75).powi(2) + (x[1] - 0.5).powi(8) + (x[2] - 0.5).powi(8);
        let f = envelope * series.at(&x) - 2.0 * squared.powf(0.125);
        (x, f)
    })
}

/// The mean and standard deviation of the function over a fixed sample.
fn moments(law: &Law) -> (f64, f64) {
    const ROWS: u16 = 1000;
    let mut random = Pcg64Dxsm::seed_from_u64(u64::MAX);
    let values: Vec<f64> = (0..ROWS).map(|_| law(&mut random).1).collect();
    let mean = values.iter().sum::<f64>() / f64::from(ROWS);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, (squares / f64::from(ROWS)).sqrt())
}

fn uniform(len: usize, random: &mut Pcg64Dxsm) -> Vec<f64> {
    (0..len).map(|_| random.random()).collect()
}

fn gaussian(random: &mut Pcg64Dxsm) -> f64 {
    let [radius, angle]: [f64; 2] = random.random();
    (-2.0 * (1.0 - radius).ln()).sqrt() * (TAU * angle).cos()
}
