//! Soft bounds on the mixture's shape outputs: x ↦ x/√(1 + x²/c²).
//!
//! The mean depends on the exponential of one of them, and on the product of others. Unbounded, a
//! heavy-tailed weight could give one row any mean at all.

/// The bound c of the log scale, of the shoulder's logit and offset, and of the tail's logit.
const BOUNDS: [f32; 4] = [4.0, 5.0, 10.0, 5.0];

/// Bounds the shape outputs of `rows` rows, and leaves the derivative of each in `slopes`. Only a
/// mixture has so many outputs, so those of other laws stay as they are.
pub(crate) fn soften(outputs: &mut [f32], rows: usize, slopes: &mut Vec<f32>) {
    slopes.clear();
    if rows == 0 || outputs.len() != rows * (1 + BOUNDS.len()) {
        return;
    }
    slopes.resize(rows * BOUNDS.len(), 0.0);
    let shapes = outputs[rows..].chunks_mut(rows).zip(slopes.chunks_mut(rows));
    for ((values, slopes), bound) in shapes.zip(BOUNDS) {
        let curvature = (bound * bound).recip();
        for (x, slope) in values.iter_mut().zip(slopes) {
            let near = x.clamp(-1e15, 1e15);
            let ratio = (1.0 + near * near * curvature).sqrt().recip();
            (*x, *slope) = (near * ratio, ratio * ratio * ratio);
        }
    }
}

/// Turns derivatives in the outputs that [`soften`] gave into derivatives in those that it took.
pub(crate) fn pull_back(derivatives: &mut [f32], slopes: &[f32]) {
    let first = derivatives.len() - slopes.len();
    derivatives[first..].iter_mut().zip(slopes).for_each(|(own, slope)| *own *= slope);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_are_bounded_and_the_location_is_not() {
        let (mut outputs, mut slopes) = ([1e30, 1e30, -1e30, 1e30, 0.0], Vec::new());
        soften(&mut outputs, 1, &mut slopes);
        approx::assert_relative_eq!(&outputs[..], &[1e30, 4.0, -5.0, 10.0, 0.0][..]);
    }

    #[test]
    fn the_slopes_are_the_derivatives() {
        let at = |x: f32| {
            let (mut outputs, mut slopes, mut ones) = ([x; 5], Vec::new(), [1.0; 5]);
            soften(&mut outputs, 1, &mut slopes);
            pull_back(&mut ones, &slopes);
            (outputs, ones)
        };
        let (below, above) = (at(2.99).0, at(3.01).0);
        for (k, slope) in at(3.0).1.into_iter().enumerate() {
            approx::assert_abs_diff_eq!(slope, (above[k] - below[k]) / 0.02, epsilon = 1e-3);
        }
    }
}
