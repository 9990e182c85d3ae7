//! One walk of a program's call graph, which finds recursion and bounds what inlining will make.

use cranecl_ir::{Callee, Function, MAX_DEPTH, Name, Statement};
use cranecl_opt::MAX_INSTRUCTIONS;
use rustc_hash::{FxHashMap, FxHashSet};

/// A function with all its calls inlined and nothing folded.
#[derive(Clone, Copy, Default)]
struct Extent {
    statements: usize,
    depth: usize,
}

/// The library's functions are not compiled yet. Few are larger than this.
const LIBRARY_FUNCTION: Extent = Extent { statements: 100, depth: 10 };

/// Those that may be too long or too deep to inline. The error is a function on a cycle of calls.
pub(crate) fn outsize_functions<'a>(
    functions: impl Iterator<Item = &'a Function>,
    find: impl Fn(&str) -> Option<&'a Function>,
) -> Result<FxHashSet<Name>, Name> {
    // A function has none while it is on the path.
    let mut extents: FxHashMap<&Name, Option<Extent>> = FxHashMap::default();
    for root in functions {
        let mut path: Vec<(Option<&Function>, _)> = vec![(None, std::slice::from_ref(&root.name).iter())];
        while let Some((caller, callees)) = path.last_mut() {
            let Some(name) = callees.next() else {
                if let Some(caller) = caller {
                    let known = |name: &Name| extents.get(name).copied().flatten().unwrap_or(LIBRARY_FUNCTION);
                    extents.insert(&caller.name, Some(measure(caller, &caller.body, &known)));
                }
                path.pop();
                continue;
            };
            match (extents.get(name), find(name)) {
                (Some(None), _) => return Err(name.clone()),
                (None, Some(callee)) => {
                    extents.insert(name, None);
                    path.push((Some(callee), callee.symbols.values()));
                }
                _ => {}
            }
        }
    }
    let is_outsize = |extent: Extent| extent.statements > MAX_INSTRUCTIONS || extent.depth > MAX_DEPTH;
    Ok(extents.into_iter().filter(|(_, extent)| extent.is_some_and(is_outsize)).map(|(name, _)| name.clone()).collect())
}

fn measure(function: &Function, statements: &[Statement], callee: &impl Fn(&Name) -> Extent) -> Extent {
    let mut whole = Extent { statements: statements.len() + 1, depth: 1 };
    let mut add = |part: Extent| {
        whole.statements = whole.statements.saturating_add(part.statements);
        whole.depth = whole.depth.max(part.depth + 1);
    };
    for statement in statements {
        match statement {
            Statement::If(branch) => {
                add(measure(function, &branch.then.body, callee));
                add(measure(function, &branch.otherwise.body, callee));
            }
            Statement::Loop(cycle) => add(measure(function, &cycle.body, callee)),
            Statement::Call(call) => {
                if let Callee::Symbol(symbol) = call.callee {
                    add(callee(&function.symbols[symbol]));
                }
            }
            Statement::Instruction(_) => {}
        }
    }
    whole
}
