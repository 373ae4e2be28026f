//! Every use of a posterior. The fuzz targets share this file.

use heavytail::{Error, Posterior};

/// Calls each method at the rows of `x`, of which there are at least two. Every call must succeed.
#[allow(dead_code, reason = "the fuzz targets have no fit that is known to be sound")]
pub fn exercise(posterior: &Posterior, x: &[f64]) {
    call_each_method(posterior, x, Errors::Forbidden);
}

/// The same for a damaged file or an extreme model. A call may fail, but not panic or give NaN.
pub fn exercise_damaged(posterior: &Posterior, x: &[f64]) {
    call_each_method(posterior, x, Errors::Tolerated);
}

#[derive(Clone, Copy, PartialEq)]
enum Errors {
    Forbidden,
    Tolerated,
}

impl Errors {
    #[track_caller]
    fn check<T>(self, result: Result<T, Error>) -> Option<T> {
        match result {
            Err(error) if self == Errors::Forbidden => panic!("a sound fit failed: {error}"),
            result => result.ok(),
        }
    }

    #[track_caller]
    fn check_numbers(self, result: Result<Vec<f64>, Error>) {
        let values = self.check(result).unwrap_or_default();
        assert!(!values.iter().any(|value| value.is_nan()), "{values:?}");
    }
}

fn call_each_method(posterior: &Posterior, x: &[f64], errors: Errors) {
    assert!(!format!("{posterior:?} {}", posterior.diagnostics()).is_empty());
    // A fit shares every chain with itself, but a damaged one may have none.
    assert!(posterior.merge(posterior).is_err() || errors == Errors::Tolerated);
    for approximation in posterior.approximations() {
        assert_eq!(approximation.locations().len(), approximation.ln_scales().len());
    }
    assert_loads(posterior);
    let thinned = posterior.thin(3).unwrap();
    assert_eq!(thinned.draws(), posterior.draws().min(3));
    assert_loads(&thinned);
    assert!(!thinned.diagnostics().passed());

    if let Some(prediction) = errors.check(posterior.predict(x)) {
        let first = x[..x.len() / posterior.columns()].iter();
        let targets = &first.map(|&x| if x.is_nan() { 0.0 } else { x }).collect::<Vec<_>>()[..];
        let summaries = errors.check(prediction.summary(0.9, Some(targets)));
        // A refusal of the targets must not hide the intervals.
        let summaries = summaries.or_else(|| errors.check(prediction.summary(0.9, None)));
        for row in summaries.unwrap_or_default() {
            let intervals = [row.credible, row.predictive];
            assert!(intervals.iter().all(|ends| ends.low <= ends.high), "{row:?}");
            assert!(!row.mean.is_nan() && !row.log_density.is_some_and(f64::is_nan), "{row:?}");
        }
        errors.check_numbers(prediction.predictive_quantile(1e-20));
        errors.check_numbers(prediction.draws().map(|rows| rows.concat()));
        errors.check_numbers(prediction.draw_log_densities(targets).map(|rows| rows.concat()));
        errors.check_numbers(prediction.sd());
        errors.check_numbers(prediction.observations(1));
        let chances = errors.check(prediction.cdf(targets)).unwrap_or_default();
        assert!(chances.iter().all(|chance| (0.0..=1.0).contains(chance)), "{chances:?}");
    }
    errors.check_numbers(thinned.relevance(x));
    if let Some(mut predictor) = errors.check(posterior.predictor()) {
        for row in x.chunks(posterior.columns()).take(2) {
            let (summary, mut gradient) = (predictor.summary(row, 0.9), vec![0.0; row.len()]);
            errors.check_numbers(
                summary.map(|own| vec![own.mean, own.credible.low, own.predictive.high]),
            );
            errors.check_numbers(predictor.gradient(row, &mut gradient).map(|_| gradient));
        }
    }
    if let Some(mut draw) = errors.check(posterior.draw(0)) {
        let row = x.get(..posterior.columns()).unwrap_or(x);
        errors.check_numbers(draw.value(row).map(|value| vec![value]));
        errors.check_numbers(draw.gradient(row));
    }
}

pub fn assert_loads(posterior: &Posterior) {
    let bytes = postcard::to_stdvec(posterior).unwrap();
    assert_eq!(postcard::from_bytes(&bytes).as_ref(), Ok(posterior));
}
