//! What the targets share. libFuzzer aborts at any panic, also at one that the driver would catch.

use std::sync::Arc;

use cranecl_compiler::ir::{self, Definition, Resolver};
use cranecl_compiler::{Linked, Unit};

/// Whether the text might make the compiler read a file.
pub fn may_include(text: &[u8]) -> bool {
    let letters: Vec<u8> = text.iter().copied().filter(u8::is_ascii_lowercase).collect();
    letters.windows(6).any(|word| word == b"includ" || word == b"import")
}

/// Links the units, and checks that what the kernels reach is sound.
pub fn link_and_verify(units: &[Arc<Unit>]) {
    let Ok(linked) = Linked::new(units) else { return };
    let Ok(program) = linked.program(ir::Target::host(None), Default::default()) else { return };
    let mut names: Vec<ir::Name> = program.kernels().iter().map(|kernel| kernel.name.clone()).collect();
    let mut seen = std::collections::HashSet::new();
    while let Some(name) = names.pop() {
        if let Definition::Function(function) = linked.resolve(&name).expect("a linked program defines every name") {
            ir::verify(function).unwrap();
            names.extend(function.symbols.values().filter(|&name| seen.insert(name.clone())).cloned());
        }
    }
}
