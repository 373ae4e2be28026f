//! The mixture of logistic laws.

use approx::assert_relative_eq;
use heavytail_kernels::reference::MixtureRow;
use heavytail_kernels::*;
use proptest::array::uniform2;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

const TOLERANCE: f64 = 1e-5;
const INFINITY: f64 = f64::INFINITY;
const COIN: Support = Support { low: 0.0, high: 1.0, step: 1.0, origin: 0.0, open: None };
pub const USUAL: LogisticMixture = LogisticMixture {
    ln_scale: -0.5,
    floor: 0.125,
    offsets: [0.5, -1.0],
    widths: [3.0, 20.0],
    logits: [-1.5, -3.0],
    support: Support::REAL,
};

/// Each kind of support, with bounds and grids that `f32` holds exactly.
pub fn supports() -> Vec<Support> {
    let mut all = vec![COIN, Support { step: 0.5, origin: 0.125, ..Support::REAL }];
    for (low, high) in [(-INFINITY, INFINITY), (0.0, INFINITY), (-INFINITY, 3.0), (-2.0, 4.0)] {
        let bounded = Support { low, high, ..Support::REAL };
        all.extend([0.0, 2.0, 1.0, 1.0 / 64.0].map(|step| Support { step, ..bounded }));
        all.extend(low.is_finite().then_some(Support { open: Some(Tail::Lower), ..bounded }));
        all.extend(high.is_finite().then_some(Support { open: Some(Tail::Upper), ..bounded }));
    }
    all.retain(|support| !(support.high == 3.0 && support.step == 2.0));
    all
}

fn laws() -> impl Strategy<Value = LogisticMixture> {
    let ln_scale = prop_oneof![3 => -3.0..2.0, 1 => -8.0..14.0];
    let floor = prop_oneof![Just(0.0), 0.0..2.0];
    let widths = uniform2((0.0..5.0).prop_map(f64::exp));
    let logits = uniform2(prop_oneof![4 => -6.0..2.0, 1 => -20.0..20.0]);
    (ln_scale, floor, uniform2(-3.0..3.0), widths, logits, select(supports())).prop_map(
        |(ln_scale, floor, offsets, widths, logits, support): (f64, f64, _, _, _, _)| {
            let floor = floor * ln_scale.exp();
            LogisticMixture { ln_scale, floor, offsets, widths, logits, support }
        },
    )
}

/// Outputs around the bounds, and targets on the support from the mode to far out in the tails.
#[derive(Clone, Debug)]
struct Case {
    law: LogisticMixture,
    outputs: Vec<f32>,
    targets: Vec<f32>,
}

fn cases_of(len: impl Strategy<Value = usize>) -> impl Strategy<Value = Case> {
    (laws(), len, select(&[1, 2, 5][..]), 0f32..6.0, sources()).prop_map(
        |(law, len, count, ln_reach, mut source)| {
            let Support { low, high, step, origin, .. } = law.support;
            let scale = (law.floor + law.ln_scale.exp()) as f32;
            let mut spread = || {
                let pairs =
                    source.uniform(len, scale).into_iter().zip(source.uniform(len, ln_reach));
                pairs.map(|(near, ln)| 2.0 * near * ln.max(0.0).exp()).collect::<Vec<_>>()
            };
            let (shifts, noise) = (spread(), spread());
            let anchors = [low, high, 0.5].map(|at| if at.is_finite() { at as f32 } else { 1.0 });
            let mut outputs: Vec<_> =
                shifts.iter().zip(anchors.iter().cycle()).map(|(shift, at)| shift + at).collect();
            let observe = |(f, noise): (&f32, f32)| {
                let y = f64::from(f + noise).clamp(-1e5, 1e5);
                let y = if step > 0.0 { origin + step * ((y - origin) / step).round() } else { y };
                y.clamp(low, high) as f32
            };
            let targets = outputs.iter().zip(noise).map(observe).collect();
            outputs.extend(source.uniform((count - 1) * len, 2.0));
            Case { law, outputs, targets }
        },
    )
}

