//! One fit, and how near it comes to the truth.

use std::fmt;

use anyhow::{Result, bail};
use heavytail::{Data, Density, Mcmc, Model, Posterior, Scales, Vb, paper, theory};
use heavytail_kernels::Network;
use serde::{Deserialize, Serialize};

use crate::truth::{Class, Sample, Truth};

/// The paper's δ.
pub const DELTA: f64 = 0.05;
/// The probability of the credible intervals.
pub const LEVEL: f64 = 0.9;
/// One order for every fit, so that divergences compare across temperings.
const RENYI_ORDER: f64 = 0.5;
const TEST_ROWS: usize = 1000;

/// A model, and the method that fits it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Method {
    /// The library's default model.
    Default,
    /// The default model with Gaussian weights at the usual scale.
    Gaussian,
    /// The model of Theorem 2 with the scales of equation (16).
    Directed,
    /// The model of the function's own theorem, with the scales of equation (14).
    Constant,
    /// `Constant`, with every unit awake at the start. The sampler usually wakes a few dozen a layer.
    ConstantAwake,
    DefaultVb,
    ConstantVb,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    pub truth: Truth,
    pub method: Method,
    pub rows: usize,
    /// In place of the model's own α.
    pub tempering: Option<f64>,
    /// In place of the model's own width.
    pub width: Option<usize>,
    /// In place of the sampler's own number of rows in a gradient.
    pub batch: Option<usize>,
    pub effort: f64,
    pub repeat: u64,
}

/// Averages over fresh rows of the design.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// The L² distance from the posterior mean to the truth.
    pub error: f32,
    /// The Rényi divergence of a draw from the truth, averaged over draws.
    pub renyi: f32,
    /// The share of credible intervals that hold the truth.
    pub coverage: f32,
}

impl Fit {
    /// The fits of one repeat share their data, and a larger sample extends a smaller one.
    pub fn run(&self) -> Result<Scores> {
        let train = self.truth.sample(self.rows, 1 + self.repeat);
        let data = Data::new(&train.x, self.truth.inputs(), &train.y)?;
        let model = self.model()?;
        let posterior = match self.method {
            Method::DefaultVb | Method::ConstantVb => {
                model.approximate(&data, &Vb::seeded(self.repeat).effort(self.effort).threads(1))?
            }
            Method::Default | Method::Gaussian => model.sample(&data, &self.mcmc().chains(4))?,
            _ => model.sample(&data, &self.mcmc().chains(2))?,
        };
        score(&posterior, &self.truth.sample(TEST_ROWS, 0))
    }

    fn mcmc(&self) -> Mcmc<'static> {
        let mcmc = Mcmc::seeded(self.repeat).effort(self.effort).draws(32).threads(1);
        if let Some(rows) = self.batch { mcmc.batch(rows) } else { mcmc }
    }

    fn model(&self) -> Result<Model> {
        let Fit { truth, rows, .. } = *self;
        let mut model = match self.method {
            Method::Default | Method::DefaultVb => Model::default(),
            Method::Gaussian => Model::default().density(Density::Gaussian).scales(Scales::FanIn),
            Method::Directed => {
                paper::compositional(rows, DELTA)?.scales(paper::directed_scales(rows, DELTA)?)
            }
            Method::Constant | Method::ConstantAwake | Method::ConstantVb => match truth.class() {
                Class::Compositional => paper::compositional(rows, DELTA)?,
                Class::LowDimensional => paper::low_dimensional(rows, DELTA)?,
                Class::AnisotropicBesov => paper::anisotropic_besov(rows, DELTA)?,
            },
        };
        if let Some(alpha) = self.tempering {
            model = model.tempering(alpha);
        }
        if let Some(width) = self.width {
            let hidden = vec![width; paper::depth(rows, DELTA)?];
            model = model.hidden_layers(&hidden);
            if self.method == Method::ConstantAwake {
                model = model.scales(self.spelled_out_scales(&hidden)?);
            }
        }
        Ok(model)
    }

    /// The constant scales again, one for each weight, which leaves no unit out of the start.
    fn spelled_out_scales(&self, hidden: &[usize]) -> Result<Scales> {
        let Scales::Constant(ln_scale) = paper::constant_scales(self.rows, DELTA)? else {
            bail!("the scales of equation (14) should be constant");
        };
        let network = Network::new(&[&[self.truth.inputs()], hidden, &[1]].concat())?;
        Ok(Scales::PerWeight(vec![ln_scale; network.weights()]))
    }
}

fn score(posterior: &Posterior, test: &Sample) -> Result<Scores> {
    let prediction = posterior.predict(&test.x)?.threads(1);
    let (mut squares, mut covered) = (0.0, 0.0);
    for ((mean, band), &truth) in
        prediction.mean()?.into_iter().zip(prediction.credible_interval(LEVEL)?).zip(&test.f)
    {
        squares += (mean - truth).powi(2);
        covered += f64::from(band.contains(truth));
    }
    let by_row = prediction.draws()?;
    let divergence = |draw: usize| {
        let values: Vec<f64> = by_row.iter().map(|row| row[draw]).collect();
        theory::renyi_divergence(&values, &test.f, RENYI_ORDER)
    };
    let divergences = (0..posterior.draws()).map(divergence).sum::<Result<f64, _>>()?;
    Ok(Scores {
        error: (squares / TEST_ROWS as f64).sqrt() as f32,
        renyi: (divergences / posterior.draws() as f64) as f32,
        coverage: (covered / TEST_ROWS as f64) as f32,
    })
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Method::Default => "default",
            Method::Gaussian => "Gaussian",
            Method::Directed => "directed",
            Method::Constant => "constant",
            Method::ConstantAwake => "constant, all awake",
            Method::DefaultVb => "default, VB",
            Method::ConstantVb => "constant, VB",
        })
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} rows", self.truth, self.method, self.rows)
    }
}
