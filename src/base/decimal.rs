//! An `f64` that a text format stores as a string, as a type and for `serde(with)`.
//!
//! By default `serde_json` may read a long number one bit off. The standard library never does.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) fn serialize<T: Doubles, S: Serializer>(field: &T, to: S) -> Result<S::Ok, S::Error> {
    field.wrap().serialize(to)
}

pub(crate) fn deserialize<'de, T: Doubles, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    T::Wrapped::deserialize(from).map(T::unwrap)
}

#[derive(Clone, Copy)]
pub(crate) struct Decimal(pub f64);

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() {
            to.collect_str(&format_args!("{:?}", self.0))
        } else {
            to.serialize_f64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Decimal, D::Error> {
        // Inside a flattened or untagged type, serde passes a binary format off as readable.
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a number, or a string that holds one")]
        enum Readable {
            Text(String),
            Number(f64),
        }
        if !from.is_human_readable() {
            return f64::deserialize(from).map(Decimal);
        }
        match Readable::deserialize(from)? {
            Readable::Text(text) => text.parse().map(Decimal).map_err(D::Error::custom),
            Readable::Number(number) => Ok(Decimal(number)),
        }
    }
}

/// An `f64`, or a container of them.
pub(crate) trait Doubles {
    type Wrapped: Serialize + DeserializeOwned;
    fn wrap(&self) -> Self::Wrapped;
    fn unwrap(wrapped: Self::Wrapped) -> Self;
}

impl Doubles for f64 {
    type Wrapped = Decimal;
    fn wrap(&self) -> Decimal {
        Decimal(*self)
    }
    fn unwrap(wrapped: Decimal) -> f64 {
        wrapped.0
    }
}

impl Doubles for Option<f64> {
    type Wrapped = Option<Decimal>;
    fn wrap(&self) -> Self::Wrapped {
        self.map(Decimal)
    }
    fn unwrap(wrapped: Self::Wrapped) -> Self {
        wrapped.map(f64::unwrap)
    }
}

impl Doubles for Vec<f64> {
    type Wrapped = Vec<Decimal>;
    fn wrap(&self) -> Self::Wrapped {
        self.iter().map(f64::wrap).collect()
    }
    fn unwrap(wrapped: Self::Wrapped) -> Self {
        wrapped.into_iter().map(f64::unwrap).collect()
    }
}
