//! The problem, the timer and the TSV output, for the Rust peers and for `benches/versus`.
//!
//! `common.py` mirrors this file.

use std::{env, f64::consts::TAU, time::Instant};

pub const BATCH: usize = 128;
pub const LR: f32 = 1e-4;
pub const ELEMENTWISE_SIZES: [usize; 2] = [10_000, 1_000_000];
pub const SAMPLED_DOFS: [f64; 2] = [3.0, 4.5];

const JOBS: [&str; 7] = ["grad", "vb_step", "predict", "layer", "elementwise", "fused", "nuts"];
const STANDARD_SHAPES: &str = include_str!("../../shapes.txt");
/// The most weights in all draws together: 2 GB.
const MAX_DRAWN_WEIGHTS: usize = 500_000_000;

/// Rows, inputs, the width of the hidden layers, and their number.
pub type Shape = [usize; 4];

/// The command line `[JOB,...] [n,d,width,depth ...]`: by default, all jobs on the standard shapes.
pub struct Request {
    jobs: Vec<String>,
    pub shapes: Vec<Shape>,
}

impl Request {
    pub fn parse(args: &[String]) -> Result<Request, String> {
        let (mut shapes, lists): (Vec<&str>, Vec<&str>) =
            args.iter().map(String::as_str).partition(|arg| arg.starts_with(char::is_numeric));
        let jobs: Vec<_> = lists.iter().flat_map(|list| list.split(',')).collect();
        if let Some(job) = jobs.iter().find(|job| !JOBS.contains(job)) {
            return Err(format!("unknown job `{job}`: the jobs are {}", JOBS.join(", ")));
        }
        if shapes.is_empty() {
            shapes.extend(STANDARD_SHAPES.lines());
        }
        Ok(Request {
            jobs: jobs.into_iter().map(String::from).collect(),
            shapes: shapes.into_iter().map(parse_shape).collect::<Result<_, _>>()?,
        })
    }

    pub fn wants(&self, job: &str) -> bool {
        self.jobs.is_empty() || self.jobs.iter().any(|wanted| wanted == job)
    }
}

fn parse_shape(text: &str) -> Result<Shape, String> {
    let sizes: Option<Vec<usize>> =
        text.split(',').map(|size| size.parse().ok().filter(|&size| size > 0)).collect();
    sizes
        .and_then(|sizes| sizes.try_into().ok())
        .ok_or_else(|| format!("the shape `{text}` is not four positive integers n,d,width,depth"))
}

fn setting(name: &str, default: f64) -> f64 {
    env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// SplitMix64 of the stream and the index, so that every language sees the same numbers.
pub fn uniform(stream: u64, i: usize) -> f64 {
    let z = (i as u64 + (stream << 32) + 1).wrapping_mul(0x9E3779B97F4A7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58476D1CE4E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D049BB133111EB);
    (((z ^ (z >> 31)) >> 11) as f64 + 0.5) / 2f64.powi(53)
}

fn normal(stream: u64, i: usize) -> f64 {
    (-2.0 * uniform(stream, i).ln()).sqrt() * (TAU * uniform(stream + 1, i)).cos()
}

pub fn normals(stream: u64, count: usize) -> Vec<f32> {
    (0..count).map(|i| normal(stream, i) as f32).collect()
}

/// Values that start on a cache line.
#[derive(Default)]
pub struct Aligned(Vec<f32>, std::ops::Range<usize>);

impl Aligned {
    pub fn zeros(len: usize) -> Aligned {
        let storage = vec![0f32; len + 16];
        let start = storage.as_ptr().align_offset(64);
        Aligned(storage, start..start + len)
    }

    pub fn copy(values: &[f32]) -> Aligned {
        let mut copy = Aligned::zeros(values.len());
        copy.copy_from_slice(values);
        copy
    }
}

impl std::ops::Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.0[self.1.clone()]
    }
}

impl std::ops::DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.0[self.1.clone()]
    }
}

/// Row-major `W[i, o]` starts at `w` in the flat parameters, and the bias follows at `b`.
#[derive(Clone, Copy)]
pub struct Layer {
    pub i: usize,
    pub o: usize,
    pub w: usize,
    pub b: usize,
}

/// log p = −Σ (y − f(x))²/2 − 2 Σ ln(1 + cθ²), with c = 1/(3σ²).
#[derive(Default)]
pub struct Problem {
    shape: String,
    /// Biases are not counted.
    weights: usize,
    pub n: usize,
    pub d: usize,
    pub width: usize,
    pub layers: Vec<Layer>,
    pub theta: Vec<f32>,
    /// The log spreads that variational Bayes starts from.
    pub rho: Vec<f32>,
    pub c: Vec<f32>,
    pub x: Vec<f32>,
    pub y: Vec<f32>,
}

