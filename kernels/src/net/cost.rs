//! The choice between a network's two layouts of activations.
//!
//! Panels fill their lanes at any width, but pack every weight and round the rows up to whole vectors.
//! Row-major products round the widths up, but skip the units that are off. The times here are in
//! vector multiply-adds, and were fitted to 150 random shapes.

use crate::backend::Backend;
use crate::gemm::row_major::is_tiny;
use crate::shape::Network;

/// Beyond this many rows, both times are in proportion to them.
const MANY_ROWS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pass {
    Forward,
    Backward,
}

impl Network {
    /// Whether row-major activations are the faster. A look-up runs only beside panels.
    pub(super) fn prefers_rows(&self, backend: Backend, rows: usize, pass: Pass) -> bool {
        let (rows, lanes) = (rows.min(MANY_ROWS) as u64, backend.0.lanes());
        let vectors = |count: u64| (count + u64::from(lanes) - 1) >> lanes.trailing_zeros();
        let (mut by_panels, mut by_rows) = (0, 0);
        for (index, layer) in self.layers().enumerate() {
            let (inputs, outputs) = (layer.inputs as u64, layer.outputs as u64);
            let products = if pass == Pass::Forward { 1 } else { 2 + u64::from(index > 0) };
            let line = vectors(outputs);
            let term = if index == 0 { line } else { line.min(line * 3 / 5 + 2) };
            let packing = if rows > 3 { 4 * inputs * line } else { 0 };
            // The multiply-adds, the packing of the weights, that of the rows, and the calls.
            by_panels += products * ((inputs + 1) * (outputs * vectors(rows) + 9 * line) + 180);
            let tiled = rows * inputs * term + packing + 7 * rows * (vectors(inputs) + line) + 360;
            let is_tiny = is_tiny(rows as usize, layer.inputs, line as usize);
            by_rows += products * if is_tiny { 6 * rows * inputs * line + 110 } else { tiled };
        }
        self.lookup.is_none() && by_rows < by_panels
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::dist::{Density, Stream};
    use crate::net::{Gradients, Table, Workspace};

    /// The least seconds of a pass by panels, and by rows.
    fn times(backend: Backend, network: &Network, rows: usize, pass: Pass) -> [f64; 2] {
        let normals = |len: usize, step: u32| {
            let mut values = vec![0.0; len];
            Stream { key: 1, step }.fill(backend, Density::Gaussian, &mut values).unwrap();
            values
        };
        let scale = (2.0 / network.widest() as f32).sqrt();
        let weights: Vec<f32> = normals(network.weights(), 0).iter().map(|w| w * scale).collect();
        let table = Table::new(&normals(rows * network.inputs(), 1), network.inputs()).unwrap();
        let (mut outputs, mut dweights) = (vec![0.0; rows], vec![0.0; weights.len()]);
        let (workspace, all) = (&mut Workspace::new(backend), 0..rows);
        [false, true].map(|by_rows| {
            let time = |_| {
                let (start, ranges) = (Instant::now(), (&table, std::slice::from_ref(&all)));
                let gradients = Gradients { weights: Some(&mut dweights), inputs: None };
                let (loss, one) = (&mut |_, _: &mut [f32]| 0.0, (&table, all.clone()));
                match (pass, by_rows) {
                    (Pass::Forward, true) => {
                        network.predict_rows(workspace, &weights, one, &mut outputs)
                    }
                    (Pass::Forward, false) => {
                        network.predict_panels(workspace, &weights, one, &mut outputs)
                    }
                    (_, true) => drop(
                        network.backpropagate_rows(workspace, &weights, ranges, loss, gradients),
                    ),
                    (_, false) => drop(
                        network.backpropagate_panels(workspace, &weights, ranges, loss, gradients),
                    ),
                }
                start.elapsed().as_secs_f64()
            };
            (0..30).map(time).fold(f64::MAX, f64::min)
        })
    }

    #[test]
    fn wide_layers_and_single_rows_go_by_rows_and_narrow_layers_by_panels() {
        let passes = |backend| [(backend, Pass::Forward), (backend, Pass::Backward)];
        for (backend, pass) in Backend::available().flat_map(passes) {
            let prefers = |width, rows| {
                Network::new(&[8, width, width, 1]).unwrap().prefers_rows(backend, rows, pass)
            };
            assert!(prefers(700, 64) && prefers(700, usize::MAX) && prefers(50, 1));
            assert!(!prefers(10, 1000) && !prefers(16, 256));
        }
    }

    #[test]
    #[ignore = "a measurement: run it with --release and --nocapture"]
    fn print_the_time_lost_to_wrong_choices() {
        let mut state = 1u64;
        let mut log_uniform = |low: f64, high: f64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (low * (high / low).powf((state >> 40) as f64 / f64::from(1 << 24))) as usize
        };
        let mut shapes = Vec::new();
        while shapes.len() < 200 {
            let (rows, inputs) = (log_uniform(1.0, 3000.0), log_uniform(1.0, 500.0));
            let hidden = vec![log_uniform(3.0, 1000.0); log_uniform(1.0, 9.0)];
            let network = Network::new(&[&[inputs], &hidden[..], &[1]].concat()).unwrap();
            shapes
                .extend((rows.max(16) * network.weights() < 20_000_000).then_some((network, rows)));
        }
        for backend in Backend::available() {
            for pass in [Pass::Forward, Pass::Backward] {
                let loss = |(network, rows): &(Network, usize)| {
                    let times = times(backend, network, *rows, pass);
                    times[usize::from(network.prefers_rows(backend, *rows, pass))]
                        / times[0].min(times[1])
                };
                let losses: Vec<f64> = shapes.iter().map(loss).collect();
                let mean = (losses.iter().map(|loss| loss.ln()).sum::<f64>() / 200.0).exp();
                let worst = losses.into_iter().fold(1.0, f64::max);
                println!(
                    "{backend:?}, {pass:?}: {mean:.3} times the better layout's time; at worst {worst:.2}"
                );
            }
        }
    }
}
