//! The promises of docs/embedding.md and docs/storage.md, through the public API alone.

#[path = "../common/mod.rs"]
mod common;

mod control;
mod data;
mod exercise;
mod fixture;
mod law;
mod memory;
mod prediction;
mod predictor;
mod reproducibility;
mod settings;
mod storage;
mod support;
mod table;
mod weights;
