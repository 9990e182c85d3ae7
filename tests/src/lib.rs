//! Tests of the compiler from the outside: kernels go in through the ICD loader, and buffers come out.
//!
//! A [`Case`] is a program with its launches and their results. It comes from a file or from the [`generator`], and
//! [`Workers`] run it under each setting of the driver. `README.md` gives the file format.

mod case;
mod device;
pub mod generator;
mod number;
mod workers;

pub use case::Case;
pub use workers::{Failure, Setting, Workers, serve};
