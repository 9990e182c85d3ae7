//! One compiled form of a kernel, and how it has performed.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cranecl_backend::Code;
use cranecl_ir::{Resolver, Target};
use cranecl_workgroup::{Draft, Request, Survey, Tasks, Tuning, draft};
use serde::{Deserialize, Serialize};

use crate::block::Block;
use crate::cache::Shelf;
use crate::{Compilation, Policy, guarded};

/// What all variants of a program's kernels are compiled with.
pub(crate) struct Toolchain {
    pub names: Arc<dyn Resolver + Send + Sync>,
    pub target: Target,
    pub optimises: bool,
    pub policy: Policy,
    pub shelf: Option<Shelf>,
}

/// What a variant is to be compiled for.
pub(crate) struct Order {
    /// For each word of the block: whether the code may rely on it.
    pub known: Vec<bool>,
    pub tuning: Tuning,
    /// Another tuning to take if the launch looks like taking longer than this.
    pub unless_longer: Option<(Duration, Tuning)>,
    pub number: u32,
}

pub(crate) struct Variant {
    code: Code,
    /// The words of the block that it relies on, parameters first since they differ most often.
    pub words: Vec<(usize, u64)>,
    /// The code has the addresses of the program's variables in it.
    _names: Arc<dyn Resolver + Send + Sync>,
    traits: Traits,
    /// The bits of an `f32` each. Statistics may lose an update to a race.
    last_item_nanoseconds: AtomicU32,
    least_item_nanoseconds: AtomicU32,
    runs: AtomicU32,
}

/// What compiling has found out about a variant.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Traits {
    pub tasks: Tasks,
    pub scratch_bytes: u64,
    pub is_bounded: bool,
    pub tuning: Tuning,
    pub synonyms: Vec<Tuning>,
    pub alternatives: Vec<Tuning>,
    pub compile_time: Duration,
    item_cycles: f32,
    frame_bytes: u32,
}

impl std::ops::Deref for Variant {
    type Target = Traits;

    #[inline]
    fn deref(&self) -> &Traits {
        &self.traits
    }
}

impl Variant {
    /// Any thread that can call the driver has this much stack to spare.
    const SMALL_FRAME: usize = 16 << 10;
    /// Compiling takes at least this much memory.
    const BYTES_PER_INSTRUCTION: usize = 100;
    const CYCLE_NANOSECONDS: f32 = 0.3;

    /// The error is a line for the build log.
    pub fn compile(
        tools: &Toolchain,
        survey: &Survey,
        block: &Block,
        threads: u64,
        order: &Order,
    ) -> Result<Variant, String> {
        let (names, target, known) = (&*tools.names as &dyn Resolver, tools.target, &order.known[..]);
        let request = Request { survey, names, target, sample: block.words(), known, threads, tuning: order.tuning };
        let started = Instant::now();
        let finish = |request: &Request, draft: Draft| Variant::finish(tools, request, &draft, order.number, started);
        let compile = || {
            draft(&request, |first| {
                let nanoseconds =
                    first.item_cycles() * Variant::CYCLE_NANOSECONDS * block.items() as f32 / threads as f32;
                match order.unless_longer.filter(|(limit, _)| nanoseconds > limit.as_nanos() as f32) {
                    Some((_, tuning)) => {
                        let request = Request { tuning, ..request };
                        draft(&request, |second| finish(&request, second))
                    }
                    None => finish(&request, first),
                }
            })
        };
        let fetch = || {
            cranecl_room::require(survey.instructions * Variant::BYTES_PER_INSTRUCTION);
            let kept = tools.shelf.as_ref().and_then(|shelf| Some((shelf, shelf.key(survey, block, threads, order)?)));
            let Some((shelf, key)) = kept else { return compile() };
            shelf.take(&key).map_or_else(|| compile().inspect(|(code, traits)| shelf.offer(&key, code, traits)), Ok)
        };
        let (code, traits) = guarded(fetch).flatten()?;
        Ok(Variant {
            code,
            words: (0..known.len()).rev().filter(|&word| known[word]).map(|word| (word, block.words()[word])).collect(),
            _names: tools.names.clone(),
            last_item_nanoseconds: AtomicU32::new((traits.item_cycles * Variant::CYCLE_NANOSECONDS).to_bits()),
            least_item_nanoseconds: AtomicU32::new(f32::INFINITY.to_bits()),
            runs: AtomicU32::new(0),
            traits,
        })
    }

    fn finish(
        tools: &Toolchain,
        request: &Request,
        draft: &Draft,
        number: u32,
        started: Instant,
    ) -> Result<(Code, Traits), String> {
        let generated = draft.generate()?;
        if cfg!(debug_assertions) || tools.policy.tier == crate::Tier::Random {
            cranecl_ir::verify(&generated.function)
                .map_err(|fault| format!("error: internal compiler error {fault}\n"))?;
        }
        let code = cranecl_backend::compile(&generated.function, tools.target)?;
        let compile_time = started.elapsed();
        if let Some(observer) = tools.policy.observer {
            observer(&Compilation {
                request,
                draft,
                function: &generated.function,
                number,
                time: compile_time,
                spills: code.spills(),
            });
        }
        let traits = Traits {
            tasks: generated.tasks,
            scratch_bytes: generated.scratch_bytes,
            is_bounded: generated.is_bounded,
            tuning: request.tuning,
            synonyms: generated.synonyms,
            alternatives: generated.alternatives,
            compile_time,
            item_cycles: draft.item_cycles(),
            frame_bytes: code.frame_bytes(),
        };
        Ok((code, traits))
    }

    #[inline]
    pub fn serves(&self, block: &Block) -> bool {
        let words = block.words();
        self.words.iter().all(|&(word, value)| words[word] == value)
    }

    /// # Safety
    /// It serves the block, the tasks are some of its own, and the terms of
    /// [`Launch::run`](crate::Launch::run) hold.
    #[inline]
    pub unsafe fn run(&self, block: &[u64], scratch: *mut u8, tasks: Range<u64>) {
        type Entry = unsafe extern "C" fn(*const u64, *mut u8, u64, u64);
        // SAFETY: that is the type of a generated function, and the caller vouches for its arguments.
        let run = || unsafe {
            std::mem::transmute::<*const u8, Entry>(self.code.entry())(block.as_ptr(), scratch, tasks.start, tasks.end)
        };
        match self.frame_bytes as usize {
            ..=Variant::SMALL_FRAME => run(),
            // The margins are for calls into the runtime.
            frame => stacker::maybe_grow(frame + (64 << 10), frame + (1 << 20), run),
        }
    }

    #[inline]
    pub fn record(&self, item_nanoseconds: f32) {
        self.last_item_nanoseconds.store(item_nanoseconds.to_bits(), Relaxed);
        self.least_item_nanoseconds.store(self.least_item_nanoseconds().min(item_nanoseconds).to_bits(), Relaxed);
        self.runs.store(self.runs().saturating_add(1), Relaxed);
    }

    /// What the next launch will probably take for each work-item.
    #[inline]
    pub fn item_nanoseconds(&self) -> f32 {
        f32::from_bits(self.last_item_nanoseconds.load(Relaxed))
    }

    #[inline]
    pub fn least_item_nanoseconds(&self) -> f32 {
        f32::from_bits(self.least_item_nanoseconds.load(Relaxed))
    }

    #[inline]
    pub fn runs(&self) -> u32 {
        self.runs.load(Relaxed)
    }
}
