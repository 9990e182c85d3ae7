//! The kernel library's functions, each compiled when it is first asked for.

use std::sync::{PoisonError, RwLock};

use cranecl_ir::Definition;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::session::Origin;
use crate::{Options, translate};

static KNOWN: RwLock<FxHashMap<&str, Definition<'static>>> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

/// What a symbol of the kernel library stands for. It is compiled on first use and kept for the life of the process.
pub fn resolve_library(name: &str) -> Option<Definition<'static>> {
    let known = || KNOWN.read().unwrap_or_else(PoisonError::into_inner).get(name).copied();
    cranecl_builtins::native(name).or_else(known).or_else(|| {
        let source = cranecl_builtins::source(name)?;
        let options = Options { version: 300, ..Options::default() };
        let compiled = translate(source.as_bytes(), &options, &[], Origin::Library, name);
        let module =
            &*Box::leak(Box::new(compiled.unwrap_or_else(|log| panic!("{name} does not compile:\n{log}")).module));
        let tables = module.globals.iter().map(|global| {
            let mut bytes = global.initial.clone();
            bytes.resize(global.size as usize, 0);
            (&*global.name, Definition::Constant(bytes.leak()))
        });
        let functions = module.functions.iter().map(|function| (&*function.name, Definition::Function(function)));
        for (name, definition) in tables.chain(functions) {
            // Where two threads race, all use the first one's work.
            KNOWN.write().unwrap_or_else(PoisonError::into_inner).entry(name).or_insert(definition);
        }
        known()
    })
}
