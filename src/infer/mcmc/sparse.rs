//! What a chain does besides its trajectories, where weights can sleep.

use super::Adaptation;
use super::balance::balance;
use super::constant::Constant;
use super::schedule::Phase;
use super::state::State;
use super::switch::Switches;
use crate::base::{Random, Result};
use crate::density::{LogDensity, SAMPLE_ROWS, sinh};
use crate::model::Candidate;
use crate::posterior::{Chain, NEAR_CONSTANT};

/// The tries at waking or retiring weights in each stage of the exact sampler.
const SWITCHES: usize = 24;

pub(super) struct Sparse<'a> {
    switches: Switches<'a>,
    constant: Option<Constant<'a>>,
    exact: bool,
}

impl<'a> Sparse<'a> {
    /// Unless no weight can both sleep and wake.
    pub fn new(
        candidate: &'a Candidate,
        density: &mut LogDensity,
        exact: bool,
    ) -> Result<Option<Self>> {
        let Some(switches) = Switches::new(candidate, density.backend()) else { return Ok(None) };
        Ok(Some(Sparse { switches, constant: Constant::new(switches, density)?, exact }))
    }

    /// The jumps before a window. Once draws are kept, the exact sampler makes only those that leave the
    /// posterior invariant.
    pub fn jump(
        &self,
        phase: Phase,
        state: &mut State,
        density: &mut LogDensity,
        random: &mut Random,
    ) -> Result<()> {
        let (candidate, alpha) = (self.switches.candidate, density.set.model.tempering);
        if let Some(constant) =
            self.constant.as_ref().filter(|_| phase == Phase::Settle || !self.exact)
        {
            let weights = sinh::to_weights(&state.position, &candidate.ln_scales);
            let own = density.log_likelihood(&weights, &density.law(&state.noise), SAMPLE_ROWS)?;
            if alpha * (constant.log_likelihood - own) > NEAR_CONSTANT {
                state.clone_from(&constant.state);
            }
            balance(candidate, &self.switches.those(true, &state.position), &mut state.position);
        }
        if self.exact {
            let law = density.law(&state.noise);
            let log_likelihood =
                |weights: &[f32]| Ok(alpha * density.log_likelihood(weights, &law, usize::MAX)?);
            self.switches.run(SWITCHES, &mut state.position, log_likelihood, random)?;
        }
        Ok(())
    }

    /// Adds the last draw of `chain`, which is at `state`, to its comparison with the constant.
    pub fn record(
        &self,
        chain: &mut Chain,
        state: &State,
        adaptation: &Adaptation,
        alpha: f64,
    ) -> Result<()> {
        let (Some(constant), Some(draw)) = (&self.constant, chain.samples.last()) else {
            return Ok(());
        };
        let mut own = constant.compare(
            &state.position,
            alpha * draw.log_likelihood,
            &adaptation.mean_squares,
        )?;
        let before = chain.sparsity.map_or(0.0, |old| old.log_mass);
        own.log_mass = before + (own.log_mass - before) / chain.samples.len() as f64;
        chain.sparsity = Some(own);
        Ok(())
    }
}
