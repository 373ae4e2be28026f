//! The paper's formulas against values from mpmath, and two of its lemmas on random networks.

#[path = "../common/mod.rs"]
mod common;

mod formulas;
mod lemmas;
