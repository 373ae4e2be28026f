//! The public API on arbitrary data and settings. A call may fail, but must not panic or hang, and
//! whatever it returns must be usable.

#![no_main]

#[path = "../tests/api/exercise.rs"]
mod exercise;

use std::ops::ControlFlow;

use heavytail::*;
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|bytes: &[u8]| {
    let _ = fit(&mut Unstructured::new(bytes));
});

/// The byte that picks a slow case. Mutations often make 0 and 255, but seldom this.
const RARE: u8 = 0x5A;

/// Mostly a number a little above `usual`; else one of any magnitude, or any bit pattern.
fn number(input: &mut Unstructured, usual: f64) -> Result<f64> {
    Ok(match input.arbitrary::<u8>()? {
        255 => input.arbitrary()?,
        248.. => usual * 10f64.powi(input.int_in_range(-320..=310)?),
        step => usual * (1.0 + f64::from(step) / 256.0),
    })
}

/// Mostly a count from 1 to `most`; else 0, or one beyond every limit.
fn count(input: &mut Unstructured, most: usize) -> Result<usize> {
    Ok(match input.arbitrary::<u8>()? {
        RARE => *input.choose(&[0, u32::MAX as usize, usize::MAX])?,
        step => 1 + usize::from(step) % most,
    })
}

/// Values of one arbitrary unit and offset, with arbitrary ones here and there.
fn values(input: &mut Unstructured, len: usize) -> Result<Vec<f64>> {
    let (unit, offset) = (number(input, 1.0)?, number(input, -1.0)?);
    let (stride, levels) = (input.int_in_range(7..=200)?, input.int_in_range(0..=40)?);
    let growth = number(input, 0.1)?;
    let level = |k: usize| ((k * k * stride + k) % (41 - levels)) as f64;
    let mut values: Vec<f64> =
        (0..len).map(|k| offset + unit * (growth * level(k)).exp()).collect();
    for _ in 0..input.choose_index(4)?.min(len) {
        values[input.choose_index(len)?] = number(input, 1.0)?;
    }
    Ok(values)
}

/// Any values, or whole numbers that pile up at their ends.
fn targets(input: &mut Unstructured, len: usize) -> Result<Vec<f64>> {
    let values = values(input, len)?;
    if !input.arbitrary::<bool>()? {
        return Ok(values);
    }
    let (top, step) = (input.int_in_range(1..=20u8)?.into(), number(input, 1.0)?);
    Ok(values.into_iter().map(|y| step * y.round().clamp(0.0, top)).collect())
}

/// Blanks at an even spacing, which may fill a column.
fn blank_some(input: &mut Unstructured, cells: &mut [f64]) -> Result<()> {
    let (first, spacing) = (input.arbitrary::<u8>()?.into(), input.int_in_range(1..=20)?);
    cells.iter_mut().skip(first).step_by(spacing).for_each(|cell| *cell = f64::NAN);
    Ok(())
}

/// A repeating pattern, in which some may be 0.
fn weights(input: &mut Unstructured, len: usize) -> Result<Vec<f64>> {
    let weight = |_| Ok(number(input, 1.0)? * f64::from((input.arbitrary::<u8>()? % 4) ^ 1));
    let pattern = (0..3).map(weight).collect::<Result<Vec<_>>>()?;
    Ok(pattern.into_iter().cycle().take(len).collect())
}

/// Each bound is absent, at the targets' end or beyond it. The step is absent, the least gap or any.
fn support(input: &mut Unstructured, y: &[f64]) -> Result<Support> {
    let mut bound = |end: Option<f64>, outwards: f64| {
        let margin = number(input, outwards)?;
        input.choose(&[None, end, end.map(|end| end + margin)]).copied()
    };
    let low = bound(y.iter().copied().reduce(f64::min), -1.0)?;
    let high = bound(y.iter().copied().reduce(f64::max), 1.0)?;
    let gaps = y.iter().flat_map(|a| y.iter().map(move |b| a - b)).filter(|&gap| gap > 0.0);
    let steps = [None, gaps.reduce(f64::min), Some(number(input, 1.0)?)];
    Ok(Support { low, high, step: *input.choose(&steps)? })
}

