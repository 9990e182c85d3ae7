//! The wide emitter: x86-64 machine code with AVX2 or AVX-512, which Cranelift's own emitter stops short of.
//!
//! [`select`] turns Cranelift IR into [`machine`] instructions on any number of registers. [`sink`] and [`relieve`] move
//! a few of them so that fewer are needed, [`allocate`] finds real ones, and [`emit()`] writes the bytes.

mod allocate;
mod emit;
mod encode;
mod listing;
mod machine;
mod opcode;
mod relieve;
mod select;
mod sink;

use cranecl_ir::Target;

use crate::code::{Emitted, FramePlace};
use crate::lower::Lowered;

pub use listing::listing;

pub fn emit(lowered: &Lowered, target: Target) -> Emitted {
    let mut program = select::select(lowered, target);
    sink::sink_loads(&mut program);
    relieve::relieve_pressure(&mut program, target.vector_registers());
    let allocation = allocate::allocate(&program, target);
    let place = |slot| FramePlace { is_from_frame_pointer: false, offset: i64::from(program.slots[slot]) + 8 };
    Emitted { cells: lowered.marks.slot.map(place), ..emit::emit(&program, &allocation, target) }
}
