//! Weights that fit in bfloat16, in about 12.5 bits each and without loss.
//!
//! Nearly all of a draw's exponents lie in one window of 15, so they take 4 bits.

use serde::{Deserialize, Serialize};

use super::Checked;

/// The code of an exponent outside the window, and the size of that.
const OUTSIDE: u8 = 15;

#[derive(Serialize, Deserialize)]
pub(super) struct Halves {
    /// For each weight, its sign above the 7 bits of its fraction.
    fractions: Vec<u8>,
    /// The biased exponent at which the window starts.
    least: u8,
    /// Each weight's place in the window, two to a byte, the first in the lower half.
    codes: Vec<u8>,
    /// The biased exponents that are outside it, in order.
    others: Vec<u8>,
}

impl Halves {
    /// `None` if a weight needs more than 16 bits.
    pub fn new(weights: &[f32]) -> Option<Halves> {
        let split = |weight: &f32| {
            let bits = weight.to_bits();
            (bits as u16 == 0)
                .then_some(((bits >> 24 & 0x80 | bits >> 16 & 0x7F) as u8, (bits >> 23) as u8))
        };
        let (fractions, exponents): (Vec<u8>, Vec<u8>) =
            weights.iter().map(split).collect::<Option<_>>()?;
        let mut counts = [0usize; 256];
        exponents.iter().for_each(|&exponent| counts[usize::from(exponent)] += 1);
        let windows = (0..=u8::MAX).zip(counts.windows(OUTSIDE.into()));
        let (least, _) = windows.max_by_key(|(_, window)| window.iter().sum::<usize>())?;
        let code = |exponent: &u8| exponent.wrapping_sub(least).min(OUTSIDE);
        let codes =
            exponents.chunks(2).map(|pair| code(&pair[0]) | pair.get(1).map_or(0, code) << 4);
        let others = exponents.iter().copied().filter(|exponent| code(exponent) == OUTSIDE);
        Some(Halves { fractions, least, codes: codes.collect(), others: others.collect() })
    }

    pub fn weights(self) -> Checked<Vec<f32>> {
        let Halves { fractions, least, codes, others } = self;
        let (is_paired, mut others) =
            (codes.len() == fractions.len().div_ceil(2), others.into_iter());
        let weight = |(fraction, code): (u8, u8)| {
            let exponent = if code == OUTSIDE { others.next() } else { least.checked_add(code) };
            let (fraction, exponent) = (u32::from(fraction), u32::from(exponent?));
            Some(f32::from_bits((fraction & 0x80) << 24 | exponent << 23 | (fraction & 0x7F) << 16))
        };
        let codes = codes.into_iter().flat_map(|pair| [pair & 0xF, pair >> 4]);
        let weights: Option<_> = fractions.into_iter().zip(codes).map(weight).collect();
        let whole = weights.filter(|_| is_paired && others.next().is_none());
        whole.ok_or_else(|| "the weights do not have one exponent each".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bfloat16_comes_back_bit_for_bit() {
        for count in [0, 1, 7, 1 << 16] {
            let bits: Vec<u32> = (0..count).map(|k: u32| k.wrapping_mul(40_503) << 16).collect();
            let weights: Vec<f32> = bits.iter().copied().map(f32::from_bits).collect();
            let back = Halves::new(&weights).unwrap().weights().unwrap();
            assert_eq!(back.into_iter().map(f32::to_bits).collect::<Vec<_>>(), bits);
        }
    }

    #[test]
    fn a_finer_weight_is_not_taken() {
        assert!(Halves::new(&[1.0, 0.1]).is_none());
    }

    #[test]
    fn a_missing_or_spare_exponent_is_refused() {
        let halves = || Halves::new(&[1.0, 2.0, 0.0]).unwrap();
        assert_eq!(halves().others, [0]);
        assert!(Halves { others: vec![], ..halves() }.weights().is_err());
        assert!(Halves { others: vec![0, 0], ..halves() }.weights().is_err());
        assert!(Halves { codes: vec![0], others: vec![], ..halves() }.weights().is_err());
    }
}
