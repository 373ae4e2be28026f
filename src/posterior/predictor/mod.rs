//! Answers at one row at a time, from draws that are laid out for it.

mod laws;

use std::fmt;
use std::sync::Arc;

use heavytail_kernels::{Backend, Ensemble, Tail, Workspace};

use self::laws::{Laws, read, write};
use super::quantile::{self, Search, check_probability};
use super::{Interval, Posterior, Readout, Summary};
use crate::base::{Error, Result, check_length, mean};
use crate::data::{Matrix, Real};
use crate::encode::{Encoder, IMPUTATIONS, View};
use crate::model::likelihood::{Limits, Outputs, Slopes};

/// A posterior, prepared to answer one row at a time. No answer allocates.
///
/// Its numbers are those of [`Prediction`](crate::Prediction), within rounding. It owns all that it
/// needs, and its clones share the draws, so give each thread a clone.
///
/// ```no_run
/// # fn serve(posterior: &heavytail::Posterior) -> Result<(), heavytail::Error> {
/// let mut predictor = posterior.predictor()?;
/// let answer = predictor.summary(&[2.5, 1.0], 0.9)?;
/// println!("{} in {:?}", answer.mean, answer.predictive);
/// # Ok(())
/// # }
/// ```
///
/// # Errors
/// Each method fails if the row has the wrong length, or a value that is not finite or is too far out.
/// After [`Data::table`](crate::Data::table), NaN is a blank.
pub struct Predictor {
    draws: Arc<Draws>,
    workspace: Workspace,
    /// The encoded row, or one for each imputation, and the gradient in that.
    features: Vec<f32>,
    by_feature: Vec<f32>,
    outputs: Vec<f32>,
    slopes: Vec<Slopes>,
    means: Vec<f32>,
}

struct Draws {
    encoder: Encoder,
    /// The features that the networks take.
    inputs: usize,
    ensemble: Ensemble,
    limits: Vec<Limits>,
    laws: Laws,
    readout: Readout,
}

impl Posterior {
    /// Lays the draws out to answer one row at a time, on the fastest backend.
    ///
    /// # Errors
    /// If the posterior has no draws.
    pub fn predictor(&self) -> Result<Predictor> {
        Predictor::new(self, Backend::default())
    }
}

impl Predictor {
    /// [`Posterior::predictor`], on another instruction set.
    pub fn new(posterior: &Posterior, backend: Backend) -> Result<Predictor> {
        let inputs =
            posterior.samples().map(|own| own.network.inputs()).max().ok_or(Error::NoDraws)?;
        let members: Vec<_> =
            posterior.samples().map(|own| (&own.network, &own.weights[..])).collect();
        let (laws, readout) = (Laws::new(posterior, backend)?, posterior.readout());
        let limits =
            laws.each.iter().map(|(law, outputs)| Limits::new(law, *outputs, readout.target_sd));
        Ok(Predictor::around(Arc::new(Draws {
            encoder: posterior.encoder.clone(),
            inputs,
            ensemble: Ensemble::new(backend, &members)?,
            limits: limits.collect(),
            laws,
            readout,
        })))
    }

    fn around(draws: Arc<Draws>) -> Predictor {
        let (count, values) = (draws.limits.len(), IMPUTATIONS * draws.ensemble.columns());
        let mut workspace = Workspace::default();
        draws.ensemble.reserve(&mut workspace, IMPUTATIONS);
        Predictor {
            draws,
            workspace,
            features: Vec::with_capacity(values),
            by_feature: vec![0.0; values],
            outputs: vec![0.0; Outputs::default().len() * count],
            slopes: vec![Slopes::default(); count],
            means: vec![0.0; count],
        }
    }

    /// The posterior mean of the function, which is also that of a new observation.
    pub fn mean(&mut self, row: &[impl Real]) -> Result<f64> {
        self.encode(row)?;
        let Predictor { draws, workspace, features, outputs, slopes, means, .. } = self;
        let written = draws.ensemble.outputs() * means.len();
        draws.ensemble.predict(workspace, features, &mut outputs[..written])?;
        draws.limit(outputs, written, slopes);
        draws.laws.means(outputs, means)?;
        draws.readout.clip(outputs, means)?;
        Ok(draws.mean(means))
    }