impl Case {
    fn outputs_of(&self, row: usize) -> Vec<f64> {
        self.outputs[row..].iter().step_by(self.targets.len()).map(|&value| value.into()).collect()
    }

    fn scale(&self, row: usize) -> f64 {
        self.law.floor + (self.law.ln_scale + self.outputs_of(row).get(1).unwrap_or(&0.0)).exp()
    }

    /// The values of `of` at one row, each with its change when f, y or s move by a relative
    /// 2e-6 of the distances involved.
    fn expect(&self, row: usize, of: impl Fn(&MixtureRow, f64) -> Vec<f64>) -> Vec<(f64, f64)> {
        let (outputs, y) = (self.outputs_of(row), f64::from(self.targets[row]));
        let at = |shift: f64, stretch: f64| {
            let (ln_scale, floor) = (self.law.ln_scale + stretch, self.law.floor * stretch.exp());
            let outputs = [&[outputs[0] + shift], &outputs[1..]].concat();
            let law = LogisticMixture { ln_scale, floor, ..self.law };
            of(&MixtureRow::new(&law, &outputs).unwrap(), y)
        };
        let slack = 2e-6 * ((y - outputs[0]).abs() + self.scale(row));
        let [middle, shifted, stretched] = [at(0.0, 0.0), at(slack, 0.0), at(0.0, 2e-6)];
        let change = |k: usize| (shifted[k] - middle[k]).abs() + (stretched[k] - middle[k]).abs();
        (0..middle.len()).map(|k| (middle[k], change(k))).collect()
    }
}

fn parts(fit: MixtureFit) -> Vec<f64> {
    [&[fit.log_likelihood], &fit.gradient[..]].concat()
}

fn differentiate(
    law: &LogisticMixture,
    backend: Backend,
    outputs: &mut [f32],
    y: f32,
) -> MixtureFit {
    let observations = Observations { targets: &[y], weights: &[1.0], power: 1.0 };
    law.differentiate(backend, outputs, observations).unwrap()
}

