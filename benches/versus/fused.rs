//! The passes that a fit makes beside its gradients. `peers/bench_jax_fused.py` has the same in JAX.

use anyhow::Result;
use heavytail_kernels::{
    Basis, Blend, LogisticMixture, Lookup, MeanField, Observations, Particle, Rates, Stream,
    Support,
};

use crate::common::{
    ELEMENTWISE_SIZES, LR, dump, elementwise_inputs, normals, report_elementwise, uniform,
};
use crate::{Contender, DENSITY, KEY, ln_scales, time};

const ROWS: [usize; 2] = [1_000, 100_000];
const LAW: LogisticMixture = LogisticMixture {
    ln_scale: -0.5,
    floor: 0.01,
    offsets: [0.5, -1.0],
    widths: [3.0, 20.0],
    logits: [-1.5, -3.0],
    support: Support::REAL,
};
/// Columns of each kind, the lines of a column, and the units that they feed.
const COLUMNS: usize = 8;
const HATS: usize = 63;
const LEVELS: usize = 20;
const UNITS: usize = 16;

impl Contender {
    pub fn fused(&self) -> Result<()> {
        for size in ELEMENTWISE_SIZES {
            self.sampler_passes(size)?;
            self.vb_passes(size)?;
        }
        ROWS.into_iter().try_for_each(|rows| self.mixture(rows).and_then(|()| self.lookup(rows)))
    }

    /// A drift, the weights with their prior, and the pull-back of a gradient.
    fn sampler_passes(&self, size: usize) -> Result<()> {
        let (position, c) = elementwise_inputs(size);
        let position: Vec<f64> = position.into_iter().map(f64::from).collect();
        let ln_scales: Vec<f32> = ln_scales(&c).into_iter().map(|own| own as f32).collect();
        let (velocity, mut gradient, mut squares) =
            (normals(7, size), normals(9, size), vec![0.0; size]);
        let mut particle =
            Particle::new(self.backend, DENSITY, &ln_scales, &position, &velocity, &c)?;
        let mut step = || {
            particle.drift(Blend { velocity: 0.9, force: 0.1 }, 0.01);
            particle.weigh();
            Ok(particle.pull_back(&mut gradient, &mut squares, 30.0)?)
        };
        let first = step()?;
        let products = [first.velocity, first.cross, first.force].map(|own| own as f32);
        dump(&self.peer, "sampler_passes", size, &[&products]);
        report_elementwise(&self.peer, "sampler_passes", size, time(step)?.0);
        Ok(())
    }

    /// A fresh draw, and the update with its estimate of the divergence.
    fn vb_passes(&self, size: usize) -> Result<()> {
        let (mut weights, c) = elementwise_inputs(size);
        let ln_scales: Vec<f32> = ln_scales(&c).into_iter().map(|own| own as f32).collect();
        let mut field =
            MeanField::new(self.backend, DENSITY, &weights, &vec![-3.0; size], &ln_scales)?;
        let (mut gradient, mut stream) = (vec![0.0; size], Stream { key: KEY, step: 0 });
        let (seconds, _) = time(|| {
            stream.step += 1;
            field.draw(stream, &mut weights)?;
            Ok(field
                .ascend(&mut gradient, Rates { location: LR, ln_spread: LR, divergence: 1.0 })?)
        })?;
        report_elementwise(&self.peer, "vb_passes", size, seconds);
        Ok(())
    }

    /// The log likelihood, and its gradient in five outputs a row and in the law's settings.
    fn mixture(&self, rows: usize) -> Result<()> {
        let (given, targets, weights) = (normals(0, 5 * rows), normals(5, rows), vec![1.0; rows]);
        let (observations, mut outputs) =
            (Observations { targets: &targets, weights: &weights, power: 1.0 }, given.clone());
        let (seconds, fit) = time(|| {
            outputs.copy_from_slice(&given);
            Ok(LAW.differentiate(self.backend, &mut outputs, observations)?)
        })?;
        report_elementwise(&self.peer, "mixture_grad", rows, seconds);
        let totals: Vec<f32> =
            [fit.log_likelihood].iter().chain(&fit.gradient).map(|&own| own as f32).collect();
        dump(&self.peer, "mixture_grad", rows, &[&totals, &outputs]);
        Ok(())
    }

    fn lookup(&self, rows: usize) -> Result<()> {
        let bases = [[Basis::Hats(HATS); COLUMNS], [Basis::OneHot(LEVELS); COLUMNS]].concat();
        let (lookup, mut workspace) = (Lookup::new(&bases, UNITS)?, self.workspace());
        let position = |(index, basis): (usize, &Basis)| match basis {
            Basis::Hats(_) => (uniform(2, index) * (HATS + 1) as f64) as f32,
            Basis::OneHot(_) => (uniform(2, index) * LEVELS as f64).floor() as f32,
        };
        let positions: Vec<f32> =
            (0..rows * bases.len()).zip(bases.iter().cycle()).map(position).collect();
        let (weights, dy) = (normals(0, lookup.weights()), normals(7, rows * UNITS));
        let (mut y, mut dweights) = (vec![0.0; dy.len()], vec![0.0; weights.len()]);

        let (seconds, ()) =
            time(|| Ok(lookup.forward(&mut workspace, &weights, &positions, &mut y)?))?;
        report_elementwise(&self.peer, "lookup_forward", rows, seconds);
        dump(&self.peer, "lookup_forward", rows, &[&y]);
        let (seconds, ()) = time(|| {
            dweights.fill(0.0);
            Ok(lookup.backward(&mut workspace, &positions, &dy, &mut dweights)?)
        })?;
        report_elementwise(&self.peer, "lookup_backward", rows, seconds);
        dump(&self.peer, "lookup_backward", rows, &[&dweights]);
        Ok(())
    }
}
