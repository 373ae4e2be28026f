//! Holds every backend to the `f64` reference, and the reference to independent facts.

mod backend;
mod ensemble;
mod layer;
mod logistic;
mod lookup;
mod loss;
mod mixture;
mod network;
mod noise;
mod particle;
mod prior;
mod pruning;
mod random;
mod support;
mod variational;
