//! The rates that the errors are compared with.

use anyhow::Result;
use heavytail::theory;

use crate::fit::DELTA;
use crate::truth::{Class, Truth};

/// The paper's κ for Student's t.
const KAPPA: f64 = 0.0;

#[derive(Clone, Copy)]
pub enum Rate {
    /// The minimax rate for the function's own structure.
    Intrinsic,
    /// That with the log factor of the paper's theorem.
    Paper,
    /// The minimax rate for a function that is as rough in every input.
    Ambient,
}

impl Rate {
    pub const ALL: [Rate; 3] = [Rate::Intrinsic, Rate::Paper, Rate::Ambient];

    pub fn name(self) -> &'static str {
        match self {
            Rate::Intrinsic => "minimax, intrinsic",
            Rate::Paper => "with the log factor",
            Rate::Ambient => "minimax, ambient",
        }
    }

    /// The rate at each n, up to a constant.
    pub fn points(self, truth: Truth, sizes: &[f64]) -> Result<Vec<(f64, f64)>> {
        let (beta, t) = (truth.smoothness(), truth.intrinsic_dimension());
        let at = |rows| match (self, truth.class()) {
            (Rate::Intrinsic, _) => theory::minimax_rate(rows, &[beta], &[t]),
            (Rate::Ambient, _) => theory::minimax_rate(rows, &[beta], &[truth.inputs() as f64]),
            (Rate::Paper, Class::LowDimensional) => {
                theory::low_dimensional_rate(rows, beta, t, KAPPA)
            }
            // Equation (21) is equation (18) with β̃ = β/t.
            (Rate::Paper, _) => theory::compositional_rate(rows, &[beta], &[t], DELTA, KAPPA),
        };
        sizes.iter().map(|&rows| Ok((rows, at(rows as usize)?))).collect()
    }
}
