//! Turns a kernel, which describes one work-item, into a function that runs many.
//!
//! A [`Survey`] is made once for a kernel. A [`Draft`] then becomes one variant, for what is known of a launch:
//!
//! 1. `specialise` puts the known words in and unrolls;
//! 2. `analysis` finds objects, addresses, and the dimensions along which each value varies;
//! 3. `stages` cuts the code at its barriers;
//! 4. `plan` chooses the *tile* of work-items that run together: *lanes* of a vector, and several vectors or *parts*;
//! 5. `emit` writes loops over tiles.

mod analysis;
pub mod block;
mod dependence;
mod emit;
mod marks;
mod plan;
mod predicate;
mod report;
mod scratch;
mod specialise;
mod stages;
mod survey;
mod tuning;

use cranecl_ir::{Function, Resolver, Target};

pub use analysis::Sources;
pub use block::Tasks;
pub use dependence::{Dependence, Excerpt};
pub use survey::Survey;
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
    /// Whether all its loops have a known length.
    pub is_bounded: bool,
    /// Tunings that give this same code.
    pub synonyms: Vec<Tuning>,
    /// Other tunings that may be faster, the likeliest first.
    pub alternatives: Vec<Tuning>,
}

/// A variant whose tiles are chosen but not yet written, which is the larger part of the work.
pub struct Draft<'a> {
    kernel: &'a Kernel<'a>,
    stages: &'a stages::Stages<'a>,
    plan: plan::Plan,
}

/// The error is a line for the build log.
pub fn draft<T>(request: &Request, finish: impl FnOnce(Draft) -> Result<T, String>) -> Result<T, String> {
    let kernel = Kernel::new(request)?;
    let stages = stages::cut(&kernel);
    let plan = plan::choose(&kernel, &stages);
    match plan.better {
        Some(tuning) => draft(&Request { tuning, ..*request }, finish),
        None => finish(Draft { plan, kernel: &kernel, stages: &stages }),
    }
}

impl Draft<'_> {
    /// A guess at the processor cycles for each work-item.
    pub fn item_cycles(&self) -> f32 {
        self.plan.item_cycles
    }

    /// The code for one work-item.
    pub fn specialised(&self) -> &Function {
        &self.kernel.function
    }

    /// The plan, in a line.
    pub fn summary(&self) -> String {
        let plan::Plan { lanes, parts, unrolls_tiles, item_cycles, .. } = &self.plan;
        let edges = self.plan.interior.edges.len();
        let flags = [
            (*unrolls_tiles, ", tiles written out"),
            (self.plan.packs, ", packed"),
            (!self.plan.spread_loops.is_empty(), ", rounds in lanes"),
            (self.plan.streams, ", streaming"),
            (self.plan.prefetches, ", prefetching"),
        ];
        let flags: String = flags.into_iter().filter_map(|(is_on, name)| is_on.then_some(name)).collect();
        format!("lanes {lanes:?}, parts {parts:?}, {edges} edges{flags}, about {item_cycles:.1} cycles an item")
    }

    pub fn generate(&self) -> Result<Generated, String> {
        let (function, tasks, scratch_bytes) = emit::emit(self.kernel, self.stages, &self.plan, None)?;
        let (synonyms, alternatives) = (self.plan.synonyms.to_vec(), self.plan.alternatives.clone());
        Ok(Generated { function, tasks, scratch_bytes, is_bounded: self.plan.is_bounded, synonyms, alternatives })
    }
}
