//! The kernels that treat each value alone.

use heavytail_kernels::reference::{Coordinate, Factor, Moments};
use heavytail_kernels::*;
use libfuzzer_sys::arbitrary::{Result, Unstructured};

use crate::values::*;

pub fn length(input: &mut Unstructured) -> Result<usize> {
    input.int_in_range(0..=70)
}

/// A number between two ends, or now and then any bit pattern.
pub fn number(input: &mut Unstructured, low: f64, high: f64) -> Result<f64> {
    match input.arbitrary::<u8>()? {
        255 => input.arbitrary(),
        step => Ok(low + (high - low) * f64::from(step) / 254.0),
    }
}

fn density(input: &mut Unstructured) -> Result<Density> {
    let student = Density::StudentT(number(input, 1.0, 9.0)?);
    input.choose(&[student, Density::SinhNormal, Density::Gaussian]).copied()
}

fn ln_scales(input: &mut Unstructured, len: usize) -> Result<Values> {
    let (mut values, reach) = (Values::tame(input, len)?, *input.choose(&[2.0, 100.0, 5000.0])?);
    values.iter_mut().for_each(|value| *value = (*value - 1.0) * reach + 20f32.min(reach));
    Ok(values)
}

pub fn likelihood(input: &mut Unstructured) -> Result<Likelihood> {
    let dof = if input.arbitrary()? { f64::INFINITY } else { number(input, 1.1, 30.0)? };
    let (ln_scale, floor) = (number(input, -40.0, 40.0)?, number(input, 0.0, 2.0)?);
    let noise = Noise { ln_scale, floor, dof, skew: number(input, -4.0, 4.0)? };
    Ok(Likelihood { noise, weight: number(input, 0.0, 100.0)? })
}

pub fn prior(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let (len, density) = (length(input)?, density(input)?);
    let (ln_scales, weights) = (ln_scales(input, len)?.wide(), Values::wild(input, len)?);
    let Ok(prior) = Prior::new(density, &ln_scales) else { return Ok(()) };
    let mut gradient = weights.clone();
    let found = prior.log_density(backend, &weights, &mut gradient).unwrap();
    let (mut total, mut size) = (0.0, 0.0);
    for ((weight, ln_scale), &found) in weights.wide().into_iter().zip(ln_scales).zip(&*gradient) {
        // Past 2⁵⁶ scales, a Gaussian gives −∞ by design.
        let cut = density == Density::Gaussian && weight.abs().max(1e-38).ln() - ln_scale > 38.0;
        if cut || !weight.is_finite() {
            size = f64::INFINITY;
            continue;
        }
        let (value, slope) = reference::log_prior(density, ln_scale, weight).unwrap();
        (total, size) = (total + value, size + 1.0 + (value + ln_scale).abs());
        assert_near(found, slope, slope.abs() + 1e-23 / ln_scale.exp().clamp(1e-38, 1.0));
    }
    assert_near(found, total, size);
    Ok(())
}

pub fn noise(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let (len, likelihood, units) = (length(input)?, likelihood(input)?, input.int_in_range(1..=2)?);
    let (outputs, targets) = (Values::wild(input, units * len)?, Values::wild(input, len)?);
    let _ = likelihood.differentiate(backend, &mut outputs.clone(), &targets);
    let noise = likelihood.noise;
    let weights = Values::wild(input, len)?;
    let observations =
        Observations { targets: &targets, weights: &weights, power: likelihood.weight };
    let _ = noise.differentiate(backend, &mut outputs.clone(), observations);
    assert!(!noise.standard_variance().is_ok_and(|variance| variance.is_nan() || variance <= 0.0));
    let Ok(component) = Component::new(noise) else { return Ok(()) };
    let (mut peaks, mut totals) = (targets.clone(), targets.clone());
    let tail = *input.choose(&[Tail::Lower, Tail::Upper])?;
    component.add_tail(backend, &outputs, &targets, tail, [&mut peaks, &mut totals]).unwrap();
    peaks.fill(f32::MIN);
    totals.fill(0.0);
    component.add_density(backend, &outputs, &targets, [&mut peaks, &mut totals]).unwrap();

    for (row, y) in targets.wide().into_iter().enumerate() {
        let own: Vec<f64> = outputs[row..].iter().step_by(len).map(|&value| value.into()).collect();
        let scale =
            noise.floor + (noise.ln_scale + own.get(1).unwrap_or(&0.0)).clamp(-40.0, 40.0).exp();
        // Rounding moves the residual and the skew's shift of the mode.
        let reach =
            (y - own[0]).abs() + 2.0 * noise.skew.sinh().abs() / (1.0 - noise.dof.recip()) * scale;
        if fits(reach) && reach / scale < 1e15 {
            let at = |y| reference::log_densities(noise, &own, &[y]).unwrap()[0];
            let moved = [-1e-5, 1e-5].map(|share| (at(y + share * reach) - at(y)).abs());
            let found = f64::from(peaks[row]) + f64::from(totals[row]).ln();
            assert_near(found, at(y), 1.0 + at(y).abs() + 1e5 * moved[0].max(moved[1]));
        }
    }
    Ok(())
}

