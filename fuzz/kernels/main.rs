//! Every backend against the reference, on arbitrary shapes, offsets and bit patterns.
//!
//! A result is compared wherever `f32` can hold its terms. Elsewhere a kernel must merely return,
//! and stay inside its slices.

#![no_main]

mod elementwise;
mod logistic;
mod lookup;
mod products;
mod values;

use heavytail_kernels::Backend;
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use libfuzzer_sys::fuzz_target;

type Check = fn(&mut Unstructured, Backend) -> Result<()>;

const CHECKS: [Check; 13] = [
    products::layer,
    products::network,
    products::gradient,
    products::backpropagate,
    elementwise::prior,
    elementwise::noise,
    elementwise::draws,
    elementwise::adam,
    elementwise::particle,
    elementwise::mean_field,
    lookup::layer,
    lookup::network,
    logistic::mixture,
];

fuzz_target!(|bytes: &[u8]| {
    for backend in Backend::available() {
        let input = &mut Unstructured::new(bytes);
        let _ = input.choose(&CHECKS).and_then(|check| check(input, backend));
    }
});
