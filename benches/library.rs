//! What users call, beside the kernels under it and at growing sizes.
//!
//! `cargo bench --bench library -- [step] [threads] [predict] [growth] [million] [levels] [branin] [mirror]`

use std::f64::consts::PI;
use std::time::Instant;
use std::{env, fs, slice};

use anyhow::Result;
use heavytail::{Column, Data, Mcmc, Model, Posterior};
use heavytail_kernels as kernels;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

type Part = fn() -> Result<()>;

fn main() -> Result<()> {
    let (flags, parts): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|arg| arg == "--bench");
    let wants = |part: &str| parts.iter().any(|own| own == part);
    let usual: [(_, Part); 4] =
        [("step", step), ("threads", threads), ("predict", predict), ("growth", growth)];
    // `cargo test --benches` runs this without the flag.
    for (part, run) in usual.into_iter().filter(|_| !flags.is_empty()) {
        if parts.is_empty() || wants(part) {
            run()?;
        }
    }
    let long: [(_, Part); 4] =
        [("million", million), ("levels", levels), ("branin", branin), ("mirror", mirror)];
    long.into_iter().filter(|(part, _)| wants(part)).try_for_each(|(_, run)| run())
}

/// Friedman's function of the first five columns, with unit noise.
struct Rows {
    x: Vec<f64>,
    truth: Vec<f64>,
    y: Vec<f64>,
}

impl Rows {
    fn new(rows: usize, columns: usize) -> Rows {
        let mut random = Pcg64Dxsm::seed_from_u64(rows as u64);
        let x: Vec<f64> = (0..rows * columns).map(|_| random.random()).collect();
        let function = |x: &[f64]| {
            10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4]
        };
        let truth: Vec<f64> = x.chunks(columns).map(function).collect();
        let mut normal = || {
            let [u, v]: [f64; 2] = random.random();
            (-2.0 * (1.0 - u).ln()).sqrt() * (2.0 * PI * v).cos()
        };
        Rows { y: truth.iter().map(|f| f + normal()).collect(), x, truth }
    }

    fn data(&self) -> Result<Data<'_>> {
        Ok(Data::new(&self.x, self.x.len() / self.y.len(), &self.y)?)
    }

    fn fit(&self, mcmc: &Mcmc) -> Result<(f64, Posterior)> {
        timed(|| Ok(Model::default().sample(&self.data()?, mcmc)?))
    }
}

fn timed<T>(call: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    call().map(|value| (start.elapsed().as_secs_f64(), value))
}

fn best<T>(repeats: usize, mut call: impl FnMut() -> Result<T>) -> Result<f64> {
    (0..repeats).try_fold(f64::MAX, |least, _| Ok(timed(&mut call)?.0.min(least)))
}

/// A sampler's step on the default network, over its gradient alone.
fn step() -> Result<()> {
    let (backend, network) =
        (kernels::Backend::default(), kernels::Network::new(&[10, 24, 24, 24, 24, 1])?);
    let (count, density) = (network.weights(), kernels::Density::StudentT(3.0));
    let (stream, mut velocity) = (kernels::Stream { key: 1, step: 0 }, vec![0.0; count]);
    stream.fill(backend, density, &mut velocity)?;
    let position: Vec<f64> = velocity.iter().map(|&z| f64::from(z).asinh()).collect();
    let (ln_scales, metric) = (vec![-1.5; count], vec![1e-3; count]);
    let mut particle =
        kernels::Particle::new(backend, density, &ln_scales, &position, &velocity, &metric)?;
    let noise = kernels::Noise { ln_scale: 0.0, floor: 0.1, dof: 5.0, skew: 0.1 };
    let (likelihood, blend) =
        (kernels::Likelihood { noise, weight: 1.0 }, kernels::Blend { velocity: 1.0, force: 0.0 });
    let (mut workspace, mut gradient, mut squares) =
        (kernels::Workspace::default(), vec![0.0; count], vec![0.0; count]);
    particle.weigh();
    for rows in [0..300, 0..1000] {
        let Rows { x, y, .. } = Rows::new(rows.end, 10);
        let [x, y] =
            [x, y].map(|values| values.into_iter().map(|value| value as f32).collect::<Vec<_>>());
        let table = kernels::Table::new(&x, 10)?;
        let batch = kernels::Batch { table: &table, targets: &y, rows: slice::from_ref(&rows) };
        let alone = best(2000, || {
            Ok(network.gradient(
                &mut workspace,
                particle.weights(),
                batch,
                &likelihood,
                &mut gradient,
            )?)
        })?;
        // The sampler refreshes the velocity every eighth step.
        let eight = best(250, || {
            particle.refresh(blend, 1e-3, stream);
            (0..8).try_for_each(|_| {
                particle.drift(blend, 1e-3);
                particle.weigh();
                network.gradient(
                    &mut workspace,
                    particle.weights(),
                    batch,
                    &likelihood,
                    &mut gradient,
                )?;
                Ok(particle.pull_back(&mut gradient, &mut squares, 6.0).map(drop)?)
            })
        })?;
        println!("step over gradient, {} rows\t{:.2}", rows.end, eight / 8.0 / alone);
    }
    Ok(())
}

