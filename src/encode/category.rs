//! A column of levels, each with a line of weights of its own.

use heavytail_kernels::Basis;

use crate::data::canonical;

/// The codes that the training rows have, in ascending order. A blank is one of them, and the last.
///
/// One more line stands for every other code. No row informs it, so in each draw it is a fresh
/// level from the prior, at the scale that the column's levels have shown.
#[derive(Clone, Debug)]
pub(crate) struct Levels(pub Vec<f64>);

impl Levels {
    pub fn new(codes: impl Iterator<Item = f64>) -> Levels {
        let mut codes: Vec<f64> = codes.map(canonical).collect();
        codes.sort_unstable_by(f64::total_cmp);
        codes.dedup_by_key(|code| code.to_bits());
        codes.shrink_to_fit();
        Levels(codes)
    }

    pub fn basis(&self) -> Basis {
        Basis::OneHot(self.0.len() + 1)
    }

    pub fn position(&self, code: f64) -> f32 {
        let code = canonical(code);
        self.0.binary_search_by(|own| own.total_cmp(&code)).unwrap_or(self.0.len()) as f32
    }
}

impl PartialEq for Levels {
    fn eq(&self, other: &Levels) -> bool {
        self.0.iter().map(|code| code.to_bits()).eq(other.0.iter().map(|code| code.to_bits()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_are_one_level_and_new_codes_share_the_spare_line() {
        let levels = Levels::new([7.0, f64::NAN, -0.0, -f64::NAN, 0.0, 7.0].into_iter());
        assert_eq!(levels.basis(), Basis::OneHot(4));
        let positions = [0.0, 7.0, f64::NAN, 3.0, -9.0].map(|code| levels.position(code));
        assert_eq!(positions, [0.0, 1.0, 2.0, 3.0, 3.0]);
    }
}
