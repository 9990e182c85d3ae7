//! The kernel library's functions, each compiled when it is first asked for.

use std::sync::{PoisonError, RwLock};

use cranecl_ir::{Definition, Function, Name, Op, Space, Statement};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::session::Origin;
use crate::{Options, translate};

static KNOWN: RwLock<FxHashMap<Name, Definition<'static>>> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

/// What a symbol of the kernel library stands for. It is compiled on first use and kept for the life of the process.
pub fn resolve_library(name: &str) -> Option<Definition<'static>> {
    let known = || KNOWN.read().unwrap_or_else(PoisonError::into_inner).get(name).copied();
    cranecl_builtins::native(name).or_else(known).or_else(|| {
        let source = cranecl_builtins::source(name)?;
        let options = Options { version: 300, ..Options::default() };
        let compiled = translate(source.as_bytes(), &options, &[], Origin::Library, name);
        let mut module = compiled.unwrap_or_else(|log| panic!("{name} does not compile:\n{log}")).module;
        module.functions.iter_mut().for_each(mark_rare_paths);
        // Where two threads race, all use the first one's work, and only that is kept.
        let mut all = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
        for mut global in module.globals {
            global.initial.resize(global.size as usize, 0);
            all.entry(global.name).or_insert_with(|| Definition::Constant(global.initial.leak()));
        }
        for function in module.functions {
            all.entry(function.name.clone()).or_insert_with(|| Definition::Function(Box::leak(Box::new(function))));
        }
        drop(all);
        known()
    })
}

/// The library selects rather than branches, so an `if` that only corrects a result is a rare path. One that
/// guards a read is not.
fn mark_rare_paths(function: &mut Function) {
    let mut reads_memory = false;
    Statement::walk(&function.body, &mut |statement| {
        reads_memory |= matches!(*statement, Statement::Instruction(value)
            if matches!(function.op(value), Op::Load { access, .. } if access.space == Space::Global));
    });
    for statement in &mut function.body {
        if let Statement::If(branch) = statement
            && !reads_memory
            && !branch.results.is_empty()
            && branch.then.body.is_empty() != branch.otherwise.body.is_empty()
        {
            branch.rare = Some(branch.otherwise.body.is_empty());
        }
    }
}
