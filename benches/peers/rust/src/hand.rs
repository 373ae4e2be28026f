//! Hand-written backprop over a library GEMM: preallocated, in row blocks, with auto-vectorised loops.
use crate::{common::*, matmul::Backend};
use rand::{SeedableRng, rngs::SmallRng};
use rand_distr::{Distribution, StudentT};
use std::{hint::black_box, iter::zip};

/// Without the instruction, a fused multiply-add would be a slow call.
fn mul_add(a: f32, b: f32, c: f32) -> f32 {
    if cfg!(target_feature = "fma") { a.mul_add(b, c) } else { a * b + c }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest), mut sum) =
        (a.as_chunks::<16>(), b.as_chunks::<16>(), [0f32; 16]);
    for (a, b) in zip(a, b) {
        sum = std::array::from_fn(|j| mul_add(a[j], b[j], sum[j]));
    }
    for half in [8, 4, 2, 1] {
        (0..half).for_each(|j| sum[j] += sum[j + half]);
    }
    sum[0] + zip(a_rest, b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// `sum(ln(z))` for up to 512 values from 1 to 1e9, as logs of f64 products.
fn sum_ln(z: &[f32]) -> f64 {
    let ((z, rest), mut product) = (z.as_chunks::<16>(), [1f64; 16]);
    for z in z {
        product = std::array::from_fn(|j| product[j] * z[j] as f64);
    }
    product.iter().map(|p| p.ln()).sum::<f64>()
        + rest.iter().map(|&z| z as f64).product::<f64>().ln()
}

/// Student-t(3) log density; overwrites `g` with its gradient.
fn log_t3(w: &[f32], c: &[f32], g: &mut [f32]) -> f64 {
    let (mut z, mut sum) = ([0f32; 512], 0.0);
    for ((w, c), g) in zip(w.chunks(512), c.chunks(512)).zip(g.chunks_mut(512)) {
        for ((w, c), (g, z)) in zip(zip(w, c), zip(g, &mut z)) {
            *z = mul_add(c * w, *w, 1.0);
            *g = -4.0 * c * w / *z;
        }
        sum += sum_ln(&z[..w.len()]);
    }
    -2.0 * sum
}

struct Net<'a> {
    p: &'a Problem,
    gemm: Backend,
    block: usize,
    h: Vec<Aligned>,
    delta: [Aligned; 2],
    f: Vec<f32>,
}

impl<'a> Net<'a> {
    fn new(p: &'a Problem, gemm: Backend, block: usize) -> Self {
        let buffer = || Aligned::zeros(block * p.width);
        let h = p.layers[1..].iter().map(|_| buffer()).collect();
        Net { p, gemm, block, h, delta: [buffer(), buffer()], f: vec![0.0; block] }
    }

    /// One block of rows into `self.f`. Without `keep`, two activation buffers alternate.
    fn forward(&mut self, t: &[f32], x: &[f32], keep: bool) {
        let (rows, (last, hidden)) = (x.len() / self.p.d, self.p.layers.split_last().unwrap());
        let slot = |k: usize| if keep { k } else { k % 2 };
        for (k, l) in hidden.iter().enumerate() {
            let mut out = std::mem::take(&mut self.h[slot(k)]);
            let input = if k == 0 { x } else { &*self.h[slot(k - 1)] };
            relu_layer(self.gemm, l, t, input, &mut out[..rows * l.o]);
            self.h[slot(k)] = out;
        }
        for (f, h) in zip(&mut self.f[..rows], self.h[slot(hidden.len() - 1)].chunks_exact(last.i))
        {
            *f = dot(h, &t[last.w..last.b]) + t[last.b];
        }
    }

