//! SPIR-V modules.
#![no_main]

use cranecl_compiler::{Unit, spirv};

libfuzzer_sys::fuzz_target!(|module: &[u8]| {
    if let Ok(constants) = spirv::specialisation_constants(module) {
        let constants: Vec<_> = constants.into_iter().map(|(id, _)| (id, 3)).collect();
        if let Ok(unit) = Unit::translate(module, &constants, "") {
            cranecl_fuzz::link_and_verify(&[unit.into()]);
        }
    }
});
