//! Disassembles the wide emitter's code.

use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, FastFormatter};

use super::Emitted;

/// An instruction on each line, after its offset, and with the start of any constant that it reads.
pub fn listing(code: &Emitted) -> String {
    let mut formatter = FastFormatter::new();
    formatter.options_mut().set_space_after_operand_separator(true);
    formatter.options_mut().set_use_hex_prefix(true);
    formatter.options_mut().set_uppercase_hex(false);
    let mut text = String::new();
    for instruction in Decoder::new(64, &code.bytes[..code.instruction_bytes], DecoderOptions::NONE) {
        let mut line = String::new();
        formatter.format(&instruction, &mut line);
        if instruction.is_ip_rel_memory_operand() {
            let constant = &code.bytes[instruction.ip_rel_memory_address() as usize..];
            line += "  ;";
            for word in constant.as_chunks().0.iter().take(if instruction.is_broadcast() { 1 } else { 2 }) {
                let _ = write!(line, " {:#x}", u32::from_le_bytes(*word));
            }
        }
        let _ = writeln!(text, "{:6x}  {line}", instruction.ip());
    }
    text
}
