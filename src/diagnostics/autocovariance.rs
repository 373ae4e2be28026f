//! Autocovariances by Fourier transform. Chains in different modes stay correlated at every lag,
//! so summing lag by lag would take time quadratic in their length.

use std::f64::consts::TAU;

use crate::base::mean;

/// The real and the imaginary part.
type Complex = (f64, f64);

/// The autocovariance at each lag, averaged over chains of `length` draws.
pub(super) fn mean_autocovariance(draws: &[f64], length: usize) -> Vec<f64> {
    // Padding keeps the end of a chain from wrapping round to its start.
    let size = (2 * length).next_power_of_two();
    let root = |k| (TAU * k as f64 / size as f64).sin_cos();
    let roots: Vec<Complex> = (0..size / 2).map(root).map(|(sin, cos)| (cos, -sin)).collect();
    let (mut powers, mut values) = (vec![(0.0, 0.0); size], Vec::with_capacity(size));
    for chain in draws.chunks(length) {
        let centre = mean(chain.iter().copied());
        values.clear();
        values.extend(chain.iter().map(|draw| (draw - centre, 0.0)));
        values.resize(size, (0.0, 0.0));
        transform(&mut values, &roots);
        powers.iter_mut().zip(&values).for_each(|(sum, (re, im))| sum.0 += re * re + im * im);
    }
    // The powers are real and even, so the transform is its own inverse up to a factor.
    transform(&mut powers, &roots);
    powers[..length].iter().map(|sum| sum.0 / size as f64 / draws.len() as f64).collect()
}

/// The radix-2 transform, in place. `roots` are the first half of the roots of unity.
fn transform(values: &mut [Complex], roots: &[Complex]) {
    let bits = values.len().ilog2();
    for index in 0..values.len() {
        let reversed = index.reverse_bits() >> (usize::BITS - bits);
        if index < reversed {
            values.swap(index, reversed);
        }
    }
    for level in 0..bits {
        for block in values.chunks_exact_mut(2 << level) {
            let (evens, odds) = block.split_at_mut(1 << level);
            for (k, (even, odd)) in evens.iter_mut().zip(odds).enumerate() {
                let root = roots[k << (bits - 1 - level)];
                let (re, im) = (odd.0 * root.0 - odd.1 * root.1, odd.0 * root.1 + odd.1 * root.0);
                (*even, *odd) = ((even.0 + re, even.1 + im), (even.0 - re, even.1 - im));
            }
        }
    }
}
