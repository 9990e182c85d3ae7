//! The scalar optimiser.

mod evaluate;

pub use evaluate::evaluate;
