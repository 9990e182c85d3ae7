//! Program binaries. Each gets a right header and checksum, or nothing behind those would be reached.
#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let mut bytes = [b"CraneCL\0\x01\0\0\0", body].concat();
    bytes.extend(blake3::hash(&bytes).as_bytes());
    if !cranecl_fuzz::may_include(body)
        && let Ok(binary) = cranecl_compiler::Binary::decode(&bytes)
    {
        cranecl_fuzz::link_and_verify(&binary.units);
    }
});
