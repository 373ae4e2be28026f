//! A network with a look-up layer, as the plain network that it equals.

use heavytail_kernels::Network;

/// The widths of that network: it has one more input for each line.
pub(crate) fn widths(network: &Network) -> Vec<usize> {
    let mut widths = network.widths().to_vec();
    widths[0] += network.lookup().map_or(0, |lookup| lookup.lines());
    widths
}

/// `values`, one for each weight, in that network's layout. A line has `absent` for the units that it
/// does not feed.
pub(crate) fn layout(network: &Network, values: &[f32], absent: f32) -> Vec<f32> {
    let Some(lookup) = network.lookup() else { return values.to_vec() };
    let (layers, lines) = values.split_at(values.len() - lookup.weights());
    let (width, first) = (network.widths()[1], (1 + network.inputs()) * network.widths()[1]);
    let padded = lines.chunks(lookup.outputs()).flat_map(|line| {
        line.iter().copied().chain(std::iter::repeat_n(absent, width - line.len()))
    });
    layers[..first].iter().copied().chain(padded).chain(layers[first..].iter().copied()).collect()
}
