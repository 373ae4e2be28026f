//! Storing a posterior with serde.

/// A network is stored as its widths.
pub(super) mod widths {
    use heavytail_kernels::Network;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(network: &Network, serializer: S) -> Result<S::Ok, S::Error> {
        network.widths().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Network, D::Error> {
        Network::new(&Vec::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
