//! Turns a kernel, which describes one work-item, into a function that runs many.
//!
//! A [`Survey`] is made once for a kernel. [`generate`] then makes one variant for what is known of a launch:
//!
//! 1. `specialise` puts the known words in and unrolls;
//! 2. `analysis` finds objects, addresses, and the dimensions along which each value varies;
//! 3. `stages` cuts the code at its barriers;
//! 4. `plan` chooses the *tile* of work-items that run together: *lanes* of a vector, and several vectors or *parts*;
//! 5. `emit` writes loops over tiles.

mod analysis;
pub mod block;
mod emit;
mod plan;
mod predicate;
mod scratch;
mod specialise;
mod stages;
mod survey;
mod tuning;

use cranecl_ir::{Function, Resolver, Target};

pub use block::Tasks;
pub use survey::{Dependence, Survey};
pub use tuning::{LaneChoice, Tuning};

use crate::analysis::Kernel;

pub struct Request<'a> {
    pub survey: &'a Survey,
    pub names: &'a dyn Resolver,
    pub target: Target,
    /// The [`block`] of a launch. Its words guide choices, but the code is right for any others.
    pub sample: &'a [u64],
    /// For each word: whether the code may rely on it.
    pub known: &'a [bool],
    pub threads: u64,
    pub tuning: Tuning,
}

impl Request<'_> {
    fn word(&self, index: usize) -> Option<u64> {
        self.known[index].then(|| self.sample[index])
    }
}

pub struct Generated {
    /// Takes the block, the scratch memory, the first task and the one after the last. It runs at least one.
    pub function: Function,
    pub tasks: Tasks,
    /// Needed from the scratch pointer on. Local arguments lie before it.
    pub scratch_bytes: u64,
    /// A guess at the processor cycles for each work-item.
    pub item_cycles: f32,
    /// Whether all its loops have a known length.
    pub is_bounded: bool,
    /// Other tunings that may be faster, the likeliest first.
    pub alternatives: Vec<Tuning>,
}

/// The error is a line for the build log.
pub fn generate(request: &Request) -> Result<Generated, String> {
    let kernel = Kernel::new(request)?;
    let stages = stages::cut(&kernel);
    let plan = plan::choose(&kernel, &stages);
    let (function, tasks, scratch_bytes) = emit::emit(&kernel, &stages, &plan)?;
    let (item_cycles, is_bounded) = (plan.item_cycles, plan.is_bounded);
    Ok(Generated { function, tasks, scratch_bytes, item_cycles, is_bounded, alternatives: plan.alternatives })
}

/// The kernel for one work-item, as [`generate`] sees it.
pub fn specialised(request: &Request) -> Result<Function, String> {
    Ok(Kernel::new(request)?.function)
}
