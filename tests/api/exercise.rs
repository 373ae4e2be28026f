//! Every use of a posterior. The fuzz targets share this file.

use heavytail::Posterior;

/// Calls each method at the rows of `x`. A call may fail, but must not panic or return nonsense.
pub fn exercise(posterior: &Posterior, x: &[f64]) {
    let _ = (format!("{posterior:?} {}", posterior.diagnostics()), posterior.merge(posterior));
    for approximation in posterior.approximations() {
        assert_eq!(approximation.locations().len(), approximation.ln_scales().len());
    }
    assert_loads(posterior);
    let thinned = posterior.thin(3).unwrap();
    assert_eq!(thinned.draws(), posterior.draws().min(3));
    assert_loads(&thinned);
    assert!(!thinned.diagnostics().passed());

    if let Ok(prediction) = posterior.predict(x) {
        let targets = &x[..x.len() / posterior.columns()];
        let summaries = prediction.summary(0.9, Some(targets)).or(prediction.summary(0.9, None));
        for row in summaries.unwrap_or_default() {
            let intervals = [row.credible, row.predictive];
            assert!(intervals.iter().all(|ends| ends.low <= ends.high), "{row:?}");
            assert!(!row.mean.is_nan() && !row.log_density.is_some_and(f64::is_nan), "{row:?}");
        }
        assert_numbers(prediction.predictive_quantile(1e-20));
        assert_numbers(prediction.draws().map(|rows| rows.concat()));
    }
    assert_numbers(thinned.relevance(x));
    if let (Ok(mut draw), Some(row)) = (posterior.draw(0), x.get(..posterior.columns())) {
        assert_numbers(draw.value(row).map(|value| vec![value]));
        assert_numbers(draw.gradient(row));
    }
}

pub fn assert_loads(posterior: &Posterior) {
    let bytes = postcard::to_stdvec(posterior).unwrap();
    assert_eq!(postcard::from_bytes(&bytes).as_ref(), Ok(posterior));
}

#[track_caller]
fn assert_numbers(values: Result<Vec<f64>, heavytail::Error>) {
    let values = values.unwrap_or_default();
    assert!(!values.iter().any(|value| value.is_nan()), "{values:?}");
}
