//! Everything between the C API and the compiler. It speaks in its own types, and knows no handle and no error code.
//!
//! A [`Command`] goes into a [`Queue`], which makes it a node of the graph of [`Event`]s; the `scheduler` module finds
//! threads for it. Its bytes are in a [`Memory`], and its code comes from a [`Build`].

mod allocation;
pub mod clock;
mod command;
mod context;
mod destructors;
mod device;
mod event;
mod family;
mod fork;
pub mod host;
mod image;
mod kernel;
mod kernel_run;
mod lazy;
mod lock;
mod memory;
mod pipe;
mod program;
mod queue;
mod scheduler;
mod settings;
mod sync;
mod trace;
mod transfer;

pub use allocation::ALIGN;
pub use command::{Command, Recording};
pub use context::{Context, SharedKind, SharedMemory};
pub use cranecl_compiler::{
    BinaryKind, DefaultFloatState, Header, KernelFacts, Options, Unit, builtins, checks_kernels, guarded, ir,
    keeps_sites, spirv,
};
pub use destructors::Destructors;
pub use device::Device;
pub use event::{Event, Failure, Stage};
pub use family::DeviceQueue;
pub use image::{Image, ImageLayout, Level};
pub use kernel::{Grid, Kernel, Refusal, Value};
pub use kernel_run::KernelRun;
pub use lazy::Lazy;
pub use lock::Lock;
pub use memory::{Memory, Region, Shape};
pub use pipe::Pipe;
pub use program::{Build, Executable, Fault, Product, Source};
pub use queue::{Placement, Priority, Queue, QueueOptions};
pub use settings::log;
pub use transfer::Transfer;

/// Caches are keyed on it, ours and applications', so it changes with the source.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_FINGERPRINT"));
