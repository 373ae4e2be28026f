//! Fits one layer by least squares, with the kernels alone: `cargo run --release --example layer`.

use heavytail_kernels::{Activation, Adam, Density, Error, Layer, Stream, Workspace};

const ROWS: usize = 1000;
const STEPS: u16 = 300;

fn main() -> Result<(), Error> {
    let (layer, mut workspace) = (Layer::new(3, 1)?, Workspace::default());
    let backend = workspace.backend();

    // A bias, then a weight for each input.
    let truth = [0.5, 1.0, -2.0, 0.0];
    let (mut x, mut targets) = (vec![0.0; ROWS * layer.inputs()], vec![0.0; ROWS]);
    Stream { key: 1, step: 0 }.fill(backend, Density::Gaussian, &mut x)?;
    layer.forward(&mut workspace, &truth, &x, Activation::Identity, &mut targets)?;

    let (mut weights, mut y) = ([0.0; 4], vec![0.0; ROWS]);
    let mut adam = Adam::new(backend, &weights);
    for step in 0..STEPS {
        layer.forward(&mut workspace, &weights, &x, Activation::Identity, &mut y)?;
        // The gradient of −½(target − y)² in y is the residual.
        y.iter_mut().zip(&targets).for_each(|(y, target)| *y = target - *y);
        let mut gradient = [0.0; 4];
        layer.backward(&mut workspace, &weights, &x, &y, &mut gradient, None)?;
        adam.ascend(0.1 * f32::from(STEPS - step) / f32::from(STEPS), &gradient, &mut weights)?;
    }
    println!("backend {backend:?}\ntruth   {truth:.3?}\nfitted  {weights:.3?}");
    Ok(())
}
