//! Turns an optimised function into machine code, by way of Cranelift IR.

mod code;

use cranecl_ir::{Function, Target};

pub use code::Code;

/// Compiles a function of up to six `I64` or `Ptr` parameters and no result, to be called with the C convention.
pub fn compile(_function: &Function, _target: Target) -> Result<Code, String> {
    Code::new(&[]).and(Err("no emitter yet".to_owned()))
}

/// The Cranelift IR that [`compile`] emits code from.
pub fn cranelift_text(_function: &Function, _target: Target) -> Result<String, String> {
    Err("no emitter yet".to_owned())
}

/// A listing of the code that [`compile`] makes.
pub fn assembly(_function: &Function, _target: Target) -> Result<String, String> {
    Err("no emitter yet".to_owned())
}
