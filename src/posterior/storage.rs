//! Storing a posterior with serde.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::validate::validate;
use super::{Posterior, Record};

/// Once released, a format is fixed: any change to a stored type needs a new number, and a reader
/// for each earlier one.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Posterior")]
struct Stored<'a> {
    /// Comes first, even among sorted keys, so that a later format is refused before it is misread.
    #[serde(deserialize_with = "known_format")]
    format: u32,
    /// Stored, so that a release that weighs its chains differently still predicts the same.
    pooled: Cow<'a, [(usize, usize)]>,
    record: Cow<'a, Record>,
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        FORMAT => Ok(FORMAT),
        other => Err(D::Error::custom(format_args!(
            "the posterior is in format {other}, but this release of heavytail reads format {FORMAT}"
        ))),
    }
}

impl Serialize for Posterior {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (pooled, record) = (Cow::Borrowed(&self.pooled[..]), Cow::Borrowed(&self.record));
        Stored { format: FORMAT, pooled, record }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Posterior {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Posterior, D::Error> {
        let Stored { pooled, record, .. } = Stored::deserialize(deserializer)?;
        validate(&record, &pooled).map_err(|fault| {
            D::Error::custom(format_args!("the stored posterior is damaged: {fault}"))
        })?;
        let (pooled, record) = (pooled.into_owned(), record.into_owned());
        Ok(Posterior { record, pooled, components: OnceLock::new() })
    }
}

/// A network is stored as its widths.
pub(super) mod widths {
    use heavytail_kernels::Network;

    use super::{Deserialize, Deserializer, Error, Serialize, Serializer};

    pub fn serialize<S: Serializer>(network: &Network, serializer: S) -> Result<S::Ok, S::Error> {
        network.widths().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Network, D::Error> {
        Network::new(&Vec::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