impl Problem {
    pub fn new([n, d, width, depth]: Shape) -> Problem {
        let (shape, x, y) = (format!("{n},{d},{width},{depth}"), normals(3, n * d), normals(5, n));
        let mut p = Problem { shape, n, d, width, x, y, ..Default::default() };
        for l in 0..=depth {
            let (i, o) = (if l == 0 { d } else { width }, if l == depth { 1 } else { width });
            let (w, b) = (p.theta.len(), p.theta.len() + i * o);
            p.layers.push(Layer { i, o, w, b });
            p.weights += i * o;
            for k in w..b + o {
                let sd = if k < b { (2.0 / i as f64).sqrt() } else { 0.1 };
                let scale = sd * (0.5 + uniform(2, k));
                p.theta.push((sd * normal(0, k)) as f32);
                p.rho.push((0.01 * scale).ln() as f32);
                p.c.push((1.0 / (3.0 * scale * scale)) as f32);
            }
        }
        p
    }

    /// The `layer` job: one square layer whose inputs come from a ReLU, and its output gradient.
    pub fn square_layer(&self) -> (Problem, Vec<f32>) {
        let mut p = Problem::new([self.n, self.width, self.width, 1]);
        p.layers.truncate(1);
        p.theta.truncate((p.width + 1) * p.width);
        p.x.iter_mut().for_each(|x| *x = x.max(0.0));
        (p.shape, p.weights) = (self.shape.clone(), p.width * p.width);
        (p, normals(7, self.n * self.width))
    }

    /// 200 sets of parameters, or fewer where they would take too much time or memory.
    pub fn draws(&self, rows: usize) -> Vec<Vec<f32>> {
        let affordable = setting("PEERS_MAX_GFLOP", 20.0) * 1e9 / (2 * rows * self.weights) as f64;
        let count = (affordable as usize).min(MAX_DRAWN_WEIGHTS / self.weights).clamp(2, 200);
        let draw = |k| self.theta.iter().map(|w| (1.0 + 1e-4 * k as f64) as f32 * w).collect();
        (0..count).map(draw).collect()
    }

    /// Prints a result for a job that costs `flop_per_weight` for each weight.
    pub fn report(&self, peer: &str, job: &str, seconds: f64, flop_per_weight: usize) {
        let rate = (flop_per_weight * self.weights) as f64 / seconds / 1e9;
        println!("{peer}\t{job}\t{}\t{:.3}\t{rate:.3}", self.shape, seconds * 1e6);
    }

    pub fn dump(&self, peer: &str, job: &str, parts: &[&[f32]]) {
        dump(peer, job, &self.shape, parts);
    }
}

/// Saves a timed function's result for `check.py`, if `PEERS_DUMP` names a folder.
pub fn dump(peer: &str, job: &str, shape: impl std::fmt::Display, parts: &[&[f32]]) {
    if let Ok(folder) = env::var("PEERS_DUMP") {
        let bytes: Vec<u8> = parts.concat().iter().flat_map(|v| v.to_le_bytes()).collect();
        let path = format!("{folder}/{job}@{shape}@{}", peer.replace('/', "+"));
        std::fs::write(&path, bytes).expect(&path);
    }
}

/// Weights θ, and the c of each.
pub fn elementwise_inputs(size: usize) -> (Vec<f32>, Vec<f32>) {
    let c = (0..size).map(|k| (1.0 / (3.0 * (0.5 + uniform(2, k)).powi(2))) as f32);
    (normals(0, size), c.collect())
}

pub fn report_elementwise(peer: &str, job: &str, size: usize, seconds: f64) {
    println!("{peer}\t{job}\t{size}\t{:.3}\t{:.3}", seconds * 1e6, seconds * 1e9 / size as f64);
}

/// Best seconds per call over at least 3 samples of at least 5 ms, after a warm-up.
pub fn best<T>(mut call: impl FnMut() -> T) -> f64 {
    let mut sample = |reps: usize| {
        let start = Instant::now();
        for _ in 0..reps {
            std::hint::black_box(call());
        }
        start.elapsed().as_secs_f64() / reps as f64
    };
    sample(1);
    let (mut time, mut count) = (sample(1), 1);
    let (reps, seconds) = ((5e-3 / time.max(1e-8)) as usize + 1, setting("PEERS_SECONDS", 0.4));
    let start = Instant::now();
    while count < 3 || start.elapsed().as_secs_f64() < seconds {
        (time, count) = (time.min(sample(reps)), count + 1);
    }
    time
}