/// Each row's mean and variance, and the means' derivatives.
fn moments(law: &LogisticMixture, backend: Backend, outputs: &[f32], rows: usize) -> [Vec<f32>; 3] {
    let [mut means, mut variances, mut slopes] =
        [vec![f32::NAN; rows], vec![f32::NAN; rows], outputs.to_vec()];
    law.means(backend, outputs, &mut means).unwrap();
    law.variances(backend, outputs, &mut variances).unwrap();
    law.differentiate_means(backend, &mut slopes, rows).unwrap();
    [means, variances, slopes]
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn the_log_likelihood_matches_the_reference(
        case in cases_of(lengths()),
        power in 0.1..100.0,
        mut source in sources(),
    ) {
        let (law, len) = (case.law, case.targets.len());
        let weights: Vec<_> = source.uniform(len, 2.0).iter().map(|w| (w + 1.0).max(0.0)).collect();
        let (mut slopes, mut totals) = (vec![(0.0, 0.0); 5 * len], [(0.0, 0.0); 8]);
        let mut densities = Vec::new();
        for row in 0..len {
            let expected = case.expect(row, |law, y| {
                let (fit, slopes) = law.log_likelihood(y);
                [parts(fit), slopes.to_vec()].concat()
            });
            let bounded = |(value, change): (f64, f64), unit: f64, weight: f64| {
                (weight * value, weight * (change + TOLERANCE * (unit + value.abs())))
            };
            let weight = power * f64::from(weights[row]);
            densities.push(bounded(expected[0], 1.0, 1.0));
            for (total, &expected) in totals.iter_mut().zip(&expected) {
                let (value, bound) = bounded(expected, 1.0, weight);
                *total = (total.0 + value, total.1 + bound);
            }
            for (k, &expected) in expected[8..].iter().enumerate() {
                let unit = if k == 0 { case.scale(row).recip() } else { 1.0 };
                slopes[k * len + row] = bounded(expected, unit, weight);
            }
        }
        for backend in backends() {
            let mut outputs = case.outputs.clone();
            let observations = Observations { targets: &case.targets, weights: &weights, power };
            let fit = law.differentiate(backend, &mut outputs, observations).unwrap();
            for (k, (found, &(expected, bound))) in outputs.into_iter().zip(&slopes).enumerate() {
                assert_near(found, expected, bound, (backend, "output", k / len, k % len));
            }
            for (k, (found, (expected, bound))) in parts(fit).into_iter().zip(totals).enumerate() {
                assert_near(found, expected, bound, (backend, "part", k));
            }
            let (mut peaks, mut sums) = (vec![f32::MIN; len], vec![0.0; len]);
            for _ in 0..2 {
                law.add_density(backend, &case.outputs, &case.targets, [&mut peaks, &mut sums]).unwrap();
            }
            for (row, &(expected, bound)) in densities.iter().enumerate() {
                assert_near(peaks[row] + (sums[row] / 2.0).ln(), expected, bound, (backend, row));
            }
        }
    }

    #[test]
    fn tails_match_the_reference(
        mut case in cases_of(1..40usize),
        tail in select(&[Tail::Lower, Tail::Upper][..]),
        nudge in select(&[0.0, 1e-4, -1e-4][..]),
    ) {
        case.targets.iter_mut().for_each(|at| *at += nudge);
        let len = case.targets.len();
        for backend in backends() {
            let (mut masses, mut densities) = (vec![0.0; len], vec![0.0; len]);
            for _ in 0..2 {
                let sums = [&mut masses[..], &mut densities];
                case.law.add_tail(backend, &case.outputs, &case.targets, tail, sums).unwrap();
            }
            for row in 0..len {
                let expected = case.expect(row, |law, at| <[f64; 2]>::from(law.tail(at, tail)).into());
                for (found, (value, change)) in [masses[row], densities[row]].iter().zip(expected) {
                    // The reference cancels between an open bound and a point just inside it.
                    let bound = change + TOLERANCE * value + if nudge == 0.0 { 1e-28 } else { 1e-14 };
                    assert_near(found / 2.0, value, bound, (backend, row));
                }
            }
        }
    }

    #[test]
    fn moments_match_the_reference(case in cases_of(1..4usize)) {
        let (law, len) = (case.law, case.targets.len());
        let Support { low, high, step, open, .. } = law.support;
        let tolerance = if step > 0.0 { 2e-4 } else { 5e-5 };
        for row in 0..len {
            let outputs = case.outputs_of(row);
            let (mean, variance, slopes) = MixtureRow::new(&law, &outputs).unwrap().moments();
            let (scale, widest) = (case.scale(row), law.widths[0].max(law.widths[1]));
            let spread = (scale * widest + step).min(high - low);
            // Truncation takes mass off one bound, which cancels if most of it is on the other.
            let cancels = open.is_some() && (high - low).is_finite();
            let least = if cancels { TOLERANCE } else { 1e-9 } * spread * spread;
            for backend in backends() {
                let [means, variances, found] = moments(&law, backend, &case.outputs, len);
                let bound = 2e-7 * mean.abs() + TOLERANCE * spread + 1e-4 * step;
                assert_near(means[row], mean, bound, (backend, "mean", row));
                let bound = tolerance * variance + least;
                assert_near(variances[row], variance, bound, (backend, "variance", row));
                for (k, &found) in found[row..].iter().step_by(len).enumerate() {
                    let unit = if k == 0 { spread / scale } else { spread };
                    let bound = tolerance * (unit + slopes[k].abs());
                    assert_near(found, slopes[k], bound, (backend, "slope", k, row));
                }
            }
        }
    }

    #[test]
    fn extreme_rows_give_no_nan(
        support in select(supports()),
        (ln_scale, floor) in (select(&[-40.0, 0.0, 40.0][..]), select(&[0.0, 1e17][..])),
        (offsets, widths) in (uniform2(select(&[-1e12, 0.0, 1e12][..])), uniform2(select(&[1.0, 1e12][..]))),
        logits in uniform2(select(&[-20.0, 0.0, 20.0][..])),
        picks in prop::collection::vec((select(&[0.0, 1e-40, 1.0, 50.0, 1e9, 1e20, f32::MAX][..]), any::<bool>()), 6 * 33).no_shrink(),
    ) {
        let law = LogisticMixture { ln_scale, floor, offsets, widths, logits, support };
        let values: Vec<f32> = picks.iter().map(|&(value, flip)| if flip { -value } else { value }).collect();
        let (targets, outputs) = values.split_at(33);
        for backend in backends() {
            let mut slopes = outputs.to_vec();
            let observations = Observations { targets, weights: &[1.0; 33], power: 1.0 };
            let fit = law.differentiate(backend, &mut slopes, observations).unwrap();
            assert!(parts(fit).iter().all(|sum| sum.is_finite()), "{backend:?} {fit:?}");
            assert!(slopes.iter().all(|slope| slope.is_finite()), "{backend:?} {slopes:?}");

            let [means, variances, slopes] = moments(&law, backend, outputs, 33);
            let is_inside = |&mean: &f32| mean.is_finite() && (support.low..=support.high).contains(&mean.into());
            assert!(means.iter().all(is_inside), "{backend:?} {means:?}");
            assert!(variances.iter().all(|v| (0.0..=f32::MAX).contains(v)), "{backend:?} {variances:?}");
            assert!(slopes.iter().all(|slope| slope.is_finite()), "{backend:?} {slopes:?}");
            for tail in [Tail::Lower, Tail::Upper] {
                let (mut masses, mut densities) = ([0.0; 33], [0.0; 33]);
                law.add_tail(backend, outputs, targets, tail, [&mut masses, &mut densities]).unwrap();
                assert!(masses.iter().all(|mass| (0.0..1.00001).contains(mass)), "{backend:?} {masses:?}");
                assert!(densities.iter().all(|d| (0.0..=f32::MAX).contains(d)), "{backend:?} {densities:?}");
            }
        }
    }
}

