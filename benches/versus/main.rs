//! The jobs of `benches/peers` on our kernels, on one thread, printed as the same TSV lines.
//!
//! `cargo bench --bench versus -- [JOB,...] [n,d,width,depth ...]`
//!
//! `HEAVYTAIL_BACKEND` names a backend other than the fastest.

#[path = "../peers/rust/src/common.rs"]
mod common;
mod fused;

use std::{env, f64::consts::TAU, slice};

use anyhow::{Error, Result, ensure};
use common::{
    Aligned, BATCH, ELEMENTWISE_SIZES, LR, Problem, Request, SAMPLED_DOFS, best,
    elementwise_inputs, report_elementwise,
};
use heavytail_kernels::{
    Activation::Relu, Backend, Batch, Density, Ensemble, Layer, Likelihood, MeanField, Network,
    Noise, Prior, Rates, Stream, Table, Workspace,
};

const DENSITY: Density = Density::StudentT(3.0);
const KEY: u64 = 0x243F_6A88_85A3_08D3;

fn main() -> Result<()> {
    let (flags, args): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|arg| arg == "--bench");
    // `cargo test --benches` runs this without the flag.
    if flags.is_empty() {
        return Ok(());
    }
    let request = Request::parse(&args).map_err(Error::msg)?;
    let backend =
        env::var("HEAVYTAIL_BACKEND").map_or(Ok(Backend::default()), |n| Backend::named(&n))?;
    let us = Contender { backend, peer: format!("heavytail/{}", backend.name()) };
    for p in request.shapes.iter().map(|&shape| Problem::new(shape)) {
        if request.wants("grad") {
            us.grad(&p)?;
        }
        if request.wants("vb_step") && p.n >= BATCH {
            us.vb_step(&p, &us.peer, true)?;
            us.vb_step(&p, &format!("{}/fresh", us.peer), false)?;
        }
        if request.wants("predict") {
            us.predict(&p)?;
            us.predict_one_row(&p, &format!("{}/bf16", us.peer), Ensemble::round)?;
            us.predict_one_row(&p, &format!("{}/f32", us.peer), |weight| weight)?;
        }
        if request.wants("layer") {
            us.layer(&p)?;
        }
    }
    if request.wants("elementwise") {
        ELEMENTWISE_SIZES.into_iter().try_for_each(|size| us.elementwise(size))?;
    }
    if request.wants("fused") {
        us.fused()?;
    }
    Ok(())
}

struct Contender {
    backend: Backend,
    peer: String,
}

impl Contender {
    fn grad(&self, p: &Problem) -> Result<()> {
        let (network, table) = (network(p)?, Table::new(&p.x, p.d)?);
        let weights = biases_first(p, p.theta.clone());
        let prior = Prior::new(DENSITY, &ln_scales(&biases_first(p, p.c.clone())))?;
        let likelihood = Likelihood { noise: Noise::gaussian(1.0), weight: 1.0 };
        let rows = 0..p.n;
        let batch = Batch { table: &table, targets: &p.y, rows: slice::from_ref(&rows) };
        let (mut workspace, mut gradient) = (self.workspace(), vec![0.0; weights.len()]);

        // The peers leave out the normalising constants.
        let peak = prior.log_density(self.backend, &vec![0.0; weights.len()], &mut gradient)?;
        let constant = peak - 0.5 * TAU.ln() * p.n as f64;
        let (seconds, value) = time(|| {
            let log_prior = prior.log_density(self.backend, &weights, &mut gradient)?;
            let fit =
                network.gradient(&mut workspace, &weights, batch, &likelihood, &mut gradient)?;
            Ok(log_prior + fit.log_likelihood)
        })?;
        p.report(&self.peer, "grad", seconds, 6 * p.n);
        p.dump(&self.peer, "grad", &[&[(value - constant) as f32], &biases_last(p, gradient)]);
        Ok(())
    }

    /// Steps are timed in pairs, of which the second `mirrors` the first or draws afresh.
    fn vb_step(&self, p: &Problem, peer: &str, mirrors: bool) -> Result<()> {
        let (network, table) = (network(p)?, Table::new(&p.x, p.d)?);
        let [mut weights, ln_spreads, c] =
            [&p.theta, &p.rho, &p.c].map(|values| biases_first(p, values.clone()));
        let ln_scales: Vec<_> = ln_scales(&c).into_iter().map(|value| value as f32).collect();
        let mut field = MeanField::new(self.backend, DENSITY, &weights, &ln_spreads, &ln_scales)?;
        let likelihood =
            Likelihood { noise: Noise::gaussian(1.0), weight: p.n as f64 / BATCH as f64 };
        let rates = Rates { location: LR, ln_spread: LR, divergence: 1.0 };
        let (mut workspace, mut gradient) = (self.workspace(), vec![0.0; weights.len()]);
        let mut step = 0;
        let mut take_step = |mirrors: bool| -> Result<f64> {
            let start = step as usize % (p.n / BATCH) * BATCH;
            let rows = start..start + BATCH;
            let batch = Batch { table: &table, targets: &p.y, rows: slice::from_ref(&rows) };
            if mirrors {
                field.mirror(&mut weights)?;
            } else {
                field.draw(Stream { key: KEY, step }, &mut weights)?;
            }
            step += 1;
            let fit =
                network.gradient(&mut workspace, &weights, batch, &likelihood, &mut gradient)?;
            Ok(fit.log_likelihood - field.ascend(&mut gradient, rates)?)
        };
        let (seconds, bound) = time(|| Ok(take_step(false)? + take_step(mirrors)?))?;
        ensure!(bound.is_finite(), "the evidence bound is {bound} after {step} steps");
        p.report(peer, "vb_step", seconds / 2.0, 6 * BATCH);
        Ok(())
    }

