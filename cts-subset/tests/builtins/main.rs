//! The built-in functions of OpenCL C, each beside a reference written from the specification.

mod atomics;
mod clocks;
mod collectives;
mod conversions;
mod geometric;
mod harness;
mod images;
mod integer;
mod math;
mod memory;
mod mipmaps;
mod relational;
mod sub_group_blocks;
