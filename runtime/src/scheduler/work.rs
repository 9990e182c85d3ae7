//! Work that splits into independent tasks, and what a thread needs to run them.

use std::cell::Cell;
use std::ops::Range;
use std::time::Duration;

use cranecl_compiler::{DefaultFloatState, Launch};

use crate::allocation::Allocation;
use crate::trace::{self, Span};
use crate::{Failure, clock};

pub(crate) trait Work: Sync {
    fn tasks(&self) -> u64;

    /// What a trace calls it.
    fn name(&self) -> String;

    /// For all tasks, on one thread.
    fn expected_time(&self) -> Duration;

    /// Whether the tasks end by themselves, in about the expected time.
    fn is_bounded(&self) -> bool;

    /// Whether it wants to be told the time that was spent on it.
    fn is_timed(&self) -> bool {
        false
    }

    /// The working memory for each thread.
    fn scratch_bytes(&self) -> usize {
        0
    }

    /// # Safety
    /// The range is not empty and lies within the tasks. `scratch` comes from a live [`Bench`] for this work.
    unsafe fn run(&self, tasks: Range<u64>, scratch: *mut u8);
}

/// Runs all tasks on this thread.
pub(crate) fn run_alone(work: &dyn Work) -> Result<Duration, Failure> {
    let tasks = work.tasks();
    if tasks == 0 {
        return Ok(Duration::ZERO);
    }
    let bench = Bench::new(work).ok_or(Failure::Resources)?;
    let started = work.is_timed().then(clock::now);
    bench.run(0..tasks);
    Ok(Duration::from_nanos(started.map_or(0, |started| clock::now() - started)))
}

/// A thread, set up to run some work.
pub(super) struct Bench<'a> {
    work: &'a dyn Work,
    scratch: Option<Scratch>,
    _span: Option<Span>,
    _float_state: DefaultFloatState,
}

struct Scratch {
    allocation: Allocation,
    size: usize,
}

thread_local! {
    static SPARE: Cell<Option<Scratch>> = const { Cell::new(None) };
}

impl<'a> Bench<'a> {
    /// A thread keeps no more working memory than this between commands.
    const KEPT_BYTES: usize = 16 << 20;

    #[inline]
    pub fn new(work: &'a dyn Work) -> Option<Bench<'a>> {
        let size = work.scratch_bytes();
        let spare = || SPARE.try_with(Cell::take).ok().flatten().filter(|spare| spare.size >= size);
        let fresh = || Some(Scratch { allocation: Allocation::new(size, Launch::SCRATCH_ALIGN)?, size });
        let scratch = if size == 0 { None } else { Some(spare().or_else(fresh)?) };
        Some(Bench {
            work,
            scratch,
            _span: trace::span("command", || work.name()),
            _float_state: DefaultFloatState::enter(),
        })
    }

    /// `tasks` is not empty, and lies within the work's tasks.
    #[inline]
    pub fn run(&self, tasks: Range<u64>) {
        let unused = std::ptr::without_provenance_mut(Launch::SCRATCH_ALIGN);
        // SAFETY: the scratch is as large as the work asked for, and this thread's alone.
        unsafe { self.work.run(tasks, self.scratch.as_ref().map_or(unused, |scratch| scratch.allocation.start())) };
    }
}

impl Drop for Bench<'_> {
    fn drop(&mut self) {
        if let Some(scratch) = self.scratch.take().filter(|scratch| scratch.size <= Bench::KEPT_BYTES) {
            let _ = SPARE.try_with(|spare| spare.set(Some(scratch)));
        }
    }
}
