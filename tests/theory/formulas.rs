use approx::assert_relative_eq;
use heavytail::Error;
use heavytail::theory::*;

const MILLION: usize = 1_000_000;

#[track_caller]
fn assert_value(found: Result<f64, Error>, expected: f64) {
    assert_relative_eq!(found.unwrap(), expected, epsilon = 0.0, max_relative = 1e-12);
}

#[test]
fn only_rough_outer_functions_lower_the_smoothness() {
    assert_eq!(effective_smoothness(&[4.0, 0.5, 3.0, 0.25]).unwrap(), [0.5, 0.125, 0.75, 0.25]);
    assert_value(harmonic_smoothness(&[1.0, 2.0, 4.0]), 4.0 / 7.0);
}

#[test]
fn rates_match_their_equations() {
    let (beta, t) = ([2.0, 0.5], [3.0, 1.0]);
    assert_value(minimax_rate(100_000, &beta, &t), 0.1);
    assert_value(minimax_rate(10_000, &beta, &[1.0, 1.0]), 0.1);
    assert_value(compositional_rate(MILLION, &beta, &t, 0.25, 0.0), 0.396_512_476_642_765);
    // Where the logarithm outweighs n, the other function sets the rate.
    assert_value(compositional_rate(MILLION, &beta, &t, 0.25, 1.0), 1.623_866_822_006_147);
    assert_value(low_dimensional_rate(MILLION, 2.0, 1.5, 0.0), 0.115_403_366_748_062);
    assert_value(low_dimensional_rate(MILLION, 2.0, 1.5, 1.0), 0.779_069_590_603_743);
    assert_value(
        anisotropic_besov_rate(MILLION, &[1.0, 2.0, 4.0], 0.25, 0.0),
        0.291_301_336_022_516,
    );
}

#[test]
fn a_rate_falls_below_one_where_n_passes_its_power_of_ln_n() {
    for (kappa, above, below) in [(0.0, 144, 145), (1.0, 770_818, 770_819)] {
        let rate = |rows| compositional_rate(rows, &[1.0], &[1.0], 0.05, kappa).unwrap();
        assert!(rate(above) > 1.0 && rate(below) < 1.0, "{kappa}");
    }
}

#[test]
fn the_divergence_matches_quadrature_of_its_definition() {
    assert_value(renyi_divergence(&[0.5, 1.0, 3.0], &[0.0; 3], 0.25), 0.344_198_865_166_82);
}

#[test]
fn the_divergence_is_right_at_the_extremes() {
    assert_eq!(renyi_divergence(&[1.0, 2.0], &[1.0, 2.0], 0.5), Ok(0.0));
    assert_value(renyi_divergence(&[1e-10, 0.0], &[0.0; 2], 0.5), 1.25e-21);
    assert_value(renyi_divergence(&[1e4, 1e50], &[0.0; 2], 0.5), 2.5e7 + 4f64.ln());
    for alpha in [1.0 - 1e-14, 1.0] {
        assert_value(renyi_divergence(&[1.0, 3.0], &[0.0; 2], alpha), 2.5);
    }
}

#[test]
fn bad_arguments_are_named() {
    let refusals = [
        (renyi_divergence(&[1.0], &[1.0], 0.0), "alpha"),
        (renyi_divergence(&[1.0], &[1.0], 1.5), "alpha"),
        (renyi_divergence(&[], &[], 0.5), "number of values"),
        (renyi_divergence(&[1.0], &[1.0, 2.0], 0.5), "values of g"),
        (renyi_divergence(&[f64::NAN], &[1.0], 0.5), "NaN"),
        (harmonic_smoothness(&[]), "number of values"),
        (minimax_rate(1, &[1.0], &[1.0]), "rows"),
        (minimax_rate(10, &[0.0], &[1.0]), "smoothness"),
        (minimax_rate(10, &[1.0], &[f64::NAN]), "dimension"),
        (minimax_rate(10, &[1.0, 1.0], &[1.0]), "dimensions"),
        (compositional_rate(10, &[1.0], &[1.0], 0.0, 0.0), "delta"),
        (low_dimensional_rate(10, 1.0, 1.0, -1.0), "kappa"),
    ];
    for (result, cause) in refusals {
        assert!(result.unwrap_err().to_string().contains(cause), "{cause}");
    }
}
