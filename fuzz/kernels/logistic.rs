//! The mixture of logistic laws.

use heavytail_kernels::reference::MixtureRow;
use heavytail_kernels::*;
use libfuzzer_sys::arbitrary::{Result, Unstructured};

use crate::elementwise::{length, number};
use crate::values::*;

fn law(input: &mut Unstructured) -> Result<LogisticMixture> {
    let (low, high) =
        (number(input, -127.0, 127.0)?.round(), number(input, -127.0, 127.0)?.round());
    let support = Support {
        low: *input.choose(&[f64::NEG_INFINITY, low])?,
        high: *input.choose(&[f64::INFINITY, high])?,
        step: *input.choose(&[0.0, 1.0, 0.125])?,
        origin: 0.0,
        open: *input.choose(&[None, Some(Tail::Lower), Some(Tail::Upper)])?,
    };
    let mut pair = |low, high| Ok([number(input, low, high)?, number(input, low, high)?]);
    let (offsets, ln_widths, logits) = (pair(-4.0, 4.0)?, pair(0.0, 27.0)?, pair(-20.0, 20.0)?);
    let (ln_scale, floor) = (number(input, -40.0, 40.0)?, number(input, 0.0, 2.0)?);
    Ok(LogisticMixture {
        ln_scale,
        floor,
        offsets,
        widths: ln_widths.map(f64::exp),
        logits,
        support,
    })
}

pub fn mixture(input: &mut Unstructured, backend: Backend) -> Result<()> {
    let (len, law, units) = (length(input)?, law(input)?, *input.choose(&[1, 2, 5])?);
    let (outputs, mut targets) = (Values::wild(input, units * len)?, Values::wild(input, len)?);
    let Support { low, high, step, .. } = law.support;
    if step > 0.0 {
        targets.iter_mut().for_each(|y| *y = ((f64::from(*y) / step).round() * step) as f32);
    }
    let [mut means, mut variances, mut peaks, mut totals] = [(); 4].map(|()| targets.clone());
    if law.means(backend, &outputs, &mut means).is_err() {
        return Ok(());
    }
    law.variances(backend, &outputs, &mut variances).unwrap();
    law.differentiate_means(backend, &mut outputs.clone(), len).unwrap();
    let (mut slopes, weights) = (outputs.clone(), vec![1.0; len]);
    let observations = Observations { targets: &targets, weights: &weights, power: 1.0 };
    law.differentiate(backend, &mut slopes, observations).unwrap();
    let tail = *input.choose(&[Tail::Lower, Tail::Upper])?;
    law.add_tail(backend, &outputs, &targets, tail, [&mut peaks, &mut totals]).unwrap();
    peaks.fill(f32::MIN);
    totals.fill(0.0);
    law.add_density(backend, &outputs, &targets, [&mut peaks, &mut totals]).unwrap();

    for (row, y) in targets.wide().into_iter().enumerate() {
        let own: Vec<f64> = outputs[row..].iter().step_by(len).map(|&value| value.into()).collect();
        if !own.iter().all(|value| value.is_finite()) || !y.is_finite() {
            continue;
        }
        assert!(means[row].is_finite() && (low as f32..=high as f32).contains(&means[row]));
        assert!((0.0..=f32::MAX).contains(&variances[row]));
        assert!(slopes[row..].iter().step_by(len).all(|slope| slope.is_finite()));

        // Every distance that rounding acts on, in units of s.
        let [f, g, _, d, _] = std::array::from_fn(|k| own.get(k).copied().unwrap_or(0.0));
        let scale = law.floor + (law.ln_scale + g).clamp(-40.0, 40.0).exp();
        let bounds = [low, high].map(|bound| if bound.is_finite() { bound.abs() } else { 0.0 });
        let places = y.abs() + f.abs() + step + bounds[0] + bounds[1];
        let reach = places / scale + d.abs() + law.offsets[0].abs() + law.offsets[1].abs();
        let is_smooth = step == 0.0 || scale * law.widths[0].max(law.widths[1]) < 1e9 * step;
        if reach < 1e8 && is_smooth && y.abs() < 1e6 {
            let expected = MixtureRow::new(&law, &own).unwrap().log_likelihood(y).0.log_likelihood;
            assert_near(peaks[row] + totals[row].ln(), expected, 1.0 + reach + expected.abs());
        }
    }
    Ok(())
}
