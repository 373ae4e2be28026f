//! The diagnostics: their statistics against ArviZ, and their verdicts on sound and faulty fits.

#[path = "../common/mod.rs"]
mod common;

mod mixing;
mod scores;
mod verdict;
