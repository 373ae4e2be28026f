//! From a network's outputs to those that its draw predicts with.
//!
//! They are softened as in the fit, then kept near those that the data gave, and last any part of the
//! noise that lies beyond all data loses weight.

use heavytail_kernels::LogisticMixture;

use super::mixture::FADING;
use super::{Law, shape};

/// One row's outputs. Those that the network lacks are 0.
pub(crate) type Outputs = [f32; LogisticMixture::OUTPUTS];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    mirror: (f32, f32),
    curvatures: [f32; 4],
    ranges: [[f32; 2]; 4],
    /// The log scales from which the shoulder and the tail fade.
    onsets: [f32; 2],
}

/// The derivatives of [`Limits::apply`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slopes {
    own: Outputs,
    /// Of the two logits in the log scale.
    fades: [f32; 2],
}

impl Limits {
    /// Those of `law` on a network of so many `outputs`.
    pub fn new(law: &Law, outputs: usize, target_sd: f64) -> Limits {
        let range = |k: usize| if k < outputs { law.shape_range(k, target_sd) } else { [0.0; 2] };
        let ranges = [1, 2, 3, 4].map(range);
        match law {
            Law::Mixture(mixture) if outputs == LogisticMixture::OUTPUTS => Limits {
                mirror: mixture.mirror().unwrap_or_default(),
                curvatures: shape::CURVATURES,
                ranges,
                onsets: mixture.fades(),
            },
            _ => Limits { mirror: (0.0, 0.0), curvatures: [0.0; 4], ranges, onsets: [f32::MAX; 2] },
        }
    }

    #[inline(always)]
    pub fn apply(&self, mut outputs: Outputs) -> (Outputs, Slopes) {
        let mut slopes = Slopes::default();
        (outputs[0], slopes.own[0]) = shape::reflected(outputs[0], self.mirror);
        for (k, [low, high]) in self.ranges.into_iter().enumerate() {
            let (soft, slope) = shape::softened(outputs[1 + k], self.curvatures[k]);
            let raised = if soft < low { low } else { soft };
            outputs[1 + k] = if raised > high { high } else { raised };
            slopes.own[1 + k] = if outputs[1 + k] == soft { slope } else { 0.0 };
        }
        for (k, onset) in self.onsets.into_iter().enumerate() {
            let is_fading = outputs[1] > onset;
            outputs[2 + 2 * k] -= if is_fading { FADING * (outputs[1] - onset) } else { 0.0 };
            slopes.fades[k] = if is_fading { -FADING } else { 0.0 };
        }
        (outputs, slopes)
    }

    /// Applies them to each of `rows` rows.
    pub fn apply_to_rows(&self, outputs: &mut [f32], rows: usize) {
        let mut columns = outputs.chunks_exact_mut(rows);
        match [(); _].map(|()| columns.next()) {
            [Some(f), Some(g), Some(a1), Some(d), Some(a2)] => {
                for ((f, g), (a1, (d, a2))) in
                    f.iter_mut().zip(g).zip(a1.iter_mut().zip(d.iter_mut().zip(a2)))
                {
                    [*f, *g, *a1, *d, *a2] = self.apply([*f, *g, *a1, *d, *a2]).0;
                }
            }
            [_, Some(g), ..] => {
                g.iter_mut().for_each(|g| *g = self.apply([0.0, *g, 0.0, 0.0, 0.0]).0[1])
            }
            _ => {}
        }
    }
}

impl Slopes {
    /// Turns derivatives in the outputs that `apply` gave into derivatives in those that it took.
    #[inline]
    pub fn pull_back(&self, mut by_output: Outputs) -> Outputs {
        by_output[1] += by_output[2] * self.fades[0] + by_output[4] * self.fades[1];
        std::array::from_fn(|k| by_output[k] * self.own[k])
    }
}
