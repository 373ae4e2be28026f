//! The look-up layer, as the dense product that it stands for.

use super::flush;
use crate::error::{Error, check_length};
use crate::shape::{Basis, Lookup, Network};

/// Writes the value of each hat inside the knots (lo, hi).
fn hats(lo: usize, hi: usize, position: f64, values: &mut [f64]) {
    let mid = (lo + hi) / 2;
    if mid > lo && position > lo as f64 && position < hi as f64 {
        let rising = (position - lo as f64) / (mid - lo) as f64;
        let falling = (hi as f64 - position) / (hi - mid) as f64;
        values[mid - 1] = rising.min(falling);
        hats(lo, mid, position, values);
        hats(mid, hi, position, values);
    }
}

/// The value of every function of every basis, for one row of positions.
fn basis_values(lookup: &Lookup, positions: &[f64]) -> Vec<f64> {
    let values = |(&basis, &position): (&Basis, &f64)| match basis {
        Basis::OneHot(lines) => (0..lines).map(|k| f64::from(position == k as f64)).collect(),
        Basis::Hats(lines) => {
            let mut values = vec![0.0; lines];
            hats(0, lines + 1, flush(position), &mut values);
            values
        }
    };
    lookup.bases().iter().zip(positions).flat_map(values).collect()
}

/// The values of the basis functions in each of `rows` rows.
fn design(lookup: &Lookup, positions: &[f64], rows: usize) -> Result<Vec<Vec<f64>>, Error> {
    let columns = lookup.bases().len();
    check_length("positions", positions.len(), rows.saturating_mul(columns))?;
    Ok((0..rows).map(|row| basis_values(lookup, &positions[row * columns..])).collect())
}

/// The matrix of [`Lookup::forward`], for `rows` rows.
///
/// # Errors
/// If a slice has the wrong length.
pub fn lookup_forward(
    lookup: &Lookup,
    weights: &[f64],
    positions: &[f64],
    rows: usize,
) -> Result<Vec<f64>, Error> {
    check_length("weights", weights.len(), lookup.weights())?;
    let mut y = Vec::new();
    for values in design(lookup, positions, rows)? {
        let mut sums = vec![0.0; lookup.outputs()];
        for (value, line) in values.iter().zip(weights.chunks(lookup.outputs())) {
            sums.iter_mut().zip(line).for_each(|(sum, &weight)| *sum += value * flush(weight));
        }
        y.extend(sums);
    }
    Ok(y)
}

/// The gradient in the weights of [`Lookup::backward`].
///
/// # Errors
/// If a slice has the wrong length.
pub fn lookup_backward(lookup: &Lookup, positions: &[f64], dy: &[f64]) -> Result<Vec<f64>, Error> {
    let (outputs, mut dweights) = (lookup.outputs(), vec![0.0; lookup.weights()]);
    let rows = dy.len() / outputs;
    check_length("the output matrix", dy.len(), rows * outputs)?;
    for (values, dy) in design(lookup, positions, rows)?.iter().zip(dy.chunks(outputs)) {
        for (value, line) in values.iter().zip(dweights.chunks_mut(outputs)) {
            line.iter_mut().zip(dy).for_each(|(sum, &delta)| *sum += value * flush(delta));
        }
    }
    Ok(dweights)
}

/// A network with a look-up, as one without: the basis functions are further inputs.
pub(super) struct DenseEquivalent<'a> {
    original: &'a Network,
    lookup: &'a Lookup,
    pub network: Network,
    pub weights: Vec<f64>,
    pub x: Vec<f64>,
}

impl<'a> DenseEquivalent<'a> {
    pub fn new(
        original: &'a Network,
        lookup: &'a Lookup,
        weights: &[f64],
        x: &[f64],
    ) -> Result<Self, Error> {
        let (inputs, units) = (original.inputs(), original.widths()[1]);
        let width = inputs + lookup.bases().len();
        check_length("weights", weights.len(), original.weights())?;
        check_length("the input matrix", x.len(), x.len() / width * width)?;
        let network =
            Network::new(&[&[inputs + lookup.lines()], &original.widths()[1..]].concat())?;

        let (layers, lines) = weights.split_at(weights.len() - lookup.weights());
        let (first, later) = layers.split_at((1 + inputs) * units);
        let padding = vec![0.0; units - lookup.outputs()];
        let lines = lines.chunks(lookup.outputs()).flat_map(|line| line.iter().chain(&padding));
        let weights = first.iter().chain(lines).chain(later).copied().collect();
        let expand = |row: &[f64]| [&row[..inputs], &basis_values(lookup, &row[inputs..])].concat();
        let x = x.chunks(width).flat_map(expand).collect();
        Ok(DenseEquivalent { original, lookup, network, weights, x })
    }

    /// Turns the gradients in these weights and inputs into those of the original.
    pub fn restore(&self, dweights: &[f64], dx: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (inputs, units) = (self.original.inputs(), self.original.widths()[1]);
        let (first, rest) = dweights.split_at((1 + inputs) * units);
        let (lines, later) = rest.split_at(self.lookup.lines() * units);
        let lines = lines.chunks(units).flat_map(|line| &line[..self.lookup.outputs()]);
        let dx = dx.chunks(self.network.inputs()).flat_map(|row| &row[..inputs]);
        (first.iter().chain(later).chain(lines).copied().collect(), dx.copied().collect())
    }
}
