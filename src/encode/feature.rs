//! One dense input of the network, as a function of one column.

use super::{Affine, Coding};

/// x ↦ `standard(transform(x))`
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Feature {
    pub column: usize,
    pub transform: Transform,
    pub standard: Affine,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Transform {
    Identity,
    /// The position among the column's knots.
    Rank,
    /// 1 for a blank, and otherwise 0.
    Blank,
    /// asinh(map(x)). Only a posterior from format 1 has these two.
    #[cfg_attr(not(feature = "serde"), allow(dead_code, reason = "only format 1 has it"))]
    Warp(Affine),
    /// min(max(map(x), 0), 1)
    #[cfg_attr(not(feature = "serde"), allow(dead_code, reason = "only format 1 has it"))]
    Ramp(Affine),
}

impl Feature {
    /// The input and its derivative at `x`, under its column's `coding`. At a blank, any input but
    /// the blank's own is 0.
    #[inline]
    pub fn at(&self, coding: &Coding, x: f64) -> (f64, f64) {
        let (value, slope) = match self.transform {
            Transform::Blank => (x.is_nan().into(), 0.0),
            _ if x.is_nan() => return (0.0, 0.0),
            Transform::Identity => (x, 1.0),
            Transform::Rank => coding.position(x),
            Transform::Warp(map) => {
                (map.apply(x).asinh(), (map.scale * map.apply(x).hypot(1.0)).recip())
            }
            Transform::Ramp(map) => {
                let share = map.apply(x);
                (share.clamp(0.0, 1.0), f64::from((0.0..1.0).contains(&share)) / map.scale)
            }
        };
        let scale = self.standard.scale;
        (self.standard.apply(value), if scale == 0.0 { 0.0 } else { slope / scale })
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;
    use crate::encode::Knots;

    #[test]
    fn slopes_match_finite_differences() {
        let (map, standard) =
            (Affine { centre: 1.0, scale: 4.0 }, Affine { centre: 0.2, scale: 3.0 });
        let coding = Coding::Number(Knots { knots: vec![0.0, 1.0, 5.0], ..Knots::default() });
        for transform in
            [Transform::Identity, Transform::Rank, Transform::Warp(map), Transform::Ramp(map)]
        {
            let at = |x| Feature { column: 0, transform, standard }.at(&coding, x);
            for x in [-7.0, 2.0, 9.0] {
                assert_relative_eq!(
                    at(x).1,
                    (at(x + 1e-5).0 - at(x - 1e-5).0) / 2e-5,
                    max_relative = 1e-8
                );
            }
        }
    }
}
