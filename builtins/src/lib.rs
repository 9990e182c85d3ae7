//! The kernel library: the built-in functions of OpenCL C, its predefined constants, and what they share with the host.
//!
//! The functions are templates of scalar OpenCL C in the `library` folder, whose README gives the notation. A front end
//! asks for a name's [`overloads`], picks one and calls its symbol. When a kernel is launched, each symbol that it
//! reaches is either [`native`] or is compiled from its [`source`]. Nothing is done for a name that nobody asks for.
//!
//! # What library source needs of a compiler
//!
//! It is OpenCL C 3.0 with every feature, without directives, and must be compiled **without contraction**. It defines
//! one function, whose name is the symbol. Beyond the language it uses:
//!
//! - other library names, through [`overloads`]; those that start with `__` are helpers;
//! - file-scope `extern local T name[];`, which [`native`] resolves;
//! - the `__builtin_ir_*` functions, one for each IR operation that C cannot spell: see [`Intrinsic`].
//!
//! # What is left to the front end
//!
//! `as_type`, `vec_step` and packing the arguments of [`printf`]. The result of `to_global`, `to_local` and
//! `to_private` is declared here as a pointer to `void`, and takes its argument's pointee type. A cast from `double` to
//! `half` must round once, which `convert_half` does.

mod catalogue;
mod constants;
pub mod enqueue;
mod extensions;
mod image;
mod intrinsic;
mod native;
mod pipe;
pub mod printf;
mod signature;
mod template;

pub use catalogue::{names, overloads, source};
pub use constants::predefined;
pub use extensions::{EXTENSIONS, Extension, FEATURES};
pub use image::{Addressing, ChannelOrder, ChannelType, ImageDescriptor, ImageFormat, ImageLevel, Sampler};
pub use intrinsic::Intrinsic;
pub use native::{MAX_WORK_GROUP_SIZE, native};
pub use pipe::PipeEnd;
pub use signature::{Element, Overload, Pointee, Pointer, Type};