#[test]
fn the_reference_matches_finite_differences() {
    let outputs = [0.7, 0.2, -0.3, 0.4, 0.9];
    for (support, y) in supports().into_iter().flat_map(|support| [(support, 0.0), (support, 4.0)])
    {
        let (law, row) = (LogisticMixture { support, ..USUAL }, MixtureRow::new);
        let at = |outputs: &[f64]| row(&law, outputs).unwrap();
        let ((fit, slopes), (_, _, mean_slopes)) =
            (at(&outputs).log_likelihood(y), at(&outputs).moments());
        for k in 0..5 {
            let expected =
                partial(|outputs| at(outputs).log_likelihood(y).0.log_likelihood, &outputs, k);
            assert_near(slopes[k], expected, 1e-7, (support, y, k));
            if y == 0.0 && support.step != 1.0 / 64.0 {
                let expected = partial(|outputs| at(outputs).moments().0, &outputs, k);
                assert_near(mean_slopes[k], expected, 1e-6, (support, k));
            }
        }
        let under = |settings: &[f64]| {
            let [ln_scale, o1, o2, w1, w2, l1, l2] = settings.try_into().unwrap();
            let (offsets, widths, logits) = ([o1, o2], [w1, w2].map(f64::exp), [l1, l2]);
            let law = LogisticMixture { ln_scale, offsets, widths, logits, ..law };
            row(&law, &outputs).unwrap().log_likelihood(y).0.log_likelihood
        };
        let settings =
            [&[law.ln_scale][..], &law.offsets, &law.widths.map(f64::ln), &law.logits].concat();
        for (k, &slope) in fit.gradient.iter().enumerate() {
            assert_near(slope, partial(under, &settings, k), 1e-7, (support, y, k));
        }
    }
}

