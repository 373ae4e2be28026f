//! The factors of variational Bayes, without the padding of their dense layout.

use heavytail_kernels::{MIN_LN_SCALE, Network};
use serde::{Deserialize, Serialize};

use super::Checked;
use crate::base::decimal::Decimal;
use crate::posterior::{Approximation, Stop};

/// The location and the log scale of a weight that the network does not have.
const ABSENT: (f32, f32) = (0.0, MIN_LN_SCALE as f32);

#[derive(Serialize, Deserialize)]
pub(super) struct Factors {
    widths: Vec<usize>,
    /// In turn, the number of weights that are in `factors`, and the number that are absent.
    runs: Vec<(u8, u8)>,
    factors: Vec<(f32, f32)>,
    trace: Vec<Decimal>,
    bound: Decimal,
    stop: Stop,
}

impl From<&Approximation> for Factors {
    fn from(own: &Approximation) -> Factors {
        let (mut runs, mut factors) = (Vec::<(u8, u8)>::new(), Vec::new());
        for factor in own.locations.iter().copied().zip(own.ln_scales.iter().copied()) {
            let is_absent = (factor.0.to_bits(), factor.1) == (0, ABSENT.1);
            match runs.last_mut() {
                Some((_, absent @ ..=254)) if is_absent => *absent += 1,
                Some((present @ ..=254, 0)) if !is_absent => *present += 1,
                _ => runs.push(((!is_absent).into(), is_absent.into())),
            }
            factors.extend((!is_absent).then_some(factor));
        }
        let (trace, bound) = (own.trace.iter().copied().map(Decimal).collect(), Decimal(own.bound));
        Factors { widths: own.widths.clone(), runs, factors, trace, bound, stop: own.stop }
    }
}

impl Factors {
    pub fn approximation(self) -> Checked<Approximation> {
        let Factors { widths, runs, factors, trace, bound: Decimal(bound), stop } = self;
        let count = |part: fn(&(u8, u8)) -> u8| runs.iter().map(|run| usize::from(part(run))).sum();
        let [present, absent]: [usize; 2] = [count(|run| run.0), count(|run| run.1)];
        let network = Network::new(&widths).map_err(|error| error.to_string())?;
        if (present, present + absent) != (factors.len(), network.weights()) {
            return Err("the number of factors is wrong".into());
        }
        let (mut factors, mut all) = (factors.into_iter(), (Vec::new(), Vec::new()));
        for (present, absent) in runs {
            all.extend(factors.by_ref().take(present.into()));
            all.extend(std::iter::repeat_n(ABSENT, absent.into()));
        }
        let ((locations, ln_scales), trace) = (all, trace.into_iter().map(|own| own.0).collect());
        Ok(Approximation { widths, locations, ln_scales, trace, bound, stop })
    }
}
