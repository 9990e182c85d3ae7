use std::collections::HashSet;

use cranecl_ir::{Definition, verify};

#[test]
fn every_library_function_compiles_to_sound_ir() {
    let overloads = cranecl_builtins::names().flat_map(cranecl_builtins::overloads);
    for symbol in overloads.map(|overload| overload.symbol).collect::<HashSet<_>>() {
        let Some(Definition::Function(function)) = cranecl_c::resolve_library(symbol) else { panic!("{symbol}") };
        verify(function).unwrap();
        for name in function.symbols.values() {
            assert!(cranecl_c::resolve_library(name).is_some(), "{symbol} needs {name}");
        }
    }
}
