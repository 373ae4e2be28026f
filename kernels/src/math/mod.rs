//! Elementary functions of vectors, and the loop that applies them to slices.

mod elementary;
mod sweep;
#[cfg(test)]
mod tests;

pub(crate) use sweep::sweep;
