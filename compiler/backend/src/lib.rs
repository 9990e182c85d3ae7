//! Lowers the IR to Cranelift IR and emits machine code.
