//! The values that a plot shows, against known answers.

use std::f64::consts::TAU;
use std::io;
use std::iter;

use approx::assert_abs_diff_eq;
use clap::Parser;
use heavytail::{Interval, Posterior};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Dxsm;

use crate::fitted::Fitted;
use crate::options::Options;
use crate::plot::compute::calibration::Calibration;
use crate::plot::compute::effects::{Effects, Grid};
use crate::plot::compute::{relevance, reliability, sample};
use crate::read;
use crate::table::Table;

const SEED: u64 = 1;

fn options() -> Options {
    Options::parse_from(
        format!("fit --threads 1 --effort 0.1 --level 0.99 --seed {SEED}").split(' '),
    )
}

fn generate(header: &str, rows: usize, row: impl Fn(&mut Pcg64Dxsm) -> String) -> Table {
    let mut random = Pcg64Dxsm::seed_from_u64(SEED + rows as u64);
    let rows: String = (0..rows).map(|_| row(&mut random) + "\n").collect();
    read::training::read(format!("{header}\n{rows}").into(), &options()).unwrap().0
}

fn fit(table: &Table) -> Posterior {
    Fitted::new(table, &options(), &mut io::sink()).unwrap().posterior
}

fn normal(random: &mut Pcg64Dxsm) -> f64 {
    let [radius, angle]: [f64; 2] = random.random();
    (-2.0 * (1.0 - radius).ln()).sqrt() * (TAU * angle).cos()
}

fn poisson(mean: f64, random: &mut Pcg64Dxsm) -> f64 {
    let products = iter::successors(Some(1.0), |product| Some(product * random.random::<f64>()));
    products.skip(1).take_while(|&product| product > (-mean).exp()).count() as f64
}

/// The greatest distance of the coverage from the diagonal.
fn miscalibration(posterior: &Posterior, table: &Table) -> f64 {
    let calibration = Calibration::new(posterior, table, 1).unwrap();
    let distance = |level: f64| (calibration.coverage(level) - level).abs();
    sample::grid(0.0, 1.0, 21).into_iter().map(distance).fold(0.0, f64::max)
}

#[test]
fn an_additive_truth_gives_back_its_effects_in_order() {
    let truths: [fn(f64) -> f64; 3] =
        [|x| 4.0 * (TAU * x).sin(), |level| [0.0, 4.0, 1.0][level as usize], |count| 0.7 * count];
    let table = generate("wave,level,count,idle,y", 500, |random| {
        let [wave, idle]: [f64; 2] = random.random();
        let [level, count] = [3, 4].map(|values| f64::from(random.random_range(0..values)));
        let mean: f64 = truths.iter().zip([wave, level, count]).map(|(f, x)| f(x)).sum();
        format!("{wave},L{level},{count},{idle},{}", mean + 0.5 * normal(random))
    });
    let (posterior, options) = (fit(&table), options());
    let ranked = relevance::ranked(&posterior, &table, SEED).unwrap();
    assert!(ranked.iter().map(|own| own.0).take(3).eq(0..3), "{ranked:?}");

    let effects = Effects::new(&posterior, &table, &options).unwrap();
    let (mut inside, mut all) = (0, 0);
    for (column, expected) in [Grid::Curve, Grid::Levels, Grid::Points].into_iter().enumerate() {
        let (grid, points) = effects.of(column).unwrap();
        assert_eq!(grid, expected);
        let centre = table.column(column).map(truths[column]).sum::<f64>() / table.rows() as f64;
        for point in points {
            let truth = truths[column](point.value) - centre;
            assert_abs_diff_eq!(point.mean, truth, epsilon = 0.6);
            assert!(point.credible.high - point.credible.low < 1.5, "{point:?}");
            inside += usize::from(point.credible.contains(truth));
            all += 1;
        }
    }
    assert!(inside * 10 >= all * 8, "{inside} of {all}");
}

#[test]
fn a_pure_interaction_is_no_main_effect() {
    let table = generate("a,b,y", 2000, |random| {
        let [a, b] = [(); 2].map(|()| random.random_range(-1.0..1.0));
        format!("{a},{b},{}", 10.0 * a * b + 0.1 * normal(random))
    });
    let options = Options::parse_from("fit --threads 1 --level 0.999".split(' '));
    let few = table.select(&Vec::from_iter(0..300));
    let (_, points) = Effects::new(&fit(&few), &table, &options).unwrap().of(0).unwrap();
    // Over 128 rows, 10b has a mean of 0 ± 0.5, which the band must allow for.
    let Interval { low, high } = points[0].credible;
    assert!(high - low > 1.5 && points[0].mean.abs() < 2.0, "{:?}", points[0]);
}

#[test]
fn counts_zeros_and_events_are_calibrated_unless_spoiled() {
    let laws: [fn(f64, &mut Pcg64Dxsm) -> f64; 3] = [
        |x, random| poisson(3.0 * x * x, random),
        |x, random| (4.0 * x - 2.0 + normal(random)).max(0.0),
        |x, random| f64::from(random.random_bool(x)),
    ];
    for law in laws {
        let table = |rows, spoil: fn(f64) -> f64| {
            generate("x,y", rows, |random| {
                let x = random.random();
                format!("{},{}", spoil(x), law(x, random))
            })
        };
        let posterior = fit(&table(600, |x| x));
        let [sound, spoiled] =
            [|x| x, |x| 1.0 - x].map(|spoil| miscalibration(&posterior, &table(2000, spoil)));
        assert!(sound < 0.07 && spoiled > 0.15, "{sound}, {spoiled}");
    }
}

#[test]
fn a_weight_counts_as_so_many_copies_of_its_row() {
    let mut table = generate("x,y", 40, |random| format!("{},{}", normal(random), normal(random)));
    let posterior = fit(&table);
    let copies = table.select(&Vec::from_iter((0..40).chain([0; 60])));
    table.weights = Some(iter::once(61.0).chain([1.0; 39]).collect());
    let [weighted, copied] = [&table, &copies].map(|table| miscalibration(&posterior, table));
    assert_abs_diff_eq!(weighted, copied, epsilon = 1e-4);

    let lines = sample::by_weight(&table, 100, SEED).lines;
    assert_eq!((lines.len(), lines.iter().filter(|&&line| line == 2).count()), (100, 61));
}

#[test]
fn bins_keep_equal_chances_together_and_weigh_their_rows() {
    let mut table = generate("x,y", 100, |_| "0,0".to_owned());
    table.y = Some([[3.0; 25], [5.0; 25], [3.0; 25], [5.0; 25]].concat());
    table.weights = Some([[1.0; 25], [1.0; 25], [1.0; 25], [3.0; 25]].concat());
    let means = [[3.5; 50], [4.5; 50]].concat();
    let bins = reliability::bins(&means, &table, Interval { low: 3.0, high: 5.0 });
    let shares: Vec<_> = bins.iter().map(|bin| (bin.predicted, bin.observed)).collect();
    assert_eq!(shares, [(0.25, 0.5), (0.75, 0.75)]);
    assert_abs_diff_eq!(bins[0].error.high, 0.5 + 54f64.sqrt().recip(), epsilon = 1e-12);
}
