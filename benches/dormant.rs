//! What dormant units save, on Friedman's function under the paper's models. It runs on Linux.
//!
//! `cargo bench --bench dormant`

use std::f64::consts::{PI, TAU};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use heavytail::{Data, Mcmc, Posterior, Scales, paper};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

const COLUMNS: usize = 10;
const DELTA: f64 = 0.05;
const FIT_ROWS: usize = 2000;
const GRADIENT_ROWS: usize = 10_000;

fn main() -> Result<()> {
    // `cargo test --benches` runs this without the flag.
    if !env::args().any(|arg| arg == "--bench") {
        return Ok(());
    }
    // The fit comes first, so that the process's peak memory is its own.
    fit()?;
    gradient("constant", paper::constant_scales(GRADIENT_ROWS, DELTA)?)?;
    gradient("directed", paper::directed_scales(GRADIENT_ROWS, DELTA)?)
}

/// The fit of width n, with default settings.
fn fit() -> Result<()> {
    let (model, (x, y)) = (paper::anisotropic_besov(FIT_ROWS, DELTA)?, simulate(FIT_ROWS, 1));
    let start = Instant::now();
    let posterior = model.sample(&Data::new(&x, COLUMNS, &y)?, &Mcmc::seeded(1))?;
    let (seconds, megabytes) = (start.elapsed().as_secs_f64(), peak_megabytes()?);
    println!("fit of width {FIT_ROWS}: {seconds:.1} s, {megabytes:.0} MB at the peak");
    describe(&posterior)
}

/// The log posterior and its gradient on all rows and one thread, where a chain stopped.
fn gradient(name: &str, scales: Scales) -> Result<()> {
    let (rows, (x, y)) = (GRADIENT_ROWS, simulate(GRADIENT_ROWS, 1));
    let data = Data::new(&x, COLUMNS, &y)?;
    let model = paper::compositional(rows, DELTA)?.scales(scales);
    let posterior = model.sample(&data, &Mcmc::seeded(1).chains(1).draws(8))?;
    let mut target = posterior.log_posterior(&data, 0)?.threads(1);
    let position = target.start().to_vec();
    let (mut gradient, mut best) = (vec![0.0; position.len()], f64::INFINITY);
    for _ in 0..100 {
        let start = Instant::now();
        let value = target.evaluate(&position, &mut gradient)?;
        best = best.min(start.elapsed().as_secs_f64());
        ensure!(value.is_finite(), "the log posterior is {value}");
    }
    let (width, depth) = (paper::width(rows, 0.5)?, paper::depth(rows, DELTA)?);
    println!("gradient at {rows},{COLUMNS},{width},{depth}, {name} scales: {:.0} µs", 1e6 * best);
    describe(&posterior)
}

/// Shows that the fit is not fast for having collapsed.
fn describe(posterior: &Posterior) -> Result<()> {
    let (x, _) = simulate(1000, 2);
    let means = posterior.predict(&x)?.mean()?;
    let errors = x.chunks(COLUMNS).zip(&means).map(|(x, mean)| (mean - friedman(x)).powi(2));
    let error = (errors.sum::<f64>() / means.len() as f64).sqrt();
    let draw = posterior.draw(posterior.draws() - 1)?;
    println!("  RMSE to the truth {error:.2}; the last draw keeps {:?}", draw.widths());
    Ok(())
}

fn friedman(x: &[f64]) -> f64 {
    10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4]
}

/// Uniform inputs, and targets with unit Gaussian noise.
fn simulate(rows: usize, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let mut random = Pcg64Dxsm::seed_from_u64(seed);
    let mut uniform = || random.random::<f64>();
    let x: Vec<f64> = (0..rows * COLUMNS).map(|_| uniform()).collect();
    let mut noise = || (-2.0 * (1.0 - uniform()).ln()).sqrt() * (TAU * uniform()).cos();
    let y = x.chunks(COLUMNS).map(|x| friedman(x) + noise()).collect();
    (x, y)
}

fn peak_megabytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kibibytes = line.and_then(|line| line.split_whitespace().next()).context("no VmHWM")?;
    Ok(kibibytes.parse::<f64>()? * 1024.0 / 1e6)
}
