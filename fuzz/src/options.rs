//! Build options, and the macros that they define.
#![no_main]

libfuzzer_sys::fuzz_target!(|options: &str| {
    if !cranecl_fuzz::may_include(options.as_bytes()) {
        let _ = cranecl_compiler::Unit::compile(b"kernel void k(global int *p) { *p = A + B(1); }", options, &[]);
    }
});
