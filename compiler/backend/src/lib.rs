//! Turns an optimised function into machine code, by way of Cranelift IR.
//!
//! The function has up to six `I64` or `Ptr` parameters and no result, and is called with the C convention. It has no
//! slots, symbols, queries or work-group operations. Any other operation may have any valid type.

mod baseline;
mod code;
mod host;
mod intrinsic;
mod lower;
mod tools;
mod wide;

use std::fmt::Write;

use cranecl_ir::{Function, Isa, Target};

pub use code::Code;
pub use host::processor_features;
pub use tools::{is_recording_for_perf, record_for_perf};

pub fn compile(function: &Function, target: Target) -> Result<Code, String> {
    let lowered = lower::lower(function, target);
    // Neither emitter can stop half way.
    cranecl_room::require(lowered.function.dfg.num_insts() * if is_wide(target) { 300 } else { 1500 });
    let mut emitted = match is_wide(target) {
        true => wide::emit(&lowered, target),
        false => baseline::emit(lowered.function, lowered.marks.slot, target)?,
    };
    emitted.calls_us |= lowered.reads_clock;
    Code::new(&function.name, &emitted, &lowered.marks.sites)
}

/// The Cranelift IR that [`compile`] emits code from.
pub fn cranelift_text(function: &Function, target: Target) -> Result<String, String> {
    let lowered = lower::lower(function, target);
    let mut text = String::new();
    for (callee, intrinsic) in &lowered.intrinsics {
        writeln!(text, "; {callee} is {intrinsic:?}").map_err(|error| error.to_string())?;
    }
    Ok(text + &lowered.function.to_string())
}

/// A listing of the code that [`compile`] makes.
pub fn assembly(function: &Function, target: Target) -> Result<String, String> {
    let lowered = lower::lower(function, target);
    if is_wide(target) {
        Ok(wide::listing(&wide::emit(&lowered, target)))
    } else {
        baseline::listing(lowered.function, target)
    }
}

/// Whether the wide emitter serves a target.
fn is_wide(target: Target) -> bool {
    target.isa >= Isa::Avx2
}