fn model(input: &mut Unstructured) -> Result<Model> {
    let student = Density::StudentT(number(input, 2.5)?);
    let densities = [student, Density::Cauchy, Density::SinhNormal, Density::Gaussian];
    let noises = [Noise::Adaptive, Noise::Constant, Noise::Known(number(input, 0.1)?)];
    let scales = match input.choose_index(5)? {
        0 => Scales::Plateau,
        1 => Scales::FanIn,
        2 => Scales::Constant(20.0 - number(input, 19.0)?),
        3 => Scales::Directed { delta: number(input, 0.05)?, floor: number(input, -50.0)? },
        _ => Scales::PerWeight(
            (0..input.choose_index(8)?).map(|_| number(input, -2.0)).collect::<Result<_>>()?,
        ),
    };
    let mut model = Model::default().density(*input.choose(&densities)?).scales(scales);
    model = model.noise(*input.choose(&noises)?).tempering(number(input, 0.5)?);
    if input.arbitrary()? {
        model = model.clip(number(input, 1.0)?);
    }
    // The default networks are slow under a sanitizer, so they are rare.
    if input.arbitrary::<u8>()? != RARE {
        let widths = (0..input.choose_index(3)?).map(|_| count(input, 4));
        model = model.hidden_layers(&widths.collect::<Result<Vec<_>>>()?);
    }
    Ok(model.standardise(!input.arbitrary::<bool>()?))
}

fn fit(input: &mut Unstructured) -> Result<()> {
    let (method, seed) = (input.choose_index(8)?, input.arbitrary::<u8>()?.into());
    let (rows, columns) = (input.int_in_range(2..=71)? % 70, input.int_in_range(1..=3)?);
    let (model, mut x, y) = (model(input)?, values(input, rows * columns)?, targets(input, rows)?);
    let is_table: bool = input.arbitrary()?;
    if is_table {
        blank_some(input, &mut x)?;
    }
    let column = |first: usize| {
        let cells = x.get(first..).unwrap_or_default();
        let own = if input.arbitrary()? { Column::category(cells) } else { Column::number(cells) };
        Ok(own.step_by(columns))
    };
    let table = (0..columns).map(column).collect::<Result<Vec<_>>>()?;
    let mut data = if is_table { Data::table(&table, &y) } else { Data::new(&x, columns, &y) };
    let weights = weights(input, rows)?;
    if input.arbitrary()? {
        data = data.and_then(|data| data.weights(&weights));
    }
    if input.arbitrary()? {
        let support = support(input, &y)?;
        data = data.and_then(|data| data.support(support));
    }
    let Ok(data) = data else { return Ok(()) };

    let backend = input.choose_iter(Backend::available().collect::<Vec<_>>())?;
    let effort = number(input, 0.01)?;
    // A long run is no fault, so only efforts that are small or refused remain.
    let effort = if (0.02..=1e4).contains(&effort) { 0.01 } else { effort };
    let (batch, share) = (count(input, 64)?, number(input, 0.5)?);
    let cancel = |share| {
        move |done| if done < share { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let posterior = match method {
        0 | 1 => {
            let mcmc = Mcmc::seeded(seed).effort(effort).backend(backend).threads(1).batch(batch);
            let mcmc =
                mcmc.first_chain(count(input, 9)?).chains(count(input, 2)?).draws(count(input, 5)?);
            let mcmc = if method == 0 { mcmc } else { mcmc.exact() };
            let part = model.sample(&data, &mcmc.clone().progress(cancel(share)));
            part.and_then(|part| {
                exercise::exercise_damaged(&part, &x[..columns]);
                part.resume(&data, &mcmc)
            })
        }
        2 => {
            let vb = Vb::seeded(seed).effort(effort).backend(backend).threads(1).batch(batch);
            model
                .approximate(&data, &vb.progress(cancel(share / 8.0)))
                .inspect(exercise::assert_loads)
        }
        3..6 => model.sample_prior(&data, count(input, 9)?, seed),
        _ => {
            let Ok(mut target) = model.log_posterior(&data) else { return Ok(()) };
            let position = values(input, target.start().len())?;
            let mut gradient = position.clone();
            if let Ok(value) = target.evaluate(&position, &mut gradient) {
                assert!(value < f64::INFINITY && gradient.iter().all(|slope| slope.is_finite()));
            }
            let start = target.start().to_vec();
            target.posterior(&[&position[..], &start, &[]][..input.choose_index(4)?])
        }
    };
    if let Ok(posterior) = posterior {
        let posterior = if posterior.draws() > 32 { posterior.thin(8).unwrap() } else { posterior };
        let mut new = [&x[..columns], &values(input, 2 * columns)?].concat();
        if is_table {
            blank_some(input, &mut new)?;
        }
        exercise::exercise_damaged(&posterior, &new);
    }
    Ok(())
}
