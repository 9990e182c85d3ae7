//! Source in, machine code out. This crate puts the stages in order and knows nothing of the runtime.

mod binary;
mod block;
mod cache;
mod calls;
mod case;
mod checked;
mod guard;
mod launch;
mod library;
mod link;
mod pages;
mod policy;
mod program;
mod unit;
mod variables;
mod variant;
mod variants;

pub use binary::{Binary, BinaryKind};
pub use cache::Cache;
pub use checked::{check_kernels, checks_kernels};
pub use cranecl_backend::record_for_perf;
pub use cranecl_builtins as builtins;
pub use cranecl_c::{Header, Options};
pub use cranecl_check::Watched;
pub use cranecl_ir as ir;
pub use cranecl_spirv as spirv;
pub use guard::{DefaultFloatState, guarded};
pub use launch::{Argument, Launch, LaunchError, NdRange};
pub use link::Linked;
pub use policy::{Compilation, Policy, Stage, Tier};
pub use program::{KernelFacts, Program};
pub use unit::{BuildError, Unit, keep_sites, keeps_sites};
