//! The factors of all of a candidate's weights, of which only a part is being optimised.

use heavytail_kernels::{Backend, MeanField, Network, Prior, Pruned};

use super::plan::Plan;
use crate::base::Result;
use crate::density::TrainingSet;
use crate::infer::warmup::Annealer;
use crate::model::hierarchy::Hierarchy;
use crate::model::{Candidate, Role, ln_largest_draw};

/// A factor starts no wider than this, so that its noise does not undo the start.
const FIRST_LN_SCALE: f32 = -6.0;

/// Some of a candidate's units, as a network of their own.
#[derive(Clone)]
pub(super) struct Part {
    pub network: Network,
    /// The index of each of its weights among the candidate's.
    indices: Vec<usize>,
}

impl Part {
    pub fn whole(candidate: &Candidate) -> Part {
        let network = candidate.network.clone();
        Part { indices: (0..candidate.ln_scales.len()).collect(), network }
    }

    /// The units that start awake, whose network is `core`.
    pub fn core(candidate: &Candidate, core: &Network) -> Part {
        let inside =
            candidate.roles().enumerate().filter(|(_, role)| !matches!(role, Role::Asleep));
        Part { network: core.clone(), indices: inside.map(|(index, _)| index).collect() }
    }

    fn gather(&self, values: &[f32]) -> Vec<f32> {
        self.indices.iter().map(|&index| values[index]).collect()
    }

    fn scatter(&self, own: &[f32], values: &mut [f32]) {
        self.indices.iter().zip(own).for_each(|(&index, &value)| values[index] = value);
    }
}

pub(super) struct Factors<'a> {
    pub candidate: &'a Candidate,
    hierarchy: &'a Hierarchy,
    /// asinh ζ of each of its factors, once they are being learned.
    learned: Option<Vec<f32>>,
    backend: Backend,
    /// μ and ln ς of all weights. Inside the part, those of `field` are newer.
    locations: Vec<f32>,
    variational_ln_scales: Vec<f32>,
    /// The prior's ln σ, as far as it is annealed.
    ln_scales: Vec<f32>,
    pub part: Part,
    pub field: MeanField,
}

impl<'a> Factors<'a> {
    /// Narrow factors, around `weights` inside `part` and around 0 outside.
    pub fn new(
        Plan { candidate, hierarchy, .. }: &'a Plan,
        backend: Backend,
        part: Part,
        weights: &[f32],
    ) -> Result<Self> {
        let ln_scales = Annealer(candidate).ln_scales(0.0);
        let mut locations = vec![0.0; ln_scales.len()];
        part.scatter(weights, &mut locations);
        let variational_ln_scales: Vec<f32> =
            ln_scales.iter().map(|own| own.min(FIRST_LN_SCALE)).collect();
        let field =
            field(backend, candidate, &part, [&locations, &variational_ln_scales, &ln_scales])?;
        Ok(Factors {
            candidate,
            hierarchy,
            learned: None,
            backend,
            locations,
            variational_ln_scales,
            ln_scales,
            part,
            field,
        })
    }

    fn collect(&mut self) {
        self.part.scatter(self.field.locations(), &mut self.locations);
        self.part.scatter(self.field.ln_spreads(), &mut self.variational_ln_scales);
    }

    /// Lowers the prior's scales to where they are when this share of the annealing is done, and
    /// with them the weights that the data have not claimed.
    pub fn anneal(&mut self, progress: f64) -> Result<()> {
        self.collect();
        let annealer = Annealer(self.candidate);
        let mut lowered = annealer.ln_scales(progress);
        if let Some(learned) = &self.learned {
            self.hierarchy.add_ln_scales(&self.candidate.network, learned, &mut lowered);
        }
        for (k, &ln_scale) in lowered.iter().enumerate() {
            let size = self.locations[k].abs();
            // Steps would take far too long to bring down a weight that the data let go of later.
            let falling =
                ln_scale < self.ln_scales[k] || size < 3.0 * self.variational_ln_scales[k].exp();
            if falling && annealer.puts_to_sleep(f64::from(size).ln(), ln_scale) {
                (self.locations[k], self.variational_ln_scales[k]) = (0.0, ln_scale);
            }
        }
        self.ln_scales = lowered;
        let [locations, variational_ln_scales, ln_scales] =
            [&self.locations, &self.variational_ln_scales, &self.ln_scales]
                .map(|all| self.part.gather(all));
        Ok(self.field.set(&locations, &variational_ln_scales, &ln_scales)?)
    }

    /// Fits the learned scales to a draw of the part's weights: a stochastic EM step.
    pub fn learn_scales(&mut self, draw: &[f32], rows: usize, progress: f64) -> Result<()> {
        if self.hierarchy.factors() == 0 {
            return Ok(());
        }
        let (network, mut scores) = (&self.part.network, vec![0.0; draw.len()]);
        let fixed = self.part.gather(&Annealer(self.candidate).ln_scales(progress));
        let steps = if self.learned.is_none() { 12 } else { 2 };
        let learned = self.learned.get_or_insert_with(|| vec![0.0; self.hierarchy.factors()]);
        for _ in 0..steps {
            let mut ln_scales = fixed.clone();
            self.hierarchy.add_ln_scales(network, learned, &mut ln_scales);
            let ln_scales: Vec<f64> = ln_scales.into_iter().map(f64::from).collect();
            Prior::new(self.candidate.density, &ln_scales)?.log_density(
                self.backend,
                draw,
                &mut scores,
            )?;
            // ∂ ln p/∂ ln σ = −θ ∂ ln p/∂θ − 1
            scores.iter_mut().zip(draw).for_each(|(score, weight)| *score = -*score * weight - 1.0);
            self.hierarchy.score_step(network, &scores, rows, learned);
        }
        self.anneal(progress)
    }

    /// Turns to those units of the part that can still move an output. Its other weights get their
    /// prior, which is the best factor for a weight that the likelihood ignores.
    pub fn keep_awake(&mut self, set: &TrainingSet) -> Result<()> {
        // A scale that is still being learned may yet bring a unit back.
        if self.hierarchy.factors() > 0 {
            return Ok(());
        }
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
        self.turn_to(Part { network: pruned.network().clone(), indices })
    }

    /// Turns to all the weights.
    pub fn widen(&mut self) -> Result<()> {
        self.collect();
        self.turn_to(Part::whole(self.candidate))
    }

    fn turn_to(&mut self, part: Part) -> Result<()> {
        let all = [&*self.locations, &self.variational_ln_scales, &self.ln_scales];
        (self.field, self.part) = (field(self.backend, self.candidate, &part, all)?, part);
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
