//! The wide emitter: x86-64 machine code with AVX2 or AVX-512, which Cranelift's own emitter stops short of.

mod allocate;
mod emit;
mod encode;
mod listing;
mod machine;
mod opcode;
mod select;

use cranecl_ir::Target;

use crate::lower::Lowered;

pub use listing::listing;

pub struct Emitted {
    pub bytes: Vec<u8>,
    /// How many of the bytes are instructions. Constants follow them.
    pub instruction_bytes: usize,
}

pub fn emit(lowered: &Lowered, target: Target) -> Emitted {
    let program = select::select(lowered, target);
    let allocation = allocate::allocate(&program, target);
    emit::emit(&program, &allocation, target)
}
