//! A program's use of the kernel library, and the addresses that this puts into its code.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use cranecl_ir::Definition;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::pages::Pages;

#[derive(Default)]
pub(crate) struct LibraryUse {
    tables: Mutex<BTreeSet<String>>,
    is_tied_to_process: AtomicBool,
}

impl LibraryUse {
    pub fn resolve(&self, name: &str) -> Option<Definition<'static>> {
        let definition = cranecl_c::resolve_library(name)?;
        let placed = match definition {
            Definition::Constant(table) => place(name, table),
            Definition::Native(_) => None,
            _ => return Some(definition),
        };
        let Some(table) = placed else {
            self.is_tied_to_process.store(true, SeqCst);
            return Some(definition);
        };
        self.tables.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
        Some(Definition::Constant(table))
    }

    /// Whether all addresses given out so far will be the same in another process, once it has resolved the tables.
    pub fn is_predictable(&self) -> bool {
        !self.is_tied_to_process.load(SeqCst)
    }

    pub fn tables(&self) -> Vec<String> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}

/// The process's one copy of a table, if that could be put at a predictable address.
fn place(name: &str, table: &[u8]) -> Option<&'static [u8]> {
    static PLACED: Mutex<FxHashMap<String, Option<&[u8]>>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
    *PLACED.lock().unwrap_or_else(PoisonError::into_inner).entry(name.to_owned()).or_insert_with(|| {
        let pages = Pages::new(name, table.len()).ok().filter(|pages| pages.is_predictable)?;
        let copy = &mut Box::leak(Box::new(pages)).bytes()[..table.len()];
        copy.copy_from_slice(table);
        Some(copy)
    })
}
