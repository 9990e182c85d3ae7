//! The scalar optimiser.
//!
//! Nearly all of it happens while code is being built: the [`Builder`] folds, numbers and hoists each instruction as it
//! arrives. A pass is then one walk that copies a function into a builder, as [`rewrite`] does to inline, specialise
//! and unroll. [`promote`] turns private variables into values, and [`prune`] removes what nothing needs.
//! A [`Packing`] makes vectors of scalars that are alike.

mod builder;
mod evaluate;
mod facts;
mod fold;
mod linear;
mod memory;
mod pack;
mod promote;
mod prune;
mod rewrite;

pub use builder::{Builder, Level, SuspendedArm};
pub use evaluate::evaluate;
pub use facts::{Facts, FactsTable};
pub use linear::{Linear, root_of};
pub use memory::Objects;
pub use pack::{Packing, Touch};
pub use promote::promote;
pub use prune::{live_values, prune};
pub use rewrite::{Environment, MAX_INSTRUCTIONS, Unrolling, conjuncts, rewrite, step_of};