#[test]
fn the_reference_matches_closed_forms() {
    let single = |support, f: f64| {
        let (offsets, widths) = ([0.0; 2], [1.0; 2]);
        let law = LogisticMixture { ln_scale: 0.0, floor: 1.0, offsets, widths, support, ..USUAL };
        MixtureRow::new(&law, &[f]).unwrap()
    };
    let (mean, variance, _) = single(Support::REAL, 3.0).moments();
    assert_relative_eq!(mean, 3.0, epsilon = 1e-9);
    assert_relative_eq!(variance, 4.0 * std::f64::consts::PI.powi(2) / 3.0, epsilon = 1e-6);
    let (coin, chance) = (single(COIN, 2.5), 1.0 / (1.0 + (-1f64).exp()));
    assert_relative_eq!(coin.log_likelihood(1.0).0.log_likelihood, chance.ln(), epsilon = 1e-12);
    assert_relative_eq!(coin.moments().1, chance * (1.0 - chance), epsilon = 1e-12);
    // Far outside an open bound, the law is exponential.
    let open = single(Support { low: 0.0, open: Some(Tail::Lower), ..Support::REAL }, -100.0);
    assert_relative_eq!(open.moments().0, 2.0, epsilon = 1e-6);
    assert_relative_eq!(open.tail(2.0, Tail::Upper).0, (-1f64).exp(), epsilon = 1e-12);
    assert_relative_eq!(open.tail(2.0, Tail::Lower).1, (-1f64).exp() / 2.0, epsilon = 1e-12);
}

#[test]
fn derivatives_are_zero_where_a_value_is_cut() {
    for (backend, support) in
        backends().into_iter().flat_map(|b| supports().into_iter().map(move |s| (b, s)))
    {
        let law = LogisticMixture { support, ..USUAL };
        for (k, value, setting) in [(1, 45.0, 0), (2, 25.0, 5), (3, 2e15, 1), (4, 25.0, 6)] {
            for value in [value, -value] {
                let mut outputs = [0.3, 0.0, 0.0, 0.0, 0.0];
                outputs[k] = value;
                assert_eq!(moments(&law, backend, &outputs, 1)[2][k], 0.0, "{backend:?} {k}");
                let fit = differentiate(&law, backend, &mut outputs, 1.0);
                assert_eq!((outputs[k], fit.gradient[setting]), (0.0, 0.0), "{backend:?} {k}");
            }
        }
    }
}

/// The tail's density is 10⁻¹² of the bulk's at its peak, so the bulk counts 31 scales out.
#[test]
fn a_narrow_part_counts_beside_a_far_wider_one() {
    let (offsets, widths, logits) = ([0.0; 2], [1e12; 2], [0.0; 2]);
    let law = LogisticMixture { ln_scale: 0.0, floor: 0.0, offsets, widths, logits, ..USUAL };
    let (expected, _) = MixtureRow::new(&law, &[0.0]).unwrap().log_likelihood(31.0);
    for backend in backends() {
        let found = differentiate(&law, backend, &mut [0.0], 31.0);
        assert_near(found.log_likelihood, expected.log_likelihood, 1e-4, backend);
    }
}

#[test]
fn moments_survive_any_ratio_of_scale_to_place() {
    for backend in backends() {
        // So wide a law is a fair coin between two bounds.
        for step in [0.0, 0.01] {
            let support = Support { low: 0.0, high: 1.0, step, ..Support::REAL };
            let law = LogisticMixture { ln_scale: 40.0, offsets: [0.0; 2], support, ..USUAL };
            let [mean, variance, _] = moments(&law, backend, &[0.3], 1);
            assert_near(mean[0], 0.5, 1e-6, backend);
            assert_near(variance[0], 0.25, 1e-6, backend);
        }
        let [near, far] = [0.0, 1e9].map(|f| moments(&USUAL, backend, &[f], 1));
        assert_eq!(near[1..], far[1..]);
        // Every part is exponential, on a scale that the bound's last place dwarfs.
        let support = Support { low: 1e9, open: Some(Tail::Lower), ..Support::REAL };
        let law = LogisticMixture { support, widths: [1.0; 2], ..USUAL };
        let [mean, variance, _] = moments(&law, backend, &[0.0], 1);
        assert_eq!(mean[0], 1e9);
        assert_near(variance[0].sqrt(), law.floor + law.ln_scale.exp(), 1e-5, backend);
    }
}

