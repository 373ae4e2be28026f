//! candle with autograd. Parameters are one tensor per matrix or bias, since `narrow` is slow to differentiate.
use crate::common::*;
use candle_core::{Device::Cpu, Result, Tensor, Var};
use rand::{SeedableRng, rngs::SmallRng};
use rand_distr::{Distribution, StudentT};
use std::iter::zip;

fn split(p: &Problem, flat: &[f32]) -> Vec<Tensor> {
    let part = |at: usize, i, o| Tensor::from_slice(&flat[at..at + i * o], (i, o), &Cpu).unwrap();
    p.layers.iter().flat_map(|l| [part(l.w, l.i, l.o), part(l.b, 1, l.o)]).collect()
}

fn vars(p: &Problem, flat: &[f32]) -> Vec<Var> {
    split(p, flat).iter().map(|t| Var::from_tensor(t).unwrap()).collect()
}

fn data(p: &Problem, at: usize, rows: usize) -> (Tensor, Tensor) {
    let part =
        |flat: &[f32], d| Tensor::from_slice(&flat[at * d..][..rows * d], (rows, d), &Cpu).unwrap();
    (part(&p.x, p.d), part(&p.y, 1))
}

fn values(t: &Tensor) -> Vec<f32> {
    t.flatten_all().and_then(|t| t.to_vec1()).unwrap()
}

fn forward(params: &[Tensor], x: &Tensor) -> Result<Tensor> {
    let (hidden, last) = params.split_at(params.len() - 2);
    let affine = |h: Tensor, l: &[Tensor]| h.matmul(&l[0])?.broadcast_add(&l[1]);
    affine(hidden.chunks(2).try_fold(x.clone(), |h, l| affine(h, l)?.relu())?, last)
}

fn log_posterior(
    params: &[Tensor],
    c: &[Tensor],
    (x, y): &(Tensor, Tensor),
    gain: f64,
) -> Result<Tensor> {
    let fit = ((y - forward(params, x)?)?.sqr()?.sum_all()? * (-0.5 * gain))?;
    zip(params, c)
        .try_fold(fit, |sum, (w, c)| sum - ((w.sqr()? * c)? + 1.0)?.log()?.sum_all()? * 2.0)
}

pub fn grad(p: &Problem) {
    let params: Vec<Tensor> = vars(p, &p.theta).into_iter().map(Var::into_inner).collect();
    let (c, xy) = (split(p, &p.c), data(p, 0, p.n));
    let call = || {
        log_posterior(&params, &c, &xy, 1.0)
            .and_then(|value| Ok((value.backward()?, value)))
            .unwrap()
    };
    p.report("candle", "grad", best(call), 6 * p.n);
    let (g, value) = call();
    let g: Vec<f32> = params.iter().flat_map(|w| values(g.get(w).unwrap())).collect();
    p.dump("candle", "grad", &[&values(&value), &g]);
}

pub fn predict(p: &Problem, job: &str, rows: usize, draws: &[Vec<f32>]) {
    let (draws, x): (Vec<_>, _) = (draws.iter().map(|t| split(p, t)).collect(), data(p, 0, rows).0);
    let seconds = best(|| draws.iter().map(|t| forward(t, &x).unwrap()).collect::<Vec<_>>());
    p.report("candle", &format!("{job}/{}", draws.len()), seconds, 2 * rows * draws.len());
    p.dump(
        "candle",
        job,
        &[&values(&forward(draws.last().unwrap(), &x).unwrap()), &[draws.len() as f32]],
    );
}

pub fn vb_step(p: &Problem) {
    let (mu, rho, c) = (vars(p, &p.theta), vars(p, &p.rho), split(p, &p.c));
    let mut moments: Vec<_> =
        mu.iter().chain(&rho).map(|q| [0; 2].map(|_| q.zeros_like().unwrap())).collect();
    let batches: Vec<_> = (0..p.n / BATCH).map(|k| data(p, k * BATCH, BATCH)).collect();
    let (mut rng, dist, mut t) = (SmallRng::seed_from_u64(0), StudentT::new(3f32).unwrap(), 0);
    let mut step = || -> Result<()> {
        let (mut w, mut entropy) = (vec![], Tensor::new(0f32, &Cpu)?);
        for (mu, rho) in zip(&mu, &rho) {
            let eps = Tensor::from_vec(
                (0..mu.elem_count()).map(|_| dist.sample(&mut rng)).collect(),
                mu.shape(),
                &Cpu,
            )?;
            entropy = ((entropy + rho.sum_all()?)?
                + eps.sqr()?.affine(1.0 / 3.0, 1.0)?.log()?.sum_all()? * 2.0)?;
            w.push((mu.as_tensor() + rho.exp()? * eps)?);
        }
        let batch = &batches[t as usize % batches.len()];
        let elbo = (entropy + log_posterior(&w, &c, batch, p.n as f64 / BATCH as f64)?)?;
        let grads = elbo.backward()?;
        t += 1;
        let rate = LR as f64 * (1.0 - 0.999f64.powi(t)).sqrt() / (1.0 - 0.9f64.powi(t));
        for (q, [m, v]) in zip(mu.iter().chain(&rho), &mut moments) {
            let g = grads.get(q).unwrap().detach();
            (*m, *v) = (((&*m * 0.9)? + &g * 0.1)?, ((&*v * 0.999)? + g.sqr()? * 0.001)?);
            q.set(&(q.as_detached_tensor() + (&*m * rate)? / (v.sqrt()? + 1e-8))?)?;
        }
        assert!(elbo.to_scalar::<f32>()?.is_finite());
        Ok(())
    };
    p.report("candle", "vb_step", best(|| step().unwrap()), 6 * BATCH);
}
