//! The values that the panels show.

pub mod calibration;
pub mod effects;
pub mod relevance;
pub mod reliability;
pub mod sample;
