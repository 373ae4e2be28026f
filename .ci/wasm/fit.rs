//! A fit for a WebAssembly host to call.

use heavytail::{Data, Error, Mcmc, Model, Vb};

/// Fits a noisy sine, and returns the root mean square error of the posterior mean.
#[unsafe(no_mangle)]
pub extern "C" fn sine_error(variational: bool) -> f64 {
    fit(variational).unwrap_or(f64::NAN)
}

fn fit(variational: bool) -> Result<f64, Error> {
    let x: Vec<f64> = (0..100).map(|k| f64::from(k) / 20.0).collect();
    let y: Vec<f64> = x.iter().map(|x| x.sin() + 0.1 * (1e3 * x * x).sin()).collect();
    let (model, data) = (Model::default(), Data::new(&x, 1, &y)?);
    // No thread can start here, so asking for some must do no harm.
    let posterior = match variational {
        false => model.sample(&data, &Mcmc::seeded(1).effort(0.2).threads(4))?,
        true => model.approximate(&data, &Vb::seeded(1).effort(0.2))?,
    };
    let rows = posterior.predict(&x)?.summary(0.9, Some(&y))?;
    let squares = rows.iter().zip(&x).map(|(row, x)| (row.mean - x.sin()).powi(2));
    Ok((squares.sum::<f64>() / x.len() as f64).sqrt())
}
