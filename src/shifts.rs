//! A prior scale for each input, learned during the warm-up and fixed afterwards.
//!
//! An idle input keeps many weights at their prior scale, and together they fit noise. So under
//! [`Scales::Plateau`] each input's ln σ is shifted, by stochastic expectation-maximisation, towards
//! the scale that its weights have. The ramps of a column share one shift.

use heavytail_kernels::{Density, Network};

use crate::Scales;
use crate::candidate::Candidate;
use crate::scaling::Scaling;

/// The precision of each shift's normal prior, which is centred near the mean of the others of its
/// kind. So where most inputs are idle, all of them quieten together.
const PRECISION: f64 = 0.25;
/// Weights follow a change of scale only in part, so a step of twice the plain one still settles.
const RATE: f64 = 2.0;
const LARGEST_STEP: f64 = 0.5;
/// With fewer rows the shifts wander, and a chain may end up with no use of its inputs.
const LEAST_ROWS: usize = 64;
pub(crate) const LARGEST_SHIFT: f32 = 8.0;

/// Adds each input's shift to the log scales of its weights.
pub(crate) fn apply(shifts: &[f32], network: &Network, ln_scales: &mut [f32]) {
    let lines = ln_scales.chunks_mut(network.widths()[1]).skip(1).take(network.inputs());
    for (line, shift) in lines.zip(shifts) {
        line.iter_mut().for_each(|ln_scale| *ln_scale += shift);
    }
}

impl Candidate {
    /// The shifts that a chain starts from. There are none if its prior is to stay as it is.
    pub fn first_shifts(&self, scales: &Scales, rows: usize) -> Vec<f32> {
        let learned = *scales == Scales::Plateau && matches!(self.density, Density::StudentT(_));
        vec![0.0; if learned && rows >= LEAST_ROWS { self.network.inputs() } else { 0 }]
    }

    /// Moves `shifts` one step, given the sampler's `position` under them.
    pub fn learn_shifts(&self, scaling: &Scaling, position: &[f64], shifts: &mut [f32]) {
        let Density::StudentT(dof) = self.density else { return };
        // The derivative of a weight's log prior in its ln σ.
        let score = |u: &f64| (dof + 1.0) / (1.0 + dof / u.sinh().powi(2)) - 1.0;
        let (width, awake) = (self.network.widths()[1], self.awake[1]);
        let ramps = scaling.ramps.chunk_by(|a, b| a.column == b.column).map(<[_]>::len);
        let mut lines = position.chunks(width).skip(1);
        let (of_features, of_ramps) = shifts.split_at(scaling.features.len().min(shifts.len()));
        let centre = |shifts: &[f32], groups: usize| {
            let mean = f64::from(shifts.iter().sum::<f32>()) / shifts.len().max(1) as f64;
            mean * groups as f64 / (groups as f64 + 1.0)
        };
        let centres =
            [centre(of_features, of_features.len()), centre(of_ramps, ramps.clone().count())];
        let features = std::iter::repeat_n((1, centres[0]), scaling.features.len());
        let mut shifts = &mut shifts[..];
        for (size, centre) in features.chain(ramps.map(|size| (size, centres[1]))) {
            let Some(group) = shifts.split_off_mut(..size) else { return };
            let total: f64 =
                lines.by_ref().take(size).flat_map(|line| &line[..awake]).map(score).sum();
            let information = (size * awake) as f64 * 2.0 * dof / (dof + 3.0) + PRECISION;
            let step = RATE * (total - PRECISION * (f64::from(group[0]) - centre)) / information;
            let shift = group[0] + step.clamp(-LARGEST_STEP, LARGEST_STEP) as f32;
            group.fill(shift.clamp(-LARGEST_SHIFT, LARGEST_SHIFT));
        }
    }
}
