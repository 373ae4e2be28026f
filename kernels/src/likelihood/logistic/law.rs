//! The settings of the law, and their checks.

use super::support::Support;
use crate::error::{Error, check_length, check_range};

/// The law of an observation y, given up to five outputs (f, g, a₁, d, a₂) of a network. There are
/// one, two or five outputs for each row, and missing ones are 0.
///
/// A latent value is f + s w, where s = `floor` + exp(`ln_scale` + g), and w is drawn from one of
/// three logistic laws:
///
/// | Part | Location | Scale | Logit |
/// |---|---|---|---|
/// | the bulk | 0 | 1 | 0 |
/// | the shoulder | `offsets[0]` + d | `widths[0]` | `logits[0]` + a₁ |
/// | the tail | `offsets[1]` | `widths[1]` | `logits[1]` + a₂ |
///
/// y is the nearest point of the [`Support`] to the latent value. So this one law is logistic
/// regression for 0 and 1, a Tobit model at a bound, and an ordinal model on a grid. The exponent
/// in s is cut to ±40, each logit to ±20, and the shoulder's location to ±10¹⁵. Where a value is cut,
/// the derivative in it is 0. At an [open](Support::open) bound, each part is truncated: one whose
/// location is far outside is then an exponential law.
///
/// Each method takes `outputs` as [`Network::predict`](crate::Network::predict) writes them, and
/// other slices with one value for each row.
///
/// ```
/// use heavytail_kernels::{Backend, LogisticMixture, Support};
///
/// let coin = Support { low: 0.0, high: 1.0, step: 1.0, origin: 0.0, open: None };
/// let (offsets, widths, logits) = ([0.0; 2], [1.0; 2], [0.0; 2]);
/// let law = LogisticMixture { ln_scale: 0.0, floor: 0.0, offsets, widths, logits, support: coin };
/// let mut chance = [0.0];
/// law.means(Backend::default(), &[2.5], &mut chance)?; // 1/(1 + e^(0.5 − f))
/// assert!((chance[0] - 0.880797).abs() < 1e-6);
/// # Ok::<(), heavytail_kernels::Error>(())
/// ```
///
/// # Errors
/// Each method fails if a setting is out of range, or a slice has the wrong length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogisticMixture {
    /// From −40 to 40.
    pub ln_scale: f64,
    /// From 0 to 10¹⁷.
    pub floor: f64,
    /// From −10¹² to 10¹².
    pub offsets: [f64; 2],
    /// From 1 to 10¹².
    pub widths: [f64; 2],
    /// From −20 to 20.
    pub logits: [f64; 2],
    /// Where the observations lie.
    pub support: Support,
}

impl LogisticMixture {
    /// The most outputs that the law takes.
    pub const OUTPUTS: usize = 5;

    /// Checks the settings, and that there are `values` outputs for `rows` rows.
    pub(crate) fn prepare(&self, values: usize, rows: usize) -> Result<Prepared, Error> {
        let LogisticMixture { ln_scale, floor, offsets, widths, logits, support } = *self;
        check_range("the log noise scale", ln_scale, ln_scale.abs() <= 40.0, "from -40 to 40")?;
        check_range("the noise floor", floor, (0.0..=1e17).contains(&floor), "from 0 to 1e17")?;
        for ((offset, width), logit) in offsets.into_iter().zip(widths).zip(logits) {
            check_range("an offset", offset, offset.abs() <= 1e12, "from -1e12 to 1e12")?;
            check_range("a width", width, (1.0..=1e12).contains(&width), "from 1 to 1e12")?;
            check_range("a logit", logit, logit.abs() <= 20.0, "from -20 to 20")?;
        }
        support.check()?;
        let fits = |&count: &usize| rows.saturating_mul(count) == values;
        let outputs = [1, 2].into_iter().find(fits).unwrap_or(Self::OUTPUTS);
        check_length("outputs", values, rows.saturating_mul(outputs))?;
        let ([c1, c2], [w1, w2], [a1, a2]) = (offsets, widths, logits);
        let settings = [ln_scale, floor, c1, c2, w1, w2, w1.recip(), w2.recip(), a1, a2];
        Ok(Prepared {
            outputs,
            settings: settings.map(|setting| setting as f32),
            ln_widest: widths[0].max(widths[1]).ln() as f32,
            bounds: [support.low as f32, support.high as f32],
            edges: support.edges(),
            open: support.open_bound(),
            step: support.step as f32,
            origin: support.origin as f32,
        })
    }
}

/// The log scale, the floor, and two each of the offsets, the widths, their inverses and the logits.
pub(super) const SETTINGS: usize = 10;

/// A checked law.
#[derive(Clone, Debug)]
pub(crate) struct Prepared {
    pub(super) outputs: usize,
    pub(super) settings: [f32; SETTINGS],
    pub(super) ln_widest: f32,
    pub(super) bounds: [f32; 2],
    pub(super) edges: [f32; 2],
    /// An open bound, and the sign of the direction from it into the support.
    pub(super) open: Option<(f32, f32)>,
    pub(super) step: f32,
    pub(super) origin: f32,
}
