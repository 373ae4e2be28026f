//! Format 2. [`Predictor`] is stable, and says nothing of how its draws were made but what they
//! report. [`Resume`] is opaque.
//!
//! A binary encoding holds no string, and a text one no number that a double would round.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::factors::Factors;
use super::halves::Halves;
use crate::base::decimal::Decimal;
use crate::model::Model;

#[derive(Serialize, Deserialize)]
pub(super) struct Predictor<'a> {
    pub model: Cow<'a, Model>,
    pub encoder: Encoder,
    pub report: Report,
    pub chains: Vec<Chain<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Resume {
    pub release: [u32; 3],
    pub revision: u32,
    pub bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Encoder {
    pub columns: Vec<Coding>,
    pub features: Vec<Feature>,
    pub takes_blanks: bool,
    pub target: Affine,
    /// The lower bound, the upper bound and the step, or NaN for none; and a point of the grid.
    pub support: [Decimal; 4],
    /// Whether the open bound is the upper one, if there is one.
    pub open: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Coding {
    Number { knots: Vec<Decimal>, imputations: Vec<Decimal> },
    Category(Vec<Decimal>),
}

/// The centre and the scale.
pub(super) type Affine = [Decimal; 2];

#[derive(Serialize, Deserialize)]
pub(super) struct Feature {
    pub column: usize,
    pub transform: Transform,
    pub standard: Affine,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Transform {
    Identity,
    Rank,
    Blank,
    Warp(Affine),
    Ramp(Affine),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub rows: usize,
    pub target_sd: Decimal,
    pub signal: Decimal,
    pub method: Method,
    /// The low half, and then the high.
    pub seed: [u32; 2],
    pub effort: Decimal,
    pub batch: Option<usize>,
    pub draws: usize,
    pub complete: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Method {
    Unadjusted,
    Adjusted,
    Variational,
    Given,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Chain<'a> {
    pub number: usize,
    pub rival: usize,
    pub history: History,
    pub held_out: Vec<HeldOut>,
    /// Its awake weights, its log mass over the best constant's, and that constant's log likelihood.
    pub sparsity: Option<(usize, Decimal, Decimal)>,
    pub draws: Vec<Draw<'a>>,
}

/// A row's weight. Then for the chain, a line and a constant: the error of the mean and the CRPS, over
/// the target's scale times its `target_sd`, and whether the 90% interval covers. Last, the chain's log density.
pub(super) type HeldOut = (f32, [(f32, f32, bool); 3], f32);

#[derive(Serialize, Deserialize)]
pub(super) enum History {
    Sampled { blow_ups: usize, rejections: usize, trajectories: usize },
    Approximated(Factors),
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Draw<'a> {
    /// The number of times that it counts in a prediction.
    pub weight: u8,
    pub widths: Cow<'a, [usize]>,
    /// The units that the look-up layer feeds, or 0 if the encoder has no basis.
    pub lookup_width: usize,
    pub weights: Weights<'a>,
    pub law: Law,
    pub log_likelihood: Decimal,
    /// The target's mean at up to 32 training rows, and then its standard deviation.
    pub probes: Cow<'a, [f32]>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Weights<'a> {
    Single(Cow<'a, [f32]>),
    Half(Halves),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Law {
    Student {
        ln_scale: Decimal,
        floor: Decimal,
        dof: Decimal,
        skew: Decimal,
    },
    Mixture {
        ln_scale: Decimal,
        floor: Decimal,
        offsets: [Decimal; 2],
        widths: [Decimal; 2],
        logits: [Decimal; 2],
        ranges: [[f32; 2]; 4],
        spans: [f32; 2],
    },
}