    /// Log prior + `gain` * log likelihood; overwrites `g` with its gradient.
    fn grad(&mut self, t: &[f32], x: &[f32], y: &[f32], gain: f32, g: &mut [f32]) -> f64 {
        let p = self.p;
        let (mut value, (last, hidden), w) =
            (log_t3(t, &p.c, g), p.layers.split_last().unwrap(), p.width);
        for (x, y) in zip(x.chunks(self.block * p.d), y.chunks(self.block)) {
            self.forward(t, x, true);
            let (rows, [delta, next]) = (y.len(), &mut self.delta);
            let top = zip(self.h[hidden.len() - 1].chunks_exact(w), delta.chunks_exact_mut(w));
            for ((y, f), (h, delta)) in zip(y, &self.f).zip(top) {
                let r = gain * (y - f);
                value -= 0.5 * (r * (y - f)) as f64;
                g[last.b] += r;
                for ((h, d), (g, t)) in zip(zip(h, delta), zip(&mut g[last.w..], &t[last.w..])) {
                    (*g, *d) = (mul_add(r, *h, *g), r * t);
                }
            }
            for (k, l) in hidden.iter().enumerate().rev() {
                for (delta, h) in
                    zip(delta[..rows * w].chunks_exact_mut(w), self.h[k].chunks_exact(w))
                {
                    mask_and_sum(delta, h, &mut g[l.b..]);
                }
                let input = if k == 0 { x } else { &*self.h[k - 1] };
                self.gemm.mul([l.i, l.o, rows], (input, true), (delta, false), &mut g[l.w..], true);
                if k > 0 {
                    self.gemm.mul([rows, l.i, l.o], (delta, false), (&t[l.w..], true), next, false);
                    std::mem::swap(delta, next);
                }
            }
        }
        value
    }
}

/// A GEMM, and then a pass for the bias and the ReLU.
pub fn relu_layer(gemm: Backend, l: &Layer, t: &[f32], x: &[f32], y: &mut [f32]) {
    gemm.mul([y.len() / l.o, l.o, l.i], (x, false), (&t[l.w..], false), y, false);
    for row in y.chunks_exact_mut(l.o) {
        zip(row, &t[l.b..]).for_each(|(h, b)| *h = if *h + b > 0.0 { *h + b } else { 0.0 });
    }
}

/// `delta` where the ReLU's output `h` is on, and zero elsewhere, without a branch.
pub fn masked(delta: f32, h: f32) -> f32 {
    f32::from_bits(delta.to_bits() & if h > 0.0 { !0 } else { 0 })
}

fn mask_and_sum(delta: &mut [f32], h: &[f32], sum: &mut [f32]) {
    for ((d, h), s) in zip(delta, h).zip(sum) {
        *d = masked(*d, *h);
        *s += *d;
    }
}

/// Row-block sizes to try, of which the fastest is reported.
fn blocks(n: usize) -> Vec<usize> {
    let mut all = [128, 512, n].map(|b| b.min(n)).to_vec();
    all.dedup();
    all
}

/// Reports the least of the seconds that `time` gives for each row-block size.
pub fn report_fastest(
    p: &Problem,
    peer: &str,
    job: &str,
    flop_per_weight: usize,
    mut time: impl FnMut(usize) -> f64,
) {
    let times = blocks(p.n).into_iter().map(|block| (time(block), block));
    let (seconds, block) = times.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    p.report(&format!("{peer}/{block}"), job, seconds, flop_per_weight);
}

pub fn grad(p: &Problem, peer: &str, gemm: Backend) {
    let (t, g) = (&*Aligned::copy(&p.theta), &mut *Aligned::zeros(p.theta.len()));
    report_fastest(p, peer, "grad", 6 * p.n, |block| {
        let (mut net, mut value) = (Net::new(p, gemm, block), 0.0);
        let seconds = best(|| value = black_box(net.grad(black_box(t), &p.x, &p.y, 1.0, g)));
        p.dump(&format!("{peer}/{block}"), "grad", &[&[value as f32], g]);
        seconds
    });
}

pub fn predict(p: &Problem, peer: &str, gemm: Backend, job: &str, rows: usize, draws: &[Vec<f32>]) {
    let mut out = vec![0.0; draws.len() * rows];
    let mut time = |net: &mut Net, draws: &[Vec<f32>]| {
        best(|| {
            for (t, out) in zip(draws, out.chunks_mut(rows)) {
                for (x, out) in
                    zip(p.x[..rows * p.d].chunks(net.block * p.d), out.chunks_mut(net.block))
                {
                    net.forward(t, x, false);
                    out.copy_from_slice(&net.f[..out.len()]);
                }
            }
        })
    };
    // Choose the block size on one draw, then time all of them.
    let nets = blocks(rows).into_iter().map(|block| Net::new(p, gemm, block));
    let trials =
        nets.map(|mut net| (if rows > 128 { time(&mut net, &draws[..1]) } else { 0.0 }, net));
    let mut net = trials.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1;
    let (seconds, peer) = (time(&mut net, draws), format!("{peer}/{}", net.block));
    p.report(&peer, &format!("{job}/{}", draws.len()), seconds, 2 * rows * draws.len());
    p.dump(&peer, job, &[&out[out.len() - rows..], &[draws.len() as f32]]);
}

