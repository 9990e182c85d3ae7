//! The disk cache. It keeps the machine code of variants that took long to compile.
//!
//! A key covers the program's preprocessed source and options, the kernel, the words that the code relies on, the CPU
//! and the compiler's build. Code is kept only if every address in it will be the same in another process.

mod store;

use std::sync::Arc;
use std::time::Duration;

use blake3::Hash;
use cranecl_backend::Code;
use cranecl_ir::Target;
use cranecl_workgroup::Survey;
use once_cell::race::OnceBox;
use serde::{Deserialize, Serialize};
pub use store::Cache;

use crate::Linked;
use crate::block::Block;
use crate::variant::{Order, Traits};

/// One program's view of the cache.
pub(crate) struct Shelf {
    cache: &'static Cache,
    linked: Arc<Linked>,
    target: Target,
    program_hash: OnceBox<Hash>,
}

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    code: &'a [u8],
    traits: Traits,
    /// Those of the library that the code may have the addresses of.
    tables: Vec<String>,
}

impl Shelf {
    /// Shorter kernels compile so quickly that looking for them would not pay.
    const LEAST_INSTRUCTIONS: usize = 200;
    const LEAST_TIME: Duration = Duration::from_millis(10);
    /// Code of this size takes about that long, and is kept however quick the machine was.
    const LEAST_BYTES: usize = 48 << 10;

    pub fn new(cache: &'static Cache, linked: Arc<Linked>, target: Target) -> Shelf {
        Shelf { cache, linked, target, program_hash: OnceBox::new() }
    }

    /// None if such a variant is never kept.
    pub fn key(&self, survey: &Survey, block: &Block, threads: u64, order: &Order) -> Option<Hash> {
        if survey.instructions < Shelf::LEAST_INSTRUCTIONS || !self.linked.has_predictable_addresses() {
            return None;
        }
        let program = self.program_hash.get_or_init(|| {
            let machine = (self.cache.build, self.target.isa.name(), cranecl_backend::processor_features());
            let units: Vec<_> = self.linked.units().iter().map(|unit| unit.store()).collect();
            Box::new(hash(&(machine, units, self.linked.variable_addresses())))
        });
        let words: Vec<Option<u64>> =
            order.known.iter().zip(block.words()).map(|(is, word)| is.then_some(*word)).collect();
        let choices = (order.tuning, order.unless_longer, threads, block.items().checked_ilog2());
        Some(hash(&(program.as_bytes(), &*survey.function.name, words, choices)))
    }

    pub fn take(&self, key: &Hash) -> Option<(Code, Traits)> {
        let bytes = self.cache.read(key)?;
        let Entry { code, traits, tables } = postcard::from_bytes(&bytes).ok()?;
        tables.iter().for_each(|name| _ = cranecl_ir::Resolver::resolve(&*self.linked, name));
        self.linked.has_predictable_addresses().then(|| Code::from_bytes(code).ok().map(|code| (code, traits)))?
    }

    pub fn offer(&self, key: &Hash, code: &Code, traits: &Traits) {
        let is_worthwhile = traits.compile_time >= Shelf::LEAST_TIME || code.size() >= Shelf::LEAST_BYTES;
        if let Some(code) = code.movable_bytes().filter(|_| is_worthwhile && self.linked.has_predictable_addresses()) {
            let entry = Entry { code, traits: traits.clone(), tables: self.linked.library_tables() };
            let _ = self.cache.write(key, &encode(&entry));
        }
    }
}

#[cfg(feature = "fuzzing")]
impl Cache {
    /// Whether the file of that key gives the program code.
    pub fn holds(&'static self, key: &Hash, linked: &Arc<Linked>) -> bool {
        Shelf::new(self, linked.clone(), Target::host(None)).take(key).is_some()
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a vector has room for plain data")
}

fn hash(value: &impl Serialize) -> Hash {
    blake3::hash(&encode(value))
}
