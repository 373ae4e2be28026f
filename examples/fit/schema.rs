//! What the columns of a table are. A fit stores this, so that new rows are read as its own were.

use std::fmt::{self, Display, Formatter};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::message::{counted, some_of};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub inputs: Vec<Field>,
    pub target: Field,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredField")]
pub struct Field {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Number,
    /// As days since 1970-01-01, UTC.
    Date,
    /// A level's code is its place.
    Category(IndexSet<String>),
    /// A target's words for 0 and for 1.
    Binary([String; 2]),
}

/// Release 0.1 knew only numbers, and stored only names.
#[derive(Deserialize)]
#[serde(untagged)]
enum StoredField {
    Name(String),
    Whole { name: String, kind: Kind },
}

impl From<StoredField> for Field {
    fn from(stored: StoredField) -> Field {
        match stored {
            StoredField::Name(name) => Field::number(&name),
            StoredField::Whole { name, kind } => Field { name, kind },
        }
    }
}

impl Field {
    pub fn number(name: &str) -> Field {
        Field { name: name.to_owned(), kind: Kind::Number }
    }

    pub fn levels(&self) -> Option<&IndexSet<String>> {
        if let Kind::Category(levels) = &self.kind { Some(levels) } else { None }
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Kind::Number => write!(f, "numbers"),
            Kind::Date => write!(f, "dates, as days since 1970"),
            Kind::Category(levels) => {
                write!(f, "{} ({})", counted(levels.len(), "level"), some_of(levels, 4))
            }
            Kind::Binary([zero, one]) => write!(f, "{one:?} is 1 and {zero:?} is 0"),
        }
    }
}
