//! Source in, machine code out. This crate puts the stages in order and knows nothing of the runtime.

mod binary;
mod guard;
mod launch;
mod link;
mod program;
mod unit;
mod variables;

pub use binary::{Binary, BinaryKind};
pub use cranecl_backend::record_for_perf;
pub use cranecl_builtins as builtins;
pub use cranecl_c::{Header, Options};
pub use cranecl_ir as ir;
pub use cranecl_spirv as spirv;
pub use guard::{DefaultFloatState, guarded};
pub use launch::{Argument, Launch, LaunchError, NdRange};
pub use link::Linked;
pub use program::{KernelFacts, Program};
pub use unit::{BuildError, Unit};
