//! The magnitudes that the kernels work within.

/// Weights, inputs, activations and deltas of a smaller magnitude than this, 2⁻⁶⁰, count as zero.
///
/// A product of two others is a normal number, so inner loops never meet the subnormals that slow
/// many processors down tenfold.
pub const NEGLIGIBLE: f32 = 1.0 / (1u64 << 60) as f32;

/// Zero in place of a [`NEGLIGIBLE`] value.
#[inline(always)]
pub(crate) fn flush(value: f32) -> f32 {
    if value.abs() < NEGLIGIBLE { 0.0 } else { value }
}

/// The smallest ln σ that the kernels accept.
pub const MIN_LN_SCALE: f64 = -10_000.0;

/// The largest ln σ that the kernels accept.
pub const MAX_LN_SCALE: f64 = 20.0;
