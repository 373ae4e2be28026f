//! Thompson sampling: maximises a noisy function by always trying the best point of one posterior
//! draw. A draw is optimistic where the data are thin, so this explores without a rule for it.

use heavytail::{Data, Draw, Error, Mcmc, Model};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

type Point = [f64; 2];

/// Two hills on the unit square. The higher has its top, of height 1, at (0.7, 0.3).
fn truth([a, b]: Point) -> f64 {
    let hill = |top: Point| (-8.0 * ((a - top[0]).powi(2) + (b - top[1]).powi(2))).exp();
    hill([0.7, 0.3]).max(0.6 * hill([0.2, 0.8]))
}

/// Climbs the draw's gradient from several starts, and returns the highest point that it meets.
fn maximise(draw: &mut Draw, random: &mut Pcg64Dxsm) -> Result<Point, Error> {
    let mut best = (f64::NEG_INFINITY, [0.0; 2]);
    for _ in 0..10 {
        let mut point: Point = random.random();
        for step in 1..=50 {
            let slope = draw.gradient(&point)?;
            let rate = 0.2 / f64::from(step) / slope[0].hypot(slope[1]).max(1e-12);
            point = [0, 1].map(|k| (point[k] + rate * slope[k]).clamp(0.0, 1.0));
            let value = draw.value(&point)?;
            if value > best.0 {
                best = (value, point);
            }
        }
    }
    Ok(best.1)
}

fn main() -> Result<(), Error> {
    let mut random = Pcg64Dxsm::seed_from_u64(1);
    let (mut x, mut y) = (Vec::<Point>::new(), Vec::new());
    let mut batch: Vec<Point> = (0..20).map(|_| random.random()).collect();
    for round in 1..=8 {
        let height = batch.iter().copied().map(truth).sum::<f64>() / batch.len() as f64;
        println!(
            "round {round}: the {} points tried have a mean height of {height:.2}",
            batch.len()
        );
        y.extend(batch.iter().map(|&point| truth(point) + random.random_range(-0.05..0.05)));
        x.append(&mut batch);

        let data = Data::new(x.as_flattened(), 2, &y)?;
        let posterior = Model::default().sample(&data, &Mcmc::seeded(round).effort(0.5))?;
        for _ in 0..5 {
            let mut draw = posterior.draw(random.random_range(0..posterior.draws()))?;
            batch.push(maximise(&mut draw, &mut random)?);
        }
    }
    println!("next: {:.2?}; the top is at [0.70, 0.30]", batch[0]);
    Ok(())
}
