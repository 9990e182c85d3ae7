//! The memory that code lives in.

use cranecl_ir::{Target, Type};

use crate::build::Builder;

/// The permissions of the mapping around an address, as the kernel lists them.
fn permissions(address: *const u8) -> Option<String> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().find_map(|line| {
        let mut words = line.split([' ', '-']).map(|word| usize::from_str_radix(word, 16));
        let range = words.next()?.ok()?..words.next()?.ok()?;
        range.contains(&(address as usize)).then(|| line.split(' ').nth(1).unwrap().to_owned())
    })
}

#[test]
fn code_is_not_writable_and_is_freed() {
    let mut builder = Builder::new();
    let zero = builder.function.constant(Type::I32, 0);
    builder.store(zero, builder.output);
    let function = builder.finish();
    let addresses: Vec<*const u8> = {
        let codes: Vec<_> =
            (0..200).map(|_| cranecl_backend::compile(&function, Target::host(None)).unwrap()).collect();
        assert_eq!(permissions(codes[0].entry()).unwrap(), "r-xp");
        codes.iter().map(|code| code.entry()).collect()
    };
    // Other tests' code may have taken a few of the pages since.
    let is_code = |&address: &*const u8| permissions(address).is_some_and(|flags| flags.contains('x'));
    assert!(addresses.into_iter().filter(is_code).count() < 100);
}
