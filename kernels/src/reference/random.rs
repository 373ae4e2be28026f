//! Random words, and the draws that they stand for.

use std::f64::consts::PI;

use crate::dist::{Density, Stream};
use crate::error::Error;

/// Threefry-2×32 (Salmon, Moraes, Dror and Shaw, 2011).
fn threefry(rounds: usize, counter: [u32; 2], key: [u32; 2]) -> [u32; 2] {
    let schedule = [key[0], key[1], key[0] ^ key[1] ^ 0x1BD1_1BDA];
    let inject = |[a, b]: [u32; 2], count: usize| {
        let second = schedule[(count + 1) % 3].wrapping_add(count as u32);
        [a.wrapping_add(schedule[count % 3]), b.wrapping_add(second)]
    };
    let rotations = [13, 15, 26, 6, 17, 29, 16, 24].into_iter().cycle();
    (1..=rounds).zip(rotations).fold(inject(counter, 0), |[a, b], (round, rotation)| {
        let sum = a.wrapping_add(b);
        let mixed = [sum, b.rotate_left(rotation) ^ sum];
        if round % 4 == 0 { inject(mixed, round / 4) } else { mixed }
    })
}

/// The two words behind value `index` of a stream.
pub fn words(stream: Stream, index: u32) -> [u32; 2] {
    threefry(13, [index, stream.step], [stream.key as u32, (stream.key >> 32) as u32])
}

/// The draw that [`Stream::fill`] makes of two words.
///
/// # Errors
/// If the density is invalid.
pub fn draw(density: Density, [a, b]: [u32; 2]) -> Result<f64, Error> {
    density.prepare()?;
    let ln_u = ((f64::from(a / 2) + 0.5) / 2f64.powi(31)).ln();
    let sine = (PI * f64::from(b.cast_signed()) / 2f64.powi(32)).sin();
    let gaussian = (-2.0 * ln_u).sqrt() * sine;
    Ok(match density {
        Density::StudentT(dof) => (dof * (-2.0 / dof * ln_u).exp_m1()).sqrt() * sine,
        Density::SinhNormal => gaussian.sinh(),
        Density::Gaussian => gaussian,
    })
}

#[cfg(test)]
mod tests {
    use super::{draw, threefry};
    use crate::backend::{Backend, dispatch_twice};
    use crate::dist::Density;

    /// JAX's `threefry_2x32`, which has 20 rounds, gives these words.
    #[test]
    fn twenty_rounds_give_the_words_of_another_implementation() {
        assert_eq!(threefry(20, [0; 2], [0; 2]), [0x6b20_0159, 0x99ba_4efe]);
        assert_eq!(threefry(20, [!0; 2], [!0; 2]), [0x1cb9_96fc, 0xbb00_2be7]);
        let (counter, key) = ([0x243f_6a88, 0x85a3_08d3], [0x1319_8a2e, 0x0370_7344]);
        assert_eq!(threefry(20, counter, key), [0xc492_3a9c, 0x483d_f7a0]);
    }

    #[test]
    fn extreme_words_give_finite_draws() {
        let words = [0, 1, u32::MAX / 2, u32::MAX / 2 + 1, u32::MAX];
        let students = [1.0, 3.0, 1e15].map(Density::StudentT);
        for density in students.into_iter().chain([Density::SinhNormal, Density::Gaussian]) {
            let family = density.prepare().unwrap().family;
            for pair in words.into_iter().flat_map(|a| words.map(|b| [a, b])) {
                let expected = draw(density, pair).unwrap();
                for backend in Backend::available() {
                    let mut found = [f32::NAN];
                    dispatch_twice!(backend, |simd| {
                        family
                            .transform([simd.word(pair[0]), simd.word(pair[1])])
                            .store_some(&mut found)
                    });
                    let error = (f64::from(found[0]) - expected).abs();
                    assert!(
                        error <= 1e-5 * expected.abs() + 1e-4,
                        "{backend:?} {density:?} {pair:?}"
                    );
                }
            }
        }
    }
}