fn stream(input: &mut Unstructured) -> Result<Stream> {
    Ok(Stream { key: input.arbitrary()?, step: input.arbitrary()? })
}

pub fn draws(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let (len, density, stream) = (length(input)?, density(input)?, stream(input)?);
    let mut draws = Values::wild(input, len)?;
    if stream.fill(backend, density, &mut draws).is_ok() {
        for (index, &found) in (0..).zip(&*draws) {
            let expected = reference::draw(density, reference::words(stream, index)).unwrap();
            assert_near(found, expected, 10.0 + expected.abs());
        }
    }
    Ok(())
}

pub fn adam(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let len = length(input)?;
    let mut parameters = Values::tame(input, len)?;
    let (mut adam, mut moments) = (Adam::new(backend, &parameters), vec![Moments::default(); len]);
    for _ in 0..3 {
        let (gradient, before) = (Values::wild(input, len)?, parameters.wide());
        adam.ascend(0.5, &gradient, &mut parameters).unwrap();
        for (k, slope) in gradient.wide().into_iter().enumerate() {
            assert_near(parameters[k], before[k] + 0.5 * moments[k].direction(slope), 1.0);
        }
    }
    Ok(())
}

pub fn particle(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let (len, density) = (length(input)?, density(input)?);
    let (ln_scales, position) = (ln_scales(input, len)?, Values::wild(input, len)?.wide());
    let (velocity, metric) = (Values::wild(input, len)?, Values::wild(input, len)?);
    let particle = Particle::new(backend, density, &ln_scales, &position, &velocity, &metric);
    let Ok(mut particle) = particle else { return Ok(()) };
    particle.weigh();
    for (k, position) in position.into_iter().enumerate().filter(|(_, u)| u.abs() < 1e6) {
        let ln_scale = ln_scales[k].into();
        let at_rest =
            Coordinate { density, ln_scale, metric: 1.0, position, velocity: 0.0, force: 0.0 };
        // A weight beyond this is as good as infinite to a network.
        if at_rest.weight().abs() < 1e30 {
            assert_near(particle.weights()[k], at_rest.weight(), at_rest.weight().abs() + 1e-12);
        }
    }
    let blend = Blend { velocity: input.arbitrary()?, force: input.arbitrary()? };
    let (mut gradient, mut squares) = (Values::wild(input, len)?, Values::wild(input, len)?);
    let _ = particle.pull_back(&mut gradient, &mut squares, input.arbitrary()?);
    particle.refresh(blend, input.arbitrary()?, stream(input)?);
    particle.drift(blend, input.arbitrary()?);
    particle.weigh();
    Ok(())
}

pub fn mean_field(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let (len, density, stream) = (length(input)?, density(input)?, stream(input)?);
    let (locations, ln_spreads) = (Values::wild(input, len)?, ln_scales(input, len)?);
    let field = MeanField::new(backend, density, &locations, &ln_spreads, &ln_scales(input, len)?);
    let Ok(mut field) = field else { return Ok(()) };
    let (mut noise, mut weights) = (locations.clone(), locations.clone());
    stream.fill(backend, density, &mut noise).unwrap();
    field.draw(stream, &mut weights).unwrap();
    for (k, (location, ln_spread)) in
        locations.wide().into_iter().zip(ln_spreads.wide()).enumerate()
    {
        let factor =
            Factor { density, location, ln_spread, ln_scale: 0.0, moments: Default::default() };
        let size = location.abs() + (ln_spread.exp() + 1e-12) * (1.0 + f64::from(noise[k]).abs());
        assert_near(weights[k], factor.weight(noise[k].into()), size);
    }
    let (location, ln_spread, divergence) = input.arbitrary()?;
    let _ = field.ascend(&mut Values::wild(input, len)?, Rates { location, ln_spread, divergence });
    Ok(())
}
