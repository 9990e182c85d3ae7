//! The OpenCL C API and nothing else: handles, argument checks, error codes, queries and the dispatch table.
//!
//! There is a file for each kind of object. An entry point is a Rust function under `#[entry_point(clName)]`, whose
//! parameter types, from the `call` module, each stand for one or more of the C function's.

mod buffer;
mod buffer_transfer;
mod call;
mod capabilities;
mod command_buffer;
mod context;
mod device;
mod device_info;
mod device_queue;
mod dispatch;
mod event;
mod image;
mod image_transfer;
mod kernel;
mod kernel_info;
mod launch;
mod memory;
mod order;
mod pipe;
mod platform;
mod program;
mod program_build;
mod program_info;
mod queue;
mod sampler;
mod spirv;
mod svm;
mod unsupported;
mod usm;

#[global_allocator]
static ALLOCATOR: cranecl_room::Allocator = cranecl_room::Allocator;

/// What every file of entry points uses.
mod prelude {
    pub use std::ffi::{c_char, c_void};
    pub use std::sync::Arc;

    pub use cranecl_icd_macros::entry_point;
    pub use cranecl_runtime as runtime;
    pub use opencl_sys::*;

    pub use crate::call::*;
    pub use crate::context::Context;
    pub use crate::device::Device;
    pub use crate::memory::Mem;
    pub use crate::order::Order;
    pub use crate::queue::Queue;
}
