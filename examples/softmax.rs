//! Trains a classifier with a loss of its own, on the kernels alone:
//! `cargo run --release --example softmax`.

use std::f32::consts::TAU;
use std::ops::Range;

use anyhow::{Result, ensure};
use heavytail_kernels::{Adam, Density, Gradients, Network, Stream, Table, Workspace};

const CLASSES: usize = 3;
const TRAINING: Range<usize> = 0..2000;
const HELD_OUT: Range<usize> = 2000..3000;
const STEPS: u16 = 400;

/// The arm of a pinwheel that a point is on. No straight line separates the arms.
fn class_of(point: &[f32]) -> usize {
    let turns = (point[1].atan2(point[0]) + 1.5 * point[0].hypot(point[1])) / TAU;
    (turns.rem_euclid(1.0) * CLASSES as f32) as usize % CLASSES
}

/// The logits z of one row, from outputs that are stored class by class.
fn logits(outputs: &[f32], row: usize) -> [f32; CLASSES] {
    std::array::from_fn(|class| outputs[class * outputs.len() / CLASSES + row])
}

/// Returns Σ ln p(label) for p = softmax(z), and replaces each zₖ by its derivative [k = label] − pₖ.
fn log_likelihood(labels: &[usize], outputs: &mut [f32]) -> f64 {
    let mut total = 0.0;
    for (row, &label) in labels.iter().enumerate() {
        let z = logits(outputs, row);
        let largest = z.into_iter().fold(f32::MIN, f32::max);
        let ln_sum = largest + z.iter().map(|z| (z - largest).exp()).sum::<f32>().ln();
        for (class, z) in z.into_iter().enumerate() {
            outputs[class * labels.len() + row] = f32::from(class == label) - (z - ln_sum).exp();
        }
        total += f64::from(z[label] - ln_sum);
    }
    total
}

fn main() -> Result<()> {
    let (network, mut workspace) = (Network::new(&[2, 32, 32, CLASSES])?, Workspace::default());
    let backend = workspace.backend();

    let mut x = vec![0.0; 2 * HELD_OUT.end];
    Stream { key: 1, step: 0 }.fill(backend, Density::Gaussian, &mut x)?;
    let (table, labels) = (Table::new(&x, 2)?, x.chunks(2).map(class_of).collect::<Vec<_>>());

    let (mut weights, mut gradient) = (vec![0.0; network.weights()], vec![0.0; network.weights()]);
    Stream { key: 1, step: 1 }.fill(backend, Density::Gaussian, &mut weights)?;
    weights.iter_mut().for_each(|weight| *weight *= 0.2);

    let mut adam = Adam::new(backend, &weights);
    let mut loss = |rows: Range<usize>, outputs: &mut [f32]| log_likelihood(&labels[rows], outputs);
    for step in 0..STEPS {
        gradient.fill(0.0);
        let into = Gradients { weights: Some(&mut gradient), inputs: None };
        let total = network.backpropagate(
            &mut workspace,
            &weights,
            &table,
            &[TRAINING],
            &mut loss,
            into,
        )?;
        adam.ascend(0.02 * f32::from(STEPS - step) / f32::from(STEPS), &gradient, &mut weights)?;
        if step % 100 == 0 {
            println!("step {step:3}: cross-entropy {:.3}", -total / TRAINING.len() as f64);
        }
    }

    let mut outputs = vec![0.0; CLASSES * HELD_OUT.len()];
    network.predict(&mut workspace, &weights, &table, HELD_OUT, &mut outputs)?;
    let right = labels[HELD_OUT].iter().enumerate().filter(|&(row, &label)| {
        let z = logits(&outputs, row);
        (0..CLASSES).all(|class| class == label || z[class] < z[label])
    });
    let accuracy = right.count() as f64 / HELD_OUT.len() as f64;
    println!("held-out accuracy {accuracy:.3}");
    ensure!(accuracy > 0.95, "the held-out accuracy should be above 0.95");
    Ok(())
}
