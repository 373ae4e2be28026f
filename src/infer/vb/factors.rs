//! The factors of all of a candidate's weights, of which only a part is being optimised.

use std::sync::Arc;

use heavytail_kernels::{Backend, MeanField, Network, Pruned};

use crate::base::Result;
use crate::density::{LogDensity, TrainingSet};
use crate::infer::warmup::Annealer;
use crate::model::{Candidate, Role, ln_largest_draw};

/// Some of a candidate's units, as a network of their own.
#[derive(Clone)]
pub(super) struct Part {
    pub network: Network,
    /// The index of each of its weights among the candidate's.
    indices: Vec<usize>,
    /// The number of those.
    total: usize,
}

impl Part {
    pub fn whole(candidate: &Candidate) -> Part {
        let network = candidate.network.clone();
        Part {
            indices: (0..candidate.ln_scales.len()).collect(),
            total: candidate.ln_scales.len(),
            network,
        }
    }

    /// The units that start awake, whose network is `core`.
    pub fn core(candidate: &Candidate, core: &Network) -> Part {
        let inside =
            candidate.roles().enumerate().filter(|(_, role)| !matches!(role, Role::Asleep));
        Part {
            network: core.clone(),
            indices: inside.map(|(index, _)| index).collect(),
            total: candidate.ln_scales.len(),
        }
    }

    /// A value for each of the candidate's weights: `own` inside the part, and `absent` outside.
    pub fn padded(&self, own: &[f32], absent: f32) -> Vec<f32> {
        let mut values = vec![absent; self.total];
        self.scatter(own, &mut values);
        values
    }

    fn gather(&self, values: &[f32]) -> Vec<f32> {
        self.indices.iter().map(|&index| values[index]).collect()
    }

    fn scatter(&self, own: &[f32], values: &mut [f32]) {
        self.indices.iter().zip(own).for_each(|(&index, &value)| values[index] = value);
    }
}

pub(super) struct Factors {
    pub candidate: Candidate,
    backend: Backend,
    /// μ and ln ς of all weights. Inside the part, those of `field` are newer.
    locations: Vec<f32>,
    variational_ln_scales: Vec<f32>,
    /// The prior's ln σ, as far as it is annealed.
    ln_scales: Vec<f32>,
    pub part: Part,
    pub field: MeanField,
}

impl Factors {
    /// `width` gives each factor's ln ς from its index and its first ln σ.
    pub fn new(
        candidate: Candidate,
        backend: Backend,
        part: Part,
        locations: Vec<f32>,
        width: impl Fn(usize, f32) -> f32,
    ) -> Result<Self> {
        let ln_scales = Annealer(&candidate).ln_scales(0.0);
        let variational_ln_scales: Vec<f32> =
            ln_scales.iter().enumerate().map(|(k, &own)| width(k, own)).collect();
        let field =
            field(backend, &candidate, &part, [&locations, &variational_ln_scales, &ln_scales])?;
        Ok(Factors { candidate, backend, locations, variational_ln_scales, ln_scales, part, field })
    }

    /// The log posterior of the part's weights.
    pub fn density(&self, set: &Arc<TrainingSet>) -> LogDensity {
        LogDensity::of_part(set, &self.candidate, &self.part.network, self.backend, 1)
    }

    fn collect(&mut self) {
        self.part.scatter(self.field.locations(), &mut self.locations);
        self.part.scatter(self.field.ln_spreads(), &mut self.variational_ln_scales);
    }

    /// Lowers the prior's scales to where they are when this share of the annealing is done, and
    /// with them the weights that the data have not claimed.
    pub fn anneal(&mut self, progress: f64) -> Result<()> {
        if !self.candidate.is_annealed {
            return Ok(());
        }
        self.collect();
        let annealer = Annealer(&self.candidate);
        let lowered = annealer.ln_scales(progress);
        for (k, &ln_scale) in lowered.iter().enumerate() {
            let errors = self.locations[k].abs() / self.variational_ln_scales[k].exp();
            // Steps would take far too long to bring down a weight that the data let go of later.
            let falling = ln_scale < self.ln_scales[k] || errors < 3.0;
            if falling && annealer.puts_to_sleep(errors.max(0.0).into(), ln_scale) {
                (self.locations[k], self.variational_ln_scales[k]) = (0.0, ln_scale);
            }
        }
        self.ln_scales = lowered;
        let [locations, variational_ln_scales, ln_scales] =
            [&self.locations, &self.variational_ln_scales, &self.ln_scales]
                .map(|all| self.part.gather(all));
        Ok(self.field.set(&locations, &variational_ln_scales, &ln_scales)?)
    }

    /// Turns to those units of the part that can still move an output. Its other weights get their
    /// prior, which is the best factor for a weight that the likelihood ignores.
    pub fn keep_awake(&mut self, set: &TrainingSet) -> Result<()> {
        self.collect();
        let part = &self.part.clone();
        let ln_reach = ln_largest_draw(self.candidate.density, self.locations.len() as f64) as f32;
        let largest = |k: usize| {
            let ln_scale = self.variational_ln_scales[k].max(self.ln_scales[k]);
            self.locations[k].abs() + (ln_scale + ln_reach).exp()
        };
        let magnitudes: Vec<f32> = (0..self.locations.len()).map(largest).collect();
        let mut pruned = Pruned::new(self.backend, &part.network);
        set.prune(&mut pruned, &part.gather(&magnitudes))?;

        let (mut kept, mut indices) = (vec![0.0; part.indices.len()], Vec::new());
        pruned.scatter(&mut vec![1.0; pruned.weights().len()], &mut kept)?;
        for (&k, kept) in part.indices.iter().zip(kept) {
            if kept > 0.0 {
                indices.push(k);
            } else {
                (self.locations[k], self.variational_ln_scales[k]) = (0.0, self.ln_scales[k]);
            }
        }
        self.turn_to(Part { network: pruned.network().clone(), indices, total: part.total })
    }

    /// Turns to all the weights.
    pub fn widen(&mut self) -> Result<()> {
        self.collect();
        self.turn_to(Part::whole(&self.candidate))
    }

    fn turn_to(&mut self, part: Part) -> Result<()> {
        let all = [&*self.locations, &self.variational_ln_scales, &self.ln_scales];
        (self.field, self.part) = (field(self.backend, &self.candidate, &part, all)?, part);
        Ok(())
    }
}

fn field(
    backend: Backend,
    candidate: &Candidate,
    part: &Part,
    all: [&[f32]; 3],
) -> Result<MeanField> {
    let [locations, variational_ln_scales, ln_scales] = all.map(|all| part.gather(all));
    Ok(MeanField::new(backend, candidate.density, &locations, &variational_ln_scales, &ln_scales)?)
}