    /// The mean, and the central intervals at `level` for the function and for a new observation.
    pub fn summary(&mut self, row: &[impl Real], level: f64) -> Result<Summary> {
        check_probability("the level", level)?;
        let (mean, beyond) = (self.mean(row)?, (1.0 - level) / 2.0);
        let [low, high] = [beyond, (1.0 + level) / 2.0].map(|probability| {
            self.draws.encoder.target.decode_mean(quantile::of_draws(&mut self.means, probability))
        });
        let credible = Interval { low, high };
        let (low, high) =
            (self.tail_point(Tail::Lower, beyond)?, self.tail_point(Tail::Upper, beyond)?);
        let predictive = Interval { low, high: high.max(low) };
        Ok(Summary { mean, credible, predictive, log_density: None })
    }

    /// Returns the mean, and writes its derivative in each column to `gradient`, in your own units. That
    /// is 0 for a category and at a blank. It also fails if `gradient` is not as long as the row.
    pub fn gradient(&mut self, row: &[impl Real], gradient: &mut [f64]) -> Result<f64> {
        let row = self.encode(row)?;
        check_length("values in the gradient", gradient.len(), row.columns)?;
        let Predictor { draws, workspace, features, by_feature, outputs, slopes, means } = self;
        let (by_feature, mut outcome) = (&mut by_feature[..features.len()], Ok(()));
        let mut loss = |_, written: &mut [f32]| {
            outputs[..written.len()].copy_from_slice(written);
            draws.limit(outputs, written.len(), slopes);
            outcome = draws.differentiate(outputs, slopes, means);
            written.copy_from_slice(&outputs[..written.len()]);
            0.0
        };
        draws.ensemble.backpropagate(workspace, features, &mut loss, by_feature)?;
        outcome?;
        gradient.fill(0.0);
        for (imputation, by_feature) in by_feature.chunks(draws.ensemble.columns()).enumerate() {
            let view = View { inputs: draws.inputs, imputation };
            draws.encoder.add_gradient(row, view, by_feature, gradient)?;
        }
        Ok(draws.mean(means))
    }

    fn encode<'x>(&mut self, row: &'x [impl Real]) -> Result<Matrix<'x>> {
        let Draws { encoder, inputs, .. } = &*self.draws;
        let row = encoder.row(row)?;
        self.features.clear();
        for imputation in 0..if encoder.imputes(row) { IMPUTATIONS } else { 1 } {
            encoder.push_row(row, 0, View { inputs: *inputs, imputation }, &mut self.features)?;
        }
        Ok(row)
    }

    /// The observation beyond which `tail` has the probability `goal`, at the last row.
    fn tail_point(&self, tail: Tail, goal: f64) -> Result<f64> {
        let Draws { encoder: Encoder { target, .. }, laws, .. } = &*self.draws;
        let rough = quantile::rough_moments(target, laws.each.len(), |draw| {
            let [location, g, ..] = read(&self.outputs, draw);
            (location, laws.each[draw].0.scale(g))
        });
        let mut search = Search::new(tail, goal, rough);
        while !search.is_done() {
            search.update(laws.tail(&self.outputs, search.at(), tail)?);
        }
        Ok(target.decode_latent(search.at().into()))
    }
}

impl Draws {
    /// Limits the first `written` outputs, and makes the others 0.
    fn limit(&self, outputs: &mut [f32], written: usize, slopes: &mut [Slopes]) {
        outputs[written..].fill(0.0);
        for (draw, (limits, slopes)) in self.limits.iter().zip(slopes).enumerate() {
            let limited;
            (limited, *slopes) = limits.apply(read(outputs, draw));
            write(outputs, draw, limited);
        }
    }

    /// Writes each draw's mean, and replaces the limited outputs by the derivatives of the posterior mean
    /// in the networks' own.
    fn differentiate(
        &self,
        outputs: &mut [f32],
        slopes: &[Slopes],
        means: &mut [f32],
    ) -> Result<()> {
        self.laws.means(outputs, means)?;
        self.readout.clip(outputs, means)?;
        self.laws.differentiate_means(outputs)?;
        for (draw, (slopes, &mean)) in slopes.iter().zip(&*means).enumerate() {
            let share = self.readout.slope(mean) / means.len() as f32;
            write(outputs, draw, slopes.pull_back(read(outputs, draw)).map(|slope| slope * share));
        }
        Ok(())
    }

    fn mean(&self, means: &[f32]) -> f64 {
        self.encoder.target.decode_mean(mean(means.iter().map(|&own| own.into())))
    }
}

impl Clone for Predictor {
    fn clone(&self) -> Predictor {
        Predictor::around(Arc::clone(&self.draws))
    }
}

impl fmt::Debug for Predictor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Predictor")
            .field("columns", &self.draws.encoder.columns())
            .field("draws", &self.means.len())
            .finish_non_exhaustive()
    }
}
