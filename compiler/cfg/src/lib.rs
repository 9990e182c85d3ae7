//! Turns a front end's blocks, jumps and variables into the IR's tree of `If`s and `Loop`s, without copying any code.
//!
//! A [`Builder`] collects a graph. Finishing it takes these steps:
//!
//! 1. `conditions` joins the branches of `&&` and `||` into one condition, where nesting cannot express them;
//! 2. `irreducible` gives each cycle that has several entries a single one;
//! 3. `order` finds dominators and loops;
//! 4. `tree` nests the blocks, and notes through which arms control arrives at each;
//! 5. `values` derives from that the flags, results and carried values that are really used.

mod builder;
mod conditions;
mod graph;
mod irreducible;
mod order;
mod shorthand;
mod tree;
mod values;

pub use builder::Builder;
pub use graph::{Block, Variable};

/// Runs one level of a recursion whose depth the input decides.
fn deeper<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, step)
}
