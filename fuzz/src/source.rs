//! The preprocessor, the parser and all else of the C front end.
#![no_main]

use cranecl_compiler::{Binary, BinaryKind, Unit};
use cranecl_fuzz::{link_and_verify, may_include};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let options = if source.len().is_multiple_of(4) { "" } else { "-cl-std=CL3.0" };
    if !may_include(source)
        && let Ok((unit, _)) = Unit::compile(source, options, &[])
    {
        let binary = Binary { kind: BinaryKind::Object, units: vec![unit.into()] };
        link_and_verify(&binary.units);
        if let Err(log) = Binary::decode(&binary.encode()) {
            panic!("the source builds, and its binary does not: {log}");
        }
    }
});
