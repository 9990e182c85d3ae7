//! A small, safe client of the OpenCL C API, for tests and examples. It works with any driver.
//!
//! ```no_run
//! use cranecl_cts_subset::Session;
//!
//! let session = Session::new();
//! let kernel = session.kernel("kernel void k(global int *v, int n) { v[get_global_id(0)] += n; }", "");
//! let buffer = session.buffer(&[1, 2, 3]);
//! session.launch(&kernel, &[3], None, &[&buffer, &10]).unwrap();
//! assert_eq!(session.read::<i32>(&buffer), [11, 12, 13]);
//! ```

mod calls;
pub mod clang;
mod isolation;
pub mod library;
mod objects;
mod session;

pub use calls::{address, code, place, with_events};
pub use isolation::{at_each_isa, emulated, in_subprocess, is_subprocess};
pub use objects::{Argument, Context, Event, Kernel, Local, Mem, Plain, Program, Queue, Sampler, bytes_of};
pub use opencl_sys as sys;
pub use session::{Error, Session, check, create, describe_image, query, query_list, query_text};
