//! The ties between the default network's weights. Both are linear maps, so a draw is still a plain
//! ReLU network.
//!
//! **The stream.** In each hidden layer the second unit mirrors the first, so that together they carry
//! z = relu(z) − relu(−z). Each layer adds that z to its own first unit, and the last layer's is the
//! location. So the location is an additive model of the inputs, plus a term from every hidden layer.
//!
//! **Smooth hats.** Each hat hands its curvature down to the two below it, so that its line weighs a
//! parabola on its interval: line += (its area/its parent's) × its parent's line, with area
//! (mid − lo)(hi − mid).
//!
//! A weight that a tie sets keeps its parameter, which then moves only its prior.

use std::ops::Range;

use heavytail_kernels::{Basis, Network};

#[derive(Clone, Debug, Default)]
pub(crate) struct Wiring {
    /// Each layer's weights and width. There are none without a stream.
    layers: Vec<(Range<usize>, usize)>,
    /// The look-up layer's weights and width.
    lines: (Range<usize>, usize),
    /// From coarse to fine.
    links: Vec<Link>,
}

/// A hat, and its share of its parent. Each is the index of its line's first weight.
#[derive(Clone, Copy, Debug)]
struct Link {
    child: usize,
    parent: usize,
    share: f32,
}

impl Wiring {
    /// For a stream, `network` has a hidden layer, and at least two units in each and in its look-up layer.
    pub fn new(network: &Network, has_stream: bool) -> Wiring {
        let (mut own, mut at) = (Wiring::default(), 0);
        for layer in network.layers() {
            own.layers.extend(has_stream.then(|| (at..at + layer.weights(), layer.outputs())));
            at += layer.weights();
        }
        let width = network.lookup().map_or(2, |lookup| lookup.outputs());
        own.lines = (at..network.weights(), width);
        for &basis in network.lookup().map_or(&[][..], |lookup| lookup.bases()) {
            if let Basis::Hats(hats) = basis {
                own.link(at, 0..hats + 1);
            }
            at += basis.lines() * width;
        }
        own
    }

    /// Links the hats inside an interval of knots, of the basis whose weights begin at `first`.
    fn link(&mut self, first: usize, knots: Range<usize>) {
        let mid = |knots: &Range<usize>| knots.start.midpoint(knots.end);
        let area = |knots: &Range<usize>| (mid(knots) - knots.start) * (knots.end - mid(knots));
        for half in [knots.start..mid(&knots), mid(&knots)..knots.end] {
            if half.len() > 1 {
                let [child, parent] =
                    [&half, &knots].map(|own| first + (mid(own) - 1) * self.lines.1);
                self.links.push(Link {
                    child,
                    parent,
                    share: area(&half) as f32 / area(&knots) as f32,
                });
                self.link(first, half);
            }
        }
    }

    /// Turns free weights into the network's.
    pub fn push_forward(&self, weights: &mut [f32]) {
        for &Link { child, parent, share } in &self.links {
            self.add_line(weights, child, parent, share);
        }
        self.set_carries(weights, 1.0);
        self.for_each_mirrored(weights, |line| line[1] = -line[0]);
    }

    /// Turns a gradient in the network's weights into one in the free weights.
    pub fn pull_back(&self, gradient: &mut [f32]) {
        self.for_each_mirrored(gradient, |line| line[0] -= std::mem::take(&mut line[1]));
        self.set_carries(gradient, 0.0);
        for &Link { child, parent, share } in self.links.iter().rev() {
            self.add_line(gradient, parent, child, share);
        }
    }

    fn add_line(&self, values: &mut [f32], to: usize, from: usize, share: f32) {
        let width = self.lines.1;
        if let Ok([to, from]) = values.get_disjoint_mut([to..to + width, from..from + width]) {
            to.iter_mut().zip(from).for_each(|(to, from)| *to += share * *from);
        }
    }

    /// Sets the weights from each pair of mirrored units into the next layer's first unit.
    fn set_carries(&self, values: &mut [f32], value: f32) {
        for (weights, width) in self.layers.iter().skip(1) {
            values[weights.start + width] = value;
            values[weights.start + 2 * width] = -value;
        }
    }

    /// Calls `visit` with the weights from each bias, unit and line into a hidden layer.
    fn for_each_mirrored(&self, values: &mut [f32], mut visit: impl FnMut(&mut [f32])) {
        let Some((_, hidden)) = self.layers.split_last() else { return };
        for (weights, width) in hidden.iter().chain([&self.lines]) {
            values[weights.clone()].chunks_exact_mut(*width).for_each(&mut visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use heavytail_kernels::{Lookup, Workspace};

    use super::*;

    /// One input, two hidden layers of three, and six hats on the knots 0 to 7.
    fn network() -> Network {
        let lookup = Lookup::new(&[Basis::Hats(6)], 2).unwrap();
        Network::new(&[1, 3, 3, 1]).unwrap().with_lookup(lookup).unwrap()
    }

    #[test]
    fn the_stream_carries_a_line_and_the_widest_hat_a_parabola() {
        let (network, mut output) = (network(), [0.0]);
        let mut weights = vec![0.0; network.weights()];
        // The input's weight into the stream, and that of the hat at knot 3.
        (weights[3], weights[22 + 2 * 2]) = (2.0, 12.0);
        Wiring::new(&network, true).push_forward(&mut weights);
        for (x, knot) in
            [-50.0, 0.5].into_iter().flat_map(|x| (0..8u8).map(move |k| (x, f32::from(k))))
        {
            network
                .predict_row(&mut Workspace::default(), &weights, &[x, knot], &mut output)
                .unwrap();
            assert_relative_eq!(output[0], 2.0 * x + knot * (7.0 - knot), epsilon = 1e-4);
        }
    }

    #[test]
    fn pulling_back_is_the_transpose() {
        let (wiring, count) = (Wiring::new(&network(), true), network().weights());
        let slopes: Vec<f32> = (0..count).map(|k| (k as f32).sin()).collect();
        let value = |mut weights: Vec<f32>| {
            wiring.push_forward(&mut weights);
            weights.iter().zip(&slopes).map(|(a, b)| a * b).sum::<f32>()
        };
        let mut pulled = slopes.clone();
        wiring.pull_back(&mut pulled);
        for (k, pulled) in pulled.into_iter().enumerate() {
            let unit = (0..count).map(|own| f32::from(own == k)).collect();
            assert_relative_eq!(pulled, value(unit) - value(vec![0.0; count]), epsilon = 1e-5);
        }
    }
}
