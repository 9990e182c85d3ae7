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

use std::cell::Cell;

pub use builder::Builder;
pub use graph::{Block, Variable};

/// Runs one level of a recursion whose depth the input decides. It counts levels, since the stack that it starts on
/// need not be the thread's, whose end is known.
fn deeper<T>(step: impl FnOnce() -> T) -> T {
    const LEVELS_ON_A_STACK: usize = 512;
    const STACK_BYTES: usize = LEVELS_ON_A_STACK * if cfg!(debug_assertions) { 8 << 10 } else { 2 << 10 };
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(1) });
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let result = if depth.is_multiple_of(LEVELS_ON_A_STACK) {
        cranecl_room::require(STACK_BYTES);
        stacker::grow(STACK_BYTES, step)
    } else {
        step()
    };
    DEPTH.set(depth);
    result
}