fn threads() -> Result<()> {
    let (rows, new, large) = (Rows::new(500, 10), Rows::new(20_000, 10), Rows::new(100_000, 10));
    let (one, posterior) = rows.fit(&Mcmc::seeded(1).threads(1))?;
    println!("two threads, fit\t{:.2}", one / rows.fit(&Mcmc::seeded(1).threads(2))?.0);
    let predict =
        |threads| best(3, || Ok(posterior.predict(&new.x)?.threads(threads).summary(0.9, None)?));
    println!("two threads, prediction\t{:.2}", predict(1)? / predict(2)?);
    let gradient = |threads| {
        let model = Model::default().hidden_layers(&[64; 4]);
        let mut target = model.log_posterior(&large.data()?)?.threads(threads);
        let (position, mut gradient) = (target.start().to_vec(), target.start().to_vec());
        best(5, || Ok(target.evaluate(&position, &mut gradient)?))
    };
    println!("two threads, gradient of 100,000 rows\t{:.2}", gradient(1)? / gradient(2)?);
    Ok(())
}

fn predict() -> Result<()> {
    let (rows, new) = (Rows::new(500, 10), Rows::new(20_000, 10));
    let (fit, posterior) = rows.fit(&Mcmc::seeded(1).threads(1))?;
    let prediction = || anyhow::Ok(posterior.predict(&new.x)?.threads(1));
    let weights = (0..posterior.draws()).map(|index| Ok(posterior.draw(index)?.weights().len()));
    let flop = 2.0 * new.y.len() as f64 * weights.sum::<Result<usize>>()? as f64;
    let mean = best(3, || Ok(prediction()?.mean()?))?;
    println!("mean of {} draws, GFLOP/s\t{:.0}", posterior.draws(), flop / mean / 1e9);
    let others = [
        ("credible interval", best(3, || Ok(prediction()?.credible_interval(0.9)?))?),
        ("predictive interval", best(3, || Ok(prediction()?.predictive_interval(0.9)?))?),
        ("log density", best(3, || Ok(prediction()?.log_density(&new.y)?))?),
        ("summary", best(3, || Ok(prediction()?.summary(0.9, Some(&new.y))?))?),
    ];
    others.iter().for_each(|(name, seconds)| println!("{name} over mean\t{:.2}", seconds / mean));
    let one = best(50, || Ok(posterior.predict(&new.x[..10])?.summary(0.9, None)?))?;
    println!("summary of one row, ms\t{:.2}", 1e3 * one);

    let bytes = postcard::to_stdvec(&posterior)?;
    let shares = [
        ("building data", best(3, || rows.data())?),
        ("diagnostics", best(3, || Ok(posterior.diagnostics()))?),
        ("loading", best(3, || Ok(postcard::from_bytes::<Posterior>(&bytes)?))?),
    ];
    shares
        .iter()
        .for_each(|(name, time)| println!("{name}, % of the fit\t{:.2}", 100.0 * time / fit));
    Ok(())
}