#[test]
fn a_rare_event_keeps_its_relative_accuracy() {
    let law = LogisticMixture { widths: [1.0, 1.5], support: COIN, ..USUAL };
    for f in [-5.0, -20.0, -40.0] {
        let (expected, ..) = MixtureRow::new(&law, &[f.into()]).unwrap().moments();
        for backend in backends() {
            assert_near(
                moments(&law, backend, &[f], 1)[0][0],
                expected,
                2e-5 * expected,
                (backend, f),
            );
        }
    }
}

#[test]
fn nan_reaches_the_results_unless_its_target_has_no_weight() {
    for (backend, support) in
        backends().into_iter().flat_map(|b| supports().into_iter().map(move |s| (b, s)))
    {
        let law = LogisticMixture { support, ..USUAL };
        for k in 0..5 {
            let mut outputs = [0.0; 5];
            outputs[k] = f32::NAN;
            let [mean, variance, _] = moments(&law, backend, &outputs, 1);
            assert!(mean[0].is_nan() && variance[0].is_nan(), "{backend:?} {support:?} {k}");
            assert!(differentiate(&law, backend, &mut outputs, 1.0).log_likelihood.is_nan());
        }
        assert!(differentiate(&law, backend, &mut [0.0], f32::NAN).log_likelihood.is_nan());
        let (mut outputs, unseen) =
            ([1.0; 5], Observations { targets: &[f32::NAN], weights: &[0.0], power: 1.0 });
        let fit = law.differentiate(backend, &mut outputs, unseen).unwrap();
        assert_eq!((fit, outputs), (MixtureFit::default(), [0.0; 5]));
    }
}

#[test]
fn atoms_are_the_grid_and_the_censored_bounds() {
    let open = Support { low: 0.0, high: 2.0, open: Some(Tail::Lower), ..Support::REAL };
    assert_eq!([0.0, 1.0, 2.0].map(|y| open.is_atom(y)), [false, false, true]);
    assert!(
        Support { open: None, ..open }.is_atom(0.0)
            && Support { step: 1.0, ..Support::REAL }.is_atom(7.0)
    );
}

#[test]
fn bad_settings_and_lengths_are_errors() {
    let (backend, real) = (Backend::default(), Support::REAL);
    let supports = [
        Support { low: 1.0, high: 1.0 + 1e-12, ..real },
        Support { low: 1e300, ..real },
        Support { high: f64::NAN, ..real },
        Support { step: 1e-40, ..real },
        Support { origin: INFINITY, ..real },
        Support { open: Some(Tail::Upper), ..real },
        Support { open: Some(Tail::Lower), ..COIN },
    ];
    let laws = [
        LogisticMixture { ln_scale: 41.0, ..USUAL },
        LogisticMixture { floor: -1.0, ..USUAL },
        LogisticMixture { offsets: [0.0, f64::NAN], ..USUAL },
        LogisticMixture { widths: [1.0, 0.5], ..USUAL },
        LogisticMixture { logits: [21.0, 0.0], ..USUAL },
    ];
    for law in supports.map(|support| LogisticMixture { support, ..USUAL }).iter().chain(&laws) {
        assert!(
            matches!(law.means(backend, &[0.0], &mut [0.0]), Err(Error::Range { .. })),
            "{law:?}"
        );
    }
    for (values, rows) in
        (0..12).flat_map(|values| [0, 1, 2, usize::MAX].map(|rows| (values, rows)))
    {
        let result = USUAL.differentiate_means(backend, &mut [0.0; 12][..values], rows);
        assert_eq!(
            result.is_ok(),
            [1, 2, 5].iter().any(|&count| rows.checked_mul(count) == Some(values))
        );
    }
    for (weights, power) in [(&[1.0; 2][..], 1.0), (&[1.0], -1.0)] {
        let observations = Observations { targets: &[0.0], weights, power };
        assert!(USUAL.differentiate(backend, &mut [0.0], observations).is_err());
    }
    assert!(USUAL.add_density(backend, &[0.0], &[0.0], [&mut [0.0], &mut []]).is_err());
    assert!(USUAL.add_tail(backend, &[0.0], &[0.0], Tail::Upper, [&mut [], &mut [0.0]]).is_err());
}
