//! The paper's formulas against values from mpmath, and two of its lemmas on random networks.

mod formulas;
mod lemmas;
