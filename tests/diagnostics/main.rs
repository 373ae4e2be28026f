//! The diagnostics: their statistics against ArviZ, and their verdicts on sound and faulty fits.

mod mixing;
mod verdict;
