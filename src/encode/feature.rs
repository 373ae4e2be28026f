//! One input of the network, as a function of one column.

use super::Affine;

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
    /// asinh(map(x)), which spreads out a skewed column.
    Warp(Affine),
    /// min(max(map(x), 0), 1), which lets one weight act on one stretch of the column.
    Ramp(Affine),
}

impl Transform {
    #[inline]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Transform::Identity => x,
            Transform::Warp(map) => map.apply(x).asinh(),
            Transform::Ramp(map) => map.apply(x).clamp(0.0, 1.0),
        }
    }

    fn slope(self, x: f64) -> f64 {
        match self {
            Transform::Identity => 1.0,
            Transform::Warp(map) => 1.0 / (map.scale * map.apply(x).hypot(1.0)),
            Transform::Ramp(map) => f64::from((0.0..1.0).contains(&map.apply(x))) / map.scale,
        }
    }
}

impl Feature {
    #[inline]
    pub fn apply(&self, x: f64) -> f64 {
        self.standard.apply(self.transform.apply(x))
    }

    /// The derivative in the column, at `x`.
    pub fn slope(&self, x: f64) -> f64 {
        let scale = self.standard.scale;
        if scale == 0.0 { 0.0 } else { self.transform.slope(x) / scale }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn slopes_match_finite_differences() {
        let (map, standard) =
            (Affine { centre: 1.0, scale: 4.0 }, Affine { centre: 0.2, scale: 3.0 });
        for transform in [Transform::Identity, Transform::Warp(map), Transform::Ramp(map)] {
            let feature = Feature { column: 0, transform, standard };
            for x in [-7.0, 2.0, 9.0] {
                let difference = (feature.apply(x + 1e-5) - feature.apply(x - 1e-5)) / 2e-5;
                assert_relative_eq!(feature.slope(x), difference, max_relative = 1e-8);
            }
        }
    }
}
