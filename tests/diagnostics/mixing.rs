use approx::assert_relative_eq;
use heavytail::diagnostics::Mixing;

type Change = fn(f64, f64) -> f64;

/// Chains that `arviz_values.py` also makes. `change` takes the chain's number and a draw.
fn autoregressive(chains: u32, length: usize, memory: f64, change: Change) -> Vec<Vec<f64>> {
    let mut state = 1u64;
    let chain = |number: u32| {
        let mut value = 0.0;
        let draw = |_| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            value = memory * value + (state >> 11) as f64 / 2f64.powi(53) - 0.5;
            change(number.into(), value)
        };
        (0..length).map(draw).collect()
    };
    (0..chains).map(chain).collect()
}

#[test]
fn matches_arviz() {
    let same: Change = |_, draw| draw;
    // R-hat, bulk and tail effective size from ArviZ 0.23.4.
    let cases: [(_, _, _, Change, _); 9] = [
        (4, 250, 0.0, same, [0.998514063, 1051.14477, 1037.33357]),
        (4, 1000, 0.95, same, [1.04042457, 161.431681, 458.851082]),
        (2, 200, -0.7, same, [0.99829378, 1040.824, 308.303555]),
        (3, 101, 0.5, same, [1.00828523, 105.171238, 110.213176]),
        (4, 4, 0.0, same, [1.06294054, 19.2659197, 19.2659197]),
        (8, 64, 0.5, |chain, draw| draw + 0.3 * chain, [2.37562876, 11.256583, 43.9574854]),
        (4, 200, 0.2, |chain, draw| draw * 3f64.powf(chain), [1.66154427, 500.365391, 35.0682762]),
        (4, 100, 0.6, |_, draw| (3.0 * draw).floor(), [1.02437901, 136.540877, 159.288775]),
        (4, 300, 0.3, |_, draw| 1.0 / draw, [1.00139094, 1136.21526, 1095.32942]),
    ];
    for (chains, length, memory, change, expected) in cases {
        let found = Mixing::of(&autoregressive(chains, length, memory, change)).unwrap();
        let found = [found.r_hat, found.bulk_ess, found.tail_ess];
        assert_relative_eq!(found[..], expected[..], max_relative = 1e-7);
    }
}

#[test]
fn chains_that_never_move_have_not_converged() {
    for levels in [[0.0; 4], [0.0, 1.0, 2.0, 3.0]] {
        let mixing = Mixing::of(&levels.map(|level| [level; 100])).unwrap();
        assert_eq!((mixing.r_hat, mixing.bulk_ess, mixing.tail_ess), (f64::INFINITY, 0.0, 0.0));
    }
}

#[test]
fn a_trend_shows_in_a_single_chain() {
    let rising: Vec<f64> = (0..100).map(f64::from).collect();
    assert!(Mixing::of(&[rising]).unwrap().r_hat > 1.5);
}

/// Every lag counts here, so a sum taken lag by lag would not finish.
#[test]
fn long_chains_in_different_modes_are_worth_one_draw_each() {
    let chains = autoregressive(2, 1 << 17, 0.0, |chain, draw| draw + 100.0 * chain);
    assert!(Mixing::of(&chains).unwrap().bulk_ess < 4.0);
}

#[test]
fn bad_chains_are_refused() {
    let message = |chains: &[&[f64]]| Mixing::of(chains).unwrap_err().to_string();
    assert!(message(&[]).contains("number of chains"));
    assert!(message(&[&[1.0, 2.0, 3.0]]).contains("at least 4"));
    assert!(message(&[&[1.0; 4], &[1.0; 5]]).contains("found 5"));
    assert!(message(&[&[1.0, 2.0, 3.0, f64::NAN]]).contains("NaN"));
}
