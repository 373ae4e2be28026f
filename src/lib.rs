//! Regression with honest uncertainty.