fn growth() -> Result<()> {
    let mcmc = Mcmc::seeded(1).effort(0.25).chains(4).threads(1);
    let usual = Rows::new(300, 10).fit(&mcmc)?.0;
    let grown = [
        ("rows", Rows::new(3000, 10).fit(&mcmc)?.0),
        ("inputs", Rows::new(300, 100).fit(&mcmc)?.0),
        ("draws", Rows::new(300, 10).fit(&mcmc.clone().draws(320))?.0),
        ("chains", Rows::new(300, 10).fit(&mcmc.clone().chains(40))?.0),
    ];
    grown
        .iter()
        .for_each(|(name, time)| println!("time at ten times the {name}\t{:.1}", time / usual));
    Ok(())
}

/// The default fit of very many rows. The peak memory is the whole process's, on Linux.
fn million() -> Result<()> {
    let new = Rows::new(10_000, 10);
    for rows in [100_000, 1_000_000] {
        let (seconds, posterior) = Rows::new(rows, 10).fit(&Mcmc::seeded(1).threads(1))?;
        let summaries = posterior.predict(&new.x)?.summary(0.9, None)?;
        let (mut squares, mut credible, mut predictive) = (0.0, 0.0, 0.0);
        for ((row, &truth), &y) in summaries.iter().zip(&new.truth).zip(&new.y) {
            squares += (row.mean - truth).powi(2);
            credible += f64::from(row.credible.contains(truth));
            predictive += f64::from(row.predictive.contains(y));
        }
        let [squares, credible, predictive] = [squares, credible, predictive].map(|sum| sum / 1e4);
        println!(
            "{rows} rows\t{seconds:.0} s\tRMSE {:.4}\tcovered {credible:.3} {predictive:.3}",
            squares.sqrt()
        );
    }
    print_peak_memory()
}

/// A million rows with a category of 10,000 levels, each of which shifts the target.
fn levels() -> Result<()> {
    let (Rows { x, mut truth, mut y }, shift) =
        (Rows::new(1_000_000, 10), |code: u32| f64::from(code).sin());
    let codes: Vec<u32> = (0..y.len() as u32).map(|row| row % 10_000).collect();
    truth.truncate(10_000);
    truth.shrink_to_fit();
    y.iter_mut().zip(&codes).for_each(|(y, &code)| *y += shift(code));
    let numbers = (0..10).map(|column| Column::number(&x[column..]).step_by(10));
    let columns: Vec<Column> = numbers.chain([Column::category(&codes)]).collect();
    let start = Instant::now();
    let posterior =
        Model::default().sample(&Data::table(&columns, &y)?, &Mcmc::seeded(1).threads(2))?;
    let seconds = start.elapsed().as_secs_f64();
    let seen = x.chunks(10).zip(0..10_000);
    let seen: Vec<f64> =
        seen.flat_map(|(x, code)| x.iter().copied().chain([f64::from(code)])).collect();
    let errors = posterior.predict(&seen)?.mean()?.into_iter().zip(truth).zip(0..);
    let squares: f64 = errors.map(|((mean, f), code)| (mean - f - shift(code)).powi(2)).sum();
    println!("{seconds:.0} s on two threads\tRMSE {:.3}", (squares / 1e4).sqrt());
    print_peak_memory()
}

/// The regret after 30 rounds of expected improvement on Branin's function, from 10 random points.
fn branin() -> Result<()> {
    let function = |x: &[f64]| {
        let (a, b) = (15.0 * x[0] - 5.0, 15.0 * x[1]);
        let valley = b - 5.1 * (a / (2.0 * PI)).powi(2) + 5.0 * a / PI - 6.0;
        valley * valley + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * a.cos() + 10.0
    };
    let least = |y: &[f64]| y.iter().copied().fold(f64::MAX, f64::min);
    for seed in 1..=5 {
        let mut random = Pcg64Dxsm::seed_from_u64(seed);
        let mut points =
            |count: usize| (0..2 * count).map(|_| random.random()).collect::<Vec<f64>>();
        let mut x = points(10);
        let mut y: Vec<f64> = x.chunks(2).map(function).collect();
        for _ in 0..30 {
            let posterior = Model::default().sample(&Data::new(&x, 2, &y)?, &Mcmc::seeded(seed))?;
            let (candidates, best) = (points(10_000), least(&y));
            let draws = posterior.predict(&candidates)?.draws()?;
            let gain = |row: &[f64]| row.iter().map(|f| (best - f).max(0.0)).sum::<f64>();
            let gains = draws.iter().map(|row| gain(row)).zip(candidates.chunks(2));
            if let Some((_, next)) = gains.max_by(|a, b| a.0.total_cmp(&b.0)) {
                x.extend(next);
                y.push(function(next));
            }
        }
        println!("seed {seed}\tregret {:.4}", least(&y) - 0.397_887);
    }
    Ok(())
}

