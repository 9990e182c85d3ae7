//! Several launches as one piece of work, whose tasks are all of theirs in a row.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use cranecl_compiler::builtins::enqueue::answering;

use super::{Brood, Family};
use crate::scheduler::Work;
use crate::{Event, KernelRun, clock};

pub struct Member<'a> {
    kernel: &'a KernelRun,
    completion: Option<&'a Arc<Event>>,
    /// Its place among the wave's.
    tasks: Range<u64>,
    spent: AtomicU64,
}

impl<'a> Member<'a> {
    pub fn new(kernel: &'a KernelRun, completion: Option<&'a Arc<Event>>) -> Member<'a> {
        Member { kernel, completion, tasks: 0..0, spent: AtomicU64::new(0) }
    }
}

pub(super) struct Wave<'a, 'f> {
    members: Vec<Member<'a>>,
    expected_time: Duration,
    scratch_bytes: usize,
    family: &'a Family<'f>,
}

impl<'a, 'f> Wave<'a, 'f> {
    pub fn new(members: impl Iterator<Item = Member<'a>>, family: &'a Family<'f>) -> Self {
        let mut wave = Wave { members: Vec::new(), expected_time: Duration::ZERO, scratch_bytes: 0, family };
        for member in members {
            let (kernel, first) = (member.kernel, wave.tasks());
            wave.expected_time = wave.expected_time.saturating_add(kernel.expected_time());
            wave.scratch_bytes = wave.scratch_bytes.max(kernel.scratch_bytes());
            wave.members.push(Member { tasks: first..first + kernel.tasks(), ..member });
        }
        wave
    }

    /// Gives the first of checked mode's reports.
    pub fn finish(&self) -> Option<String> {
        self.members.iter().find_map(|member| member.kernel.finish(Duration::from_nanos(member.spent.load(Relaxed))))
    }
}

impl Work for Wave<'_, '_> {
    fn tasks(&self) -> u64 {
        self.members.last().map_or(0, |member| member.tasks.end)
    }

    fn name(&self) -> String {
        match &self.members[..] {
            [only] => only.kernel.name(),
            several => format!("{} child kernels", several.len()),
        }
    }

    fn expected_time(&self) -> Duration {
        self.expected_time
    }

    fn is_bounded(&self) -> bool {
        false
    }

    fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    unsafe fn run(&self, tasks: Range<u64>, scratch: *mut u8) {
        let first = self.members.partition_point(|member| member.tasks.end <= tasks.start);
        let (mut last, brood) = (clock::now(), RefCell::new(Brood::default()));
        for member in self.members[first..].iter().take_while(|member| member.tasks.start < tasks.end) {
            let Range { start, end } = member.tasks;
            let own = tasks.start.max(start) - start..tasks.end.min(end) - start;
            // SAFETY: the tasks are the member's, and the scratch is enough for every member.
            let run = || unsafe { member.kernel.run(own, scratch) };
            answering(&|request| self.family.answer(request, member.completion, &mut brood.borrow_mut()), run);
            let now = clock::now();
            member.spent.fetch_add(now - std::mem::replace(&mut last, now), Relaxed);
        }
        let ready = brood.into_inner().ready;
        if !ready.is_empty() {
            self.family.state.lock().ready.push(ready);
        }
    }
}
