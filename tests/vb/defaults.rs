//! The default model on simulated data, plain and awkward.

use heavytail::Model;

use crate::support::{SINE, vb};

#[test]
fn a_sine_is_recovered() {
    let scores = SINE.score(&SINE.fit(1000, &Model::default(), &vb(1.0)));
    assert!(scores.error < 0.1 && scores.coverage > 0.85 && scores.log_density > 0.5, "{scores:?}");
}
