//! Source in, machine code out. This crate puts the stages in order and knows nothing of the runtime.

mod launch;
mod program;

pub use cranecl_ir as ir;
pub use launch::{Argument, Launch, LaunchError, NdRange};
pub use program::{KernelFacts, Program};
