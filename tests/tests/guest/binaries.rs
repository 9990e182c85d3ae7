use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::*;

/// Each has a kernel `k` that stores 42 in its one argument.
fn stored() -> Vec<Vec<u8>> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/binaries")).unwrap();
    let binaries: Vec<_> = files.map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    assert!(!binaries.is_empty());
    binaries
}

#[test]
fn binaries_of_every_format_open_at_every_level() {
    at_each_isa(|| {
        let s = Session::new();
        for binary in stored() {
            let (program, buffer) = (s.build_program(s.load(&binary).unwrap(), "").unwrap(), s.buffer(&[0i32]));
            s.launch(&program.kernel("k").unwrap(), &[1], None, &[&buffer]).unwrap();
            assert_eq!(s.read::<i32>(&buffer), [42]);
        }
    });
}

#[test]
fn any_truncation_or_flipped_bit_is_refused() {
    let s = Session::new();
    for binary in stored() {
        for at in 1..binary.len() {
            let mut flipped = binary.clone();
            flipped[at] ^= 1 << (at % 8);
            assert_eq!([code(s.load(&binary[..at])), code(s.load(&flipped))], [CL_INVALID_BINARY; 2], "at {at}");
        }
    }
}