fn print_peak_memory() -> Result<()> {
    let status = fs::read_to_string("/proc/self/status")?;
    status.lines().filter(|line| line.starts_with("VmHWM")).for_each(|line| println!("{line}"));
    Ok(())
}

/// The evidence bound after so many steps of mean-field VB, with a fresh draw for each step and for each pair.
fn mirror() -> Result<()> {
    const SEEDS: u64 = 20;
    let (backend, density) = (kernels::Backend::default(), kernels::Density::StudentT(3.0));
    let (network, Rows { x, y, .. }) =
        (kernels::Network::new(&[10, 32, 32, 1])?, Rows::new(1024, 10));
    let x: Vec<f32> = x.iter().map(|x| (3.5 * (x - 0.5)) as f32).collect();
    let y: Vec<f32> = y.iter().map(|y| ((y - 14.4) / 5.0) as f32).collect();
    let (table, count) = (kernels::Table::new(&x, 10)?, network.weights());
    let likelihood = kernels::Likelihood { noise: kernels::Noise::gaussian(0.2), weight: 8.0 };
    let rates = kernels::Rates { location: 0.01, ln_spread: 0.03, divergence: 1.0 };
    let (mut workspace, mut weights, mut gradient) =
        (kernels::Workspace::default(), vec![0.0; count], vec![0.0; count]);
    for (name, period) in [("fresh", 1), ("mirrored", 2)] {
        let mut bounds = [(256, 0.0, 0.0), (1024, 0.0, 0.0), (4096, 0.0, 0.0)];
        for key in 0..SEEDS {
            kernels::Stream { key, step: u32::MAX }.fill(
                backend,
                kernels::Density::Gaussian,
                &mut weights,
            )?;
            weights.iter_mut().for_each(|weight| *weight *= 0.25);
            let mut field = kernels::MeanField::new(
                backend,
                density,
                &weights,
                &vec![-5.0; count],
                &vec![-1.5; count],
            )?;
            let mut trace = Vec::new();
            for step in 0..4096 {
                match step % period {
                    0 => field.draw(kernels::Stream { key, step }, &mut weights)?,
                    _ => field.mirror(&mut weights)?,
                }
                let rows = step as usize % 8 * 128..(step as usize % 8 + 1) * 128;
                let batch =
                    kernels::Batch { table: &table, targets: &y, rows: slice::from_ref(&rows) };
                let fit = network.gradient(
                    &mut workspace,
                    &weights,
                    batch,
                    &likelihood,
                    &mut gradient,
                )?;
                trace.push(fit.log_likelihood - field.ascend(&mut gradient, rates)?);
            }
            for (steps, sum, squares) in &mut bounds {
                // A mean would be at the mercy of one far draw.
                let recent = &mut trace[*steps - 128..*steps];
                let median = *recent.select_nth_unstable_by(64, f64::total_cmp).1;
                (*sum, *squares) = (*sum + median, *squares + median * median);
            }
        }
        for (steps, sum, squares) in bounds {
            let (seeds, mean) = (SEEDS as f64, sum / SEEDS as f64);
            let error = ((squares / seeds - mean * mean) / (seeds - 1.0)).sqrt();
            println!("{name} draws, {steps} steps: a bound of {mean:.0} ± {error:.0}");
        }
    }
    Ok(())
}
