//! The memory of a linked program's variables in the global and constant address spaces.

use cranecl_ir::{Definition, Global, Name, Space};
use rustc_hash::FxHashMap;

use crate::pages::Pages;

/// A table that starts on a cache line takes fewer of them, and loads into a register at once.
const MIN_ALIGN: u64 = 64;

#[derive(Default)]
pub(crate) struct Variables {
    /// Kernels write to it through `addresses`.
    pages: Option<Pages>,
    addresses: FxHashMap<Name, u64>,
}

impl Variables {
    /// Gives each variable its place and its initial value. The error is the build log.
    pub fn new(globals: &[&Global]) -> Result<Variables, String> {
        if globals.is_empty() {
            return Ok(Variables::default());
        }
        let align = |global: &Global| u64::from(global.align).max(MIN_ALIGN);
        let size =
            globals.iter().fold(0u64, |size, global| size.saturating_add(global.size).saturating_add(align(global)));
        let names: Vec<&Name> = globals.iter().map(|global| &global.name).collect();
        let mut pages = Pages::new((names, size), size as usize)
            .map_err(|error| format!("error: the program's variables need {size} bytes: {error}\n"))?;
        let base = pages.address();

        let mut addresses = FxHashMap::default();
        let mut end = base;
        for global in globals {
            let address = end.next_multiple_of(align(global));
            addresses.insert(global.name.clone(), address);
            end = address + global.size;
        }
        for global in globals {
            let bytes = &mut pages.bytes()[(addresses[&global.name] - base) as usize..][..global.size as usize];
            bytes[..global.initial.len()].copy_from_slice(&global.initial);
            for relocation in &global.relocations {
                let target = addresses.get(&relocation.target).ok_or_else(|| {
                    format!(
                        "error: `{}` starts with the address of `{}`, which has none\n",
                        global.name, relocation.target
                    )
                })?;
                let pointer = target.wrapping_add_signed(relocation.addend);
                bytes[relocation.offset as usize..][..8].copy_from_slice(&pointer.to_le_bytes());
            }
        }
        Ok(Variables { pages: Some(pages), addresses })
    }

    /// Whether the addresses are those that the same program gets in another process.
    pub fn is_predictable(&self) -> bool {
        self.pages.as_ref().is_none_or(|pages| pages.is_predictable)
    }

    pub fn address(&self, global: &Global) -> Option<u64> {
        self.addresses.get(&global.name).copied()
    }

    /// `global` is one of those that were given to [`Variables::new`].
    pub fn definition(&self, global: &Global) -> Option<Definition<'_>> {
        let address = self.address(global)?;
        if global.space != Space::Constant {
            return Some(Definition::Variable { address, size: global.size });
        }
        let start = std::ptr::with_exposed_provenance(address as usize);
        // SAFETY: the bytes lie in our mapping, and nothing writes to constant memory.
        Some(Definition::Constant(unsafe { std::slice::from_raw_parts(start, global.size as usize) }))
    }
}
