//! Keeping a sparse network inside the range of `f32`.
//!
//! Multiplying the weights into a ReLU by t, and those out of it by 1/t, leaves the function as it is. In
//! its tails the prior is linear in ln t, so a unit slides along that symmetry until its weights on one side
//! are near σ, and the others near 1/σ. The function never shows it, but the arithmetic breaks down there.

use crate::model::{Candidate, Place};

/// Above this ln σ a sleeping weight could matter, and a unit cannot slide far enough to do harm.
const NEGLIGIBLE: f32 = -20.0;

/// Rescales each hidden unit, so that its largest `awake` weights in and out are of one size.
pub(super) fn balance(candidate: &Candidate, awake: &[usize], position: &mut [f64]) {
    if candidate.ln_scales.iter().any(|&ln_scale| ln_scale > NEGLIGIBLE) {
        return;
    }
    let is_awake = |(k, _): &(usize, Place)| awake.binary_search(k).is_ok();
    let edges: Vec<_> = candidate.places().enumerate().filter(is_awake).collect();
    // Lines feed the first hidden layer too, and are not among these edges.
    let first = usize::from(candidate.network.lookup().is_some());
    let mut units: Vec<_> =
        edges.iter().map(|(_, own)| (own.layer, own.to)).filter(|own| own.0 >= first).collect();
    units.sort_unstable();
    units.dedup();
    for (layer, unit) in units {
        let side = |is_on: &dyn Fn(&Place) -> bool| -> Vec<usize> {
            edges.iter().filter(|(_, own)| is_on(own)).map(|&(k, _)| k).collect()
        };
        let ins = side(&|own| (own.layer, own.to) == (layer, unit));
        let outs = side(&|own| (own.layer, own.from) == (layer + 1, unit));
        // In a tail, ln |θ| is |u| + ln σ, less a constant.
        let largest = |side: &[usize]| {
            side.iter()
                .map(|&k| position[k].abs() + f64::from(candidate.ln_scales[k]))
                .reduce(f64::max)
        };
        let Some((into, out_of)) = largest(&ins).zip(largest(&outs)) else { continue };
        let shift = (out_of - into) / 2.0;
        let shifts = || ins.iter().map(|&k| (k, shift)).chain(outs.iter().map(|&k| (k, -shift)));
        if shifts().all(|(k, shift)| position[k].abs() + shift > super::switch::AWAKE) {
            shifts().for_each(|(k, shift)| position[k] += shift * position[k].signum());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_keeps_its_product_and_evens_its_sides() {
        let candidate =
            Candidate::plain(&[1, 1, 1], heavytail_kernels::Density::StudentT(3.0), -40.0);
        let mut position = [-18.0, 20.0, 0.5, -60.0];
        balance(&candidate, &[0, 1, 3], &mut position);
        assert_eq!(position, [-38.0, 40.0, 0.5, -40.0]);
    }
}
