//! Device-side enqueue. A *family* is a kernel from the host with all its descendants, and counts as one command.
//!
//! A child starts only after its parent's work-items have ended, which satisfies all three enqueue flags. The children
//! that are ready run together as a [`wave`], so that many small ones cost little and still keep all threads busy.
//! Device-side events are nodes of the same graph as the host's, and exist only where a kernel asks for one.

mod requests;
mod wave;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use wave::{Member, Wave};

use crate::command::Runner;
use crate::pipe::End;
use crate::queue::Origin;
use crate::{Context, Device, Event, Executable, Failure, Kernel, KernelRun, Lock, QueueOptions, Stage};

/// A queue that kernels enqueue to. It only accounts for the room that waiting commands take.
pub struct DeviceQueue {
    origin: Arc<Origin>,
    size: usize,
    used: AtomicUsize,
}

impl DeviceQueue {
    /// The most events that a family can hold handles to.
    pub const MAX_EVENTS: usize = 1 << 20;

    pub fn new(context: Arc<Context>, device: Arc<Device>, size: usize) -> Arc<DeviceQueue> {
        let options = QueueOptions { is_out_of_order: true, profiles: true, ..QueueOptions::default() };
        Arc::new(DeviceQueue { origin: Origin::new(context, device, options), size, used: AtomicUsize::new(0) })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// What kernels know it by.
    pub(crate) fn handle(&self) -> u64 {
        std::ptr::from_ref(self).addr() as u64
    }

    fn reserve(&self, bytes: usize) -> Option<Room<'_>> {
        let fits = |used: usize| used.checked_add(bytes).filter(|&used| used <= self.size);
        self.used.fetch_update(Relaxed, Relaxed, fits).ok().map(|_| Room { queue: self, bytes })
    }
}

/// A command's part of a queue.
struct Room<'a> {
    queue: &'a DeviceQueue,
    bytes: usize,
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.queue.used.fetch_sub(self.bytes, Relaxed);
    }
}

/// What a launch needs if it has pipes or may have children.
pub(crate) struct Surroundings {
    pub executable: Arc<Executable>,
    pub device: Arc<Device>,
    pub default_queue: Option<Arc<DeviceQueue>>,
    /// Those among its arguments.
    pub queues: Vec<Arc<DeviceQueue>>,
    /// Each once, in the order of their addresses.
    pub pipes: Vec<End>,
}

struct Family<'a> {
    surroundings: &'a Surroundings,
    state: Lock<State<'a>>,
}

#[derive(Default)]
struct State<'a> {
    /// In the batches that they came in.
    ready: Vec<Vec<Child<'a>>>,
    /// Those with wait lists, by the address of the node that waits for them.
    held: HashMap<usize, (Arc<Event>, Child<'a>)>,
    /// The events that kernels have handles to, with the number of references to each.
    handles: HashMap<u64, (Arc<Event>, u32)>,
    last_handle: u64,
    failure: Option<Failure>,
}

struct Child<'a> {
    /// A marker has none.
    kernel: Option<KernelRun>,
    /// Ends after the child and its descendants. There is one only if the child or an ancestor has an event.
    completion: Option<Arc<Event>>,
    room: Option<Room<'a>>,
}

/// What one thread's run of tasks has enqueued. It joins the family's state at the end, so that threads seldom meet.
#[derive(Default)]
struct Brood<'a> {
    ready: Vec<Child<'a>>,
    /// The blocks' kernels, each with the place in `ready` of its latest launch.
    kernels: Vec<(Kernel, Option<usize>)>,
}

/// Runs a kernel and all its descendants.
pub(crate) fn execute(root: &KernelRun, surroundings: &Surroundings, run: Runner<'_>) -> Result<(), Failure> {
    let family = Family { surroundings, state: Lock::default() };
    let outcome = family.run_waves(root, run);
    let mut state = family.state.lock();
    // Whatever is still held waits for a user event that nobody has set.
    let is_stuck = !state.held.is_empty();
    let left: Vec<Child<'_>> = state.held.drain().map(|(_, (_, child))| child).collect();
    left.into_iter()
        .chain(std::mem::take(&mut state.ready).into_iter().flatten())
        .for_each(|mut child| state.complete(&mut child, true));
    outcome?;
    state.failure.or(is_stuck.then_some(Failure::Dependency)).map_or(Ok(()), Err)
}

impl Family<'_> {
    fn run_waves(&self, root: &KernelRun, run: Runner<'_>) -> Result<(), Failure> {
        self.run_wave(root, [Member::new(root, None)].into_iter(), run)?;
        loop {
            let mut children = std::mem::take(&mut self.state.lock().ready);
            if children.is_empty() {
                return Ok(());
            }
            for child in children.iter_mut().flatten() {
                child.room = None;
                child.completion.iter().for_each(|completion| completion.advance(Stage::Running));
            }
            let members = children
                .iter()
                .flatten()
                .filter_map(|it| Some(Member::new(it.kernel.as_ref()?, it.completion.as_ref())));
            let outcome = self.run_wave(root, members, run);
            let mut state = self.state.lock();
            children.iter_mut().flatten().for_each(|child| state.complete(child, outcome.is_err()));
            outcome?;
        }
    }

    fn run_wave<'m>(
        &'m self,
        root: &KernelRun,
        members: impl Iterator<Item = Member<'m>>,
        run: Runner<'_>,
    ) -> Result<(), Failure> {
        let _pipes: Vec<_> = self.surroundings.pipes.iter().map(End::open).collect();
        let wave = Wave::new(members, self);
        run(&wave)?;
        wave.finish().map_or(Ok(()), |report| Err(root.fail(&report)))
    }
}

impl State<'_> {
    /// Notes that a child's own work-items have ended, or never will run.
    fn complete(&mut self, child: &mut Child<'_>, has_failed: bool) {
        if let Some(completion) = child.completion.take().filter(|completion| completion.unblock(has_failed)) {
            self.settle(completion);
        }
    }

    /// Ends a node that waits for nothing any more, and all that end because of it.
    fn settle(&mut self, node: Arc<Event>) {
        let mut nodes = vec![node];
        while let Some(node) = nodes.pop() {
            let outcome = node.prospect();
            self.failure = self.failure.or(outcome.err());
            match self.held.remove(&Arc::as_ptr(&node).addr()) {
                Some((_, child)) if outcome.is_ok() => self.ready.push(vec![child]),
                Some((_, child)) => nodes.extend(child.completion.filter(|node| node.unblock(true))),
                None => {}
            }
            nodes.extend(node.end(outcome));
            node.call_back();
        }
    }
}