fn adam(q: &mut [f32], m: &mut [f32], v: &mut [f32], g: &[f32], rate: f32) {
    for ((q, g), (m, v)) in zip(zip(q, g), zip(m, v)) {
        (*m, *v) = (0.9 * *m + 0.1 * g, 0.999 * *v + 0.001 * g * g);
        *q += rate * *m / (v.sqrt() + 1e-8);
    }
}

/// Ascends the ELBO. The noise (rand_distr) and exp (std) are scalar, as those libraries offer them.
pub fn vb_step(p: &Problem, peer: &str, gemm: Backend) {
    let mut buffers = std::array::from_fn(|_| Aligned::zeros(p.theta.len()));
    let [mu, rho, m0, v0, m1, v1, eps, noise, w, g] = buffers.each_mut().map(|b| &mut **b);
    mu.copy_from_slice(&p.theta);
    rho.copy_from_slice(&p.rho);
    let (mut rng, dist) = (SmallRng::seed_from_u64(0), StudentT::new(3f32).unwrap());
    let (mut net, mut t) = (Net::new(p, gemm, BATCH), 0);
    let seconds = best(|| {
        eps.iter_mut().for_each(|e| *e = dist.sample(&mut rng));
        let mut entropy = 0.0;
        for ((w, noise), ((mu, rho), e)) in
            zip(zip(&mut *w, &mut *noise), zip(&*mu, &*rho).zip(&mut *eps))
        {
            *noise = rho.exp() * *e;
            (*w, *e) = (mu + *noise, 1.0 + *e * *e * (1.0 / 3.0));
            entropy += *rho as f64;
        }
        entropy += 2.0 * eps.chunks(512).map(sum_ln).sum::<f64>();
        let at = t as usize % (p.n / BATCH) * BATCH;
        let (x, y) = (&p.x[at * p.d..][..BATCH * p.d], &p.y[at..][..BATCH]);
        let elbo = entropy + net.grad(w, x, y, p.n as f32 / BATCH as f32, g);
        t += 1;
        let rate = LR * (1.0 - 0.999f32.powi(t)).sqrt() / (1.0 - 0.9f32.powi(t));
        adam(mu, m0, v0, g, rate);
        zip(&mut *g, &*noise).for_each(|(g, noise)| *g = *g * noise + 1.0);
        adam(rho, m1, v1, g, rate);
        assert!(elbo.is_finite());
    });
    p.report(peer, "vb_step", seconds, 6 * BATCH);
}

pub fn elementwise(size: usize) {
    let ((w, c), g) = (elementwise_inputs(size), &mut *Aligned::zeros(size));
    let scalar = |w: &[f32], g: &mut [f32]| {
        let terms = zip(zip(w, &c), g).map(|((w, c), g)| {
            let z = mul_add(c * w, *w, 1.0);
            *g = -4.0 * c * w / z;
            z.ln() as f64
        });
        -2.0 * terms.sum::<f64>()
    };
    assert!((scalar(&w, g) / log_t3(&w, &c, g) - 1.0).abs() < 1e-5);
    let seconds = best(|| scalar(black_box(&w), black_box(&mut *g)));
    report_elementwise("rust-std", "t_logp_grad", size, seconds);
    let seconds = best(|| log_t3(black_box(&w), &c, black_box(&mut *g)));
    report_elementwise("hand-autovec", "t_logp_grad", size, seconds);
    for nu in SAMPLED_DOFS {
        let (mut rng, dist) =
            (SmallRng::seed_from_u64(0), StudentT::new(black_box(nu as f32)).unwrap());
        let seconds =
            best(|| black_box(&mut *g).iter_mut().for_each(|e| *e = dist.sample(&mut rng)));
        report_elementwise("rand_distr", &format!("t_sample_{nu}"), size, seconds);
    }
}
