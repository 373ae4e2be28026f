//! Bounds on the mixture's outputs.
//!
//! The mean depends on the exponential of one shape output, and on the product of others. Unbounded, a
//! heavy-tailed weight could give one row any mean at all. So each is softened: x ↦ x/√(1 + x²/c²).
//!
//! Far outside an open bound, the location no longer changes the law. Its weights could grow without
//! limit, and between the rows it would come back inside at any size. So it is reflected there.

use super::Law;

/// 1/c² for the log scale, for the shoulder's logit and offset, and for the tail's logit.
pub(super) const CURVATURES: [f32; 4] = [1.0 / 16.0, 1.0 / 25.0, 1.0 / 100.0, 1.0 / 25.0];

/// A shape output within its bound, and the derivative.
#[inline(always)]
pub(super) fn softened(x: f32, curvature: f32) -> (f32, f32) {
    let near = x.clamp(-1e15, 1e15);
    let ratio = (1.0 + near * near * curvature).sqrt().recip();
    (near * ratio, ratio * ratio * ratio)
}

/// A location on the inner side of a mirror, and the derivative. There is none if `inwards` is 0.
#[inline(always)]
pub(super) fn reflected(location: f32, (mirror, inwards): (f32, f32)) -> (f32, f32) {
    let is_outside = (location - mirror) * inwards < 0.0;
    if is_outside { (2.0 * mirror - location, -1.0) } else { (location, 1.0) }
}

/// Bounds the outputs of `rows` rows, and leaves the derivative of each in `slopes`. Only a
/// mixture has so many outputs, so those of other laws stay as they are.
pub(crate) fn soften(law: &Law, outputs: &mut [f32], rows: usize, slopes: &mut Vec<f32>) {
    slopes.clear();
    let Law::Mixture(mixture) = law else { return };
    if rows == 0 || outputs.len() != rows * (1 + CURVATURES.len()) {
        return;
    }
    slopes.resize(outputs.len(), 1.0);
    if let Some(mirror) = mixture.mirror() {
        for (location, slope) in outputs[..rows].iter_mut().zip(&mut *slopes) {
            (*location, *slope) = reflected(*location, mirror);
        }
    }
    if mixture.is_bulk() {
        outputs[rows..].fill(0.0);
        return slopes[rows..].fill(0.0);
    }
    let shapes = outputs.chunks_mut(rows).zip(slopes.chunks_mut(rows)).skip(1);
    for ((values, slopes), curvature) in shapes.zip(CURVATURES) {
        for (x, slope) in values.iter_mut().zip(slopes) {
            (*x, *slope) = softened(*x, curvature);
        }
    }
}

/// Turns derivatives in the outputs that [`soften`] gave into derivatives in those that it took.
pub(crate) fn pull_back(derivatives: &mut [f32], slopes: &[f32]) {
    derivatives.iter_mut().zip(slopes).for_each(|(own, slope)| *own *= slope);
}

#[cfg(test)]
mod tests {
    use heavytail_kernels::{Support, Tail};

    use super::*;
    use crate::model::likelihood::Family;

    /// Above 0, with its mirror at −4.
    fn law() -> Law {
        let support = Support {
            low: 0.0,
            high: f64::INFINITY,
            step: 0.0,
            origin: 0.0,
            open: Some(Tail::Lower),
        };
        let family = Family::Mixture(support);
        family.law(&family.typical(1e-4, 1.0))
    }

    #[test]
    fn a_location_far_outside_an_open_bound_is_reflected() {
        let (mut outputs, mut slopes) = ([-7.0, 0.0, 0.0, 0.0, 0.0], Vec::new());
        soften(&law(), &mut outputs, 1, &mut slopes);
        assert_eq!((outputs[0], slopes[0]), (-1.0, -1.0));
    }

    #[test]
    fn shapes_are_bounded_and_the_location_is_not() {
        let (mut outputs, mut slopes) = ([1e30, 1e30, -1e30, 1e30, 0.0], Vec::new());
        soften(&law(), &mut outputs, 1, &mut slopes);
        approx::assert_relative_eq!(&outputs[..], &[1e30, 4.0, -5.0, 10.0, 0.0][..]);
    }

    #[test]
    fn the_bulk_has_no_shape() {
        let (mut outputs, mut slopes) = ([2.0; 5], Vec::new());
        soften(&law().bulk(), &mut outputs, 1, &mut slopes);
        assert_eq!(
            (outputs, &slopes[..]),
            ([2.0, 0.0, 0.0, 0.0, 0.0], &[1.0, 0.0, 0.0, 0.0, 0.0][..])
        );
    }

    #[test]
    fn the_slopes_are_the_derivatives() {
        let at = |x: f32| {
            let (mut outputs, mut slopes, mut ones) = ([x; 5], Vec::new(), [1.0; 5]);
            soften(&law(), &mut outputs, 1, &mut slopes);
            pull_back(&mut ones, &slopes);
            (outputs, ones)
        };
        let (below, above) = (at(2.99).0, at(3.01).0);
        for (k, slope) in at(3.0).1.into_iter().enumerate() {
            approx::assert_abs_diff_eq!(slope, (above[k] - below[k]) / 0.02, epsilon = 1e-3);
        }
    }
}
