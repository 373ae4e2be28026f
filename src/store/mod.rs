//! Storing a posterior with serde.
//!
//! A file is its format number and two parts, whose names and types that number decides. Once
//! released, a format is fixed: any change needs a new number, and a migration from the last.

mod convert;
mod factors;
mod format1;
mod halves;
mod schema;
mod validate;

use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::posterior::Posterior;

use schema::{Predictor, Resume};

const FORMAT: u32 = 2;
/// The keys of every format. `format` sorts first, so a later one is refused before it is misread.
const KEYS: &[&str] = &["format", "pooled", "record", "predictor", "resume"];

impl Serialize for Posterior {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut file = serializer.serialize_struct("Posterior", 3)?;
        file.serialize_field("format", &FORMAT)?;
        // Some encodings key a field by its index among all the keys.
        file.skip_field("pooled")?;
        file.skip_field("record")?;
        file.serialize_field("predictor", &Predictor::from(self))?;
        file.serialize_field("resume", &self.checkpoint.as_ref().map(Resume::from))?;
        file.end()
    }
}

impl<'de> Deserialize<'de> for Posterior {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Posterior, D::Error> {
        let parts = match deserializer.deserialize_struct("Posterior", KEYS, FileVisitor)? {
            File::One(pooled, record) => format1::migrate(&pooled, record),
            File::Two(predictor, resume) => Ok((predictor, resume)),
        };
        let posterior = parts.and_then(|(predictor, resume)| convert::posterior(predictor, resume));
        posterior.and_then(|posterior| validate::validate(&posterior).map(|()| posterior)).map_err(
            |fault| D::Error::custom(format_args!("the stored posterior is damaged: {fault}")),
        )
    }
}

/// The error is the place of the fault, and what it is.
type Checked<T = ()> = Result<T, String>;

enum File {
    One(Vec<(usize, usize)>, format1::Record),
    Two(Predictor<'static>, Option<Resume>),
}

#[derive(Deserialize)]
#[serde(try_from = "u32")]
enum Format {
    One,
    Two,
}

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(number: u32) -> Checked<Format> {
        match number {
            1 => Ok(Format::One),
            FORMAT => Ok(Format::Two),
            _ => Err(format!(
                "the posterior is in format {number}, \
                 but this release of heavytail reads formats 1 to {FORMAT}"
            )),
        }
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Key {
    Format,
    Pooled,
    Record,
    Predictor,
    Resume,
    #[serde(other)]
    Other,
}

struct FileVisitor;

impl<'de> Visitor<'de> for FileVisitor {
    type Value = File;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a stored posterior")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<File, A::Error> {
        let seq = &mut seq;
        Ok(match element(seq, "format")? {
            Format::One => File::One(element(seq, "pooled")?, element(seq, "record")?),
            Format::Two => File::Two(element(seq, "predictor")?, element(seq, "resume")?),
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<File, A::Error> {
        let (mut format, mut pooled, mut record, mut predictor, mut resume) = Default::default();
        while let Some(key) = map.next_key()? {
            match key {
                Key::Format => format = Some(map.next_value()?),
                Key::Pooled => pooled = Some(map.next_value()?),
                Key::Record => record = Some(map.next_value()?),
                Key::Predictor => predictor = Some(map.next_value()?),
                Key::Resume => resume = map.next_value()?,
                Key::Other => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(match present(format, "format")? {
            Format::One => File::One(present(pooled, "pooled")?, present(record, "record")?),
            Format::Two => File::Two(present(predictor, "predictor")?, resume),
        })
    }
}

fn element<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(
    seq: &mut A,
    name: &'static str,
) -> Result<T, A::Error> {
    present(seq.next_element()?, name)
}

fn present<T, E: Error>(part: Option<T>, name: &'static str) -> Result<T, E> {
    part.ok_or_else(|| E::missing_field(name))
}