    fn predict(&self, p: &Problem) -> Result<()> {
        let (network, x, rows, job) = (network(p)?, &p.x, p.n, "predict");
        let draws: Vec<_> = p.draws(rows).into_iter().map(|draw| biases_first(p, draw)).collect();
        let (mut workspace, mut outputs) = (self.workspace(), vec![0.0; draws.len() * rows]);
        let (seconds, ()) = time(|| {
            // New rows come row-major, so laying them out is part of the job.
            let table = Table::new(x, p.d)?;
            for (draw, out) in draws.iter().zip(outputs.chunks_mut(rows)) {
                network.predict(&mut workspace, draw, &table, 0..rows, out)?;
            }
            Ok(())
        })?;
        p.report(&self.peer, &format!("{job}/{}", draws.len()), seconds, 2 * rows * draws.len());
        p.dump(&self.peer, job, &[&outputs[outputs.len() - rows..], &[draws.len() as f32]]);
        Ok(())
    }

    /// Every draw at one row, after `keep` has had each weight. Laying them out is not timed.
    fn predict_one_row(&self, p: &Problem, peer: &str, keep: fn(f32) -> f32) -> Result<()> {
        let (network, mut workspace) = (network(p)?, self.workspace());
        let kept = |draw| biases_first(p, draw).into_iter().map(keep).collect();
        let draws: Vec<Vec<f32>> = p.draws(1).into_iter().map(kept).collect();
        let members: Vec<_> = draws.iter().map(|draw| (&network, &draw[..])).collect();
        let (ensemble, mut outputs) =
            (Ensemble::new(self.backend, &members)?, vec![0.0; draws.len()]);
        let (seconds, ()) =
            time(|| Ok(ensemble.predict(&mut workspace, &p.x[..p.d], &mut outputs)?))?;
        p.report(peer, &format!("predict_1row/{}", draws.len()), seconds, 2 * draws.len());
        p.dump(peer, "predict_1row", &[&outputs[draws.len() - 1..], &[draws.len() as f32]]);
        Ok(())
    }

    fn layer(&self, p: &Problem) -> Result<()> {
        let (p, dy) = p.square_layer();
        let (layer, mut workspace) = (Layer::new(p.width, p.width)?, self.workspace());
        let [weights, x, dy] =
            [&biases_first(&p, p.theta.clone()), &p.x, &dy].map(|values| Aligned::copy(values));
        let [mut y, mut dx, mut dweights] = [x.len(), x.len(), weights.len()].map(Aligned::zeros);

        let (seconds, ()) =
            time(|| Ok(layer.forward(&mut workspace, &weights, &x, Relu, &mut y)?))?;
        p.report(&self.peer, "layer_forward", seconds, 2 * p.n);
        p.dump(&self.peer, "layer_forward", &[&y]);

        let mut backward = |dweights: &mut [f32]| {
            Ok(layer.backward(
                &mut workspace,
                &weights,
                &x,
                &dy,
                dweights,
                Some((&mut dx, Relu)),
            )?)
        };
        let (seconds, ()) = time(|| backward(&mut dweights))?;
        p.report(&self.peer, "layer_backward", seconds, 4 * p.n);
        let mut once = vec![0.0; weights.len()];
        backward(&mut once)?;
        p.dump(&self.peer, "layer_backward", &[&biases_last(&p, once), &dx]);
        Ok(())
    }

    fn elementwise(&self, size: usize) -> Result<()> {
        let (weights, c) = elementwise_inputs(size);
        let (prior, mut out) = (Prior::new(DENSITY, &ln_scales(&c))?, Aligned::zeros(size));
        let (seconds, _) = time(|| Ok(prior.log_density(self.backend, &weights, &mut out)?))?;
        report_elementwise(&self.peer, "t_logp_grad", size, seconds);
        for dof in SAMPLED_DOFS {
            let mut stream = Stream { key: KEY, step: 0 };
            let (seconds, ()) = time(|| {
                stream.step += 1;
                Ok(stream.fill(self.backend, Density::StudentT(dof), &mut out)?)
            })?;
            report_elementwise(&self.peer, &format!("t_sample_{dof}"), size, seconds);
        }
        Ok(())
    }

    fn workspace(&self) -> Workspace {
        Workspace::new(self.backend)
    }
}

/// The best seconds per call, and the result of one more call, so that no failure is timed unseen.
fn time<T>(mut call: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    Ok((best(&mut call), call()?))
}

fn network(p: &Problem) -> Result<Network> {
    let widths: Vec<_> = p.layers.iter().map(|layer| layer.i).chain([1]).collect();
    Ok(Network::new(&widths)?)
}

/// ln σ for each c = 1/(3σ²).
fn ln_scales(c: &[f32]) -> Vec<f64> {
    c.iter().map(|&c| -0.5 * (3.0 * f64::from(c)).ln()).collect()
}

/// From the peers' order, where a layer's biases follow its matrix, to ours.
fn biases_first(p: &Problem, mut values: Vec<f32>) -> Vec<f32> {
    p.layers.iter().for_each(|layer| values[layer.w..layer.b + layer.o].rotate_right(layer.o));
    values
}

fn biases_last(p: &Problem, mut values: Vec<f32>) -> Vec<f32> {
    p.layers.iter().for_each(|layer| values[layer.w..layer.b + layer.o].rotate_left(layer.o));
    values
}
